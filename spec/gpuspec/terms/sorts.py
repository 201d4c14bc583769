"""Sorts of terms. Bit-vectors have no sign here: operations carry it."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

Kind = Literal["bool", "bits", "int", "float"]


@dataclass(frozen=True, eq=False, slots=True)
class Sort:
    """Interned, so compared with `is`. A float sort has one NaN; payloads live in bit-vectors."""

    kind: Kind
    width: int = 0
    precision: int = 0  # significand bits of a float, the hidden one included

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1

    @property
    def exponent_bits(self) -> int:
        return self.width - self.precision

    @property
    def max_exponent(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def min_exponent(self) -> int:
        return 1 - self.max_exponent

    @property
    def infinity_bits(self) -> int:
        return ((1 << self.exponent_bits) - 1) << (self.precision - 1)

    @property
    def canonical_nan_bits(self) -> int:
        return self.mask >> 1

    def __repr__(self) -> str:
        if self.kind == "float":
            return f"float({self.exponent_bits}, {self.precision})"
        return f"bits({self.width})" if self.kind == "bits" else self.kind

    def __reduce__(self) -> tuple[Any, ...]:
        return _sort, (self.kind, self.width, self.precision)


@cache
def _sort(kind: Kind, width: int, precision: int) -> Sort:
    return Sort(kind, width, precision)


@cache
def bits(width: int) -> Sort:
    if width < 1:
        raise ValueError(f"a bit-vector needs at least one bit, not {width}")
    return _sort("bits", width, 0)


def floating(exponent_bits: int, precision: int) -> Sort:
    """An IEEE-style format. Its values must fit a double, which the evaluators compute in."""
    if not (2 <= exponent_bits <= 11 and 2 <= precision <= 53):
        raise ValueError("a float format needs 2 to 11 exponent bits and a precision of 2 to 53")
    return _sort("float", exponent_bits + precision, precision)


BOOL = _sort("bool", 1, 0)
INT = _sort("int", 0, 0)
F16, BF16, F32, F64 = floating(5, 11), floating(8, 8), floating(8, 24), floating(11, 53)
