"""`warpproof list`."""

from dataclasses import replace

from typer import Exit

from warpproof.cli import parameters as P
from warpproof.cli.groups import Compiling


def command(paths: P.Paths = None, keyword: P.Keyword = "", *, compiling: Compiling) -> None:
    """List claims without proving them: name, expected verdict, and what each says."""
    from warpproof.cli.reporting import show_problems
    from warpproof.reports import text
    from warpproof.run.discovery import discover_with

    settings = replace(compiling, no_debug_build=True).settings(check_ub=False)
    found = discover_with(settings.paths(paths or ()), settings.compile_options, keyword=keyword)
    drafts = [task.draft for task in found.tasks]
    width = min(max(len(text.title(draft)) for draft in drafts), 56)
    for draft in drafts:
        summary = " ".join(draft.description.split("\n\n")[0].split())
        print(text.printable(f"{text.title(draft):{width}}  {draft.expected:8} {summary}".rstrip()))
    show_problems(found.broken, settings.notes(found.files))
    raise Exit(2 if found.broken else 0)
