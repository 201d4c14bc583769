"""Intrinsics that each lane computes by itself."""

from gpuspec.ptx.bitwise import choose
from gpuspec.terms import Term, bits, const
from gpuspec.terms import build as T

_BYTE = bits(8)


def count_lower_lanes(half: int, lane: Term, mask: Term, base: Term) -> Term:
    """mbcnt.lo (half 0) or mbcnt.hi (half 1): `base`, plus the bits below the lane's in that half of a mask."""
    below = T.not_(T.shl(const(bits(64), -1), T.resize(lane, 64)))
    return T.add(base, T.popc(T.and_(mask, T.extract(below, 32 * half, 32))))


def multiply_24(a: Term, b: Term, *, signed: bool) -> Term:
    """The low 32 bits of the product of each operand's low 24."""
    return T.mul(*[T.resize(T.extract(each, 0, 24), 32, signed=signed) for each in (a, b)])


def permute_bytes(high: Term, low: Term, selectors: Term) -> Term:
    """perm. A selector of 0 to 7 picks a byte, 8 to 11 the sign of byte 1, 3, 5 or 7, 12 zeros, and any other ones."""
    both = T.concat(high, low)
    signs = [T.resize(T.extract(both, 16 * pair + 15, 1), 8, signed=True) for pair in range(4)]
    options = [*[T.extract(both, 8 * place, 8) for place in range(8)], *signs, const(_BYTE, 0), *[const(_BYTE, -1)] * 3]
    picks = [T.extract(T.umin(T.extract(selectors, 8 * place, 8), const(_BYTE, 15)), 0, 4) for place in range(4)]
    return T.concat(*[choose(pick, options) for pick in reversed(picks)])
