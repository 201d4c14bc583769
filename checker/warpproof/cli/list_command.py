"""`warpproof list`."""

from typer import Exit

from warpproof.cli import parameters as P


def command(
    paths: P.Paths = None,
    keyword: P.Keyword = "",
    includes: P.Includes = None,
    defines: P.Defines = None,
    archs: P.Archs = None,
    compiler: P.CompilerChoice = P.Compiler.NVRTC,
    standard: P.Standard = None,
    flags: P.Flags = None,
) -> None:
    """List claims without proving them: name, expected verdict, and what each says."""
    from warpproof.cli.reporting import show_problems
    from warpproof.reports import text
    from warpproof.run.discovery import discover

    options = P.compile_options(includes, defines, archs, compiler, standard, flags=flags, no_debug_build=True)
    found = discover(paths or [], options, archs=archs or (), keyword=keyword)
    drafts = [task.draft for task in found.tasks]
    width = min(max(len(text.title(draft)) for draft in drafts), 56)
    for draft in drafts:
        summary = " ".join(draft.description.split("\n\n")[0].split())
        print(text.printable(f"{text.title(draft):{width}}  {draft.expected:8} {summary}".rstrip()))
    show_problems(found.broken)
    raise Exit(2 if found.broken else 0)
