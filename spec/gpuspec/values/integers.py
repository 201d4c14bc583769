"""Integer types: unsigned and signed ones of any width, which wrap, and the unbounded `integer`."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeVar, cast

import numpy as np

from gpuspec.terms import INT, TRUE, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from gpuspec.values.base import Fault, Value, boolean, defers, guard_faults

W = TypeVar("W", bound="Whole")
_MAX_SHIFT = 256  # of an unbounded integer by a symbolic count


class Whole(Value):
    """What bounded and unbounded integers share."""

    __slots__ = ()
    signed: ClassVar[bool]

    @classmethod
    def _literal(cls, value: Any) -> Term:
        if not isinstance(value, int | np.integer):
            raise TypeError(f"{cls.__name__} takes an int, not {value!r}")
        return const(cls.sort, int(value))

    @classmethod
    def coerce(cls, value: Any) -> Self:
        return cls(value) if type(value) is boolean else super().coerce(value)

    def _apply(self, build: Callable[[Term, Term], Term], other: Any, *, swap: bool = False) -> Self:
        if defers(other):
            return NotImplemented  # type: ignore[no-any-return]
        operand = self.coerce(other)
        a, b = (operand, self) if swap else (self, operand)
        return self.of(build(a.term, b.term), a, b)

    def _ordered(self, other: Any, relation: Literal["<", ">", "<=", ">="]) -> boolean:
        if defers(other):
            return NotImplemented  # type: ignore[no-any-return]
        operand = self.coerce(other)
        a, b = (self, operand) if relation in ("<", ">=") else (operand, self)
        less = (T.slt if self.signed else T.ult)(a.term, b.term)
        return self._compared(operand, less if relation in ("<", ">") else T.not_(less), relation)

    def __add__(self, other: Self | int | boolean) -> Self:
        return self._apply(T.add, other)

    def __sub__(self, other: Self | int | boolean) -> Self:
        return self._apply(T.sub, other)

    def __rsub__(self, other: int | boolean) -> Self:
        return self._apply(T.sub, other, swap=True)

    def __mul__(self, other: Self | int | boolean) -> Self:
        return self._apply(T.mul, other)

    def __radd__(self, other: int | boolean) -> Self:
        return self + other

    def __rmul__(self, other: int | boolean) -> Self:
        return self * other

    def __neg__(self) -> Self:
        return self.of(T.neg(self.term), self)

    def __abs__(self) -> Self:
        return self.of(T.ite((self < 0).term, T.neg(self.term), self.term), self)

    def __lt__(self, other: Self | int) -> boolean:
        return self._ordered(other, "<")

    def __gt__(self, other: Self | int) -> boolean:
        return self._ordered(other, ">")

    def __le__(self, other: Self | int) -> boolean:
        return self._ordered(other, "<=")

    def __ge__(self, other: Self | int) -> boolean:
        return self._ordered(other, ">=")

    def _floored(self, divisor: Self, *, remainder: bool) -> Term:
        raise NotImplementedError

    def _divided(self, other: Any, *, remainder: bool) -> Self:
        if defers(other):
            return NotImplemented  # type: ignore[no-any-return]
        divisor = self.coerce(other)
        result = self.of(self._floored(divisor, remainder=remainder), self, divisor)
        return result.undefined_if(~boolean(divisor), "division by zero")

    def __floordiv__(self, other: Self | int) -> Self:
        return self._divided(other, remainder=False)

    def __mod__(self, other: Self | int) -> Self:
        return self._divided(other, remainder=True)

    def __rfloordiv__(self, other: int) -> Self:
        return self.coerce(other) // self

    def __rmod__(self, other: int) -> Self:
        return self.coerce(other) % self

    def __truediv__(self, other: object) -> NoReturn:
        raise TypeError("/ is for floats; write a // b to floor, or trunc_div(a, b) for C's division")

    __rtruediv__ = __truediv__

    def _shifted(self, count: "Whole", *, left: bool) -> Self:
        raise NotImplementedError

    def _shift(self, count: Any, *, left: bool) -> Self:
        if defers(count):
            return NotImplemented  # type: ignore[no-any-return]
        if not isinstance(count, Whole):
            count = integer(count)
            if int(count) < 0:
                raise ValueError(f"cannot shift by {int(count)}")
        result = self._shifted(count, left=left)
        return result.undefined_if(count < 0, "a negative shift count") if count.signed else result

    def __lshift__(self, count: "Whole | int") -> Self:
        """The count may have any integer type; one past the width shifts every bit out."""
        return self._shift(count, left=True)

    def __rshift__(self, count: "Whole | int") -> Self:
        return self._shift(count, left=False)

    def __rlshift__(self, other: int) -> Self:
        return self.coerce(other) << self

    def __rrshift__(self, other: int) -> Self:
        return self.coerce(other) >> self

    def __index__(self) -> int:
        value = self.term.value
        if value is None or self.faults:
            raise TypeError("a symbolic value is no Python int; to index with it, write select(index, options)")
        return to_signed(value, self.sort.width) if self.signed and self.sort is not INT else int(value)


def _saturated(count: Whole, limit: int, width: int) -> Term:
    """A shift count as a bit-vector of `width` bits, with all that exceeds `limit` still exceeding it."""
    if count.sort is INT:
        return T.ite((count > limit).term, const(bits(width), limit), T.wrap(count.term, width))
    term = T.umin(count.term, const(count.sort, limit)) if count.sort.width > width else count.term
    return T.resize(term, width)


class integer(Whole):
    """An unbounded integer, for stating what is right."""

    __slots__ = ()
    sort = INT
    signed = True

    @classmethod
    def _converted(cls, value: Value) -> Self:
        if isinstance(value, boolean):
            return cls.of(T.from_bool(value.term, INT), value)
        if isinstance(value, Int):
            return cls.of((T.signed_value if value.signed else T.unsigned_value)(value.term), value)
        raise TypeError(f"cannot convert {type(value).__name__} to integer; go through a bounded type such as s64")

    def _floored(self, divisor: Self, *, remainder: bool) -> Term:
        quotient = T.floordiv(self.term, divisor.term)
        return T.sub(self.term, T.mul(quotient, divisor.term)) if remainder else quotient

    def _shifted(self, count: Whole, *, left: bool) -> Self:
        if count.term.value is not None:
            scale = self.of(const(INT, 1 << max(int(count.of(count.term)), 0)), count)
        else:
            width = _MAX_SHIFT + 1
            power = T.shl(const(bits(width), 1), _saturated(count, _MAX_SHIFT, width))
            fault = Fault("limit", f"a shift by more than {_MAX_SHIFT}", limit="size")
            too_long = guard_faults({fault: TRUE}, (integer(count) > _MAX_SHIFT).term)
            scale = self.of(T.unsigned_value(power), count).with_faults(too_long)
        return self._apply(T.mul if left else T.floordiv, scale)

    def __pow__(self, exponent: int) -> "integer":
        if not isinstance(exponent, int) or exponent < 0:
            raise TypeError("** takes a Python int that is not negative; write integer(1) << n for a power of two")
        result = integer(1)
        for _ in range(exponent):
            result = result * self
        return result


class Int(Whole):
    """An integer of a fixed width. Arithmetic wraps, signed or not."""

    __slots__ = ()
    width: ClassVar[int]
    min: ClassVar[int]
    max: ClassVar[int]

    def __init_subclass__(cls, width: int | None = None) -> None:
        if width is not None:
            cls.width, cls.sort = width, bits(width)
            cls.min = -(1 << (width - 1)) if cls.signed else 0
            cls.max = cls.min + cls.sort.mask
            _TYPES[cls.signed, width] = cls

    @classmethod
    def _literal(cls, value: Any) -> Term:
        term = super()._literal(value)
        if not cls.min <= value <= cls.max:
            wrapped = int(cls.of(term))
            raise OverflowError(f"{value} does not fit {cls.__name__}; if it should wrap, write {wrapped:#x}")
        return term

    @classmethod
    def _converted(cls, value: Value) -> Self:
        if isinstance(value, boolean):
            return cls.of(T.from_bool(value.term, cls.sort), value)
        if isinstance(value, Int):
            return cls.of(T.resize(value.term, cls.width, signed=value.signed), value)
        if isinstance(value, integer):
            return cls.of(T.wrap(value.term, cls.width), value)
        raise TypeError(f"write x.to_int({cls.__name__}) to convert a float's value, or x.bits for its bits")

    def _floored(self, divisor: Self, *, remainder: bool) -> Term:
        if self.signed:
            raise TypeError(
                "// and % are ambiguous on signed values; write trunc_div(a, b) or trunc_rem(a, b) for C's, "
                "or integer(a) // integer(b) to floor"
            )
        return (T.urem if remainder else T.udiv)(self.term, divisor.term)

    def _shifted(self, count: Whole, *, left: bool) -> Self:
        shift = T.shl if left else T.ashr if self.signed else T.lshr
        return self.of(shift(self.term, _saturated(count, self.width, self.width)), self, count)

    def __and__(self, other: Self | int) -> Self:
        return self._bitwise(T.and_, other)

    def __or__(self, other: Self | int) -> Self:
        return self._bitwise(T.or_, other)

    def __xor__(self, other: Self | int) -> Self:
        return self._bitwise(T.xor, other)

    def _bitwise(self, build: Callable[[Term, Term], Term], other: Any) -> Self:
        if isinstance(other, boolean):
            raise TypeError(
                f"cannot mix bits and a boolean; put comparisons in parentheses, or write {type(self).__name__}(c)"
            )
        return self._apply(build, other)

    def __rand__(self, other: int) -> Self:
        return self & other

    def __ror__(self, other: int) -> Self:
        return self | other

    def __rxor__(self, other: int) -> Self:
        return self ^ other

    def __invert__(self) -> Self:
        return self.of(T.not_(self.term), self)

    def bit(self, index: int) -> boolean:
        return boolean.of(T.bit(self.term, index), self)

    def field(self, low: int, width: int) -> "UInt":
        """`width` bits from bit `low` up."""
        return uint(width).of(T.extract(self.term, low, width), self)

    def leading_zeros(self) -> Self:
        return self.of(T.clz(self.term), self)

    def bit_count(self) -> Self:
        return self.of(T.popc(self.term), self)

    def bit_reversed(self) -> Self:
        return self.of(T.brev(self.term), self)

    def mul_high(self, other: Self | int) -> Self:
        """The upper half of the full product."""
        wide: type[Int] = (sint if self.signed else uint)(2 * self.width)
        return type(self)((wide(self) * wide(self.coerce(other))).field(self.width, self.width))


_TYPES: dict[tuple[bool, int], type[Int]] = {}


class UInt(Int):
    __slots__ = ()
    signed = False


class SInt(Int):
    __slots__ = ()
    signed = True


class u8(UInt, width=8): ...


class u16(UInt, width=16): ...


class u32(UInt, width=32): ...


class u64(UInt, width=64): ...


class u128(UInt, width=128): ...


class s8(SInt, width=8): ...


class s16(SInt, width=16): ...


class s32(SInt, width=32): ...


class s64(SInt, width=64): ...


class s128(SInt, width=128): ...


def uint(width: int) -> type[UInt]:
    """The unsigned type of any width: `uint(32)` is `u32`."""
    return cast(type[UInt], _TYPES.get((False, width)) or type(f"u{width}", (UInt,), {}, width=width))


def sint(width: int) -> type[SInt]:
    return cast(type[SInt], _TYPES.get((True, width)) or type(f"s{width}", (SInt,), {}, width=width))
