"""Eleven true statements, each written the direct way, for the product and for bare solvers alike."""

from functools import reduce

from gpuspec import (
    Lanes,
    all_of,
    deepgemm,
    drjit,
    f16,
    f32,
    f64,
    s32,
    same_float,
    u32,
    u64,
    where,
)  # fmt: skip
from warpproof import assume, claim


def butterfly(values, combine):
    for step in (16, 8, 4, 2, 1):
        values = [combine(values[lane], values[lane ^ step]) for lane in range(32)]
    return values


def larger(a, b):
    return where(a > b, a, b)


@claim
def div_all(n: u32, d: u32):
    assume(d != 0)
    return drjit.div_rem(drjit.make_divisor(d), n)[0] == n // d


@claim
def div_7(n: u32):
    high = n.mul_high(0x24924925)
    return ((n - high >> 1) + high) >> 2 == n // 7


@claim
def ceil_div(n: u32, d: u32):
    assume((d != 0) & (u64(n) + u64(d) - 1 <= 0xFFFFFFFF))
    return (n + d - 1) // d == n // d + (n % d != 0)


@claim
def gcd_step(a: u32, b: u32, g: u32):
    assume((b != 0) & (g != 0) & (b % g == 0))
    return (a % g == 0) == (a % b % g == 0)


@claim
def warp_max(x: Lanes[s32]):
    wanted = reduce(larger, x)
    return all_of(lane == wanted for lane in butterfly(x, larger))


@claim
def warp_sum(x: Lanes[u32]):
    wanted = sum(x)
    return all_of(lane == wanted for lane in butterfly(x, lambda a, b: a + b))


@claim
def warp_fsum_agree(x: Lanes[f32]):
    sums = butterfly(x, lambda a, b: a + b)
    return all_of(same_float(lane, sums[0]) for lane in sums)


@claim
def log2_ceil(x: f32):
    assume(x.is_normal() & (x > 0) & (x <= 2.0**127))
    exponent = deepgemm.fast_log2_ceil(x)
    return (x <= deepgemm.fast_pow2(exponent)) & (deepgemm.fast_pow2(exponent - 1) < x)


@claim
def e4m3_fits(amax: f32):
    assume((amax >= 1e-4) & ~amax.is_inf())
    exponent = deepgemm.fast_log2_ceil(amax * (1 / 448))
    return amax * deepgemm.fast_pow2(-exponent) <= 448


@claim
def half_mul_via_f32(a: f16, b: f16):
    return same_float(f16(f32(a) * f32(b)), a * b)


@claim
def half_fma_via_f64(a: f16, b: f16, c: f16):
    return same_float(f16(f64(a).fma(f64(b), f64(c))), a.fma(b, c))
