"""A function with no claim has no bounds on its loops, and unrolling one to the limit may take all of the time."""

from collections.abc import Callable

from gpuspec.terms import FALSE, Term
from gpuspec.terms import build as T
from warpproof.core.obligation import Problem
from warpproof.prover import Failures, feasible

_FEW_ITERATIONS = 2
_GROWTH = 8
_SECONDS_FOR_A_LOOK = 2.0


def _unfinished(problem: Problem) -> Term:
    return T.any_of(check.fails for each in problem.obligations for check in each.checks if check.limit == "iterations")


def _fails_and_passes(problem: Problem) -> bool:
    """Whether it has a counterexample, and inputs from which to tell a domain if one is wanted."""
    builds = list(map(Failures, problem.obligations))
    fails = T.any_of(term for each in builds for term in each.real)
    passes = T.not_(T.any_of(term for each in builds for term in each.each))
    return all(feasible(term, _SECONDS_FOR_A_LOOK) for term in ([fails, passes] if problem.domain_inputs else [fails]))


def unrolled_as_needed(build: Callable[[int], Problem], max_iterations: int) -> Problem:
    """A loop of a fixed length runs whole. One whose length is an input stops early, if that shows a failure."""
    iterations = _FEW_ITERATIONS
    while iterations < max_iterations:
        if (unfinished := _unfinished(short := build(iterations))) is FALSE:
            return short
        if _unfinished(build(iterations + 1)) is not unfinished and _fails_and_passes(short):
            return short
        iterations *= _GROWTH
    return build(max_iterations)
