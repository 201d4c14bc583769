"""The commands that write their own claims about a header. A result keeps the request, so that it can be replayed."""

import argparse
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from warpproof.compiled.headers.requests import Request
from warpproof.core.errors import UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions

# Each takes a `Request` and `CompileOptions`, and gives tasks and notes.
COMMANDS = {
    "audit": "warpproof.compiled.headers.audit:audit_tasks",
    "diff": "warpproof.compiled.headers.diff:diff_tasks",
}


@dataclass(frozen=True)
class HeaderTasks:
    tasks: list[Task]
    notes: list[str]


def _words(request: Request) -> list[str]:
    options = [("rev", request.revision), ("against", request.other_arch)]
    options += [("instantiate", each) for each in request.instances]
    return [
        request.command,
        *(f"--{name}={value}" for name, value in options if value),
        "--",
        *map(str, request.headers),
    ]


def parse_request(words: Sequence[str]) -> Request:
    """From a result's `command`."""
    if words[0] not in COMMANDS or "--" not in words[:-1]:
        raise UsageError(f"the result was made by `{' '.join(words)}`, which this warpproof does not know")
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for flag in ("--rev", "--against", "--instantiate"):
        parser.add_argument(flag, action="append", default=[])
    try:
        given, unknown = parser.parse_known_args(words[1 : words.index("--")])
    except argparse.ArgumentError as error:
        raise UsageError(f"the saved command cannot be read: {error}") from None
    if unknown:
        raise UsageError(f"the saved command holds {unknown[0]}, which this warpproof does not know")
    return Request(
        command=words[0],
        headers=tuple(map(Path, words[words.index("--") + 1 :])),
        instances=tuple(given.instantiate),
        revision="".join(given.rev),
        other_arch="".join(given.against),
    )


def header_tasks(request: Request, each_arch: Sequence[CompileOptions], keyword: str = "") -> HeaderTasks:
    """Raises `UsageError` for no task."""
    tasks, notes = [], []
    for options in each_arch:
        made, said = pkgutil.resolve_name(COMMANDS[request.command])(request, options)
        tasks += [replace(task, draft=replace(task.draft, command=_words(request))) for task in made]
        notes += said
    if not tasks:
        raise UsageError(f"{request.headers[-1]} defines no function; name the header that does, if it includes one")
    chosen = [task for task in tasks if keyword.lower() in task.draft.name.lower()]
    if not chosen:
        raise UsageError(f"no function's name contains {keyword!r}")
    return HeaderTasks(chosen, list(dict.fromkeys(notes)))
