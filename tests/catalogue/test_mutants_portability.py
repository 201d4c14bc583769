"""Each theorem about CUTLASS's, PyTorch's and XeTLA's headers is refuted once one small fault is put into its code."""

import dataclasses

import pytest

import warpproof
from catalogue.faults import ITSELF, claims_of, mutants, prove_mutant, theorems_without_a_mutant
from gpuspec import cutlass, hip, pytorch, sycl, where, xetla
from warpproof import Verdict

CLAIMS = claims_of(
    "cutlass_generics", "cutlass_memsets", "cutlass_shuffles", "next_power_of_2", "pytorch_shuffles", "pytorch_votes",
    "xetla_blocks", "xetla_tails",
)  # fmt: skip
ABOUT_THE_LOOP = "next_power_of_2_never_ends_above_2_to_the_31"

FAULTS = {
    (xetla.next_power_of_2, "u32(1)", "u32(2)"): ["next_power_of_2_is_the_least"],
    (xetla.next_power_of_2, "n == 0, u32(0)", "n == 0, u32(1)"): ["next_power_of_2_of_0_is_0"],
    (xetla.next_power_of_2, "run(n, ", "run(n + 1, "): ["next_power_of_2_domain"],
    (xetla._halving, "offset + moved * scale_factor", "offset + moved"): [
        "xetla_tail_messages_are_adjacent",
        "xetla_tail_moves_each_element_once[scale_factor=2",
        "xetla_prefetch_touches_each_element_once[scale_factor=2",
    ],
    (xetla._halving, "remained_len >= base_len", "remained_len > base_len"): [
        "xetla_tail_is_whole_exactly_below_twice_base_len"
    ],
    (xetla.prefetch_1d_tail, "remained_len > 0", "remained_len > 1"): [
        "xetla_prefetch_covers_the_tail_exactly_up_to_twice_base_len",
        "xetla_prefetch_ends_with_the_tail_exactly_at_multiples_of_8",
        "xetla_prefetch_of_narrow_units_covers_the_tail",
    ],
    (xetla.reset_tile_desc_core, "<< 16", "<< 17"): ["xetla_descriptor_holds_the_block_exactly_up_to_255"],
    (xetla.reset_tile_desc_core, "s32(block_width) - 1", "s32(block_width - 1)"): [
        "xetla_descriptor_of_width_256_is_all_ones"
    ],
    (xetla.store_block_size, "=64", "=128"): ["xetla_block_width_is_the_widest_that_fits_and_divides"],
    (xetla.load_block_size, "=32", "=33"): [
        "xetla_block_height_is_the_tallest_that_fits",
        "xetla_block_height_divides_exactly_short_or_round_tiles",
    ],
    (xetla.is_same_layout, "dst.tile_size_y", "dst.tile_size_x"): ["xetla_same_layout_means_equal_sizes"],
    (xetla.is_floating_to_integer, " & ", " | "): ["xetla_floating_to_integer_is_that_direction_only"],
    (xetla.msg_type_query, "== 1", "<= 1"): ["xetla_message_is_1d_exactly_for_one_row"],
    (sycl.xyz, "index.dimension_2, index.dimension_1", "index.dimension_1, index.dimension_2"): [
        "cutlass_indices_agree_on_cuda_and_sycl",
        "cutlass_sycl_threads_are_in_cuda_order",
        "cutlass_sycl_indices_are_exact_exactly_below_2_to_the_32",
    ],
    (cutlass._coordinates, "Dim3(u32(0)", "Dim3(u32(1)"): ["cutlass_host_branches_give_zero"],
    (sycl.byte_level_permute, "& 7", "& 15"): ["cutlass_byte_perm_is_cudas[sycl]"],
    (cutlass.syncthreads_and, "cond != 0", "cond > 0"): ["cutlass_syncthreads_and_is_a_unanimous_vote"],
    (sycl.atomic_fetch_add, "AtomicStep(old,", "AtomicStep(old + operand,"): [
        "cutlass_atomic_add_is_fetch_and_add",
        "cutlass_atomic_add_of_floats_rounds_once",
    ],
    (sycl.atomic_compare_exchange_strong, "old == expected", "old <= expected"): [
        "cutlass_atomic_cas_returns_the_old_value",
        "cutlass_atomic_cas_has_one_winner",
    ],
    (cutlass.atomic_cas, "s32(0), old", "s32(0), val"): ["cutlass_host_atomics_do_nothing"],
    (sycl.fill_async, "< count", "<= count"): [
        "cutlass_cu_memset_writes_count_elements",
        "cutlass_cuda_memset_writes_count_words",
        "cutlass_cuda_memset_is_repaired_by_d8",
    ],
    (cutlass.cuda_memset_async, "value, count)", "u16(value), count)"): [
        "cutlass_cuda_memset_sets_its_own_bytes_exactly_for_even_values"
    ],
    (cutlass.shfl_sync, "delta, width, mask", "delta, mask"): ["cutlass_cuda_shuffles_follow_the_segment_rule"],
    (sycl.shift_sub_group_left, ">= end_index", "> end_index"): [
        "cutlass_sycl_shuffles_equal_cudas_exactly_when[down",
        "cutlass_sycl_shuffles_equal_cudas_within_a_segment[down",
    ],
    (cutlass.shfl_sync, "cuda.shfl(var,", "cuda.shfl(var & 0x7F,"): ["cutlass_cuda_shuffles_move_whole_values"],
    (cutlass.shfl_sync, "from_group(var,", "from_group(var & 0x7F,"): ["cutlass_sycl_shuffles_move_whole_values"],
    (ITSELF, "given, 32)", "given, 16)"): ["cutlass_shuffles_default_to_32_lanes"],
    (cutlass._shuffle, "var.type(0)", "var[0]"): ["cutlass_host_shuffles_give_zero"],
    (sycl.permute_sub_group_by_xor, "target_offset < u32(width)", "target_offset <= u32(width)"): [
        "cutlass_sycl_shfl_xor_is_repaired_by_passing_width"
    ],
    (cutlass.shfl_xor_sync, "lane_mask.map(u32))", "lane_mask.map(u32), width)"): [
        "cutlass_sycl_shfl_xor_is_a_plain_permute"
    ],
    (ITSELF, "source & (width - 1)", "source & width"): ["cutlass_sycl_shfl_is_repaired_by_masking_the_lane"],
    (cutlass._shuffle, "range(len(var))", "range(1, len(var))"): [
        "cutlass_sycl_shuffles_need_exactly_the_whole_sub_group"
    ],
    (pytorch._shuffle, "_WARP_SIZE if width is None else width", "16"): [
        "pytorch_cuda_shuffles_follow_the_segment_rule"
    ],
    (pytorch._shuffle, "_WARP_SIZE if", "16 if"): ["pytorch_shuffles_default_to_the_whole_warp"],
    (hip.shfl_down, ">= width", "> width"): [
        "pytorch_rocm_shuffles_follow_the_segment_rule[down",
        "pytorch_rocm_shuffles_equal_cudas_exactly_when[down",
        "pytorch_rocm_int64_shuffle_is_right_exactly_when",
    ],
    (pytorch._shuffle, "on_rocm(value,", "on_rocm(value & 0x7F,"): ["pytorch_shuffles_move_whole_values[idx,rocm32"],
    (hip.shfl_down, "+ delta >=", "+ (delta & 63) >="): ["pytorch_rocm_shuffles_stay_put_for_large_operands"],
    (hip._permute, "values.type(0)", "value"): ["pytorch_rocm_reads_zero_from_an_inactive_lane"],
    (pytorch.warp_shfl_down, "u16(word)", "u16(word & 0x7FFF)"): ["pytorch_half_shuffle_keeps_every_bit"],
    (pytorch.warp_shfl_down_complex, "imag, delta, width", "imag, delta, None"): [
        "pytorch_complex_shuffle_keeps_its_parts_together"
    ],
    (pytorch.warp_shfl_down, "field(32,", "field(31,"): [
        "pytorch_int64_shuffle_ignores_its_width_on_rocm_alone[rocm32"
    ],
    (pytorch.warp_ballot, "predicate != 0", "predicate > 0"): [
        "pytorch_cuda_ballot_has_a_bit_for_each_member",
        "pytorch_ballots_agree_in_32_lanes",
    ],
    (hip.ballot, " & u64(active)", ""): [
        "pytorch_rocm_ballot_has_a_bit_for_each_active_lane",
        "pytorch_rocm_active_mask_is_repaired_by_a_ballot",
    ],
    (pytorch.active_mask, "executing > ", "executing >= "): ["pytorch_cuda_active_mask_names_the_lanes"],
    (pytorch.active_mask, "u32(_FULL_MASK)", "u32(executing)"): [
        "pytorch_rocm_active_mask_is_right_exactly_for_32_lanes"
    ],
    (pytorch.do_ldg, "where(written,", "where(False,"): ["pytorch_ldg_is_a_load_exactly_of_read_only_data"],
}


