"""Steps that several magic-number dividers share."""

from typing import TypeVar

from gpuspec.values.base import boolean
from gpuspec.values.integers import UInt, uint

U = TypeVar("U", bound=UInt)


def floor_log2(d: U) -> U:
    return d.width - 1 - d.leading_zeros()


def ceil_log2(d: U) -> U:
    return floor_log2(d) + ~at_most_one_bit(d)


def at_most_one_bit(d: UInt) -> boolean:
    return (d & (d - 1)) == 0


def divide_wide(high: U, d: U) -> tuple[U, U]:
    """The quotient and remainder of a two-word dividend whose low word is zero."""
    kind, wide = type(d), uint(2 * d.width)
    dividend = wide(high) << d.width
    quotient = kind(dividend // wide(d))
    return quotient, kind(dividend - wide(quotient) * wide(d))


def doubled_quotient(quotient: U, remainder: U, d: U) -> U:
    """The quotient of twice the dividend, less its top bit."""
    twice = remainder + remainder
    return quotient + quotient + ((twice >= d) | (twice < remainder))


def halved_sum(n: U, high: U) -> U:
    """(n + high) / 2 without the carry, for high <= n: it adds back the magic number's dropped top bit."""
    return ((n - high) >> 1) + high
