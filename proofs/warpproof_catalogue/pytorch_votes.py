"""`WARP_BALLOT`, `ACTIVE_MASK` and `doLdg` of PyTorch's `DeviceUtils.cuh`."""

from typing import Annotated

from gpuspec import Lanes, boolean, f32, is_defined, pytorch, s32, same_bits, u32, u64
from warpproof import Finding, assume, check, claim


@claim
def pytorch_cuda_ballot_has_a_bit_for_each_member(predicate: Lanes[s32], mask: u32) -> Lanes[boolean]:
    """On CUDA, bit k of the ballot is set exactly when lane k is in the mask and its predicate is not 0."""
    votes = pytorch.warp_ballot(predicate, mask=mask)
    return Lanes(votes.bit(lane) == (mask.bit(lane) & (predicate[lane] != 0)) for lane in range(32))


@claim(over={"wave": (32, 64)})
def pytorch_rocm_ballot_has_a_bit_for_each_active_lane(
    predicate: Annotated[Lanes[s32], "wave"], active: u64, mask: u32, wave: int
) -> list[boolean]:
    """On ROCm, bit k of 64 is set exactly when lane k exists, is active and has a predicate that is not 0."""
    votes = pytorch.warp_ballot(predicate, mask=mask, active=active, target="rocm")
    return [votes.bit(k) == (active.bit(k) & (predicate[k] != 0) if k < wave else False) for k in range(64)]


@claim
def pytorch_ballots_agree_in_32_lanes(predicate: Lanes[s32]) -> boolean:
    """When all of 32 lanes call, ROCm's ballot is CUDA's."""
    return u64(pytorch.warp_ballot(predicate, target="rocm")) == u64(pytorch.warp_ballot(predicate))


@claim
def pytorch_cuda_active_mask_names_the_lanes(executing: u64) -> None:
    """On CUDA, ACTIVE_MASK is the set of lanes that run it together, for every set of 32 lanes."""
    mask = pytorch.active_mask(executing)
    check(is_defined(mask) == (executing < 2**32))
    assume(executing < 2**32)
    check(u64(mask) == executing)


@claim
def pytorch_rocm_active_mask_is_right_exactly_for_32_lanes(executing: u64) -> boolean:
    """On ROCm, ACTIVE_MASK names the running lanes exactly when those are lanes 0 to 31."""
    return (u64(pytorch.active_mask(executing, target="rocm")) == executing) == (executing == 0xFFFFFFFF)


@claim(over={"wave": (32, 64)})
def pytorch_rocm_active_mask_is_repaired_by_a_ballot(executing: u64, wave: int) -> boolean:
    """On ROCm, WARP_BALLOT(1) names the running lanes."""
    assume(executing <= 2**wave - 1)
    return u64(pytorch.warp_ballot(Lanes([s32(1)] * wave), active=executing, target="rocm")) == executing


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="On ROCm, ACTIVE_MASK is a 32-bit constant that omits lanes 32 to 63 and includes idle lanes, "
        "so it serves only as the mask that the wrappers ignore.",
        repair="pytorch_rocm_active_mask_is_repaired_by_a_ballot",
    ),
)
def pytorch_rocm_active_mask_covers_64_lanes(lane: u32) -> boolean:
    """When a whole wave of 64 runs, ACTIVE_MASK has each lane's bit."""
    assume(lane < 64)
    return u64(pytorch.active_mask(u64(u64.max), target="rocm")) >> lane & 1 == 1


@claim
def pytorch_ldg_is_a_load_exactly_of_read_only_data(stored: f32, written: boolean) -> None:
    """doLdg gives the stored bits: always on ROCm, and on CUDA exactly when the kernel does not write them."""
    check(same_bits(pytorch.do_ldg(stored, written=written, target="rocm"), stored), "on ROCm")
    loaded = pytorch.do_ldg(stored, written=written)
    check((is_defined(loaded) & same_bits(loaded, stored)) == ~written, "on CUDA")
    check(same_bits(pytorch.do_ldg(stored), stored), "by default")


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="On CUDA, doLdg may give a stale value for data that the same kernel writes; on ROCm it cannot.",
        repair="pytorch_ldg_is_a_load_exactly_of_read_only_data",
    ),
)
def pytorch_ldg_sees_the_kernels_own_stores(stored: u32, written: boolean) -> boolean:
    """doLdg is a plain load."""
    return pytorch.do_ldg(stored, written=written) == stored
