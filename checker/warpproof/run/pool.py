"""Worker processes, each killed if its claim overruns the time or memory limit."""

import contextlib
import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import TypeVar

import psutil

from warpproof.core.errors import LimitReached, Stopped, UsageError
from warpproof.core.lifetime import die_with_parent
from warpproof.core.obligation import Task
from warpproof.core.options import Options
from warpproof.core.results import Result, Verdict
from warpproof.prover import stopped_result
from warpproof.solvers.session import Session

_POLL = 0.1
_GRACE = 5.0  # past the timeout, for a counterexample to be minimised
T = TypeVar("T")


def _serve(connection: Connection, tasks: Sequence[Task], runner: Callable[[Task], object], parent: int) -> None:
    os.setpgid(0, 0)  # so that one signal ends the worker with its solvers and compilers
    die_with_parent(parent)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the parent decides what a hang-up means
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # not through the parent's progress display
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            task = tasks[connection.recv()]
            try:
                outcome = runner(task)
            except UsageError as error:
                outcome = replace(task.draft, verdict=Verdict.ERROR, bad_input=True, message=str(error))
            with contextlib.suppress(OSError):
                print(end="", flush=True)
            connection.send(outcome)


class _Worker:
    """Forked, so that it has the claims without their being pickled."""

    def __init__(self, tasks: Sequence[Task], runner: Callable[[Task], object]) -> None:
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, tasks, runner, os.getpid()))
        self.process.start()
        theirs.close()
        self.index, self.started = -1, 0.0

    def give(self, index: int) -> None:
        self.index, self.started = index, time.monotonic()
        with contextlib.suppress(OSError):
            self.connection.send(index)

    def overrun(self, options: Options) -> Stopped | None:
        seconds = time.monotonic() - self.started
        if seconds > options.timeout + _GRACE:
            return LimitReached(f"ran out of time ({options.timeout:g} s)", limit="time")
        with contextlib.suppress(psutil.Error):
            if seconds > _POLL and psutil.Process(self.process.pid).memory_info().rss > options.memory_mb << 20:
                return LimitReached(f"ran out of memory ({options.memory_mb} MB)", limit="memory")
        return None

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid or 0, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        self.connection.close()


def _may_have_changed_state(outcome: object) -> bool:
    """A Python claim that stopped may have used up something that the worker's next claim reads."""
    stopped = (Verdict.ERROR, Verdict.UNSUPPORTED)
    return isinstance(outcome, Result) and outcome.origin == "python" and outcome.verdict in stopped


def run_in_workers(
    tasks: Sequence[Task],
    runner: Callable[[Task], T],
    options: Options,
    *,
    jobs: int,
    started: Callable[[int], None],
    finished: Callable[[int, T | Result], None],
) -> None:
    pending, busy, idle = deque(range(len(tasks))), list[_Worker](), list[_Worker]()
    try:
        while pending or busy:
            while pending and len(busy) < jobs:
                busy.append(idle.pop() if idle else _Worker(tasks, runner))
                busy[-1].give(pending.popleft())
                started(busy[-1].index)
            ready = wait([worker.connection for worker in busy], _POLL)
            for worker in list(busy):
                try:
                    outcome = worker.connection.recv() if worker.connection in ready else worker.overrun(options)
                except (EOFError, OSError):
                    outcome = LimitReached("the worker process died, perhaps for lack of memory", limit="memory")
                if isinstance(outcome, Stopped):
                    worker.kill()
                    outcome = stopped_result(tasks[worker.index].draft, outcome, Session(options))
                    outcome = replace(outcome, seconds=round(time.monotonic() - worker.started, 4))
                elif outcome is None:
                    continue
                elif _may_have_changed_state(outcome):
                    worker.kill()
                else:
                    idle.append(worker)
                busy.remove(worker)
                finished(worker.index, outcome)
    finally:
        for worker in busy + idle:
            worker.kill()
