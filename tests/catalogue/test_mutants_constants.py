"""The theorems that fix the dividers' constants and domains notice faults that leave every quotient right."""

import pytest

from catalogue.faults import claims_of, mutants, prove_mutant, theorems_without_a_mutant
from gpuspec import deepgemm, dividers, drjit
from gpuspec.dividers import libdivide, round_up
from warpproof import Verdict

CLAIMS = claims_of("deepgemm_extremes", "divider_constants")
FAULTS = {
    (libdivide._unsigned_gen, "d <= 1", "d < 1"): ["divider_generators_exact_domains"],
    (drjit.div_rem, "shift >= 32", "shift > 32"): ["div_rem_is_defined_exactly_for_shifts_below_32"],
    (dividers.libdivide_s32_branchfree_do, "more >= ", "more > "): [
        "libdivide_s32_branchfree_by_minus_one_exact_domain"
    ],
    (libdivide._magnitude_gen, "(one << log)", "(one >> log)"): ["libdivide_u32_adds_exactly_when_32_bits_are_too_few"],
    (dividers.cutlass_make_fast_divmod, "size - 1", "size + 1"): ["cutlass_fast_divmod_rounds_its_reciprocal_up"],
    (round_up._int_divider, "shift) - u64(d)", "shift) + u64(d)"): [
        "llama_fastdiv_drops_the_top_bit_of_its_reciprocal"
    ],
    (deepgemm.reduce_min, "a < b", "a <= b"): ["reduce_extreme_keeps_its_second_operand_in_a_tie"],
}


@pytest.mark.parametrize(("name", "code", "text", "faulty_text"), mutants(FAULTS))
def test_the_mutant_is_refuted(name, code, text, faulty_text, monkeypatch):
    result = prove_mutant(CLAIMS, name, code, text, faulty_text, monkeypatch)
    assert result.verdict is Verdict.REFUTED, result.message


def test_every_theorem_has_a_mutant():
    assert not theorems_without_a_mutant(CLAIMS, FAULTS)
