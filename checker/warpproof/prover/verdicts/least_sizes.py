"""Makes a model of a launch's check as small as it can be: its sizes first, and then its block and thread."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from gpuspec.terms import INT, Term, const, evaluate, variables
from gpuspec.terms import build as T
from warpproof.analysis.integers.terms import integer
from warpproof.core.errors import LimitReached
from warpproof.core.obligation import Abstraction
from warpproof.prover.indices import Assignment
from warpproof.solvers.session import Session

BOUNDS = (1 << 2, 1 << 6, 1 << 10, 1 << 14, 1 << 22)  # on all sizes at once
SECONDS_FOR_THE_LEAST = 12.0
Size = tuple[Term, bool]  # a variable, and whether it is signed
Find = Callable[[Term], Assignment | None]  # may raise `LimitReached`


class Least(NamedTuple):
    found: Assignment
    is_exact: bool  # no smaller sizes have a model


def magnitude(size: Size, found: Assignment) -> int:
    return abs(int(evaluate([integer(size[0], signed=size[1])], found.point)[0]))


def at_most(size: Size, bound: int) -> Term:
    value = integer(size[0], signed=size[1])
    return T.and_(T.sle(const(INT, -bound), value), T.sle(value, const(INT, bound)))


def all_at_most(sizes: tuple[Size, ...], bound: int) -> Term:
    return T.all_of(at_most(size, bound) for size in sizes)


def _next_bound(low: int, high: int, tries: int) -> int:
    """Most least values are tiny, or follow from the sizes before. Otherwise the number of bits is settled first."""
    if low < 1:
        return low + 1
    bits = ((low + 1).bit_length() + high.bit_length()) // 2
    return high - 1 if tries == 2 else 1 << bits if low < 1 << bits < high else (low + high) // 2


class _Descent:
    def __init__(self, term: Term, found: Assignment, find: Find, session: Session) -> None:
        self.found, self.is_exact = found, True
        self._term, self._find, self._session = term, find, session

    def _has_model(self, bound: Term) -> bool:
        if evaluate([bound], self.found.point)[0]:
            return True
        try:
            better = self._find(T.and_(self._term, bound))
        except LimitReached:
            self._session.check_time()
            better, self.is_exact = None, False
        self.found = better or self.found
        return better is not None

    def bound_all(self, sizes: tuple[Size, ...]) -> None:
        bounds = (all_at_most(sizes, bound) for bound in BOUNDS)
        self._term = T.and_(self._term, T.all_of(next(([each] for each in bounds if self._has_model(each)), [])))

    def lower(self, size: Size) -> None:
        low, tries = -1, 0
        while (high := magnitude(size, self.found)) - low > 1:
            middle, tries = _next_bound(low, high, tries), tries + 1
            if not self._has_model(at_most(size, middle)):
                low = middle
        # A constant makes its products linear, for the sizes that follow.
        self._term = T.and_(self._term, T.eq(size[0], const(size[0].sort, self.found.point.get(size[0], 0))))


def least(term: Term, found: Assignment, abstraction: Abstraction, find: Find, session: Session) -> Least:
    """All sizes small if they can be, and then each in turn as small as it can be."""
    descent, present, is_exact = _Descent(term, found, find, session), set(variables([term])), False
    sizes = tuple(size for size in abstraction.sizes if size[0] in present)
    with session.at_most(SECONDS_FOR_THE_LEAST), contextlib.suppress(LimitReached):
        if len(sizes) > 1:
            descent.bound_all(sizes)
        for size in sizes:
            descent.lower(size)
        is_exact = descent.is_exact
        for variable in (each for place in abstraction.places for axes in place for each in axes if each in present):
            descent.lower((variable, False))
    return Least(descent.found, is_exact)
