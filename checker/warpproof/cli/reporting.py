"""Showing and saving a run's results, whether it ends well or not."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from warpproof import __version__
from warpproof.cli import INTERRUPTED, STOP_SIGNALS, streams
from warpproof.core.compiler_flags import BY_NVCC
from warpproof.core.errors import UsageError
from warpproof.core.folders import last_run_file
from warpproof.core.results import Result, exit_status
from warpproof.core.results_file import Run
from warpproof.reports.outputs import Outputs, is_stream
from warpproof.reports.terminal import Printer
from warpproof.reports.text import printable_block

# It is given two functions, to call with an index into the names as each starts and for each of its results.
Work = Callable[[Callable[[int], None], Callable[[int, Result], None]], None]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _last_run_file() -> Path | None:
    with contextlib.suppress(OSError):
        last_run_file().parent.mkdir(parents=True, exist_ok=True)
        return last_run_file()
    return None


def ready_outputs(outputs: Outputs, inputs: Sequence[Path]) -> Outputs:
    """Call before anything is printed. A report that goes to standard output gets it to itself, so it can be piped."""
    outputs.check_writable(inputs)
    return replace(outputs, stdout=streams.reserve_stdout()) if outputs.uses_stdout() else outputs


def show_problems(broken: Sequence[Result], notes: Sequence[str] = ()) -> None:
    for line in [*(result.message for result in broken), *(f"note: {note}" for note in notes)]:
        print(f"warpproof: {printable_block(line)}", file=sys.stderr)


def run_and_report(
    names: Sequence[str], work: Work, outputs: Outputs, *, verbose: bool, start: float, broken: Sequence[Result] = ()
) -> int:
    """The exit status. `broken` are the files that could not be loaded."""
    results: dict[int, list[Result]] = {}
    has_json_file = outputs.json is not None and not is_stream(outputs.json)
    kept = outputs.json if has_json_file else _last_run_file()
    printer = Printer(len(names), kept, verbose=verbose)
    failure: BaseException | None = None

    def started(index: int) -> None:
        printer.started(names[index])

    def finished(index: int, result: Result) -> None:
        results.setdefault(index, []).append(result)
        printer.finished(result)
        if result.bad_input:
            show_problems([result])
        if (message := streams.stdout_failure()) is not None:
            raise UsageError(message)

    try:
        with printer:
            work(started, finished)
    except (KeyboardInterrupt, Exception) as error:
        failure = error
    # What is finished gets written even if another signal comes.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    ordered = [*broken, *(result for index in sorted(results) for result in results[index])]
    tools = {"warpproof": __version__} | {name: made for result in ordered for name, made in result.tools.items()}
    run = Run(ordered, complete=failure is None, tools=tools)
    if isinstance(failure, UsageError) and not ordered:
        raise failure
    if not has_json_file:
        with contextlib.suppress(UsageError):
            Outputs(json=kept).write(run)
    outputs.write(run, kept)
    show_problems((), sorted({note for each in ordered for note in each.trusts if note.startswith(BY_NVCC)}))
    printer.summary(run, time.monotonic() - start)
    if outputs.html is not None:
        print(f"report: {outputs.html.absolute()}")
    if isinstance(failure, Exception):
        raise failure
    return INTERRUPTED if failure is not None else exit_status(ordered)
