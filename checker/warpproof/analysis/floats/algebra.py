"""Polynomials with exact coefficients over real unknowns, and bounds on them.

A real is a sign times a size, so the magnitude of a monomial is again one. Noise is anything in [-1, 1].
"""

import math
from collections import defaultdict
from fractions import Fraction
from typing import Literal, NamedTuple

from warpproof.analysis.work import Work

Monomial = tuple[tuple[int, int], ...]  # unknowns in order, each with twice its exponent, since a size has a root
Polynomial = dict[Monomial, Fraction]
ZERO, ONE = Fraction(0), Fraction(1)
_KEPT_BITS = 100
ROOT_ERROR = Fraction(1, 1 << (_KEPT_BITS - 2))  # of `root`, relative


class Unknown(NamedTuple):
    kind: Literal["sign", "noise", "size"]
    low: Fraction = ZERO  # of its magnitude
    high: Fraction = ONE


def constant(value: Fraction | float) -> Polynomial:
    return {(): Fraction(value)} if value else {}


def scaled(p: Polynomial, factor: Fraction | int) -> Polynomial:
    return {monomial: coefficient * factor for monomial, coefficient in p.items()} if factor else {}


def power_of_two(exponent: int) -> Fraction:
    return Fraction(1 << exponent) if exponent >= 0 else Fraction(1, 1 << -exponent)


def exponent_of(x: Fraction) -> int:
    """The floor of the binary logarithm of a positive number."""
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    return exponent - (x < power_of_two(exponent))


def shortened(x: Fraction) -> Fraction:
    """The least short number that is not below x."""
    if x.numerator.bit_length() <= _KEPT_BITS or x.denominator.bit_length() <= 1:
        return x
    unit = power_of_two(x.numerator.bit_length() - x.denominator.bit_length() - _KEPT_BITS // 2 - 10)
    return math.ceil(x / unit) * unit


def root(x: Fraction) -> Fraction:
    """The square root, rounded down."""
    if not x:
        return x
    unit = power_of_two(exponent_of(x) // 2 - _KEPT_BITS)
    return math.isqrt(math.floor(x / unit**2)) * unit


class Algebra:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.unknowns: list[Unknown] = []
        self._sizes: dict[Monomial, tuple[Fraction, Fraction]] = {}

    def fresh(self, unknown: Unknown) -> Polynomial:
        self.unknowns.append(unknown)
        return {((len(self.unknowns) - 1, 2),): ONE}

    def confine(self, index: int, low: Fraction, high: Fraction) -> None:
        kind, old_low, old_high = self.unknowns[index]
        self.unknowns[index] = Unknown(kind, max(low, old_low), min(high, old_high))
        self._sizes.clear()

    def sum(self, first: Polynomial, *others: Polynomial) -> Polynomial:
        total = dict(first)
        for p in others:
            self.work.spend(1 + len(p) // 4)
            for monomial, coefficient in p.items():
                total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
                if not total[monomial]:
                    del total[monomial]
        return total

    def difference(self, p: Polynomial, q: Polynomial) -> Polynomial:
        return self.sum(p, scaled(q, -1))

    def _times(self, a: Monomial, b: Monomial) -> Monomial:
        if not a or not b:
            return a or b
        halves = dict(a)
        for index, count in b:
            halves[index] = halves.get(index, 0) + count
            if self.unknowns[index].kind == "sign":
                halves[index] %= 4
        return tuple(sorted(item for item in halves.items() if item[1]))

    def product(self, p: Polynomial, q: Polynomial) -> Polynomial:
        self.work.spend(len(p) * len(q) // 2)
        p, q = sorted((p, q), key=len)
        return self.sum({}, *[{self._times(a, b): c * d for b, d in q.items()} for a, c in p.items()])

    def size_of(self, monomial: Monomial) -> Monomial:
        return tuple([item for item in monomial if self.unknowns[item[0]].kind == "size"])

    def is_noisy(self, monomial: Monomial) -> bool:
        return any(self.unknowns[index].kind == "noise" for index, _ in monomial)

    def magnitude(self, p: Polynomial) -> Polynomial:
        """At least |p| everywhere, and over sizes alone."""
        self.work.spend(1 + len(p) // 2)
        total: Polynomial = {}
        for monomial, coefficient in p.items():
            size = self.size_of(monomial)
            total[size] = total[size] + abs(coefficient) if size in total else abs(coefficient)
        return total

    def range_of(self, size: Monomial) -> tuple[Fraction, Fraction]:
        """A size with a negative exponent must not reach zero."""
        if size not in self._sizes:
            self.work.spend(len(size))
            least = most = ONE
            for index, halves in size:
                _, low, high = self.unknowns[index]
                if halves % 2:
                    low, high = root(low), root(high) * (1 + ROOT_ERROR)
                exponent = halves if halves % 2 else halves // 2
                low, high = sorted((low**exponent, high**exponent))
                least, most = least * low, most * high
            self._sizes[size] = least, most
        return self._sizes[size]

    def weights(self, p: Polynomial) -> Polynomial:
        """At most p, and over sizes alone. Monomials of one size offset each other, which proves a relative bound."""
        self.work.spend(1 + len(p))
        weights: Polynomial = defaultdict(Fraction)
        for monomial, coefficient in p.items():
            size = self.size_of(monomial)
            weights[size] += coefficient if size == monomial else -abs(coefficient)
        return weights

    def lower(self, p: Polynomial) -> Fraction:
        return sum((weight * self.range_of(size)[weight < 0] for size, weight in self.weights(p).items()), ZERO)

    def upper(self, p: Polynomial) -> Fraction:
        return -self.lower(scaled(p, -1))
