"""`warpproof list`."""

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
    from warpproof.reports import text
    from warpproof.run.discovery import find_tasks

    options = P.compile_options(includes, defines, archs, compiler, standard, flags=flags, no_debug_build=True)
    drafts = [task.draft for task in find_tasks(paths or [], options, archs=archs or (), keyword=keyword)]
    width = min(max(len(text.title(draft)) for draft in drafts), 56)
    for draft in drafts:
        summary = " ".join(draft.description.split("\n\n")[0].split())
        print(text.printable(f"{text.title(draft):{width}}  {draft.expected:8} {summary}".rstrip()))
