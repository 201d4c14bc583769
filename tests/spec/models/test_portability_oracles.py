import numpy as np
import pytest

import warpproof
from gpuspec import UndefinedError, cutlass, hip, pytorch, sycl, u32, xetla
from warpproof_catalogue import cutlass_shuffles, pytorch_shuffles

WARP, WAVE = np.arange(32, dtype=np.uint32), np.arange(64, dtype=np.uint32)


def test_ints_in_give_an_int_and_arrays_an_array():
    assert (xetla.next_power_of_2(33), xetla.gcd(48, 64)) == (64, 16)
    assert xetla.next_power_of_2(np.array([0, 1, 3, 2**31], np.uint32)).tolist() == [0, 1, 4, 2**31]
    assert xetla.load_block_size(48, 40, element_size=2) == (16, 32)


def test_gcd_finishes_its_longest_case():
    assert xetla.gcd(1836311903, 2971215073) == 1


def test_next_power_of_2_says_that_it_never_ends():
    with pytest.raises(UndefinedError, match="never ends"):
        xetla.next_power_of_2(2**31 + 1)


def test_the_sycl_xor_shuffle_crosses_the_segment_that_cuda_keeps():
    assert cutlass.shfl_xor_sync(WARP, 8, 8)[0] == 0
    assert cutlass.shfl_xor_sync(WARP, 8, 8, target="sycl")[0] == 8


def test_a_read_outside_the_sub_group_raises_or_is_masked():
    with pytest.raises(UndefinedError, match=r"index \[15\].*outside the sub-group"):
        cutlass.shfl_down_sync(WARP[:16], 1, target="sycl")
    assert cutlass.shfl_down_sync(WARP[:16], 1, target="sycl", masked=True).tolist() == [*range(1, 16), None]


def test_the_dtype_picks_the_overload_that_drops_width():
    assert pytorch.warp_shfl_down(WAVE.astype(np.uint64), 1, 16, target="rocm")[15] == 15
    assert pytorch.warp_shfl_down(WAVE.astype(np.int64), 1, 16, target="rocm")[15] == 16


def test_shuffles_broadcast_over_leading_axes():
    rows = np.stack([WAVE, WAVE + 100])
    assert np.array_equal(hip.shfl_xor(rows, 32), np.roll(rows, 32, axis=-1))
    assert pytorch.warp_ballot(np.ones((2, 64), np.int32), target="rocm").tolist() == [2**64 - 1] * 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cutlass.byte_perm(1, 2, 3, target="SYCL"), "target must be one of 'cuda', 'sycl', 'host'"),
        (lambda: cutlass.atomic_add(1, 2, dtype=u32, target="cuda"), "target must be one of 'sycl', 'host'"),
        (lambda: cutlass.shfl_sync(WAVE, 0, target="sycl"), "at most 32 lanes"),
        (lambda: pytorch.warp_shfl(WARP, 0, target="hip"), "target must be one of"),
        (lambda: pytorch.warp_shfl(WARP, 0, active=3), "on CUDA, mask names"),
        (lambda: pytorch.warp_shfl(WAVE, 0), "at most 32 lanes"),
        (lambda: hip.shfl(WARP[:16], 0), "32 or 64 lanes"),
        (lambda: sycl.select_from_group(WARP[:12], 0), "not 12"),
        (lambda: xetla.load_block_size(16, 16, element_size=3), "element_size must be one of"),
        (lambda: xetla.is_floating_to_integer("int", "float"), "dst must be one of"),
        (lambda: xetla.msg_type_query(1, "shared"), "memory_space must be one of"),
        (lambda: xetla.process_1d_tail(1, -1, 0, scale_factor=1, element_size=1), "base_len must be"),
    ],
)
def test_a_bad_option_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("claim", "platform"),
    [
        (cutlass_shuffles.cutlass_sycl_shfl_takes_a_negative_lane, "SYCL"),
        (pytorch_shuffles.pytorch_rocm_int64_shuffle_keeps_its_width.at(wave=64), "HIP"),
    ],
)
def test_a_result_says_that_the_platform_is_unchecked_and_shows_the_route(claim, platform):
    result = warpproof.prove(claim)
    checked = {"HIP": "unchecked on hardware", "SYCL": "checked on a CPU device, which is no GPU"}[platform]
    assert f"{platform} is modelled from documents and {checked}" in result.trusts
    assert any(routing.label.startswith(platform.lower()) for routing in result.routings)
