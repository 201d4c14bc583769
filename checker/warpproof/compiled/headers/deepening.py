"""A function with no claim has no bounds on its loops, and unrolling one to the limit may take all of the time."""

from collections.abc import Callable

from gpuspec.terms import FALSE, Term
from gpuspec.terms import build as T
from warpproof.core.obligation import Problem
from warpproof.prover import Failures, feasible

_FEW_ITERATIONS = 16
_GROWTH = 8
_SECONDS_FOR_A_LOOK = 2.0


def _unfinished(problem: Problem) -> Term:
    return T.any_of(check.fails for each in problem.obligations for check in each.checks if check.limit == "iterations")


def unrolled_as_needed(build: Callable[[int], Problem], max_iterations: int) -> Problem:
    """A loop of a fixed length runs whole. One whose length is an input stops early, if that shows a failure."""
    iterations = _FEW_ITERATIONS
    while iterations < max_iterations:
        if (unfinished := _unfinished(short := build(iterations))) is FALSE:
            return short
        if _unfinished(longer := build(iterations + 1)) is not unfinished:
            fails = T.any_of(term for each in longer.obligations for term in Failures(each).real)
            if _unfinished(longer) is FALSE or feasible(fails, _SECONDS_FOR_A_LOOK):
                return longer
            break
        iterations *= _GROWTH
    return build(max_iterations)
