"""Sums of products of floats, as macros."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuspec.terms import build as T
from gpuspec.terms.factory import const
from gpuspec.terms.node import Term
from gpuspec.terms.sorts import F64, Sort, bits

Pair = tuple[Term, Term]
_MAGNITUDE = F64.mask >> 1


def pairs(factors: Sequence[Term]) -> list[Pair]:
    return list(zip(factors[::2], factors[1::2], strict=True))


@dataclass(frozen=True)
class DotProduct:
    """An addend plus some products, rounded in some way. Its operands are the bits of the addend and of each factor."""

    factors: Sort
    addend: Sort  # and result

    @property
    def sort(self) -> Sort:
        return bits(self.addend.width)

    @property
    def exact_below(self) -> int:
        """If the factors and the addend are integers, the addend is not -0, and the magnitudes of the terms add up to
        less than this, then the result is their sum, and is not -0."""
        return 0

    def parts(self, operands: Sequence[Term]) -> tuple[Term, list[Pair]]:
        """The addend, and the factors of each product."""
        return operands[0], pairs(operands[1:])

    def in_order(self, operands: tuple[Term, ...]) -> tuple[Term, ...]:
        """Operands with the same result, which are alike for products that differ only in their order."""
        return operands


def ordered(products: Sequence[Pair]) -> list[Pair]:
    turned = [(a, b) if a.order <= b.order else (b, a) for a, b in products]
    return sorted(turned, key=lambda pair: (pair[0].order, pair[1].order))


@dataclass(frozen=True)
class SameProducts:
    """One bit: whether two lists have the same pairs of factors, in any order. The operands are the bits of doubles.

    Either factor may carry the sign, and zero times a finite number counts for nothing.
    """

    on_the_left: int  # how many of the pairs

    @property
    def sort(self) -> Sort:
        return bits(1)

    def sides(self, operands: Sequence[Term]) -> tuple[list[Pair], list[Pair]]:
        return pairs(operands[: 2 * self.on_the_left]), pairs(operands[2 * self.on_the_left :])

    def expand(self, *operands: Term) -> Term:
        def key(a: Term, b: Term) -> Term:
            x, y = (T.extract(factor, 0, F64.width - 1) for factor in (a, b))
            low, high = T.umin(x, y), T.umax(x, y)
            is_nothing = T.and_(T.eq(low, const(low.sort, 0)), T.ult(high, const(low.sort, F64.infinity_bits)))
            whole = T.concat(T.extract(T.xor(a, b), F64.width - 1, 1), low, high)
            return T.ite(is_nothing, const(whole.sort, 0), whole)

        def count(wanted: Term, keys: list[Term]) -> Term:
            return T.balanced(T.add, [T.from_bool(T.eq(wanted, each), bits(32)) for each in keys], const(bits(32), 0))

        left, right = ([key(*pair) for pair in side] for side in self.sides(operands))
        agree = (T.or_(T.eq(k, const(k.sort, 0)), T.eq(count(k, left), count(k, right))) for k in left + right)
        return T.from_bool(T.all_of(agree), self.sort)

    def on_arrays(self, *operands: Any) -> Any:
        a, b = np.stack(operands[::2]), np.stack(operands[1::2])
        x, y = a & np.uint64(_MAGNITUDE), b & np.uint64(_MAGNITUDE)
        low, high = np.minimum(x, y), np.maximum(x, y)
        keys = np.stack([low | (a ^ b) & ~np.uint64(_MAGNITUDE), high]) * ((low != 0) | (high >= F64.infinity_bits))
        is_left = (np.arange(len(a)) < self.on_the_left)[:, None]
        # Each side has nothing in the places of the other's pairs, so that both are as long.
        left, right = (np.take_along_axis(x, np.lexsort(x, axis=0)[None], 1) for x in (keys * is_left, keys * ~is_left))
        return (left == right).all(axis=(0, 1))


def same_products(left: Sequence[Pair], right: Sequence[Pair]) -> Term:
    """One bit. Pairs that are plainly on both sides are left out."""
    kept, others = [], dict[Pair, int]()
    for pair in ordered(right):
        others[pair] = others.get(pair, 0) + 1
    for pair in ordered(left):
        if others.get(pair):
            others[pair] -= 1
        else:
            kept.append(pair)
    rest = [pair for pair, count in others.items() for _ in range(count)]
    if not kept and not rest:
        return const(bits(1), 1)
    return T.macro(SameProducts(len(kept)), *[factor for pair in kept + rest for factor in pair])
