"""Float types. A value keeps its bits, a NaN's too; an operator rounds once and leaves a NaN's bits open."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from gpuspec.terms import BF16, F16, F32, F64, Rounding, Sort, Term, bits, const, softfloat
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from gpuspec.values.base import Value, boolean, defers
from gpuspec.values.integers import Int, UInt, uint

N = TypeVar("N", bound=Int)


class Float(Value):
    __slots__ = ()
    format: ClassVar[Sort]
    width: ClassVar[int]
    max: ClassVar[float]
    min_normal: ClassVar[float]

    def __init_subclass__(cls, format: Sort) -> None:
        cls.format, cls.width, cls.sort = format, format.width, bits(format.width)
        cls.max, cls.min_normal = softfloat.largest(format), math.ldexp(1.0, format.min_exponent)

    @classmethod
    def _literal(cls, value: Any) -> Term:
        """A Python float rounds to nearest, as a C literal does; an int must be exact."""
        if isinstance(value, bool) or not isinstance(value, int | float | np.floating):
            raise TypeError(f"{cls.__name__} takes a number, not {value!r}")
        if isinstance(value, int):
            rounded = softfloat.round_exact(cls.format, Fraction(value), "rn")
            if rounded != value:
                raise OverflowError(f"{cls.__name__} cannot hold {value}; for bits, write {cls.__name__}.from_bits")
        else:
            rounded = softfloat.convert(cls.format, "rn", float(value))
            if (math.isinf(rounded) and math.isfinite(value)) or (rounded == 0 and value != 0):
                raise OverflowError(f"{value} is outside the range of {cls.__name__}")
        sign = 1 << (cls.width - 1) if softfloat.is_negative(float(value)) else 0  # a NaN keeps its sign too
        return const(cls.sort, sign | softfloat.encode(cls.format, rounded))

    @classmethod
    def _converted(cls, value: Value) -> Self:
        return cls.convert(value)

    @classmethod
    def convert(cls, value: Value, rounding: Rounding = "rn") -> Self:
        """Another float's or a bounded integer's value, rounded once."""
        if isinstance(value, Float):
            return cls.computed(T.fconvert(cls.format, value.number, rounding), value)
        if isinstance(value, boolean):
            value = uint(1)(value)
        if isinstance(value, Int):
            number = T.int_to_float(cls.format, value.term, rounding, signed=value.signed)
            return cls.of(T.to_bits(number, const(cls.sort, 0)), value)
        raise TypeError(f"cannot convert {type(value).__name__} to {cls.__name__}; go through a type such as s64")

    @classmethod
    def computed(cls, number: Term, *operands: Value) -> Self:
        """The result of arithmetic: if it is a NaN, its sign and payload are nondeterministic."""
        return cls.of(T.to_bits(number, nondeterministic("nan", "the bits of a computed NaN", cls.sort)), *operands)

    @classmethod
    def from_bits(cls, pattern: Int | int) -> Self:
        pattern = pattern if isinstance(pattern, Value) else uint(cls.width)(pattern)
        if not isinstance(pattern, Int) or pattern.width != cls.width:
            raise TypeError(f"{cls.__name__}.from_bits takes a u{cls.width}, not a {type(pattern).__name__}")
        return cls.of(pattern.term, pattern)

    @property
    def bits(self) -> UInt:
        return uint(self.width).of(self.term, self)

    @property
    def number(self) -> Term:
        """The term of float sort, in which all NaNs are one."""
        return T.from_bits(self.format, self.term)

    def _apply(self, build: Callable[[Term, Term], Term], other: Any) -> Self:
        if defers(other):
            return NotImplemented  # type: ignore[no-any-return]
        operand = self.coerce(other)
        return self.computed(build(self.number, operand.number), self, operand)

    def _ordered(self, build: Callable[[Term, Term], Term], other: Any, relation: str) -> boolean:
        if defers(other):
            return NotImplemented  # type: ignore[no-any-return]
        operand = self.coerce(other)
        return self._compared(operand, build(self.number, operand.number), relation)

    def _equal(self, other: Self) -> Term:
        return T.feq(self.number, other.number)

    def __add__(self, other: Self | float) -> Self:
        return self._apply(T.fadd, other)

    def __sub__(self, other: Self | float) -> Self:
        return self._apply(lambda a, b: T.fadd(a, T.fneg(b)), other)

    def __mul__(self, other: Self | float) -> Self:
        return self._apply(T.fmul, other)

    def __truediv__(self, other: Self | float) -> Self:
        return self._apply(T.fdiv, other)

    def __radd__(self, other: float) -> Self:
        return self + other

    def __rsub__(self, other: float) -> Self:
        return self.coerce(other) - self

    def __rmul__(self, other: float) -> Self:
        return self * other

    def __rtruediv__(self, other: float) -> Self:
        return self.coerce(other) / self

    def __neg__(self) -> Self:
        return self.computed(T.fneg(self.number), self)

    def __abs__(self) -> Self:
        return self.computed(T.fabs(self.number), self)

    def __lt__(self, other: Self | float) -> boolean:
        return self._ordered(T.flt, other, "<")

    def __le__(self, other: Self | float) -> boolean:
        return self._ordered(T.fle, other, "<=")

    def __gt__(self, other: Self | float) -> boolean:
        return self._ordered(lambda a, b: T.flt(b, a), other, ">")

    def __ge__(self, other: Self | float) -> boolean:
        return self._ordered(lambda a, b: T.fle(b, a), other, ">=")

    def fma(self, factor: Self | float, addend: Self | float, rounding: Rounding = "rn") -> Self:
        """self * factor + addend, rounded once."""
        b, c = self.coerce(factor), self.coerce(addend)
        return self.computed(T.ffma(self.number, b.number, c.number, rounding), self, b, c)

    def sqrt(self, rounding: Rounding = "rn") -> Self:
        return self.computed(T.fsqrt(self.number, rounding), self)

    def round_to_integral(self, rounding: Rounding) -> Self:
        return self.computed(T.fround(self.number, rounding), self)

    def to_int(self, target: type[N], rounding: Rounding = "rz") -> N:
        """Saturates, and gives 0 for a NaN."""
        return target.of(T.float_to_int(target.width, self.number, rounding, signed=target.signed), self)

    def _magnitude_is(self, compare: Callable[[Term, Term], Term], bound: float) -> boolean:
        return boolean.of(compare(T.fabs(self.number), const(self.format, bound)), self)

    def is_nan(self) -> boolean:
        return boolean.of(T.is_nan(self.number), self)

    def is_inf(self) -> boolean:
        return self._magnitude_is(T.feq, math.inf)

    def is_finite(self) -> boolean:
        return self._magnitude_is(T.flt, math.inf)

    def is_subnormal(self) -> boolean:
        return self._magnitude_is(T.flt, self.min_normal) & (self != 0)

    def is_normal(self) -> boolean:
        return self.is_finite() & ~self._magnitude_is(T.flt, self.min_normal)

    def sign_bit(self) -> boolean:
        return self.bits.bit(self.width - 1)


class f16(Float, format=F16): ...


class bf16(Float, format=BF16): ...


class f32(Float, format=F32): ...


class f64(Float, format=F64): ...
