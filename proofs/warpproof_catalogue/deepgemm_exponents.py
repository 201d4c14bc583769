"""DeepGEMM's `fast_log2_ceil` and `fast_pow2`, against IEEE arithmetic."""

import math

from gpuspec import any_of, boolean, f32, f64, implies, is_defined, s32, same_bits
from gpuspec.deepgemm import fast_log2_ceil, fast_pow2
from warpproof import Finding, assume, claim

# Every power of two that is an f32, and the one above them. All are exact in f64.
EXPONENTS = range(-149, 129)


def is_pow2(x: f32, e: s32) -> boolean:
    """x is 2^e."""
    wide = f64(x)
    return any_of((e == i) & (wide == 2.0**i) for i in EXPONENTS)


def is_log2_ceil(e: s32, x: f32) -> boolean:
    """2^(e-1) < x <= 2^e."""
    wide = f64(x)
    return any_of((e == i) & (wide > 2.0 ** (i - 1)) & (wide <= 2.0**i) for i in EXPONENTS)


@claim
def fast_log2_ceil_exact_domain(x: f32) -> boolean:
    """fast_log2_ceil(x) is ceil(log2(x)) if and only if x is finite and above 2^-127."""
    return is_log2_ceil(fast_log2_ceil(x), x) == ((x > 2.0**-127) & x.is_finite())


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="Every subnormal gives -126, which is too large from 2^-127 down.",
        repair="fast_log2_ceil_exact_domain",
    ),
)
def fast_log2_ceil_takes_subnormals(x: f32) -> boolean:
    """fast_log2_ceil is right for every positive finite x."""
    assume((x > 0) & x.is_finite())
    return is_log2_ceil(fast_log2_ceil(x), x)


@claim
def fast_log2_ceil_of_special_values(x: f32) -> boolean:
    """With the sign bit clear, zero gives -127, a subnormal -126, infinity 128 and a NaN 129."""
    assume(~x.sign_bit())
    e = fast_log2_ceil(x)
    return (
        implies(x == 0, e == -127)
        & implies(x.is_subnormal(), e == -126)
        & implies(x.is_inf(), e == 128)
        & implies(x.is_nan(), e == 129)
    )


@claim
def fast_log2_ceil_of_negatives(x: f32) -> boolean:
    """The sign bit adds 256 to the result, for -0 and NaNs too."""
    assume(x.sign_bit())
    return fast_log2_ceil(x) == fast_log2_ceil(f32.from_bits(x.bits & 0x7FFFFFFF)) + 256


@claim
def fast_log2_ceil_is_monotonic(x: f32, y: f32) -> boolean:
    """From +0 to infinity, a larger input never gives a smaller result."""
    assume(~x.sign_bit() & ~y.sign_bit() & (x <= y))
    return fast_log2_ceil(x) <= fast_log2_ceil(y)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="-0 passes a test for x >= 0 but gives 129, more than the largest float does.",
        repair="fast_log2_ceil_is_monotonic",
    ),
)
def fast_log2_ceil_is_monotonic_from_either_zero(x: f32, y: f32) -> boolean:
    """fast_log2_ceil is monotonic on all x >= 0."""
    assume((x >= 0) & (x <= y))
    return fast_log2_ceil(x) <= fast_log2_ceil(y)


@claim
def fast_pow2_exact_domain(e: s32) -> boolean:
    """fast_pow2(e) is defined and is 2^e if and only if -126 <= e <= 127."""
    x = fast_pow2(e)
    return (is_defined(x) & is_pow2(x, e)) == ((e >= -126) & (e <= 127))


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="The subnormal powers come out wrong: 2^-127 as 0, 2^-128 as -inf, the rest as huge negatives.",
        repair="fast_pow2_exact_domain",
    ),
)
def fast_pow2_gives_subnormal_powers(e: s32) -> boolean:
    """fast_pow2 gives every power of two that an f32 can hold."""
    assume((e >= -149) & (e <= 127))
    return is_pow2(fast_pow2(e), e)


@claim
def fast_pow2_outside_its_domain(e: s32) -> boolean:
    """-127 gives +0 and 128 infinity, each step of 256 flips the sign, and no result is a NaN."""
    assume(e <= s32.max - 127 - 256)
    x = fast_pow2(e)
    return (
        implies(e == -127, same_bits(x, 0.0))
        & implies(e == 128, x == math.inf)
        & same_bits(fast_pow2(e + 256), -x)
        & ~x.is_nan()
    )


@claim
def fast_pow2_is_monotonic(e: s32, f: s32) -> boolean:
    """fast_pow2 rises strictly from -127 to 128."""
    assume((e >= -127) & (e < f) & (f <= 128))
    return fast_pow2(e) < fast_pow2(f)


@claim
def fast_log2_ceil_undoes_fast_pow2(e: s32) -> boolean:
    """The round trip through a float returns e if and only if -127 <= e <= 384."""
    assume(e <= s32.max - 127)
    return (fast_log2_ceil(fast_pow2(e)) == e) == ((e >= -127) & (e <= 384))


@claim
def fast_pow2_of_fast_log2_ceil_rounds_up(x: f32) -> boolean:
    """The round trip is the least power of two at or above x if and only if 2^-127 < x <= 2^127."""
    e = fast_log2_ceil(x)
    return (is_log2_ceil(e, x) & is_pow2(fast_pow2(e), e)) == ((x > 2.0**-127) & (x <= 2.0**127))
