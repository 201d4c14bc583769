"""Each theorem about byte permutes and narrow formats is refuted once its subject has a small fault."""

import pytest

import warpproof
from gpuspec import cuda, f32, where
from gpuspec.cuda import byte_perm, prmt
from gpuspec.formats import decode, encode, round_to_tf32
from warpproof import Claim, Verdict
from warpproof_catalogue import byte_permutes, narrow_formats

CLAIMS = {
    name: value
    for topic in (byte_permutes, narrow_formats)
    for name, value in vars(topic).items()
    if isinstance(value, Claim)
}


def byte_perm_drops_a_selector_bit(x, y, s):
    return byte_perm(x, y, s & 0x3777)


def byte_perm_copies_one_sign(x, y, s):
    return prmt(x, y, s & 0x777F)


def prmt_misses_one_sign(x, y, s, mode=None):
    return prmt(x, y, s & 0x7FFF, mode)


def prmt_mode_reads_one_bit(x, y, s, mode):
    return prmt(x, y, s & 2, mode)


def decode_flushes_the_least_subnormal(code):
    return where(code.bits == 1, 0.0, decode(code))


def encode_ties_away(x, format, rounding, saturate):
    return encode(x, format, rounding="rna" if rounding == "rn" else rounding, saturate=saturate)


def encode_rounds_up_as_it_rounds_down(x, format, rounding, saturate):
    return encode(x, format, rounding="rz" if rounding == "rp" else rounding, saturate=saturate)


def encode_loses_one_value(x, format, rounding, saturate):
    return encode(where(x == 1.5, 1.0, x), format, rounding=rounding, saturate=saturate)


def encode_loses_the_sign_of_infinity(x, format, rounding, saturate):
    return encode(where(x.is_inf(), abs(x), x), format, rounding=rounding, saturate=saturate)


def encode_has_a_short_sticky_mask(x, format, rounding, saturate):
    return encode(f32.from_bits(x.bits & 0xFFFFC000), format, rounding=rounding, saturate=saturate)


def tf32_swaps_its_ties(x, rounding, saturate):
    return round_to_tf32(x, rounding={"rn": "rna", "rna": "rn"}[rounding], saturate=saturate)


FAULTS = {
    (cuda, "byte_perm", byte_perm_drops_a_selector_bit): [
        "byte_perm_indexes_a_byte_array",
        "byte_perm_reads_every_other_selector_bit",
        "byte_perm_is_prmt_with_a_masked_selector",
    ],
    (cuda, "byte_perm", byte_perm_copies_one_sign): ["byte_perm_ignores_selector_bits"],
    (cuda, "prmt", prmt_misses_one_sign): [
        "prmt_gives_bytes_or_their_signs",
        "prmt_differs_from_byte_perm_exactly_when",
    ],
    (cuda, "prmt", prmt_mode_reads_one_bit): ["prmt_mode_follows_its_table"],
    (narrow_formats, "decode", decode_flushes_the_least_subnormal): [
        "decode_follows_the_fields",
        "encode_undoes_decode",
        "e5m2_is_the_upper_byte_of_f16",
        "ue8m0_is_a_power_of_two",
    ],
    (narrow_formats, "encode", encode_ties_away): ["encode_is_nearest_with_ties_to_even"],
    (narrow_formats, "encode", encode_rounds_up_as_it_rounds_down): [
        "directed_roundings_enclose",
        "ue8m0_rounds_to_the_enclosing_powers",
    ],
    (narrow_formats, "encode", encode_loses_one_value): ["encode_is_monotonic"],
    (narrow_formats, "encode", encode_loses_the_sign_of_infinity): ["encode_saturates"],
    (narrow_formats, "encode", encode_has_a_short_sticky_mask): ["e4m3_through_f16_is_right_if_rounded_to_odd"],
    (narrow_formats, "round_to_tf32", tf32_swaps_its_ties): [
        "tf32_rounds_by_adding_half_a_step",
        "tf32_agrees_with_f16_on_its_normals",
    ],
}
MUTANTS = [
    pytest.param(member, fault, id=member.name)
    for fault, names in FAULTS.items()
    for name in names
    for member in CLAIMS[name].members()
]


@pytest.mark.parametrize("theorem, fault", MUTANTS)
def test_the_mutant_is_refuted(theorem, fault, monkeypatch):
    monkeypatch.setattr(*fault)
    result = warpproof.prove(theorem, timeout=120)
    assert result.verdict is Verdict.REFUTED, result.message


def test_every_theorem_has_a_mutant():
    theorems = {name for name, claim in CLAIMS.items() if claim.expected is Verdict.PROVED}
    assert theorems == {name for names in FAULTS.values() for name in names}
    assert {claim.finding.repair for claim in CLAIMS.values() if claim.finding} <= theorems
