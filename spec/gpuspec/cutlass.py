"""`gpu_generics.h` of CUTLASS's SYCL port. `target` picks the branch that the preprocessor would keep."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from gpuspec import (
    Float,
    Int,
    Lanes,
    Value,
    all_of,
    boolean,
    cuda,
    each_lane,
    lane_ids,
    model,
    s32,
    sycl,
    trunc_rem,
    u8,
    u16,
    u32,
    u64,
)
from gpuspec._options import one_of
from gpuspec.sycl import AtomicStep

__all__ = [
    "Dim3", "Target",
    "atomic_add", "atomic_cas", "block_dim", "block_idx", "byte_perm", "cu_memset_d8_async", "cu_memset_d16_async",
    "cu_memset_d32_async", "cuda_memset_async", "grid_dim", "shfl_down_sync", "shfl_sync", "shfl_up_sync",
    "shfl_xor_sync", "syncthreads_and", "thread_idx",
]  # fmt: skip

V = TypeVar("V", bound=Value)
N = TypeVar("N", bound=Int | Float)
R = TypeVar("R")
Target = Literal["cuda", "sycl", "host"]
# Three coordinates in the platform's own order: x, y, z on CUDA, and dimensions 0, 1, 2 on SYCL.
Native = tuple[u64, u64, u64]
_WARP_SIZE = 32
_FULL_MASK = 0xFFFFFFFF


class Dim3(NamedTuple):
    x: u32
    y: u32
    z: u32


def _branch(target: str, **branches: Callable[[], R]) -> R:
    return branches[one_of("target", target, list(branches))]()


def _coordinates(native: Native, target: Target) -> Dim3:
    return _branch(
        target,
        cuda=lambda: Dim3(*map(u32, native)),
        sycl=lambda: Dim3(*map(u32, sycl.xyz(sycl.Id(*native)))),
        host=lambda: Dim3(u32(0), u32(0), u32(0)),
    )


@model
def thread_idx(native: Native, *, target: Target = "cuda") -> Dim3:
    """`ThreadIdxX`, `ThreadIdxY` and `ThreadIdxZ`, from `threadIdx` or SYCL's local id."""
    return _coordinates(native, target)


@model
def block_idx(native: Native, *, target: Target = "cuda") -> Dim3:
    """`BlockIdxX`, `BlockIdxY` and `BlockIdxZ`, from `blockIdx` or SYCL's group id."""
    return _coordinates(native, target)


@model
def block_dim(native: Native, *, target: Target = "cuda") -> Dim3:
    """`BlockDimX`, `BlockDimY` and `BlockDimZ`, from `blockDim` or SYCL's local range."""
    return _coordinates(native, target)


@model
def grid_dim(native: Native, *, target: Target = "cuda") -> Dim3:
    """`GridDimX`, `GridDimY` and `GridDimZ`, from `gridDim` or SYCL's group range."""
    return _coordinates(native, target)


@model
def syncthreads_and(cond: Lanes[s32], *, target: Target = "cuda") -> s32:
    """What every thread gets from `syncthreads_and`, with one lane for each thread of the block."""
    return _branch(
        target,
        cuda=lambda: s32(all_of(cond != 0)),
        sycl=lambda: s32(sycl.all_of_group(cond.map(boolean))),
        host=lambda: s32(0),
    )


@model
def byte_perm(x: u32, y: u32, s: u32, *, target: Target = "cuda") -> u32:
    """`byte_perm`."""
    return _branch(
        target,
        cuda=lambda: cuda.byte_perm(x, y, s),
        sycl=lambda: sycl.byte_level_permute(x, y, s),
        host=lambda: u32(0),
    )


def _shuffle(
    var: Lanes[V], mask: u32, target: Target, *, on_cuda: Callable[[], Lanes[V]], on_sycl: Callable[[], Lanes[V]]
) -> Lanes[V]:
    def whole_sub_group() -> Lanes[V]:
        if len(var) > _WARP_SIZE:
            raise ValueError(f"a mask names at most {_WARP_SIZE} lanes, not {len(var)}; the last axis is the lane")
        partial = ~all_of(mask.bit(lane) for lane in range(len(var)))
        reason = "a SYCL group function that only some lanes of the sub-group call"
        return on_sycl().map(lambda value: value.undefined_if(partial, reason))

    return _branch(target, cuda=on_cuda, sycl=whole_sub_group, host=lambda: var.map(lambda _: var.type(0)))


