"""The models of `gpu_generics.h` are its compiled SYCL and host branches. These claims need the real header."""

from functools import partial
from typing import Annotated, Any

from gpuspec import Lanes, cutlass, lane_ids, s32, u32, u64
from warpproof import assume, check, claim, cuda_function
from warpproof_catalogue._ties import matches

_HEADERS = ("source_cutlass_sycl.h", "cutlass/gpu_generics.h")
_SHUFFLES = (cutlass.shfl_up_sync, cutlass.shfl_down_sync, cutlass.shfl_sync, cutlass.shfl_xor_sync)
_OPERANDS = {"var": Lanes[u32], "delta": Lanes[s32]}
_SUB_GROUPS = (16, 32)
_in_sycl = {size: partial(cuda_function, _HEADERS, arch=f"sycl{size}") for size in _SUB_GROUPS}
_on_the_host = partial(cuda_function, _HEADERS, arch="host")

_with_width = {
    (model, size): compiled(f"{model.__name__}(~0u, var, delta, width)", _OPERANDS | {"width": s32}, u32)
    for model in _SHUFFLES
    for size, compiled in _in_sycl.items()
}
_by_default = {
    (model, size): compiled(f"{model.__name__}(~0u, var, delta)", _OPERANDS, u32)
    for model in _SHUFFLES
    for size, compiled in _in_sycl.items()
}
_WORDS = {"x": u32, "y": u32, "s": u32}
_byte_perm = {"sycl": _in_sycl[16]("byte_perm", _WORDS, u32), "host": _on_the_host("byte_perm", _WORDS, u32)}
_syncthreads_and = _in_sycl[16]("syncthreads_and", {"cond": Lanes[s32]}, s32)
# One work-item makes each call. The array that brings its lane is global memory, as atomicAdd needs.
_atomic = partial(_in_sycl[16], outputs={"got": s32, "left": s32})
_IN_GLOBAL = "int* cell = const_cast<int*>(wp_cells); "
_atomic_add = _atomic(
    _IN_GLOBAL + "got = cutlass::atomicAdd(cell, val); left = *cell;", {"cells": Lanes[s32], "val": s32}
)
_atomic_cas = _atomic(
    _IN_GLOBAL + "got = cutlass::atomicCAS(cell, compare, val); left = *cell;",
    {"cells": Lanes[s32], "compare": s32, "val": s32},
)

_COORDINATES = {
    "ThreadIdx": cutlass.thread_idx,
    "BlockIdx": cutlass.block_idx,
    "BlockDim": cutlass.block_dim,
    "GridDim": cutlass.grid_dim,
}
_host_coordinates = {
    name: _on_the_host(
        "".join(f"{axis} = {name}{axis.upper()}();" for axis in "xyz"), outputs=dict.fromkeys("xyz", u32)
    )
    for name in _COORDINATES
}
_host_shuffles = {
    model: _on_the_host(f"{model.__name__}(mask, var, delta, width)", _OPERANDS | {"width": s32, "mask": u32}, u32)
    for model in _SHUFFLES
}
_host_syncthreads_and = _on_the_host("syncthreads_and", {"cond": Lanes[s32]}, s32)


@claim(over={"model": _SHUFFLES, "size": _SUB_GROUPS})
def cutlass_sycl_shuffle_matches_its_source(
    var: Annotated[Lanes[u32], "size"], delta: Annotated[Lanes[s32], "size"], model: Any, size: int
) -> None:
    """Each compiled SYCL shuffle is its model, for every operand and width, and by default."""
    check(matches(_by_default[model, size](var, delta), model(var, delta, target="sycl")), "with the default width")
    for width in (1 << power for power in range(6)):
        check(matches(_with_width[model, size](var, delta, width), model(var, delta, width, target="sycl")))


@claim(over={"target": _byte_perm})
def cutlass_byte_perm_matches_its_other_sources(x: u32, y: u32, s: u32, target: cutlass.Target) -> None:
    """The compiled byte_perm is its model, in SYCL and on the host."""
    check(_byte_perm[target](x, y, s) == cutlass.byte_perm(x, y, s, target=target))


@claim(over={"threads": (1, 40)})
def cutlass_sycl_syncthreads_and_matches_its_source(cond: Annotated[Lanes[s32], "threads"]) -> None:
    """The compiled SYCL syncthreads_and gives every work-item its model's result."""
    check(_syncthreads_and(cond) == cutlass.syncthreads_and(cond, target="sycl"))


@claim
def cutlass_sycl_atomics_match_their_source(old: s32, compare: s32, val: s32) -> None:
    """The compiled atomicAdd and atomicCAS give what their models do, and leave what those do."""
    for compiled, step in (
        (_atomic_add(Lanes([old]), val), cutlass.atomic_add(old, val)),
        (_atomic_cas(Lanes([old]), compare, val), cutlass.atomic_cas(old, compare, val)),
    ):
        check([got[0] == wanted for got, wanted in zip(compiled, step, strict=True)])


@claim
def cutlass_host_branches_match_their_source(var: u32, delta: s32, width: s32, mask: u32, native: u64) -> None:
    """On the host, the compiled index functions, shuffles and syncthreads_and are their models."""
    for name, model in _COORDINATES.items():
        wanted = model((native, native, native), target="host")
        check([got == each for got, each in zip(_host_coordinates[name](), wanted, strict=True)], name)
    values, deltas = Lanes([var]), Lanes([delta])
    for shuffle, compiled in _host_shuffles.items():
        check(compiled(values, deltas, width, mask) == shuffle(values, deltas, width, mask=mask, target="host"))
    check(_host_syncthreads_and(deltas) == cutlass.syncthreads_and(deltas, target="host"))


@claim(expect="refuted")
def cutlass_sycl_source_shfl_xor_keeps_its_width(var: Lanes[u32], lane_mask: s32) -> None:
    """The header's own SYCL shfl_xor_sync, in segments of 8, is CUDA's for every mask below 32."""
    assume((lane_mask >= 0) & (lane_mask < 32))
    check(_with_width[cutlass.shfl_xor_sync, 32](var, lane_mask, 8) == cutlass.shfl_xor_sync(var, lane_mask, 8))


@claim(expect="refuted")
def cutlass_sycl_source_shfl_takes_a_negative_lane(var: Lanes[u32]) -> None:
    """The header's own SYCL shfl_sync rotates the warp when it reads lane - 1, as CUDA's does."""
    sources = lane_ids().map(s32) - 1
    check(_by_default[cutlass.shfl_sync, 32](var, sources) == cutlass.shfl_sync(var, sources))


@claim(expect="refuted")
def cutlass_sycl_source_default_width_suits_16_lanes(value: u32) -> None:
    """In a sub-group of 16 that all hold one value, the header's own shfl_down_sync gives every lane that value."""
    check(_by_default[cutlass.shfl_down_sync, 16](Lanes([value] * 16), 1) == value)
