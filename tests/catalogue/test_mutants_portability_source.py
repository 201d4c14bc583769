"""The claims that tie CUTLASS's, PyTorch's and XeTLA's models to their source notice a fault in a model."""

import pytest

import warpproof
from catalogue.faults import claims_of, mutants, prove_mutant, theorems_without_a_mutant
from gpuspec import cutlass, pytorch, xetla
from warpproof import Verdict

CLAIMS = claims_of("source_cutlass", "source_pytorch", "source_xetla")
FAULTS = {
    (cutlass._coordinates, "map(u32, native)", "map(u32, native[::-1])"): ["cutlass_indices_match_their_source"],
    (cutlass.byte_perm, "cuda.byte_perm", "cuda.prmt"): ["cutlass_byte_perm_matches_its_source"],
    (cutlass.syncthreads_and, "cond != 0", "cond > 0"): ["cutlass_syncthreads_and_matches_its_source"],
    (cutlass.shfl_up_sync, "width, mask=mask", "mask=mask"): ["cutlass_shuffle_matches_its_source"],
    (pytorch._shuffle, "_WARP_SIZE if", "16 if"): ["pytorch_shuffle_matches_its_source"],
    (pytorch.warp_shfl_down, " if _use_rocm(target) else width", ""): ["pytorch_shuffle_overload_matches_its_source"],
    (pytorch.warp_shfl_down_complex, "imag, delta", "real, delta"): ["pytorch_complex_shuffle_matches_its_source"],
    (pytorch.warp_ballot, ", mask=mask)", ")"): ["pytorch_ballot_matches_its_source"],
    (pytorch.active_mask, "u32(executing)", "u32(_FULL_MASK)"): ["pytorch_active_mask_matches_its_source"],
    (pytorch.do_ldg, "), stored)", "), -stored)"): ["pytorch_ldg_matches_its_source"],
    (xetla.next_power_of_2, "n == 0, u32(0)", "n == 0, u32(1)"): ["xetla_template_matches_its_source"],
    (xetla._halving, "offset * element_size", "offset"): ["xetla_tail_matches_its_source"],
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "code", "text", "faulty_text"), mutants(FAULTS))
def test_the_mutant_is_refuted(name, code, text, faulty_text, monkeypatch, shared, nvrtc):
    result = prove_mutant(CLAIMS, name, code, text, faulty_text, monkeypatch, include_dirs=[shared / "headers"])
    assert result.verdict is Verdict.REFUTED, result.message


def test_every_tie_has_a_mutant():
    assert not theorems_without_a_mutant(CLAIMS, FAULTS)


@pytest.mark.parametrize("name", CLAIMS)
def test_a_tie_is_skipped_without_the_headers(name):
    result = warpproof.prove(CLAIMS[name].members()[0])
    assert result.verdict is Verdict.SKIPPED
    assert "-I" in result.message
