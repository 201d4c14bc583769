"""Array kernels for floats, held as doubles. A builder returns None where doubles would not be exact."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpuspec.evaluator.storage import Array, Kernel, as_signed, narrowing, storage
from gpuspec.terms import F16, F32, F64, Op, Rounding, Sort, Term, softfloat
from gpuspec.terms.scalar import ELEMENTARY

Builder = Callable[[Term], Kernel | None]
_NATIVE: dict[Sort, Any] = {F16: np.float16, F32: np.float32, F64: np.float64}
_TO_INTEGRAL: dict[Rounding, Kernel] = {
    "rn": np.rint,
    "rz": np.trunc,
    "rm": np.floor,
    "rp": np.ceil,
    "rna": lambda x: np.trunc(x) + np.copysign(np.abs(x - np.trunc(x)) >= 0.5, x),
}


def round_to(sort: Sort, rounding: Rounding, x: Array) -> Array:
    if sort is F64:
        return x
    if sort is F32 and rounding == "rn":
        return x.astype(np.float32).astype(np.float64)
    quantum = np.maximum(np.frexp(x)[1] - 1, sort.min_exponent) - sort.precision + 1
    rounded = np.ldexp(_TO_INTEGRAL[rounding](np.ldexp(x, -quantum)), quantum)
    largest = softfloat.largest(sort)
    above = largest if rounding in ("rz", "rm") else np.inf
    below = -largest if rounding in ("rz", "rp") else -np.inf
    rounded = np.where(rounded > largest, above, np.where(rounded < -largest, below, rounded))
    return np.where(np.isinf(x), x, rounded)


def _sum_rounded_to_odd(a: Array, b: Array, rounding: Rounding) -> Array:
    """An inexact sum gets an odd last bit, so that rounding it to fewer bits rounds as the exact sum would."""
    total = -(-a - b) if rounding == "rm" else a + b  # the same but for the sign of an exact zero
    part = total - a
    error = (a - (total - part)) + (b - part)
    nudge = np.isfinite(total) & (error != 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(nudge, np.nextafter(total, np.copysign(np.inf, error)), total)


def _arithmetic(in_doubles: Callable[..., Array], native: Kernel | None) -> Builder:
    def builder(t: Term) -> Kernel | None:
        # Products of such values are exact in a double, and quotients and roots never round onto a boundary.
        if t.sort.precision <= 24 and t.sort.exponent_bits <= 9:
            return lambda *args: round_to(t.sort, t.param, in_doubles(t.param, *args))
        return native if t.sort is F64 and t.param == "rn" else None

    return builder


def _decode(t: Term) -> Kernel:
    sort = t.sort
    if sort in _NATIVE:
        return lambda a: a.view(_NATIVE[sort]).astype(np.float64)

    def run(pattern: Array) -> Array:
        magnitude = (pattern & (sort.mask >> 1)).astype(np.int64)
        field = np.maximum(magnitude >> (sort.precision - 1), 1)
        significand = magnitude - ((field - 1) << (sort.precision - 1))
        value = np.ldexp(significand.astype(np.float64), field - sort.max_exponent - sort.precision + 1)
        value = np.where(
            magnitude < sort.infinity_bits, value, np.where(magnitude > sort.infinity_bits, np.nan, np.inf)
        )
        return np.where(pattern >> (sort.width - 1) != 0, -value, value)

    return run


def _encode(t: Term) -> Kernel:
    sort, dtype = t.args[0].sort, storage(t.sort)

    def number_bits(x: Array) -> Array:
        if sort in _NATIVE:
            return x.astype(_NATIVE[sort]).view(dtype)
        exponent = np.where(x == 0, sort.min_exponent, np.maximum(np.frexp(x)[1] - 1, sort.min_exponent))
        significand = np.ldexp(np.abs(x), sort.precision - 1 - exponent).astype(np.int64)
        magnitude = ((exponent.astype(np.int64) - sort.min_exponent) << (sort.precision - 1)) + significand
        magnitude = np.where(np.isinf(x), sort.infinity_bits, magnitude).astype(dtype)
        result: Array = magnitude | np.signbit(x).astype(dtype) << (sort.width - 1)
        return result

    def run(x: Array, nan_bits: Array) -> Array:
        is_nan = np.isnan(x)
        if not is_nan.any():
            return number_bits(x)
        payload = np.where(nan_bits & (sort.mask >> 1) > sort.infinity_bits, nan_bits, sort.canonical_nan_bits)
        return np.where(is_nan, payload, number_bits(x))

    return run


def _from_integer(t: Term) -> Kernel | None:
    source = t.args[0].sort
    if source.width > 53:
        return None
    read: Kernel = as_signed(source) if t.op is Op.SINT_TO_FLOAT else lambda a: a
    return lambda a: round_to(t.sort, t.param, read(a).astype(np.float64))


def _to_integer(t: Term) -> Kernel | None:
    if t.sort.width > 53:
        return None
    high = t.sort.mask >> 1 if t.op is Op.FLOAT_TO_SINT else t.sort.mask
    low = -high - 1 if t.op is Op.FLOAT_TO_SINT else 0
    return narrowing(t.sort, lambda x: np.clip(np.nan_to_num(_TO_INTEGRAL[t.param](x)), low, high).astype(np.int64))


def _precedes(a: Array, b: Array) -> Array:
    result: Array = (a < b) | ((a == b) & np.signbit(a))
    return result


def identical(a: Array, b: Array) -> Array:
    result: Array = (a.view(np.uint64) == b.view(np.uint64)) | (np.isnan(a) & np.isnan(b))
    return result


KERNELS: dict[Op, Builder] = {
    Op.FROM_BITS: _decode,
    Op.TO_BITS: _encode,
    Op.FADD: _arithmetic(lambda rounding, a, b: _sum_rounded_to_odd(a, b, rounding), np.add),
    Op.FMUL: _arithmetic(lambda _, a, b: a * b, np.multiply),
    Op.FDIV: _arithmetic(lambda _, a, b: a / b, np.divide),
    Op.FFMA: _arithmetic(lambda rounding, a, b, c: _sum_rounded_to_odd(a * b, c, rounding), None),
    Op.FSQRT: _arithmetic(lambda _, a: np.sqrt(a), np.sqrt),
    Op.FROUND: lambda t: lambda x: round_to(t.sort, "rn", _TO_INTEGRAL[t.param](x)),
    Op.FCONVERT: lambda t: lambda x: round_to(t.sort, t.param, x),
    Op.FNEG: lambda t: np.negative,
    Op.FABS: lambda t: np.abs,
    Op.FMIN: lambda t: lambda a, b: np.where(np.isnan(b) | _precedes(a, b), a, b),
    Op.FMAX: lambda t: lambda a, b: np.where(np.isnan(b) | _precedes(b, a), a, b),
    Op.FLT: lambda t: np.less,
    Op.FLE: lambda t: np.less_equal,
    Op.FEQ: lambda t: np.equal,
    Op.IS_NAN: lambda t: np.isnan,
    Op.UINT_TO_FLOAT: _from_integer,
    Op.SINT_TO_FLOAT: _from_integer,
    Op.FLOAT_TO_UINT: _to_integer,
    Op.FLOAT_TO_SINT: _to_integer,
    Op.ELEMENTARY: lambda t: lambda x: round_to(t.sort, "rn", ELEMENTARY[t.param](x)),
}
