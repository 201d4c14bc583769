"""Showing and saving a run's results, whether it ends well or not."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from warpproof import __version__
from warpproof.cli import INTERRUPTED
from warpproof.core.errors import UsageError
from warpproof.core.results import Result, exit_status
from warpproof.core.results_file import Run
from warpproof.reports.outputs import Outputs
from warpproof.reports.terminal import Printer
from warpproof.run.folders import last_run_file

# It is given two functions, to call with an index into the names as each starts and for each of its results.
Work = Callable[[Callable[[int], None], Callable[[int, Result], None]], None]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _last_run_file() -> Path | None:
    with contextlib.suppress(OSError):
        last_run_file().parent.mkdir(parents=True, exist_ok=True)
        return last_run_file()
    return None


def run_and_report(names: Sequence[str], work: Work, outputs: Outputs, *, verbose: bool, start: float) -> int:
    """The exit status."""
    results: dict[int, list[Result]] = {}
    kept = outputs.json or _last_run_file()
    printer = Printer(len(names), kept, verbose=verbose)
    failure: BaseException | None = None

    def started(index: int) -> None:
        printer.started(names[index])

    def finished(index: int, result: Result) -> None:
        results.setdefault(index, []).append(result)
        printer.finished(result)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with printer:
            work(started, finished)
    except (KeyboardInterrupt, UsageError, BrokenPipeError) as error:
        failure = error
    # What is finished gets written even if Ctrl-C is pressed again.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ordered = [result for index in sorted(results) for result in results[index]]
    tools = {"warpproof": __version__} | {name: made for result in ordered for name, made in result.tools.items()}
    run = Run(ordered, complete=failure is None, tools=tools)
    if isinstance(failure, UsageError) and not ordered:
        raise failure
    if outputs.json is None:
        with contextlib.suppress(UsageError):
            Outputs(json=kept).write(run)
    outputs.write(run, kept)
    if isinstance(failure, UsageError | BrokenPipeError):
        raise failure
    printer.summary(run, time.monotonic() - start)
    if outputs.html is not None:
        print(f"report: {outputs.html.absolute()}")
    return INTERRUPTED if failure is not None else exit_status(ordered)
