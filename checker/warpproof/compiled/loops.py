"""Tells the executor, which knows no prover, when a loop cannot take another iteration."""

from gpuspec.terms import Term
from warpproof.analysis.ranges import never_true
from warpproof.prover import feasible

_SEARCH_SECONDS = 1.0


def provably_never(condition: Term, thorough: bool, *, may_search: bool = True) -> bool:
    return never_true(condition) or (thorough and may_search and feasible(condition, _SEARCH_SECONDS) is False)
