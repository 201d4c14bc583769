"""`warpproof audit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from warpproof.cli import parameters as P
from warpproof.cli.groups import Compiling, Proving


def command(
    header: Annotated[Path, Argument(metavar="HEADER", help="It needs no claims.")],
    instances: P.Instances = None,
    emit: Annotated[Path | None, Option(metavar="FILE", help="Write claims to start from, in a new file.")] = None,
    *,
    proving: Proving,
    compiling: Compiling,
) -> None:
    """Find the inputs on which a header's functions divide by zero, overflow, index out of bounds or assert."""
    from warpproof.cli import INTERRUPTED
    from warpproof.cli.proving import Run
    from warpproof.compiled.headers.requests import Request
    from warpproof.compiled.headers.starting_claims import refuse_bad_destination, write_claims
    from warpproof.run.header_commands import header_tasks

    run = Run([header], proving, compiling)
    request = Request(command="audit", headers=(header,), instances=tuple(instances or ()))
    each_arch = run.settings.compile_options(header)
    if emit is not None:
        refuse_bad_destination(emit)
    found = header_tasks(request, each_arch, proving.keyword)
    status = run.prove(found.tasks, [*run.settings.notes([header]), *found.notes])
    if emit is not None and status != INTERRUPTED:
        write_claims(emit, request, each_arch[0], run.results)
        print(f"claims: {emit}")
    raise Exit(status)
