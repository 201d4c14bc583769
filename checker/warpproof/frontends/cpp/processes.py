"""Running compilers within limits of time and memory, so that no process or file of theirs outlives the run."""

import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from warpproof.core.errors import UsageError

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


def run_compilers(commands: Sequence[Command], name: str, memory_mb: int | None = None) -> list[Finished]:
    """Run them side by side. `name` says in messages what they compile. Raises `UsageError` at a limit."""
    try:
        with tempfile.TemporaryDirectory(prefix="warpproof-", ignore_cleanup_errors=True) as folder:
            outputs = [Path(folder, f"{number}.out") for number in range(len(commands))]
            lines = [
                command(Path(tempfile.mkdtemp(dir=folder)), output)
                for command, output in zip(commands, outputs, strict=True)
            ]
            # In a session of its own, the supervisor survives whatever kills our process group.
            with subprocess.Popen(
                [*python_script(_SUPERVISOR), folder, json.dumps(lines)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as supervisor:
                return [
                    Finished(status, _text(output), _text(output.with_suffix(".log")) or "")
                    for status, output in zip(_statuses(supervisor, name, memory_mb), outputs, strict=True)
                ]
    except OSError as error:
        raise UsageError(f"{name}: cannot run the compiler: {error}") from None
