"""Lemmas about products. Each holds of all integers, and is linear once every monomial is an unknown of its own.

In `row * cols + c < rows * cols`, the factor `cols` has the cofactor `rows - row`. A cofactor is an integer, so it is
zero, or its product is at least `cols` away from zero; which is nearly all that index maps rely on.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from math import gcd
from typing import NamedTuple

from warpproof.analysis.integers.system import System, content
from warpproof.analysis.polynomials import Poly


class Lemma(NamedTuple):
    """If no premise is negative, no conclusion is."""

    premises: tuple[Poly, ...]
    conclusions: tuple[Poly, ...]

    def holds(self, value: Callable[[Poly], int]) -> bool:
        return any(value(p) < 0 for p in self.premises) or all(value(c) >= 0 for c in self.conclusions)


def cofactors(poly: Poly) -> Iterator[tuple[int, Poly]]:
    for atom in sorted({atom for monomial in poly.terms if len(monomial) > 1 for atom in monomial}):
        yield atom, poly.divided(Poly.atom(atom))[0]


def reduced(cofactor: Poly) -> Poly:
    """Without a common factor, and with one sign for itself and its negation."""
    sign = 1 if cofactor.terms[max(cofactor.terms)] > 0 else -1
    return cofactor.divided(Poly.of(sign * content(cofactor)))[0]


def _product_of(system: System, a: Poly, b: Poly) -> Iterator[Lemma]:
    """a >= 0 and b >= 0 give a * b >= 0."""
    ranges = system.range(a), system.range(b)
    if all(high >= 0 for _, high in ranges):
        yield Lemma(tuple(p for p, (low, _) in zip((a, b), ranges, strict=True) if low < 0), (a * b,))


def _signs(system: System, atom: int) -> list[Poly]:
    """The factor against its least value, or else against zero from either side."""
    factor, low = Poly.atom(atom), system.ranges[atom][0]
    return [factor - int(low)] if low >= 0 else [factor, -factor]


def sign_lemmas(system: System, atom: int, cofactor: Poly) -> Iterator[Lemma]:
    for factor in _signs(system, atom):
        for side in (cofactor - 1, cofactor, -cofactor, -cofactor - 1):
            yield from _product_of(system, side, factor)


def bound_lemmas(system: System, atom: int, cofactor: Poly) -> Iterator[Lemma]:
    """McCormick's envelope, from the bounds of both."""

    def gaps(poly: Poly) -> list[Poly]:
        low, high = system.range(poly)
        return [gap for gap in (isinstance(low, int) and poly - low, isinstance(high, int) and -poly + high) if gap]

    for a in gaps(Poly.atom(atom)):
        for b in gaps(cofactor):
            yield Lemma((), (a * b,))


def combined(cofactors_of_one_atom: Iterable[Poly]) -> Iterator[Poly]:
    """Sums and differences of two: one comparison may bound a quotient, and another use it."""
    for a, b in combinations(cofactors_of_one_atom, 2):
        for poly in (a - b, a + b, reduced(a) - reduced(b)):
            if not poly.is_constant:
                yield reduced(poly)


def scaled_down(poly: Poly) -> Poly:
    """The terms that are not constant, without their common factor."""
    common = gcd(*[factor for monomial, factor in poly.terms.items() if monomial])
    return Poly({monomial: factor // common for monomial, factor in poly.terms.items() if monomial})
