"""The models of `gpu_generics.h` are its compiled CUDA branches. These claims need the real header."""

from functools import partial
from typing import Annotated, Any

from gpuspec import Lanes, cutlass, s32, u32, u64
from warpproof import arbitrary, check, claim, cuda_function
from warpproof_catalogue._ties import by_members, matches, shuffle_cases

_compiled = partial(cuda_function, ("source_cutlass.cuh", "cutlass/gpu_generics.h"))

_COORDINATES = {
    "ThreadIdx": cutlass.thread_idx,
    "BlockIdx": cutlass.block_idx,
    "BlockDim": cutlass.block_dim,
    "GridDim": cutlass.grid_dim,
}
_BUILT_INS = [f"{name.lower()}_{axis}" for name in _COORDINATES for axis in "xyz"]
_GETTERS = [f"{name}{axis}" for name in _COORDINATES for axis in "XYZ"]
_coordinates = _compiled(
    "".join(f"built_in[{i // 3}].{name[-1]} = {name};" for i, name in enumerate(_BUILT_INS))
    + "".join(f"got_{getter} = {getter}();" for getter in _GETTERS),
    dict.fromkeys(_BUILT_INS, u32),
    outputs={f"got_{getter}": u32 for getter in _GETTERS},
)
_byte_perm = _compiled("byte_perm", {"x": u32, "y": u32, "s": u32}, u32)
_syncthreads_and = _compiled("syncthreads_and", {"cond": Lanes[s32]}, s32)

_SHUFFLES = (cutlass.shfl_up_sync, cutlass.shfl_down_sync, cutlass.shfl_sync, cutlass.shfl_xor_sync)
_OPERANDS = {"var": Lanes[u32], "delta": Lanes[s32], "mask": u32}
_with_width = {
    model: _compiled(by_members(f"{model.__name__}(mask, var, delta, width)"), _OPERANDS | {"width": s32}, u32)
    for model in _SHUFFLES
}
_by_default = {model: _compiled(f"{model.__name__}(mask, var, delta)", _OPERANDS, u32) for model in _SHUFFLES}


@claim
def cutlass_indices_match_their_source() -> None:
    """Whatever CUDA's built-in variables hold, the twelve index and size functions are their models."""
    built_ins = [arbitrary(u32, name) for name in _BUILT_INS]
    compiled = _coordinates(*built_ins)
    for place, (name, model) in enumerate(_COORDINATES.items()):
        own = slice(3 * place, 3 * place + 3)
        modelled = model(tuple(map(u64, built_ins[own])))
        check([got == wanted for got, wanted in zip(compiled[own], modelled, strict=True)], name)


@claim
def cutlass_byte_perm_matches_its_source(x: u32, y: u32, s: u32) -> None:
    """The compiled byte_perm is its model."""
    check(_byte_perm(x, y, s) == cutlass.byte_perm(x, y, s))


@claim(over={"threads": (1, 96)})
def cutlass_syncthreads_and_matches_its_source(cond: Annotated[Lanes[s32], "threads"]) -> None:
    """The compiled syncthreads_and gives every thread its model's result."""
    check(_syncthreads_and(cond) == cutlass.syncthreads_and(cond))


@claim(over={"model": _SHUFFLES})
def cutlass_shuffle_matches_its_source(var: Lanes[u32], delta: Lanes[s32], model: Any) -> None:
    """Each compiled shuffle is its model, for every operand and width, under a partial mask, and by default."""
    check(_by_default[model](var, delta, u32.max) == model(var, delta), "with the default width")
    for each, width, mask in shuffle_cases(delta):
        check(matches(_with_width[model](var, each, mask, width), model(var, each, width, mask=mask)))
