"""More about a refuted claim: its kinds of failure and its failing ranges. Nothing here changes a verdict."""

from dataclasses import replace

from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.obligation import Problem
from warpproof.core.results import Exploration
from warpproof.prover.driver import Driver
from warpproof.prover.verdicts.failing_ranges import RangeSearch
from warpproof.prover.verdicts.failure_kinds import KindSearch
from warpproof.prover.verdicts.failures import Failures
from warpproof.solvers.session import Session

_SHARE_OF_THE_TIME_LEFT = 0.8  # the rest keeps the refutation from being lost to the claim's deadline
_NOT_FOR_LAUNCHES = "a claim with a launch is not explored"
_OUT_OF_TIME = "the time ran out; raise --timeout"


def _stop_of(search: KindSearch | RangeSearch) -> Stopped | None:
    """What a search has found when it stops still holds."""
    try:
        search.run()
    except Stopped as stop:
        return stop
    return None


def _is_out_of_time(stop: Stopped | None) -> bool:
    return isinstance(stop, LimitReached) and stop.limit == "time"


def _note(stop: Stopped | None) -> str:
    return _OUT_OF_TIME if _is_out_of_time(stop) else "" if stop is None else str(stop)


def explore(problem: Problem, session: Session, steps: frozenset[str]) -> Exploration:
    # The checks of an abstraction may fail where the claim does not.
    if any(obligation.abstraction is not None for obligation in problem.obligations):
        return Exploration(kinds_note=_NOT_FOR_LAUNCHES, ranges_note=_NOT_FOR_LAUNCHES)
    try:
        builds = [Failures(obligation) for obligation in problem.obligations]
    except Stopped as stop:
        return Exploration(kinds_note=str(stop), ranges_note=str(stop))
    seconds = _SHARE_OF_THE_TIME_LEFT * session.remaining
    driver = Driver(Session(replace(session.options, timeout=seconds)), steps)
    kinds, ranges = KindSearch(builds, driver), RangeSearch(builds, driver)
    with driver.session.at_most(seconds / 2):
        kinds_stop = _stop_of(kinds)
    ranges_stop = _stop_of(ranges)
    session.tools |= driver.session.tools
    return Exploration(
        kinds=kinds.found,
        kinds_note=_note(kinds_stop),
        ranges=ranges.found,
        exact=ranges_stop is None,
        ranges_note=_note(ranges_stop),
        out_of_time=_is_out_of_time(kinds_stop) or _is_out_of_time(ranges_stop),
    )
