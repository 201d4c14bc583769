"""Each theorem about DeepGEMM, Dr.Jit and the dividers is refuted once one small fault is put into its code."""

import pytest

from catalogue.faults import ITSELF, claims_of, mutants, prove_mutant, theorems_without_a_mutant
from gpuspec import deepgemm, dividers, drjit, xetla
from gpuspec.deepgemm import floats as deepgemm_floats
from gpuspec.dividers import libdivide, magic, round_up
from gpuspec.drjit import arithmetic
from warpproof import Verdict

CLAIMS = claims_of(
    "deepgemm_exponents", "deepgemm_floats", "deepgemm_integers", "deepgemm_scaling", "deepgemm_warp",
    "drjit_arithmetic", "drjit_division", "drjit_reductions", "drjit_status", "gcd", "index_dividers", "libdivide",
)  # fmt: skip

# (the code, its text, the faulty text): the theorems that must notice
FAULTS = {
    (drjit.make_divisor, "d) + 1)", "d))"): ["div_rem_is_exact"],
    (drjit.make_divisor, "d == 0, 0,", "d == 0, 1,"): ["div_rem_by_zero_divides_by_one"],
    (drjit.mulhi, "a.mul_high(b)", "a.mul_high(b) | 1"): ["mulhi_is_the_upper_word"],
    (magic.doubled_quotient, " | (twice < remainder)", ""): ["libdivide_u32_branchfree_is_exact"],
    (libdivide._magnitude_gen, "quotient + 1,", "quotient,"): ["libdivide_u32_is_exact", "libdivide_u64_is_exact"],
    (dividers.libdivide_s32_do, "q + (q < 0)", "q + (q <= 0)"): ["libdivide_s32_is_exact"],
    (dividers.libdivide_s32_branchfree_do, " - (divider.magic == 0)", ""): ["libdivide_s32_branchfree_is_exact"],
    (dividers.cutlass_make_fast_divmod, " + size - 1", ""): ["cutlass_fast_divmod_is_exact"],
    (round_up._int_divider, "u64(d) + 1", "u64(d)"): [
        "pytorch_divmod_is_exact",
        "pytorch_divmod_is_exact_on_the_host",
        "llama_fastdiv_is_exact",
        "llama_fastdiv_is_wrong_exactly_when_its_sum_wraps",
    ],
    (deepgemm.fast_log2_ceil, "- 127", "- 126"): [
        "fast_log2_ceil_exact_domain",
        "fast_log2_ceil_of_special_values",
        "fast_log2_ceil_undoes_fast_pow2",
        "e4m3_scale_outside_its_domain",
        "e4m3_scale_with_a_clamp",
    ],
    (deepgemm.fast_log2_ceil, "x.bits >> 23", "(x.bits >> 23) & 0xFF"): ["fast_log2_ceil_of_negatives"],
    (deepgemm.fast_log2_ceil, "(1 << 23) - 1", "(1 << 22) - 1"): [
        "fast_log2_ceil_is_monotonic",
        "fast_pow2_of_fast_log2_ceil_rounds_up",
        "e4m3_scaled_amax_fits",
    ],
    (deepgemm.fast_pow2, "127", "128"): [
        "fast_pow2_exact_domain",
        "fast_pow2_outside_its_domain",
        "fast_pow2_is_monotonic",
    ],
    (deepgemm.get_e4m3_sf_and_sf_inv, "448", "447"): ["e4m3_scale_exact_domain"],
    (deepgemm.get_e4m3_sf_and_sf_inv, "(-e)", "(~e)"): ["e4m3_scale_inverse_exact_domain"],
    (deepgemm_floats._packed, "y.bits, x.bits", "x.bits, y.bits"): [
        "e4m3_scales_are_independent",
        "fma2_rounds_each_half_once[arch=100]",
    ],
    (deepgemm.fma2, "a.y.fma(b.y, c.y)", "a.y * b.y + c.y"): ["fma2_rounds_each_half_once[arch=90]"],
    (deepgemm.fast_rcp, "ftz=True)", "ftz=True) * 1.0000001"): ["fast_rcp_is_within_one_ulp"],
    (deepgemm.fast_rcp, "ftz=True", "ftz=False"): ["fast_rcp_of_special_values"],
    (deepgemm.cast_into_bf16_and_pack, "rn(x, y)", "rn(y, x)"): ["bf16_pack_rounds_x_low_and_y_high"],
    (deepgemm.cast_into_bf16_and_pack, "rn(x, y)", "rn(x * 0.9999999, y)"): ["bf16_pack_overflows_from_the_last_tie"],
    (deepgemm.ceil_div, "y), 1)", "y), 0)"): [
        "ceil_div_rounds_up",
        "ceil_div_of_negatives_exact_domain",
        "align_rounds_up",
    ],
    (deepgemm.ceil_div, "y), 1)", "y), 2)"): [
        "ceil_div_is_zero_once_its_sum_wraps",
        "ceil_div_is_defined_while_its_sum_fits",
    ],
    (deepgemm.align, "if ceil else", "if True else"): ["align_without_ceiling_rounds_toward_zero"],
    (deepgemm.constexpr_align, "return align(a, b)", "return align(a, b, ceil=False)"): ["constexpr_forms_match"],
    (deepgemm.advance_ptr, "ptr + num_bytes", "ptr + 4 * num_bytes"): ["advance_ptr_adds_bytes"],
    (deepgemm.constexpr_min, "a < b", "a > b"): ["constexpr_min_is_the_lesser"],
    (deepgemm.constexpr_min, "a < b", "a <= b"): ["constexpr_min_of_unordered_floats"],
    (deepgemm.swap, "return b, a", "return b, b"): ["swap_exchanges_bits"],
    (deepgemm.constexpr_gcd, "y != 0", "y > 1"): [
        "constexpr_gcd_is_the_gcd",
        "constexpr_gcd_is_the_gcd_of_nonnegative_ints",
    ],
    (xetla.gcd, "[0]", "[1]"): ["xetla_gcd_is_the_gcd"],
    (deepgemm.warp_reduce, "distance < lanes_per_group", "1 < distance < lanes_per_group"): [
        "warp_reduce_folds_each_group",
        "warp_reduce_folds_each_signed_group",
        "warp_reduce_sums_each_signed_group",
        "warp_reduce_sum_defaults_to_the_whole_warp",
        "warp_reduce_float_sum_agrees",
        "warp_reduce_with_fmax_agrees",
    ],
    (deepgemm.warp_reduce, "distance >= lanes_per_group", "distance > lanes_per_group"): [
        "warp_reduce_folds_each_group[reduce_min,intergroup=True]",
        "warp_reduce_float_sum_agrees[intergroup=True]",
    ],
    (deepgemm.reduce_max, "a > b", "a.bits > b.bits"): ["reduce_extreme_matches_fmax"],
    (deepgemm.warp_inclusive_sum, "index >= offset", "index > offset"): ["warp_inclusive_sum_is_the_prefix_sum"],
    (arithmetic._arithmetic, "f32(a), f32(b)", "f32(a), f32(b) * 1.0000001"): ["half_fallback_equals_native"],
    (drjit.fma_, "f64(f32(a)).fma(f64(f32(b)), f64(f32(c)))", "f32(a).fma(f32(b), f32(c))"): [
        "half_fma_fallback_equals_native"
    ],
    (drjit.sub_, "a, b, arch", "b, a, arch"): ["drjit_float_arithmetic_rounds_once", "drjit_unsigned_arithmetic_wraps"],
    (drjit.max_, "maximum", "minimum"): ["drjit_integer_min_and_max_sort", "drjit_float_min_and_max_sort"],
    (drjit.memcpy_cast, "source)", "abs(source))"): ["memcpy_cast_keeps_every_bit"],
    (drjit.reduction_init, 'op == "mul"', 'op != "mul"'): [
        "unsigned_reduction_obeys_all_laws",
        "signed_reduction_obeys_all_laws_without_overflow",
        "float_product_starts_from_its_identity",
        "float_sum_identity_exact_domain",
    ],
    (drjit.reduction_init, "kind.max if", "kind.max - 1 if"): ["signed_reduction_obeys_all_laws"],
    (drjit.reduction_init, "-math.inf", "-kind.max"): ["float_max_identity_exact_domain"],
    (drjit.reduction_init, "0x7BFF", "0x7BFE"): ["float_min_identity_exact_domain"],
    (drjit.reduction, "kind(b))", "-kind(b))"): ["float_reduction_commutes", "float_extreme_associates"],
    (drjit.vec_reduce, "f(a, b)", "f(b, a)"): ["vec_reduce_takes_each_element_once_in_order"],
    (drjit.vec_reduce, "type(data[0])(level[0])", "type(data[0])(f16(level[0]))"): ["vec8_sum_in_float_stays_finite"],
    (drjit.store_with_status, "value >> 32", "value >> 31"): ["status_round_trip_exact_domain[u64]"],
    (drjit.load_with_status, "first_status, 0)", "first_status, second_status)"): [
        "torn_read_is_caught_when_statuses_differ",
        "status_protocol_never_yields_a_torn_value",
    ],
    (ITSELF, "trunc_rem(a, b) > 0", "trunc_rem(a, b) > 1"): ["ceil_div_by_remainder_never_overflows"],
    (ITSELF, "k * factor", "k * factor + 1"): ["multiple_leaves_no_remainder"],
    (ITSELF, "return divides(k, x) ==", "return divides(k, x + 1) =="): ["euclid_step_keeps_common_divisors"],
    (ITSELF, "(-0.0)", "(0.0)"): ["negative_zero_is_the_identity_of_a_sum"],
    (ITSELF, "math.inf", "f16.max"): ["infinity_is_the_identity_of_a_half_min"],
}

