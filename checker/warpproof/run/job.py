"""Deciding one task, wherever that runs."""

import time
from collections.abc import Callable
from dataclasses import replace

from warpproof.claims.obligation import Problem, Task
from warpproof.claims.results import Result
from warpproof.errors import LimitReached, Stopped, UsageError
from warpproof.options import Options
from warpproof.prover.decide import decide, stopped_result
from warpproof.run.cache import Cache
from warpproof.solvers.session import Session

Decider = Callable[[Result, Problem, Session], Result]


def _with_hardware_note(result: Result) -> Result:
    instructions = [model for model in result.models if model.startswith("ptx.")]
    if not instructions:
        return result
    try:
        from warpproof.crosscheck.recorded import unchecked
    except ModuleNotFoundError:
        unchecked = list

    names = [name.removeprefix("ptx.") for name in unchecked(instructions)]
    note = f"the models of {', '.join(names)}, which no recorded hardware result has checked"
    return replace(result, trusts=[*result.trusts, note]) if names else result


def _through_cache(task: Task, session: Session, decider: Decider) -> Result:
    options = session.options
    problem = task.build()
    cache = None if options.cache_dir is None else Cache(options.cache_dir, options)
    key = "" if cache is None else cache.key(task.draft, problem)
    if cache is not None and (known := cache.load(key)) is not None:
        return known
    result = _with_hardware_note(decider(task.draft, problem, session))
    if cache is not None:
        cache.store(key, result)
    return result


def run_task(task: Task, options: Options, decider: Decider = decide) -> Result:
    """Whatever goes wrong costs this claim alone, except bad input, which raises UsageError."""
    start, session = time.monotonic(), Session(options)
    try:
        result = _through_cache(task, session, decider)
    except Stopped as stop:
        result = stopped_result(task.draft, stop, session)
    except UsageError:
        raise
    except MemoryError:
        result = stopped_result(task.draft, LimitReached("ran out of memory"), session)
    except Exception as error:
        result = stopped_result(task.draft, Stopped(f"warpproof failed: {type(error).__name__}: {error}"), session)
    return replace(result, seconds=round(time.monotonic() - start, 4))
