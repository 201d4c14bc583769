"""Deciding one task, in two halves so that a cluster can take the second."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from warpproof.core.errors import LimitReached, Stopped, UsageError
from warpproof.core.limits import DEADLINE
from warpproof.core.obligation import Problem, Task
from warpproof.core.options import Options
from warpproof.core.results import Result
from warpproof.gpu.recorded import unchecked
from warpproof.prover import decide, stopped_result
from warpproof.run.cache import Cache
from warpproof.run.deadline import within
from warpproof.solvers.session import Session

T = TypeVar("T")


class Prepared(NamedTuple):
    draft: Result
    problem: Problem
    cache_key: str | None


def guarded(draft: Result, session: Session, work: Callable[[], T]) -> T | Result:
    """Whatever goes wrong costs this claim alone, except bad input, which raises UsageError."""
    try:
        return work()
    except Stopped as stop:
        return stopped_result(draft, stop, session)
    except UsageError:
        raise
    except MemoryError:
        return stopped_result(draft, LimitReached("ran out of memory", limit="memory"), session)
    except Exception as error:
        return stopped_result(draft, Stopped(f"warpproof failed: {type(error).__name__}: {error}"), session)


def prepare(task: Task, session: Session) -> Prepared | Result:
    """Traces or executes the claim. A result means that it was cached, or stopped here."""

    def work() -> Prepared | Result:
        token = DEADLINE.set(session.deadline)
        try:
            problem = task.build()
        finally:
            DEADLINE.reset(token)
        if session.options.cache_dir is None:
            return Prepared(task.draft, problem, None)
        cache = Cache(session.options)
        key = cache.key(task.draft, problem)
        known = cache.load(key)
        return Prepared(task.draft, problem, key) if known is None else known

    return guarded(task.draft, session, work)


def _with_hardware_note(result: Result) -> Result:
    instructions = [model for model in result.models if model.startswith("ptx.")]
    if not instructions:
        return result
    names = [name.removeprefix("ptx.") for name in unchecked(instructions)]
    note = f"the models of {', '.join(names)}, which no recorded hardware result has checked"
    return replace(result, trusts=[*result.trusts, note]) if names else result


def finish(prepared: Prepared, session: Session) -> Result:
    draft, problem, _ = prepared
    if draft.arch is not None and problem.archs:
        draft = replace(draft, arch=", ".join(problem.archs))
    return guarded(draft, session, lambda: _with_hardware_note(decide(draft, problem, session)))


def timed(result: Result, start: float) -> Result:
    return replace(result, seconds=round(time.monotonic() - start, 4))


def run_task(task: Task, options: Options) -> Result:
    start, session = time.monotonic(), Session(options)
    prepared = prepare(task, session)
    if isinstance(prepared, Result):
        return timed(prepared, start)
    result = timed(finish(prepared, session), start)
    if prepared.cache_key is not None:
        Cache(options).store(prepared.cache_key, result)
    return result


def run_in_this_process(task: Task, options: Options) -> Result:
    """With no worker to kill, tracing is interrupted at the timeout. The prover keeps the time itself."""
    return run_task(replace(task, build=partial(within, options.timeout, task.build)), options)