# A faulty model no longer matches the real header.
SOURCE_CLAIMS = claims_of("source_deepgemm", "source_drjit")
SOURCE_FAULTS = {
    (deepgemm.ceil_div, "y), 1)", "y), 0)"): ["deepgemm_source_ceil_div_and_align"],
    (deepgemm.constexpr_gcd, "[0]", "[1]"): ["deepgemm_source_gcd_at_chosen_arguments"],
    (deepgemm.constexpr_min, "a < b", "a <= b"): ["deepgemm_source_min[f32"],
    (deepgemm.advance_ptr, "ptr + num_bytes", "ptr + 4 * num_bytes"): ["deepgemm_source_advance_ptr_and_swap"],
    (deepgemm.fma2, "a.y.fma(b.y, c.y)", "a.y * b.y + c.y"): ["deepgemm_source_fma2"],
    (ITSELF, "1 / x", "1.0000001 / x"): ["deepgemm_source_fast_rcp"],
    (deepgemm.cast_into_bf16_and_pack, "rn(x, y)", "rn(y, x)"): ["deepgemm_source_bf16_pack"],
    (deepgemm.fast_log2_ceil, "x.bits >> 23", "(x.bits >> 23) & 0xFF"): ["deepgemm_source_exponents"],
    (deepgemm.get_e4m3_sf_and_sf_inv, "448", "447"): ["deepgemm_source_e4m3_scales"],
    (deepgemm.warp_inclusive_sum, "index >= offset", "index > offset"): ["deepgemm_source_inclusive_sum"],
    (deepgemm.reduce_max, "a > b", "a >= b"): ["deepgemm_source_reduce_operator[Max"],
    (deepgemm.warp_reduce, "reversed(_DISTANCES)", "_DISTANCES"): [
        "deepgemm_source_warp_reduce",
        "deepgemm_source_warp_reduce_sum[f32",
    ],
    (drjit.sub_, "a, b, arch", "b, a, arch"): ["drjit_source_arithmetic", "drjit_source_half_fallbacks"],
    (drjit.fma_, "a, b, c)", "a, c, b)"): ["drjit_source_fma"],
    (drjit.reduction_init, "0x7BFF", "0x7C00"): ["drjit_source_reductions"],
    (drjit.vec_reduce, "f(a, b)", "f(b, a)"): ["drjit_source_vectors"],
    (drjit.memcpy_cast, "source)", "abs(source))"): ["drjit_source_memcpy_cast"],
    (drjit.load_with_status, "first_status, 0)", "first_status, 1)"): ["drjit_source_status[u64"],
    (drjit.div_rem, "by_magic * value", "by_magic * magic"): ["drjit_source_divisor"],
}


@pytest.mark.parametrize(("name", "code", "text", "faulty_text"), mutants(FAULTS))
def test_the_mutant_is_refuted(name, code, text, faulty_text, monkeypatch):
    result = prove_mutant(CLAIMS, name, code, text, faulty_text, monkeypatch)
    assert result.verdict is Verdict.REFUTED, result.message


@pytest.mark.slow
@pytest.mark.parametrize(("name", "code", "text", "faulty_text"), mutants(SOURCE_FAULTS))
def test_a_faulty_model_differs_from_the_source(name, code, text, faulty_text, monkeypatch, shared):
    result = prove_mutant(SOURCE_CLAIMS, name, code, text, faulty_text, monkeypatch, include_dirs=[shared / "headers"])
    assert result.verdict is Verdict.REFUTED, result.message


def test_every_theorem_has_a_mutant():
    assert not theorems_without_a_mutant(CLAIMS, FAULTS)
    assert not theorems_without_a_mutant(SOURCE_CLAIMS, SOURCE_FAULTS)


def test_every_finding_names_a_theorem_as_its_repair():
    repairs = {claim.finding.repair for claim in CLAIMS.values() if claim.finding}
    assert {CLAIMS[name].expected for name in repairs} == {Verdict.PROVED}
