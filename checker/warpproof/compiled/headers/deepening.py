"""A function with no claim has no bounds on its loops, and unrolling one to the limit may take all of the time."""

from collections.abc import Callable

from gpuspec.terms import build as T
from warpproof.core.obligation import Problem
from warpproof.prover import Failures, feasible

_FEW_ITERATIONS = 4
_SECONDS_FOR_A_LOOK = 2.0


def unrolled_as_needed(build: Callable[[int], Problem], max_iterations: int) -> Problem:
    """With few iterations, if those are all that there are or already show a failure."""
    if max_iterations <= _FEW_ITERATIONS:
        return build(max_iterations)
    short = build(_FEW_ITERATIONS)
    if all(check.limit != "iterations" for each in short.obligations for check in each.checks):
        return short
    fails = T.any_of(term for each in short.obligations for term in Failures(each).real)
    return short if feasible(fails, _SECONDS_FOR_A_LOOK) else build(max_iterations)
