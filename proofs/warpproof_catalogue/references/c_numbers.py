"""C's integers and IEEE's floats on Python's own numbers, for the implementations in this package."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np


@dataclass(frozen=True)
class CInt:
    width: int
    signed: bool

    @property
    def low(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.width) - 1

    def wrap(self, exact: int) -> int:
        return (exact - self.low) % (1 << self.width) + self.low

    def result(self, exact: int) -> int | None:
        """None where the operation overflows a signed type."""
        return self.wrap(exact) if not self.signed or self.low <= exact <= self.high else None


U32, S32 = CInt(32, signed=False), CInt(32, signed=True)


def truncated(a: int, b: int) -> int:
    return math.trunc(Fraction(a, b))


def nearest(exact: Fraction, width: int) -> float:
    """The nearest IEEE float of 16, 32 or 64 bits, with ties to even."""
    info = np.finfo(f"float{width}")
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(size / unit) * unit
    magnitude = math.inf if rounded >= 2**info.maxexp else float(rounded)
    return -magnitude if exact < 0 else magnitude


def fused(a: float, b: float, c: float, width: int) -> float:
    """a * b + c, rounded once."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    # Python's own arithmetic is exact where the result is a zero, and gives that zero its sign.
    return nearest(exact, width) if exact else a * b + c
