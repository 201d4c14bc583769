"""Sets of floats: an interval in each of six classes, and whether NaN is a member.

A float's rank is its place in the order -inf < ... < -0 < +0 < ... < +inf, with +0 at 0. Within a class every IEEE
operation is monotonic, and gives NaN either everywhere or nowhere.
"""

import math
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from gpuspec.terms import Sort, softfloat

Span = tuple[int, int]  # of ranks, both ends included
ZEROS: Span = (-1, 0)


def rank(sort: Sort, x: float) -> int:
    magnitude = softfloat.encode(sort, abs(x))
    return ~magnitude if softfloat.is_negative(x) else magnitude


def pattern(sort: Sort, place: int) -> int:
    return place if place >= 0 else ~place | 1 << (sort.width - 1)


@lru_cache(maxsize=1 << 14)
def number(sort: Sort, place: int) -> float:
    return softfloat.decode(sort, pattern(sort, place))


def negated(span: Span) -> Span:
    return ~span[1], ~span[0]


@cache
def _classes(sort: Sort) -> tuple[Span, ...]:
    positive = [(0, 0), (1, sort.infinity_bits - 1), (sort.infinity_bits, sort.infinity_bits)]
    return (*map(negated, reversed(positive)), *positive)


@lru_cache(maxsize=1 << 12)
def _common(these: tuple[Span, ...], those: tuple[Span, ...]) -> tuple[Span, ...]:
    return tuple((max(a, c), min(b, d)) for a, b in these for c, d in those if a <= d and c <= b)


class Floats(NamedTuple):
    sort: Sort
    spans: tuple[Span, ...]  # ascending, each within one class
    nan: bool

    @property
    def empty(self) -> bool:
        return not self.spans and not self.nan

    @property
    def low(self) -> float:
        return number(self.sort, self.spans[0][0])

    @property
    def high(self) -> float:
        return number(self.sort, self.spans[-1][1])

    @property
    def finite(self) -> bool:
        return not self.nan and bool(self.spans) and math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def greatest_magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def least_magnitude(self) -> float:
        return number(self.sort, min(low if low >= 0 else ~high for low, high in self.spans))

    def reaches(self, span: Span) -> bool:
        return any(low <= span[1] and span[0] <= high for low, high in self.spans)

    def meet(self, other: "Floats") -> "Floats":
        return Floats(self.sort, _common(self.spans, other.spans), self.nan and other.nan)

    def join(self, other: "Floats") -> "Floats":
        return self if self == other else covering(self.sort, self.spans + other.spans, nan=self.nan or other.nan)

    def parts(self) -> list["Floats"]:
        """One set for each class."""
        return [Floats(self.sort, (span,), False) for span in self.spans] + [Floats(self.sort, (), True)] * self.nan

    def halves(self) -> list["Floats"]:
        """Smaller sets that make up this one. A single float has none."""
        if len(self.spans) + self.nan > 1:
            return self.parts()
        if self.nan or self.spans[0][0] == self.spans[0][1]:
            return []
        ((low, high),) = self.spans
        middle = (low + high) // 2
        return [self._replace(spans=(span,)) for span in ((low, middle), (middle + 1, high))]


def covering(sort: Sort, spans: Iterable[Span], *, nan: bool = False) -> Floats:
    """The least set that holds the spans. They may be empty, or reach past the infinities."""
    return Floats(sort, _hulls(sort, frozenset(spans)), nan)


@lru_cache(maxsize=1 << 12)
def _hulls(sort: Sort, spans: frozenset[Span]) -> tuple[Span, ...]:
    distinct, hulls = [span for span in spans if span[0] <= span[1]], []
    for first, last in _classes(sort):
        inside = [span for span in distinct if span[0] <= last and first <= span[1]]
        if inside:
            hulls.append((max(first, min(inside)[0]), min(last, max(high for _, high in inside))))
    return tuple(hulls)


@cache
def every_float(sort: Sort) -> Floats:
    return Floats(sort, _classes(sort), True)


def only(sort: Sort, x: float) -> Floats:
    return Floats(sort, (), True) if math.isnan(x) else Floats(sort, ((rank(sort, x),) * 2,), False)


def least_normal_rank(sort: Sort) -> int:
    return 1 << (sort.precision - 1)
