"""An offset as a symbolic base plus a constant, so that accesses with one base are compared as numbers.

All is modulo 2^32, where a sum is the same whether an index was widened before it or after. Offsets that differ there
differ in full.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from gpuspec.terms import Op, Term

_WIDTH = 32
_MODULUS = 1 << _WIDTH
_BUCKET = 8  # bytes
_MAX_DEPTH = 16

Base: TypeAlias = frozenset[tuple[Term, int]]  # a sum of terms, each with its factor
Item = TypeVar("Item")


class Displaced(NamedTuple):
    base: Base
    constant: int

    def scaled(self, factor: int) -> "Displaced":
        return Displaced(_scaled(self.base, factor), self.constant * factor % _MODULUS)

    def plus(self, other: "Displaced") -> "Displaced":
        base = _added(self.base, other.base) if self.base and other.base else self.base or other.base
        return Displaced(base, (self.constant + other.constant) % _MODULUS)


@lru_cache(maxsize=4096)
def _scaled(base: Base, factor: int) -> Base:
    return frozenset((term, own * factor % _MODULUS) for term, own in base if own * factor % _MODULUS)


@lru_cache(maxsize=4096)
def _added(a: Base, b: Base) -> Base:
    factors = dict(a)
    for term, factor in b:
        factors[term] = (factors.get(term, 0) + factor) % _MODULUS
    return frozenset(pair for pair in factors.items() if pair[1])


def _looked_through(term: Term, depth: int) -> Displaced | None:
    op, args = term.op, term.args
    if op in (Op.ZEXT, Op.SEXT) or (op is Op.EXTRACT and term.param == 0):
        return displaced(args[0], depth) if args[0].sort.width >= _WIDTH else None
    if op in (Op.ADD, Op.SUB):
        second = displaced(args[1], depth)
        return displaced(args[0], depth).plus(second if op is Op.ADD else second.scaled(-1))
    if op not in (Op.MUL, Op.SHL, Op.OR) or (number := args[1].value) is None:
        return None
    first = displaced(args[0], depth)
    if op is not Op.OR:
        return first.scaled(number if op is Op.MUL else 1 << min(number, _WIDTH))
    low = (1 << (number % _MODULUS).bit_length()) - 1  # where every factor is zero, the bits are the constant's
    is_known = all(factor & low == 0 for _, factor in first.base)
    return first._replace(constant=first.constant | number % _MODULUS) if is_known else None


@lru_cache(maxsize=1 << 14)
def displaced(offset: Term, depth: int = _MAX_DEPTH) -> Displaced:
    """Of a bit-vector of at least 32 bits."""
    if offset.value is not None:
        return Displaced(frozenset(), offset.value % _MODULUS)
    return (_looked_through(offset, depth - 1) if depth else None) or Displaced(frozenset([(offset, 1)]), 0)


def are_apart(a: Term, a_size: int, b: Term, b_size: int) -> bool:
    """True only if the bytes at two offsets never overlap."""
    x, y = displaced(a), displaced(b)
    return x.base == y.base and a_size <= (y.constant - x.constant) % _MODULUS <= _MODULUS - b_size


class ByBase(Generic[Item]):
    """Items at symbolic offsets."""

    def __init__(self) -> None:
        self._buckets: dict[Base, dict[int, list[Item]]] = defaultdict(lambda: defaultdict(list))
        self._longest = 1

    def __bool__(self) -> bool:
        return bool(self._buckets)

    def copy(self) -> "ByBase[Item]":
        other = ByBase[Item]()
        other._longest = self._longest
        for base, buckets in self._buckets.items():
            other._buckets[base].update({place: items.copy() for place, items in buckets.items()})
        return other

    def beside(self, offset: Term, size: int) -> list[Item]:
        """The list to add an item of these bytes to."""
        base, constant = displaced(offset)
        self._longest = max(self._longest, size)
        return self._buckets[base][constant // _BUCKET]

    def near(self, offset: Term, size: int) -> Iterator[Item]:
        """All that may overlap these bytes, and some more."""
        if not self._buckets:
            return
        own, constant = displaced(offset)
        places = range((constant - self._longest + 1) // _BUCKET, (constant + size - 1) // _BUCKET + 1)
        for base, buckets in self._buckets.items():
            if base == own and len(places) < len(buckets):
                for place in places:
                    yield from buckets.get(place % (_MODULUS // _BUCKET), ())
            else:
                for items in buckets.values():
                    yield from items
