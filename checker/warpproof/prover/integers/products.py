"""Lemmas about products. Each holds of all integers, and is linear once every monomial is an unknown of its own.

In `row * cols + c < rows * cols`, the factor `cols` has the cofactor `rows - row`. A cofactor is an integer, so it is
zero, or its product is at least `cols` away from zero; which is nearly all that index maps rely on.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from math import gcd
from typing import NamedTuple

from warpproof.analysis.integers.system import Range, content
from warpproof.analysis.polynomials import Monomial, Poly

Ranges = Callable[[Poly], Range]


class Lemma(NamedTuple):
    """If no premise is negative, no conclusion is."""

    premises: tuple[Poly, ...]
    conclusions: tuple[Poly, ...]

    def holds(self, value: Callable[[Poly], int]) -> bool:
        return any(value(p) < 0 for p in self.premises) or all(value(c) >= 0 for c in self.conclusions)


def _common(a: Monomial, b: Monomial) -> Monomial:
    return tuple(sorted((Counter(a) & Counter(b)).elements()))


def cofactors(poly: Poly) -> Iterator[tuple[Monomial, Poly]]:
    """A long product is split only into strides, such as `height * width`, which it shares with other terms."""
    factors: set[Monomial] = set()
    for monomial in (each for each in poly.terms if len(each) > 1):
        strides = {_common(monomial, other) for other in poly.terms if len(monomial) > 2} - {(), monomial}
        factors |= strides or {(atom,) for atom in monomial}
    for factor in sorted(factors):
        yield factor, poly.divided(Poly({factor: 1}))[0]


def reduced(cofactor: Poly) -> Poly:
    """Without a common factor, and with one sign for itself and its negation."""
    sign = 1 if cofactor.terms[max(cofactor.terms)] > 0 else -1
    return cofactor.divided(Poly.of(sign * content(cofactor)))[0]


def _product_of(range_of: Ranges, a: Poly, b: Poly) -> Iterator[Lemma]:
    """a >= 0 and b >= 0 give a * b >= 0."""
    ranges = range_of(a), range_of(b)
    if all(high >= 0 for _, high in ranges):
        yield Lemma(tuple(p for p, (low, _) in zip((a, b), ranges, strict=True) if low < 0), (a * b,))


def _signs(range_of: Ranges, factor: Poly) -> list[Poly]:
    """The factor against its least value, or else against zero from either side."""
    low = range_of(factor)[0]
    return [factor - int(low)] if low >= 0 else [factor, -factor]


def sign_lemmas(range_of: Ranges, monomial: Monomial, cofactor: Poly) -> Iterator[Lemma]:
    for factor in _signs(range_of, Poly({monomial: 1})):
        for side in (cofactor - 1, cofactor, -cofactor, -cofactor - 1):
            yield from _product_of(range_of, side, factor)


def bound_lemmas(range_of: Ranges, monomial: Monomial, cofactor: Poly) -> Iterator[Lemma]:
    """McCormick's envelope, from the bounds of both."""

    def gaps(poly: Poly) -> list[Poly]:
        low, high = range_of(poly)
        return [gap for gap in (isinstance(low, int) and poly - low, isinstance(high, int) and -poly + high) if gap]

    for a in gaps(Poly({monomial: 1})):
        for b in gaps(cofactor):
            yield Lemma((), (a * b,))


def digit_lemmas(range_of: Ranges, poly: Poly) -> Iterator[Lemma]:
    """If 32 * high + low is zero, and low lies strictly between -32 and 32, low is zero too."""
    for radix in sorted({abs(factor) for monomial, factor in poly.terms.items() if monomial} - {1}):
        varying = Poly({monomial: factor for monomial, factor in poly.terms.items() if monomial and factor % radix})
        for low in (varying + poly.constant % radix, varying + poly.constant % radix - radix) if varying.terms else ():
            if -radix < range_of(low)[0] and range_of(low)[1] < radix:
                yield Lemma((poly, -poly), (low, -low))


def combined(cofactors_of_one_factor: Iterable[Poly]) -> Iterator[Poly]:
    """Sums and differences of two: one comparison may bound a quotient, and another use it."""
    for a, b in combinations(cofactors_of_one_factor, 2):
        for poly in (a - b, a + b, reduced(a) - reduced(b)):
            if not poly.is_constant:
                yield reduced(poly)


def scaled_down(poly: Poly) -> Poly:
    """The terms that are not constant, without their common factor."""
    common = gcd(*[factor for monomial, factor in poly.terms.items() if monomial])
    return Poly({monomial: factor // common for monomial, factor in poly.terms.items() if monomial})
