"""PyTorch's `ATen/cuda/DeviceUtils.cuh`, on CUDA and on ROCm, where the number of lanes given is the wave size.

`mask` is the C argument: on CUDA its lanes are the callers, and ROCm ignores it. There `active` names the callers.
"""

from collections.abc import Callable
from typing import Literal, TypeVar

from gpuspec import (
    Lanes,
    Value,
    bit_cast,
    boolean,
    cuda,
    each_lane,
    f16,
    hip,
    join_bits,
    model,
    s32,
    s64,
    u16,
    u32,
    u64,
    where,
)
from gpuspec._options import one_of

__all__ = [
    "Target",
    "active_mask", "do_ldg", "warp_ballot", "warp_shfl", "warp_shfl_down", "warp_shfl_down_complex", "warp_shfl_up",
    "warp_shfl_xor",
]  # fmt: skip

V = TypeVar("V", bound=Value)
Target = Literal["cuda", "rocm"]
_WARP_SIZE = 32
_FULL_MASK = 0xFFFFFFFF


def _use_rocm(target: Target, active: u64 | None = None) -> bool:
    rocm = one_of("target", target, ("cuda", "rocm")) == "rocm"
    if active is not None and not rocm:
        raise ValueError('active is for target="rocm"; on CUDA, mask names the lanes that call')
    return rocm


def _callers(active: u64 | None) -> u64:
    return u64(u64.max) if active is None else active


def _shuffle(
    on_cuda: Callable[..., Lanes[V]],
    on_rocm: Callable[..., Lanes[V]],
    value: Lanes[V],
    operand: Lanes[Value],
    width: s32 | None,
    mask: u32 | int,
    active: u64 | None,
    target: Target,
) -> Lanes[V]:
    if _use_rocm(target, active):
        return on_rocm(value, operand, width, active=_callers(active))
    return on_cuda(value, operand, _WARP_SIZE if width is None else width, mask=mask)


@model
def active_mask(executing: u64, *, target: Target = "cuda") -> u32:
    """`ACTIVE_MASK`, where `executing` has a bit for each lane that runs it together. ROCm's is a constant."""
    if _use_rocm(target):
        return u32(_FULL_MASK)
    return u32(executing).undefined_if(executing > _FULL_MASK, "a CUDA warp with more than 32 lanes")


@model
def warp_ballot(
    predicate: Lanes[s32], *, mask: u32 | int = _FULL_MASK, active: u64 | None = None, target: Target = "cuda"
) -> u32 | u64:
    """`WARP_BALLOT`, which has 32 bits on CUDA and 64 on ROCm."""
    if _use_rocm(target, active):
        return hip.ballot(predicate, active=_callers(active))
    return cuda.ballot(predicate != 0, mask=mask)


@model
def warp_shfl(
    value: Lanes[V],
    src_lane: Lanes[s32],
    width: s32 | None = None,
    *,
    mask: u32 | int = _FULL_MASK,
    active: u64 | None = None,
    target: Target = "cuda",
) -> Lanes[V]:
    """`WARP_SHFL`. In every shuffle `width` defaults to the number of lanes."""
    return _shuffle(cuda.shfl, hip.shfl, value, src_lane, width, mask, active, target)


@model
def warp_shfl_xor(
    value: Lanes[V],
    lane_mask: Lanes[s32],
    width: s32 | None = None,
    *,
    mask: u32 | int = _FULL_MASK,
    active: u64 | None = None,
    target: Target = "cuda",
) -> Lanes[V]:
    """`WARP_SHFL_XOR`."""
    return _shuffle(cuda.shfl_xor, hip.shfl_xor, value, lane_mask, width, mask, active, target)


@model
def warp_shfl_up(
    value: Lanes[V],
    delta: Lanes[u32],
    width: s32 | None = None,
    *,
    mask: u32 | int = _FULL_MASK,
    active: u64 | None = None,
    target: Target = "cuda",
) -> Lanes[V]:
    """`WARP_SHFL_UP`."""
    return _shuffle(cuda.shfl_up, hip.shfl_up, value, delta, width, mask, active, target)


@model
def warp_shfl_down(
    value: Lanes[V],
    delta: Lanes[u32],
    width: s32 | None = None,
    *,
    mask: u32 | int = _FULL_MASK,
    active: u64 | None = None,
    target: Target = "cuda",
) -> Lanes[V]:
    """`WARP_SHFL_DOWN`. f16 takes the `c10::Half` overload, and s64 on ROCm the one that does not pass `width` on."""

    def down(words: Lanes[s32], width: s32 | None) -> Lanes[s32]:
        return _shuffle(cuda.shfl_down, hip.shfl_down, words, delta, width, mask, active, target)

    if value.type is f16:
        promoted = value.map(lambda half: s32(bit_cast(u16, half)))
        return down(promoted, width).map(lambda word: bit_cast(value.type, u16(word)))
    if value.type is s64:
        width = None if _use_rocm(target) else width
        x = down(value.map(lambda both: s32(s64(both))), width)
        y = down(value.map(lambda both: s32(s64(both).field(32, 32))), width)
        return each_lane(lambda low, high: bit_cast(value.type, join_bits(high, low)), x, y)
    return _shuffle(cuda.shfl_down, hip.shfl_down, value, delta, width, mask, active, target)


@model
def warp_shfl_down_complex(
    real: Lanes[V],
    imag: Lanes[V],
    delta: Lanes[u32],
    width: s32 | None = None,
    *,
    mask: u32 | int = _FULL_MASK,
    active: u64 | None = None,
    target: Target = "cuda",
) -> tuple[Lanes[V], Lanes[V]]:
    """The `c10::complex<T>` overload of `WARP_SHFL_DOWN`."""
    return (
        _shuffle(cuda.shfl_down, hip.shfl_down, real, delta, width, mask, active, target),
        _shuffle(cuda.shfl_down, hip.shfl_down, imag, delta, width, mask, active, target),
    )


@model
def do_ldg(stored: V, *, written: boolean | bool = False, target: Target = "cuda") -> V:
    """`doLdg` of a location that holds `stored`. `written` says that the running kernel has stored to it.

    CUDA before sm_35 loads as ROCm does.
    """
    if _use_rocm(target):
        return stored
    return where(written, stored.unspecified("a non-coherent load of data that the kernel writes"), stored)
