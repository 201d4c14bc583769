"""The narrow formats as value types, and conversion to and from them."""

import math
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np

from gpuspec.formats import encodings
from gpuspec.formats.encodings import ENCODINGS
from gpuspec.oracle import model, value_type
from gpuspec.oracle.arrays import register_dtype
from gpuspec.terms import F32, Rounding, Term, bits, const, evaluate
from gpuspec.terms import build as T
from gpuspec.values.base import Value
from gpuspec.values.floats import Float, bf16, f16, f32, f64
from gpuspec.values.integers import Int, UInt, uint

_ROUNDINGS = ("rn", "rna", "rz", "rm", "rp")


class Narrow(Value):
    """A code of a format that has no arithmetic. `==` compares values as IEEE does; `same_bits` compares codes."""

    __slots__ = ()
    width: ClassVar[int]

    def __init_subclass__(cls, width: int, dtype: str) -> None:
        cls.width, cls.sort = width, bits(width)
        register_dtype(dtype, cls)

    @classmethod
    def _literal(cls, value: Any) -> Term:
        if isinstance(value, bool) or not isinstance(value, int | float | np.floating):
            raise TypeError(f"{cls.__name__} takes a number, not {value!r}")
        code = _encode(f32(value), cls, "rz", saturate=cls is not e5m2)
        (held,) = evaluate([code._as_f32().number], {})
        if held != value and not (math.isnan(held) and math.isnan(value)):
            raise OverflowError(f"{cls.__name__} cannot hold {value}; round it with encode, or use from_bits")
        return code.term

    @classmethod
    def _converted(cls, value: Value) -> Self:
        raise TypeError(f"write formats.encode(x, {cls.__name__}, ...) or {cls.__name__}.from_bits(x)")

    @classmethod
    def from_bits(cls, pattern: Int | int) -> Self:
        pattern = pattern if isinstance(pattern, Value) else uint(cls.width)(pattern)
        if not isinstance(pattern, Int) or pattern.width != cls.width:
            raise TypeError(f"{cls.__name__}.from_bits takes a u{cls.width}, not a {type(pattern).__name__}")
        return cls.of(pattern.term, pattern)

    @property
    def bits(self) -> UInt:
        return uint(self.width).of(self.term, self)

    def _as_f32(self) -> f32:
        if isinstance(self, ue8m0):
            return f32.of(encodings.decode_exponent(F32, self.term), self)
        return f32.of(encodings.decode(ENCODINGS[type(self).__name__], F32, self.term), self)

    def _equal(self, other: Self) -> Term:
        return (self._as_f32() == other._as_f32()).term


class e4m3(Narrow, width=8, dtype="float8_e4m3fn"): ...


class e5m2(Narrow, width=8, dtype="float8_e5m2"): ...


class e2m3(Narrow, width=6, dtype="float6_e2m3fn"): ...


class e3m2(Narrow, width=6, dtype="float6_e3m2fn"): ...


class e2m1(Narrow, width=4, dtype="float4_e2m1fn"): ...


class ue8m0(Narrow, width=8, dtype="float8_e8m0fnu"): ...


Format = TypeVar("Format", bound=Narrow | Float)
Code = TypeVar("Code", bound=Value)


def _checked(rounding: Rounding, allowed: tuple[str, ...] = _ROUNDINGS) -> Rounding:
    if rounding not in allowed:
        raise ValueError(f"rounding is one of {', '.join(map(repr, allowed))}, not {rounding!r}")
    return rounding


def _encode(x: f32, target: type[Format], rounding: Rounding, *, saturate: bool) -> Format:
    if target is ue8m0:
        code = encodings.encode_exponent(F32, x.term, _checked(rounding, ("rz", "rp")), saturate=saturate)
    elif issubclass(target, Float):
        number = T.fconvert(target.format, x.number, rounding)
        code = target.computed(encodings.saturate_to_finite(number) if saturate else number).term
    else:
        code = encodings.encode(ENCODINGS[target.__name__], F32, x.term, _checked(rounding), saturate=saturate)
    return cast(Format, target.of(code, x))


@model
def encode(x: f32, format: type[Format], *, rounding: Rounding, saturate: bool) -> Format:
    """x rounded once to a narrow format, f16 or bf16, which its NumPy dtype may name too.

    With `saturate`, whatever exceeds the largest finite value, infinity too, becomes that value. Without it overflow
    is IEEE's, with a NaN for infinity in e4m3 and ue8m0. The formats that have no NaN always saturate, and give their
    largest value for a NaN. ue8m0 drops the sign and rounds "rz" or "rp".
    """
    target: Any = value_type(format)
    if not issubclass(target, Narrow | f16 | bf16):
        raise TypeError(f"format is one of e4m3, e5m2, e2m3, e3m2, e2m1, ue8m0, f16 and bf16, not {target.__name__}")
    code: Format = _encode(x, target, rounding, saturate=saturate)
    return code


@model
def decode(code: Code) -> f32:
    """The exact value of a narrow format's code, an f16 or a bf16."""
    if isinstance(code, Narrow):
        return code._as_f32()
    if not isinstance(code, Float) or isinstance(code, f64):
        name = type(code).__name__
        raise TypeError(f"decode takes a narrow float, not {name}; for raw bits use from_bits, or an array's view")
    return f32(code)


@model
def round_to_tf32(x: f32, *, rounding: Rounding, saturate: bool) -> f32:
    """x rounded to 11 significant bits. tf32 is held in an f32 whose low 13 bits are clear."""
    code = encodings.encode(ENCODINGS["tf32"], F32, x.term, _checked(rounding), saturate=saturate)
    return f32.of(T.concat(code, const(bits(13), 0)), x)
