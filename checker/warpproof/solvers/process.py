"""Solver processes, killed at their time and memory limits."""

import atexit
import contextlib
import importlib.util
import math
import os
import pickle
import select
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import psutil

from warpproof.core.errors import UsageError
from warpproof.solvers.protocol import Query, Reply

_POLL = 0.05
_OVERRUN = 0.5  # a solver gets this long to honour its own timeout, which saves restarting it
# Some of a solver's phases count no work and cannot be stopped. So it is killed at this multiple, in CPU time.
_CPU_SECONDS_FOR_WORK = {"bitwuzla": 1, "z3": 5}
_START_UP = 60.0
_RECYCLE_MB = 300  # solvers keep memory from earlier queries
_DISTRIBUTIONS = {"z3": "z3-solver"}


@cache
def installed(solver: str) -> bool:
    return importlib.util.find_spec(solver) is not None


@cache
def version(solver: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(_DISTRIBUTIONS.get(solver, solver))
    except metadata.PackageNotFoundError:
        return "unknown version"


def solver_versions() -> str:
    return ", ".join(f"{solver} {version(solver)}" for solver in ("z3", "bitwuzla", "cvc5") if installed(solver))


def require_solvers(*, recheck: bool) -> None:
    if not installed("z3"):
        raise UsageError("proving needs Z3: pip install z3-solver")
    if recheck and not installed("cvc5"):
        raise UsageError("--recheck needs cvc5, the second solver for integer queries: install warpproof[recheck]")


class SolverProcess:
    def __init__(self, solver: str) -> None:
        self.solver = solver
        search_path = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", "warpproof.solvers.server", solver, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
        )
        self._ready = False
        self._cpu_at_first_look: float | None = None

    def fileno(self) -> int:
        assert self.child.stdout is not None
        return self.child.stdout.fileno()

    def send(self, query: Query) -> None:
        """A process that has died shows as such in `receive`."""
        assert self.child.stdin is not None
        self._cpu_at_first_look = None
        if not self._ready:
            self._ready = True
            if select.select([self], [], [], _START_UP)[0]:
                self.receive()
            else:
                self.kill()
        with contextlib.suppress(OSError, ValueError):
            pickle.dump(query, self.child.stdin)
            self.child.stdin.flush()

    def receive(self) -> Reply:
        assert self.child.stdout is not None
        try:
            reply: Reply = pickle.load(self.child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()
            return Reply("unknown", reason=f"{self.solver} crashed")
        return reply

    def megabytes(self) -> float:
        try:
            return psutil.Process(self.child.pid).memory_info().rss / 2**20
        except psutil.Error:
            return 0.0

    def has_overrun(self, work: float) -> bool:
        """Counted from the first time that this is asked of a query, so that quick ones cost no look at /proc."""
        try:
            used = sum(psutil.Process(self.child.pid).cpu_times()[:2])
        except psutil.Error:
            return False
        if self._cpu_at_first_look is None:
            self._cpu_at_first_look = used
        return used - self._cpu_at_first_look > work * _CPU_SECONDS_FOR_WORK.get(self.solver, math.inf) + _OVERRUN

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def close(self) -> None:
        self.kill()
        for pipe in (self.child.stdin, self.child.stdout):
            with contextlib.suppress(OSError):
                assert pipe is not None
                pipe.close()


# By process and thread: a fork inherits this table, and must not talk to its parent's solvers.
_running: dict[tuple[int, int, str], SolverProcess] = {}


def process_for(solver: str) -> SolverProcess:
    key = (os.getpid(), threading.get_ident(), solver)
    if key in _running and _running[key].child.poll() is not None:
        _running.pop(key).close()
    if key not in _running:
        _running[key] = SolverProcess(solver)
    return _running[key]


@atexit.register
def stop_solvers() -> None:
    for key in [key for key in _running if key[0] == os.getpid()]:
        _running.pop(key).close()


def race(solvers: Sequence[str], query: Query, memory_mb: int, head_start: float = 0.0) -> tuple[str, Reply]:
    """The first decisive reply. Each solver joins `head_start` seconds after the last, or as soon as that gives up."""
    waiting, active = list(solvers), list[SolverProcess]()
    outcome = solvers[0], Reply("unknown", reason="time")
    end = next_start = None
    try:
        while True:
            now = time.monotonic()
            if waiting and (end is None or now < end) and (not active or now >= (next_start or now)):
                process = process_for(waiting.pop(0))
                active.append(process)
                process.send(query._replace(seconds=query.seconds if end is None else end - now))
                now = time.monotonic()
                end, next_start = end or now + query.seconds, now + head_start
            if not active or now > (end or now) + _OVERRUN:
                return outcome
            for process in select.select(active, [], [], _POLL)[0]:
                reply = process.receive()
                active.remove(process)
                if query.logic == "ALL":
                    _recycle(process)
                if reply.status != "unknown" or (reply.reason == "time" and process.solver == solvers[0]):
                    return process.solver, reply
                if reply.reason == "time":
                    waiting.clear()
                outcome = process.solver, reply
            if active and active[0].has_overrun(query.work):
                return active[0].solver, Reply("unknown", reason="time")
            for process in [process for process in active if process.megabytes() > memory_mb]:
                process.kill()
                active.remove(process)
                outcome = process.solver, Reply("unknown", reason="memory")
    finally:
        for process in active:
            process.kill()


def _recycle(process: SolverProcess) -> None:
    if process.megabytes() > _RECYCLE_MB:
        process.kill()
