"""DeepGEMM's `fma2`, `fast_rcp` and bf16 packing."""

import math

from gpuspec import bf16, boolean, deepgemm, f32, implies, s32, same_bits, same_float, u16, u32, where
from warpproof import Finding, assume, check, claim


@claim(over={"arch": (90, 100)})
def fma2_rounds_each_half_once(ax: f32, ay: f32, bx: f32, by: f32, cx: f32, cy: f32, arch: int) -> None:
    """The packed and the scalar branch both give two separate fused multiply-adds."""
    x, y = deepgemm.fma2((ax, ay), (bx, by), (cx, cy), arch=arch)
    check(same_float(x, ax.fma(bx, cx)) & same_float(y, ay.fma(by, cy)))


def within_one_ulp(got: f32, wanted: f32) -> boolean:
    distance = s32(got.bits - wanted.bits)
    return (distance >= -1) & (distance <= 1)


def is_ordinary(x: f32) -> boolean:
    """Neither x nor its reciprocal can be flushed."""
    return (abs(x) >= 2.0**-126) & (abs(x) < 2.0**126)


def has_flushed_special_values(y: f32, x: f32) -> boolean:
    return (
        implies(abs(x) < 2.0**-126, y == where(x.sign_bit(), f32(-math.inf), math.inf))
        & implies(x.is_inf(), same_bits(y, where(x.sign_bit(), f32(-0.0), 0.0)))
        & implies(x.is_nan(), y.is_nan())
    )


@claim
def fast_rcp_is_within_one_ulp(x: f32) -> boolean:
    """For 2^-126 <= |x| < 2^126, the result is at most one float away from the rounded 1 / x."""
    assume(is_ordinary(x))
    return within_one_ulp(deepgemm.fast_rcp(x), 1 / x)


@claim
def fast_rcp_of_special_values(x: f32) -> boolean:
    """Zeros and subnormals give an infinity and infinities a zero, of the same sign; a NaN gives a NaN."""
    return has_flushed_special_values(deepgemm.fast_rcp(x), x)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="Subnormal inputs and results are flushed, so the error is unbounded at both ends of the range.",
        repair="fast_rcp_is_within_one_ulp",
    ),
)
def fast_rcp_takes_every_finite_value(x: f32) -> boolean:
    """fast_rcp is within one ulp for every finite x."""
    assume(x.is_finite())
    return within_one_ulp(deepgemm.fast_rcp(x), 1 / x)


def is_rounded_to_bf16(half: u16, x: f32) -> boolean:
    """Ties to even, stated on the bits; a NaN stays one."""
    rounded = u16((x.bits + 0x7FFF + ((x.bits >> 16) & 1)) >> 16)
    return where(x.is_nan(), bf16.from_bits(half).is_nan(), half == rounded)


@claim
def bf16_pack_rounds_x_low_and_y_high(x: f32, y: f32) -> boolean:
    """cast_into_bf16_and_pack puts x in the low half and y in the high half, each rounded to nearest even."""
    packed = u32(deepgemm.cast_into_bf16_and_pack(x, y))
    return is_rounded_to_bf16(u16(packed), x) & is_rounded_to_bf16(u16(packed >> 16), y)


@claim
def bf16_pack_overflows_from_the_last_tie(x: f32) -> boolean:
    """The packed value is infinite if and only if |x| is at least 2^128 - 2^119."""
    low = bf16.from_bits(u16(deepgemm.cast_into_bf16_and_pack(x, x)))
    return low.is_inf() == (abs(x) >= 2.0**128 - 2.0**119)
