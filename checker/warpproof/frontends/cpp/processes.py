"""Running compilers within limits of time and memory, so that no process or file of theirs outlives the run."""

import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from warpproof.core.errors import UsageError
from warpproof.frontends.cpp.compile_cache import CachedCommand

MAX_SECONDS = 300
_POLL_SECONDS = 0.1
_SUPERVISOR = Path(__file__).with_name("supervisor.py")

# Given an empty folder for its files and the path for its output, it gives the command line.
Command = Callable[[Path, Path], list[str]]


class Finished(NamedTuple):
    status: int
    output: str | None
    log: str


def python_script(path: Path) -> list[str]:
    """The command line of a script that imports nothing of ours or the user's, and so starts quickly."""
    return [sys.executable, "-I", "-S", str(path)]


def _largest_process_mb(supervisor: int) -> int:
    with contextlib.suppress(psutil.Error):
        children = psutil.Process(supervisor).children(recursive=True)
        return max((child.memory_info().rss >> 20 for child in children), default=0)
    return 0


def _statuses(supervisor: "subprocess.Popen[bytes]", name: str, memory_mb: int | None) -> list[int]:
    assert supervisor.stdout is not None
    deadline = time.monotonic() + MAX_SECONDS
    while not select.select([supervisor.stdout], [], [], _POLL_SECONDS)[0]:
        if time.monotonic() > deadline:
            raise UsageError(f"{name}: the compiler did not finish in {MAX_SECONDS} s")
        if memory_mb is not None and _largest_process_mb(supervisor.pid) > memory_mb:
            raise UsageError(f"{name}: the compiler needs more than {memory_mb} MB; raise --memory")
    if not (line := supervisor.stdout.readline()):
        raise UsageError(f"{name}: the compiler could not be started, or was killed")
    return list(json.loads(line))


def _text(path: Path) -> str | None:
    return os.fsdecode(path.read_bytes()) if path.exists() else None


@cache
def _version_banner(program: str) -> str:
    """The program may be a script that starts the real one."""
    return run_compilers([lambda folder, output: [program, "--version"]], program)[0].log


def _cache_entry(line: list[str], stem: Path) -> CachedCommand | None:
    with contextlib.suppress(OSError):
        return CachedCommand(line, stem, _version_banner)
    return None


def _run(lines: dict[int, list[str]], folder: str, name: str, memory_mb: int | None) -> Iterator[tuple[int, Finished]]:
    """The files of the commands are there until the iteration ends."""
    # In a session of its own, the supervisor survives whatever kills our process group.
    with subprocess.Popen(
        [*python_script(_SUPERVISOR), folder, json.dumps(lines)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as supervisor:
        for number, status in zip(lines, _statuses(supervisor, name, memory_mb), strict=True):
            output, log = (_text(Path(folder, f"{number}.{suffix}")) for suffix in ("out", "log"))
            yield number, Finished(status, output, log or "")


def run_compilers(
    commands: Sequence[Command],
    name: str,
    memory_mb: int | None = None,
    *,
    cached: bool = False,
    reads_headers: bool = True,
) -> list[Finished]:
    """Run them side by side. `name` says in messages what they compile. Raises `UsageError` at a limit."""
    try:
        with tempfile.TemporaryDirectory(prefix="warpproof-", ignore_cleanup_errors=True) as folder:
            stems = [Path(folder, str(number)) for number in range(len(commands))]
            for stem in stems:
                stem.mkdir()
            lines = [command(stem, stem.with_suffix(".out")) for command, stem in zip(commands, stems, strict=True)]
            entries = [_cache_entry(*each) if cached else None for each in zip(lines, stems, strict=True)]
            known = {number: entry and entry.load() for number, entry in enumerate(entries)}
            finished = {number: Finished(*outcome) for number, outcome in known.items() if outcome}
            missed = {number: line for number, line in enumerate(lines) if number not in finished}
            for number, done in _run(missed, folder, name, memory_mb) if missed else ():
                finished[number] = done
                if (entry := entries[number]) is not None:
                    with contextlib.suppress(OSError):  # a cache that cannot be written costs time, not results
                        entry.store(done, reads_headers=reads_headers)
            return [finished[number] for number in range(len(commands))]
    except OSError as error:
        raise UsageError(f"{name}: cannot run the compiler: {error}") from None
