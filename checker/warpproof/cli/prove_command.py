"""`warpproof prove`."""

from typer import Exit

from warpproof.cli import parameters as P
from warpproof.cli.groups import Compiling, Proving


def command(paths: P.Paths = None, *, proving: Proving, compiling: Compiling) -> None:
    """Prove the claims in your files, in your project, or else in the catalogue."""
    from warpproof.cli.proving import Run
    from warpproof.run.discovery import discover_with

    run = Run(paths or (), proving, compiling)
    found = discover_with(run.paths, run.settings.compile_options, keyword=proving.keyword)
    raise Exit(run.prove(found.tasks, run.settings.notes(found.files), found.broken))
