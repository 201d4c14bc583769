"""The claims that tie the ROCm, SYCL and host branches to their source notice a fault in a model."""

import pytest

from catalogue.faults import claims_of, mutants, prove_mutant, theorems_without_a_mutant
from gpuspec import cutlass, hip, pytorch, sycl
from warpproof import Verdict

CLAIMS = claims_of("source_pytorch_rocm", "source_cutlass_sycl")
FAULTS = {
    (pytorch._shuffle, "on_rocm(value,", "on_rocm(value & 0x7F,"): ["pytorch_rocm_shuffle_matches_its_source"],
    (pytorch.warp_shfl_down, "field(32,", "field(31,"): ["pytorch_rocm_shuffle_overloads_match_their_source"],
    (hip.ballot, " & u64(active)", ""): ["pytorch_rocm_votes_match_their_source"],
    (pytorch.do_ldg, "return stored", "return -stored"): ["pytorch_rocm_ldg_matches_its_source"],
    (sycl.permute_sub_group_by_xor, "== _DEFAULT_WIDTH", "== 0"): [
        "cutlass_sycl_shuffle_matches_its_source[shfl_xor_sync,size=16"
    ],
    (cutlass.byte_perm, "permute(x, y,", "permute(y, x,"): ["cutlass_byte_perm_matches_its_other_sources[sycl"],
    (cutlass.syncthreads_and, "cond.map(boolean)", "cond > 0"): ["cutlass_sycl_syncthreads_and_matches_its_source"],
    (sycl.atomic_compare_exchange_strong, "old == expected", "old <= expected"): [
        "cutlass_sycl_atomics_match_their_source"
    ],
    (cutlass._shuffle, "var.type(0)", "var[0]"): ["cutlass_host_branches_match_their_source"],
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "code", "text", "faulty_text"), mutants(FAULTS))
def test_the_mutant_is_refuted(name, code, text, faulty_text, monkeypatch, shared, compiler_for):
    compiler_for("gfx90a" if "rocm" in name else "host" if "host" in name else "sycl16")
    result = prove_mutant(CLAIMS, name, code, text, faulty_text, monkeypatch, include_dirs=[shared / "headers"])
    assert result.verdict is Verdict.REFUTED, result.message


def test_every_tie_has_a_mutant():
    assert not theorems_without_a_mutant(CLAIMS, FAULTS)
