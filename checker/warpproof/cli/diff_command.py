"""`warpproof diff`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from warpproof.cli import parameters as P
from warpproof.cli.groups import Compiling, Proving
from warpproof.core.errors import UsageError

_WAYS = "name the old header and the new; or one header, with --rev or with two --arch"


def command(
    headers: Annotated[list[Path], Argument(metavar="[OLD] NEW", help="Two versions of a header.")],
    revision: Annotated[
        str | None, Option("--rev", metavar="REV", help="Take the old version, and its includes, from this git commit.")
    ] = None,
    instances: P.Instances = None,
    *,
    proving: Proving,
    compiling: Compiling,
) -> None:
    """Prove that each function of a header still does the same, or find an input on which it does not."""
    from dataclasses import replace

    from warpproof.cli.proving import Run
    from warpproof.compiled.headers.requests import Request
    from warpproof.compiled.headers.revisions import commit_of
    from warpproof.run.header_commands import header_tasks

    archs = list(dict.fromkeys(compiling.archs or ()))
    by_arch = len(headers) == 1 and revision is None
    if len(headers) > (2 if revision is None else 1) or (by_arch and len(archs) != 2):
        raise UsageError(_WAYS)
    run = Run(headers[::-1], proving, compiling)
    request = Request(command="diff", headers=tuple(headers), instances=tuple(instances or ()))
    each_arch = run.settings.compile_options(headers[-1])
    if by_arch:
        request, each_arch = replace(request, other_arch=archs[1]), each_arch[:1]
    elif revision is not None:
        request = replace(request, revision=commit_of(headers[0], revision))
    found = header_tasks(request, each_arch, proving.keyword)
    raise Exit(run.prove(found.tasks, [*run.settings.notes(headers[-1:]), *found.notes]))
