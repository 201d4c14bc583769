"""What each thread must meet on its own, such as that an access is in bounds."""

from gpuspec.terms import FALSE
from gpuspec.terms import build as T
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.summary import Requirement


def forbid_unmet_requirements(analysis: Analysis) -> None:
    events = {(e.guard, e.holds): e for e in reversed(analysis.summary.events) if isinstance(e, Requirement)}
    failures = {event: analysis.tables.failure(event.guard, event.holds) for event in events.values()}
    remaining = sorted((event for event, fails in failures.items() if fails is not FALSE), key=lambda e: e.order)
    for group, rolled in analysis.tiles.rolled(remaining, lambda event: event.holds, lambda event: event.message):
        if rolled is None:
            continue
        fails = T.and_(rolled.guard, T.not_(rolled.term))
        if fails is FALSE or (len(group) > 1 and analysis.rules_out(fails)):
            failures |= dict.fromkeys(group, fails)
    for event in remaining:
        analysis.forbid(failures[event], event.failure, event.message, event.location, event.limit)
