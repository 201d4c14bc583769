"""What is known of a bit-vector: its unsigned and signed bounds and its known bits, and how operations carry them."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from gpuspec.terms import Op, Term
from gpuspec.terms.scalar import to_signed


class Known(NamedTuple):
    low: int
    high: int
    signed_low: int
    signed_high: int
    ones: int  # bits that are surely 1
    maybe: int  # bits that may be 1

    @property
    def empty(self) -> bool:
        return self.low > self.high or self.signed_low > self.signed_high or bool(self.ones & ~self.maybe)

    def interval(self, *, signed: bool) -> tuple[int, int]:
        return (self.signed_low, self.signed_high) if signed else (self.low, self.high)


def runs_of_ones(mask: int) -> list[tuple[int, int]]:
    """Each run of ones, as its lowest bit and the bit above its highest."""
    edges = [bit for bit in range(mask.bit_length() + 1) if (mask ^ mask << 1) >> bit & 1]
    return list(zip(edges[::2], edges[1::2], strict=True))


@cache
def anything(width: int) -> Known:
    mask = (1 << width) - 1
    return Known(0, mask, -(mask >> 1) - 1, mask >> 1, 0, mask)


def exactly(width: int, value: int) -> Known:
    signed = to_signed(value, width)
    return Known(value, value, signed, signed, value, value)


def meet(width: int, a: Known, b: Known) -> Known:
    """All that both say, with each kind of knowledge tightening the others."""
    ones, maybe = a.ones | b.ones, a.maybe & b.maybe
    low, high = max(a.low, b.low, ones), min(a.high, b.high, maybe)
    signed_low, signed_high = max(a.signed_low, b.signed_low), min(a.signed_high, b.signed_high)
    modulus = 1 << width
    # The values that are left in the lower half, and in the upper half.
    lower = max(low, signed_low), min(high, signed_high)
    upper = max(low, signed_low + modulus), min(high, signed_high + modulus)
    if lower[0] > lower[1]:
        (low, high), signed_low, signed_high = upper, upper[0] - modulus, upper[1] - modulus
    elif upper[0] > upper[1]:
        (low, high), (signed_low, signed_high) = lower, lower
    else:
        low, high, signed_low, signed_high = lower[0], upper[1], upper[0] - modulus, lower[1]
    if low <= high:
        varying = (1 << (low ^ high).bit_length()) - 1
        ones, maybe = ones | (low & ~varying), maybe & (low | varying)
    return Known(low, high, signed_low, signed_high, ones, maybe)


def join(a: Known, b: Known) -> Known:
    signed = min(a.signed_low, b.signed_low), max(a.signed_high, b.signed_high)
    return Known(min(a.low, b.low), max(a.high, b.high), *signed, a.ones & b.ones, a.maybe | b.maybe)


def between(width: int, low: int, high: int) -> Known:
    """The integers low..high, wrapped."""
    full = anything(width)
    unsigned = (low & full.high, high & full.high) if low >> width == high >> width else (full.low, full.high)
    wraps = (low - full.signed_low) >> width
    fits = wraps == (high - full.signed_low) >> width
    signed = (low - (wraps << width), high - (wraps << width)) if fits else (full.signed_low, full.signed_high)
    return Known(unsigned[0], unsigned[1], signed[0], signed[1], 0, full.high)


def _with_bits(width: int, ones: int, maybe: int) -> Known:
    full = anything(width)
    return full._replace(ones=ones & full.high, maybe=maybe & full.high)


def _trailing_zeros(a: Known, width: int) -> int:
    return (a.maybe & -a.maybe).bit_length() - 1 if a.maybe else width


def _sum(width: int, a: Known, b: Known, carry: int = 0) -> Known:
    unsigned = between(width, a.low + b.low + carry, a.high + b.high + carry)
    signed = between(width, a.signed_low + b.signed_low + carry, a.signed_high + b.signed_high + carry)
    mask = (1 << width) - 1
    least, most = a.ones + b.ones + carry, a.maybe + b.maybe + carry
    unsure = (least ^ most) | (a.ones ^ a.maybe) | (b.ones ^ b.maybe)
    return meet(width, unsigned, signed._replace(ones=least & ~unsure & mask, maybe=(least | unsure) & mask))


def _inverted(width: int, a: Known) -> Known:
    mask = (1 << width) - 1
    return Known(mask - a.high, mask - a.low, ~a.signed_high, ~a.signed_low, mask ^ a.maybe, mask ^ a.ones)


def _product(t: Term, a: Known, b: Known) -> Known:
    width = t.sort.width
    corners = [x * y for x in a.interval(signed=True) for y in b.interval(signed=True)]
    bounds = meet(width, between(width, a.low * b.low, a.high * b.high), between(width, min(corners), max(corners)))
    return meet(width, bounds, _with_bits(width, 0, -1 << (_trailing_zeros(a, width) + _trailing_zeros(b, width))))


def _shifted_left(t: Term, a: Known, count: Known) -> Known:
    width = t.sort.width
    least, most = min(count.low, width), min(count.high, width)
    if least != most:
        return meet(width, between(width, a.low << least, a.high << most), _with_bits(width, 0, -1 << least))
    scale = 1 << least  # as a number, which need not fit the width
    scaled = _product(t, a, Known(scale, scale, scale, scale, ones=scale, maybe=scale))
    return meet(width, scaled, _with_bits(width, a.ones << least, a.maybe << least))


def _shifted_right(width: int, a: Known, least: int, most: int) -> Known:
    bounds = between(width, a.low >> most, a.high >> least)
    return meet(width, bounds, _with_bits(width, a.ones >> least, a.maybe >> least)) if least == most else bounds


def _shifted_signed(t: Term, a: Known, count: Known) -> Known:
    corners = [x >> min(n, t.sort.width) for x in a.interval(signed=True) for n in (count.low, count.high)]
    return between(t.sort.width, min(corners), max(corners))


def _extracted(t: Term, a: Known) -> Known:
    width = t.sort.width
    signed = between(width, a.signed_low >> t.param, a.signed_high >> t.param)
    return meet(width, _shifted_right(width, a, t.param, t.param), signed)


def _quotient(t: Term, a: Known, b: Known) -> Known:
    return between(t.sort.width, a.low // b.high, a.high // b.low) if b.low else anything(t.sort.width)


def _remainder(t: Term, a: Known, b: Known) -> Known:
    return between(t.sort.width, 0, min(a.high, b.high - 1) if b.low else a.high)


def _signed_remainder(t: Term, a: Known, b: Known) -> Known:
    most = max(-b.signed_low, b.signed_high) - 1 if b.low else t.sort.mask
    return between(t.sort.width, max(min(a.signed_low, 0), -most), min(max(a.signed_high, 0), most))


def _population(t: Term, a: Known) -> Known:
    # A value above its sure bits has at least one more.
    fewest = a.ones.bit_count() + 1 if a.low > a.ones else a.ones.bit_count()
    return between(t.sort.width, fewest, a.maybe.bit_count())


def _concatenated(t: Term, a: Known, b: Known) -> Known:
    seam, full = t.args[1].sort.width, anything(t.sort.width)
    low, high = a.low << seam | b.low, a.high << seam | b.high
    ones, maybe = a.ones << seam | b.ones, a.maybe << seam | b.maybe
    return Known(low, high, full.signed_low, full.signed_high, ones, maybe)


def _and(t: Term, a: Known, b: Known) -> Known:
    return _with_bits(t.sort.width, a.ones & b.ones, a.maybe & b.maybe)._replace(high=min(a.high, b.high))


def _or(t: Term, a: Known, b: Known) -> Known:
    return _with_bits(t.sort.width, a.ones | b.ones, a.maybe | b.maybe)._replace(low=max(a.low, b.low))


def _xor(t: Term, a: Known, b: Known) -> Known:
    ones = (a.ones & ~b.maybe) | (b.ones & ~a.maybe)
    return _with_bits(t.sort.width, ones, (a.maybe | b.maybe) & ~(a.ones & b.ones))


def _extreme(pick: Callable[[int, int], int], *, signed: bool) -> Callable[[Term, Known, Known], Known]:
    def transfer(t: Term, a: Known, b: Known) -> Known:
        (a_low, a_high), (b_low, b_high) = a.interval(signed=signed), b.interval(signed=signed)
        bounds = between(t.sort.width, pick(a_low, b_low), pick(a_high, b_high))
        return meet(t.sort.width, bounds, join(a, b))

    return transfer


def _less(a_low: int, a_high: int, b_low: int, b_high: int) -> Known:
    return exactly(1, 1) if a_high < b_low else exactly(1, 0) if a_low >= b_high else anything(1)


TRANSFERS: dict[Op, Callable[..., Known]] = {
    Op.ITE: lambda t, condition, a, b: join(a, b),
    Op.EQ: lambda t, a, b: exactly(1, 0) if meet(t.args[0].sort.width, a, b).empty else anything(1),
    Op.ULT: lambda t, a, b: _less(a.low, a.high, b.low, b.high),
    Op.SLT: lambda t, a, b: _less(a.signed_low, a.signed_high, b.signed_low, b.signed_high),
    Op.NOT: lambda t, a: _inverted(t.sort.width, a),
    Op.AND: _and,
    Op.OR: _or,
    Op.XOR: _xor,
    Op.ADD: lambda t, a, b: _sum(t.sort.width, a, b),
    Op.SUB: lambda t, a, b: _sum(t.sort.width, a, _inverted(t.sort.width, b), 1),
    Op.MUL: _product,
    Op.UDIV: _quotient,
    Op.UREM: _remainder,
    Op.SREM: _signed_remainder,
    Op.SHL: _shifted_left,
    Op.LSHR: lambda t, a, n: _shifted_right(t.sort.width, a, min(n.low, t.sort.width), min(n.high, t.sort.width)),
    Op.ASHR: _shifted_signed,
    Op.UMIN: _extreme(min, signed=False),
    Op.UMAX: _extreme(max, signed=False),
    Op.SMIN: _extreme(min, signed=True),
    Op.SMAX: _extreme(max, signed=True),
    Op.CLZ: lambda t, a: between(t.sort.width, t.sort.width - a.high.bit_length(), t.sort.width - a.low.bit_length()),
    Op.POPC: _population,
    Op.EXTRACT: _extracted,
    Op.ZEXT: lambda t, a: Known(a.low, a.high, a.low, a.high, a.ones, a.maybe),
    Op.SEXT: lambda t, a: between(t.sort.width, a.signed_low, a.signed_high),
    Op.CONCAT: _concatenated,
    **dict.fromkeys((Op.VAR, Op.ELEMENT, Op.TAGGED, Op.SDIV, Op.BREV), lambda t, *_: anything(t.sort.width)),
    Op.MACRO: lambda t, *_: anything(t.sort.width),
}


def transfer(term: Term, operands: list[Known | None]) -> Known | None:
    """What is known of a term, given its operands. None for sorts other than Booleans and bit-vectors."""
    if term.sort.kind not in ("bits", "bool"):
        return None
    width = term.sort.width
    if term.value is not None:
        return exactly(width, term.value)
    if None in operands:  # a float or an unbounded integer
        return anything(width)
    return meet(width, TRANSFERS[term.op](term, *operands), anything(width))
