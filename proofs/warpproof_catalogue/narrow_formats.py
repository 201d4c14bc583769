"""The conversions of `gpuspec.formats`, which the fp8, fp6, fp4 and tf32 forms of `cvt` share."""

from typing import Any, TypeVar

from gpuspec import UInt, bf16, boolean, f16, f32, f64, implies, join_bits, same_bits, same_float, u8, u16, u32, where
from gpuspec.formats import Narrow, decode, e2m1, e2m3, e3m2, e4m3, e5m2, encode, round_to_tf32, ue8m0
from warpproof import Finding, assume, check, claim

Code = TypeVar("Code", bound=Narrow)

_FRACTION_BITS: dict[Any, int] = {e4m3: 3, e5m2: 2, e2m3: 3, e3m2: 2, e2m1: 1}
_LARGEST: dict[Any, float] = {e4m3: 448, e5m2: 57344, e2m3: 7.5, e3m2: 28, e2m1: 6, f16: f16.max, bf16: bf16.max}


def _magnitude(code: Any) -> UInt:
    bits: UInt = code.bits
    return bits & (bits.max >> 1)


def _value(format: Any, bits: UInt) -> f64:
    return f64(decode(format.from_bits(bits)))


def _rounded(x: f32, format: Any, rounding: Any) -> f32:
    return decode(encode(x, format, rounding=rounding, saturate=True))


@claim(over={"Code": _FRACTION_BITS})
def decode_follows_the_fields(code: Code) -> boolean:
    """Every code up to the largest is a signed significand times a power of two, with subnormals at exponent 0."""
    fraction_bits = _FRACTION_BITS[type(code)]
    bias = (1 << (code.width - fraction_bits - 2)) - 1
    field, fraction = u32(_magnitude(code) >> fraction_bits), u32(code.bits.field(0, fraction_bits))
    significand = where(field == 0, fraction, fraction + (1 << fraction_bits))
    scale = f32.from_bits((where(field == 0, 1, field) + 127 - bias - fraction_bits) << 23)
    size = f32(significand) * scale
    is_value = same_bits(decode(code), where(code.bits.bit(code.width - 1), -size, size))
    return where(size <= _LARGEST[type(code)], is_value, ~decode(code).is_finite())


@claim(over={"Code": _LARGEST})
def encode_undoes_decode(code: Code) -> None:
    """Every code but a NaN comes back from its value, in every rounding mode."""
    value = decode(code)
    assume(~value.is_nan())
    for rounding in ("rn", "rna", "rz", "rm", "rp"):
        check(same_bits(encode(value, type(code), rounding=rounding, saturate=False), code))


@claim(over={"format": _LARGEST})
def encode_is_monotonic(x: f32, y: f32, format: Any) -> boolean:
    """Rounding to nearest keeps the order of any two floats."""
    return implies(x <= y, _rounded(x, format, "rn") <= _rounded(y, format, "rn"))


@claim(over={"format": _LARGEST})
def encode_is_nearest_with_ties_to_even(x: f32, format: Any) -> None:
    """Within the format's range, x lies between the midpoints around its code, and on one only if the code is even."""
    assume(abs(x) <= _LARGEST[format])
    code = encode(x, format, rounding="rn", saturate=True)
    step, twice = _magnitude(code), f64(abs(x)) * 2
    own, even = _value(format, step), ~step.bit(0)
    below, above = _value(format, step - 1) + own, own + _value(format, step + 1)
    check(decode(code).sign_bit() == x.sign_bit())
    check(implies(step != 0, (twice > below) | ((twice == below) & even)))
    check(implies(own != _LARGEST[format], (twice < above) | ((twice == above) & even)))


@claim(over={"Code": _LARGEST})
def directed_roundings_enclose(x: f32, other: Code) -> None:
    """Within the format's range, rounding down and up give the closest values on either side of x."""
    assume(abs(x) <= _LARGEST[type(other)])
    down, up, toward_zero = (_rounded(x, type(other), rounding) for rounding in ("rm", "rp", "rz"))
    check((down <= x) & (x <= up))
    check(implies(decode(other) <= x, decode(other) <= down) & implies(decode(other) >= x, decode(other) >= up))
    check(toward_zero == where(x < 0, up, down))


@claim(over={"format": _LARGEST})
def encode_saturates(x: f32, format: Any) -> None:
    """Beyond the range, infinity too, comes the largest value. So does a NaN, in the formats without one."""
    largest, result = f32(_LARGEST[format]), _rounded(x, format, "rn")
    check(implies(abs(x) >= largest, result == where(x < 0, -largest, largest)))
    check(implies(x.is_nan(), result == largest if format.width < 8 else result.is_nan()))


@claim
def e5m2_is_the_upper_byte_of_f16(code: e5m2) -> boolean:
    """An e5m2 code followed by eight zeros is the f16 of the same value."""
    return same_float(decode(code), f32(f16.from_bits(join_bits(code.bits, u8(0)))))


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="A float that is first rounded to f16 can land on a tie, and then takes the farther e4m3 code.",
        repair="e4m3_through_f16_is_right_if_rounded_to_odd",
    ),
)
def e4m3_through_f16_is_right(x: f32) -> boolean:
    """Rounding to f16 first changes no e4m3 result."""
    return same_float(_rounded(f32(f16(x)), e4m3, "rn"), _rounded(x, e4m3, "rn"))


@claim
def e4m3_through_f16_is_right_if_rounded_to_odd(x: f32) -> boolean:
    """Truncating to f16, and setting its last bit if that lost anything, changes no e4m3 result."""
    truncated = f16.convert(x, "rz")
    odd = f16.from_bits(truncated.bits | u16(f32(truncated) != x))
    return same_float(_rounded(f32(odd), e4m3, "rn"), _rounded(x, e4m3, "rn"))


@claim
def ue8m0_is_a_power_of_two(code: ue8m0) -> None:
    """Code 127 is 1, each code is twice the one before, and 255 is NaN."""
    value = decode(code)
    check(implies(code.bits == 127, value == 1) & (value.is_nan() == (code.bits == 255)))
    check(implies(code.bits < 254, decode(ue8m0.from_bits(code.bits + 1)) == value * 2))


@claim
def ue8m0_rounds_to_the_enclosing_powers(x: f32, other: ue8m0) -> None:
    """From 2^-127 to 2^127, rounding down and up give the closest powers of two on either side of the magnitude."""
    size = abs(x)
    assume((size >= 2.0**-127) & (size <= 2.0**127))
    down, up = _rounded(x, ue8m0, "rz"), _rounded(x, ue8m0, "rp")
    check((down <= size) & (size <= up))
    check(implies(decode(other) <= size, decode(other) <= down) & implies(decode(other) >= size, decode(other) >= up))


@claim
def tf32_rounds_by_adding_half_a_step(x: f32) -> boolean:
    """For all but a NaN, rounding to tf32 with ties away is adding 0x1000 to the bits and clearing the low 13."""
    assume(~x.is_nan())
    return round_to_tf32(x, rounding="rna", saturate=False).bits == (x.bits + 0x1000) & 0xFFFFE000


@claim
def tf32_agrees_with_f16_on_its_normals(x: f32) -> boolean:
    """Both have eleven significant bits, so they round alike wherever f16 is normal."""
    assume((abs(x) >= f16.min_normal) & (abs(x) <= f16.max))
    return round_to_tf32(x, rounding="rn", saturate=False) == f32(f16(x))
