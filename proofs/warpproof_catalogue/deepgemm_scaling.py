"""DeepGEMM's `get_e4m3_sf_and_sf_inv`, which picks a power of two that scales a block's largest value into e4m3."""

import math

from gpuspec import boolean, deepgemm, f32, f64, implies, maximum, minimum, same_bits
from warpproof import Finding, assume, check, claim

E4M3_MAX = 448.0
LEAST_AMAX = E4M3_MAX * 2.0**-127  # the valid domain lies above this


def scale_factor(amax: f32) -> tuple[f32, f32]:
    sf, sf_inv = deepgemm.get_e4m3_sf_and_sf_inv((amax, amax))
    return sf[0], sf_inv[0]


def is_power_of_two(x: f32) -> boolean:
    return (x > 0) & x.is_normal() & (x.bits.field(0, 23) == 0)


def is_least_scale(sf: f32, amax: f32) -> boolean:
    """In f64, where these products are exact."""
    return is_power_of_two(sf) & (f64(amax) <= f64(sf) * E4M3_MAX) & (f64(amax) > f64(sf) * (E4M3_MAX / 2))


def are_inverses(sf: f32, sf_inv: f32) -> boolean:
    """A product of powers of two is 1 only if it is so exactly."""
    return is_power_of_two(sf) & is_power_of_two(sf_inv) & (sf * sf_inv == 1)


@claim
def e4m3_scale_exact_domain(amax: f32) -> boolean:
    """sf is the least power of two that fits amax into 448 if and only if amax is finite and above 448 * 2^-127."""
    sf, _ = scale_factor(amax)
    return is_least_scale(sf, amax) == ((amax > LEAST_AMAX) & amax.is_finite())


@claim
def e4m3_scale_inverse_exact_domain(amax: f32) -> boolean:
    """sf_inv is the exact inverse of a positive sf if and only if amax is finite and at least 224 * 2^-149."""
    return are_inverses(*scale_factor(amax)) == ((amax >= 224 * 2.0**-149) & amax.is_finite())


@claim
def e4m3_scaled_amax_fits(amax: f32) -> boolean:
    """For every finite amax from +0 up, amax * sf_inv lies in [0, 448]."""
    assume(~amax.sign_bit() & amax.is_finite())
    scaled = amax * scale_factor(amax)[1]
    return (scaled >= 0) & (scaled <= E4M3_MAX)


@claim
def e4m3_scales_are_independent(x: f32, y: f32) -> None:
    """Each of the two results depends on its own amax alone, and in the same way."""
    assume(~x.is_nan() & ~y.is_nan())
    sf, sf_inv = deepgemm.get_e4m3_sf_and_sf_inv((x, y))
    check(
        same_bits(sf[0], scale_factor(x)[0])
        & same_bits(sf[1], scale_factor(y)[0])
        & same_bits(sf_inv[0], scale_factor(x)[1])
        & same_bits(sf_inv[1], scale_factor(y)[1])
    )


@claim
def e4m3_scale_outside_its_domain(amax: f32) -> boolean:
    """The least amax give (+0, 2^127), small ones (2^-126, 2^126), infinity (inf, -inf) and -0 (-0, -2^127)."""
    sf, sf_inv = scale_factor(amax)
    tiny = amax < 224 * 2.0**-149
    return (
        implies(~amax.sign_bit() & tiny, same_bits(sf, 0.0) & (sf_inv == 2.0**127))
        & implies(~tiny & (amax <= LEAST_AMAX), (sf == 2.0**-126) & (sf_inv == 2.0**126))
        & implies(amax == math.inf, (sf == math.inf) & (sf_inv == -math.inf))
        & implies(same_bits(amax, -0.0), same_bits(sf, -0.0) & (sf_inv == -(2.0**127)))
    )


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="A block of zeros gets sf = 0, so dividing by sf gives NaN; the known caller is spared, as it "
        "keeps only sf's exponent byte, which as ue8m0 means 2^-127 and does match sf_inv.",
        repair="e4m3_scale_with_a_clamp",
    ),
)
def e4m3_scale_takes_zero(amax: f32) -> boolean:
    """sf and sf_inv are inverses for every finite amax from +0 up."""
    assume(~amax.sign_bit() & amax.is_finite())
    return are_inverses(*scale_factor(amax))


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="The known caller does not clamp amax, so one infinity makes sf_inv -inf: every value of its "
        "block becomes a NaN or saturates with the wrong sign.",
        repair="e4m3_scale_with_a_clamp",
    ),
)
def e4m3_scale_takes_infinity(amax: f32) -> boolean:
    """sf_inv is never negative for a positive amax."""
    assume(amax > 0)
    return scale_factor(amax)[1] >= 0


@claim
def e4m3_scale_with_a_clamp(amax: f32) -> boolean:
    """With amax clamped to [1e-4, FLT_MAX], every input, NaN included, gets the least scale and its inverse."""
    clamped = minimum(maximum(amax, 1e-4), f32.max)
    sf, sf_inv = scale_factor(clamped)
    return is_least_scale(sf, clamped) & are_inverses(sf, sf_inv)