@model
def shfl_up_sync(
    var: Lanes[V],
    delta: Lanes[s32],
    width: s32 | int = _WARP_SIZE,
    *,
    mask: u32 | int = _FULL_MASK,
    target: Target = "cuda",
) -> Lanes[V]:
    """`shfl_up_sync`. In every shuffle the lanes of `mask` call; on SYCL, `var` spans the sub-group."""
    return _shuffle(
        var,
        u32(mask),
        target,
        on_cuda=lambda: cuda.shfl_up(var, delta.map(u32), width, mask=mask),
        on_sycl=lambda: sycl.shift_sub_group_right(var, delta.map(u32), width),
    )


@model
def shfl_down_sync(
    var: Lanes[V],
    delta: Lanes[s32],
    width: s32 | int = _WARP_SIZE,
    *,
    mask: u32 | int = _FULL_MASK,
    target: Target = "cuda",
) -> Lanes[V]:
    """`shfl_down_sync`."""
    return _shuffle(
        var,
        u32(mask),
        target,
        on_cuda=lambda: cuda.shfl_down(var, delta.map(u32), width, mask=mask),
        on_sycl=lambda: sycl.shift_sub_group_left(var, delta.map(u32), width),
    )


@model
def shfl_sync(
    var: Lanes[V],
    delta: Lanes[s32],
    width: s32 | int = _WARP_SIZE,
    *,
    mask: u32 | int = _FULL_MASK,
    target: Target = "cuda",
) -> Lanes[V]:
    """`shfl_sync`, whose `delta` is the lane to read. On SYCL its remainder keeps the sign of a negative one."""

    def source(own: u32, delta: s32) -> u32:
        start_index = own // u32(width) * u32(width)
        return start_index + u32(trunc_rem(delta, width))

    return _shuffle(
        var,
        u32(mask),
        target,
        on_cuda=lambda: cuda.shfl(var, delta, width, mask=mask),
        on_sycl=lambda: sycl.select_from_group(var, each_lane(source, lane_ids(len(var)), delta)),
    )


@model
def shfl_xor_sync(
    var: Lanes[V],
    lane_mask: Lanes[s32],
    width: s32 | int = _WARP_SIZE,
    *,
    mask: u32 | int = _FULL_MASK,
    target: Target = "cuda",
) -> Lanes[V]:
    """`shfl_xor_sync`. The SYCL branch does not pass `width` on."""
    return _shuffle(
        var,
        u32(mask),
        target,
        on_cuda=lambda: cuda.shfl_xor(var, lane_mask, width, mask=mask),
        on_sycl=lambda: sycl.permute_sub_group_by_xor(var, lane_mask.map(u32)),
    )


@model
def atomic_add(old: N, val: N, *, target: Literal["sycl", "host"] = "sycl") -> AtomicStep[N]:
    """`cutlass::atomicAdd`, as one step on a location that holds `old`. Only SYCL builds define it."""
    return _branch(target, sycl=lambda: sycl.atomic_fetch_add(old, val), host=lambda: AtomicStep(type(old)(0), old))


@model
def atomic_cas(old: s32, compare: s32, val: s32, *, target: Literal["sycl", "host"] = "sycl") -> AtomicStep[s32]:
    """`cutlass::atomicCAS`, as one step on a location that holds `old`. Only SYCL builds define it."""
    return _branch(
        target,
        sycl=lambda: sycl.atomic_compare_exchange_strong(old, compare, val),
        host=lambda: AtomicStep(s32(0), old),
    )


@model
def cuda_memset_async(old: u8, offset: u64, value: u32, count: u64) -> u8:
    """The byte at `offset` after SYCL's `cudaMemsetAsync`, if it was `old`. It fills `count` words, not bytes."""
    return sycl.fill_async(old, offset, value, count)


@model
def cu_memset_d32_async(old: u8, offset: u64, value: u32, count: u64) -> u8:
    """The byte at `offset` after SYCL's `cuMemsetD32Async`, if it was `old`."""
    return sycl.fill_async(old, offset, value, count)


@model
def cu_memset_d16_async(old: u8, offset: u64, value: u16, count: u64) -> u8:
    """The byte at `offset` after SYCL's `cuMemsetD16Async`, if it was `old`."""
    return sycl.fill_async(old, offset, value, count)


@model
def cu_memset_d8_async(old: u8, offset: u64, value: u8, count: u64) -> u8:
    """The byte at `offset` after SYCL's `cuMemsetD8Async`, if it was `old`."""
    return sycl.fill_async(old, offset, value, count)