@pytest.mark.parametrize(("name", "code", "text", "faulty_text"), mutants(FAULTS))
def test_the_mutant_is_refuted(name, code, text, faulty_text, monkeypatch):
    result = prove_mutant(CLAIMS, name, code, text, faulty_text, monkeypatch)
    assert result.verdict is Verdict.REFUTED, result.message


@pytest.mark.parametrize(
    "change",
    [{"condition": lambda n, k: (k < n) & (k != 0)}, {"step": lambda n, k: (n, where(k == 2**31, n, k * 2))}],
    ids=["stops at 0", "saturates"],
)
def test_a_recursion_that_ends_is_not_proved_endless(change, monkeypatch):
    monkeypatch.setattr(xetla, "DOUBLING", dataclasses.replace(xetla.DOUBLING, **change))
    assert warpproof.prove(CLAIMS[ABOUT_THE_LOOP], solver="z3").verdict is Verdict.REFUTED


def test_every_theorem_has_a_mutant():
    assert theorems_without_a_mutant(CLAIMS, FAULTS) == {ABOUT_THE_LOOP}


def test_every_finding_names_a_theorem_as_its_repair():
    repairs = {claim.finding.repair for claim in CLAIMS.values() if claim.finding}
    assert {CLAIMS[name].expected for name in repairs} == {Verdict.PROVED}


@pytest.mark.parametrize("name", [name for name in CLAIMS if name.startswith("next_power_of_2")])
def test_z3_alone_decides_next_power_of_2(name):
    assert warpproof.prove(CLAIMS[name], solver="z3").status == "ok"
