"""The models of `DeviceUtils.cuh` are its compiled CUDA branches. These claims need the real header."""

from functools import partial
from typing import Any, TypeVar

from gpuspec import Lanes, Value, boolean, f16, f32, lane_ids, pytorch, s32, s64, same_bits, select, u32, u64
from warpproof import arbitrary, assume, check, claim, cuda_function
from warpproof_catalogue._ties import MASKS, by_members, matches, shuffle_cases

T = TypeVar("T", bound=Value)
_TABLE = (0.0, 1.0, -2.5, 448.0)
_compiled = partial(
    cuda_function, "ATen/cuda/DeviceUtils.cuh", preamble=f"__device__ float table[] = {{{str(_TABLE)[1:-1]}}};"
)

_SHUFFLES: dict[str, tuple[Any, Any]] = {
    "WARP_SHFL": (pytorch.warp_shfl, Lanes[s32]),
    "WARP_SHFL_XOR": (pytorch.warp_shfl_xor, Lanes[s32]),
    "WARP_SHFL_UP": (pytorch.warp_shfl_up, Lanes[u32]),
    "WARP_SHFL_DOWN": (pytorch.warp_shfl_down, Lanes[u32]),
}
_OPTIONS = {"width": s32, "mask": u32}
_with_options = {
    name: _compiled(
        by_members(f"{name}(value, operand, width, mask)"), {"value": Lanes[u32], "operand": operand} | _OPTIONS, u32
    )
    for name, (_, operand) in _SHUFFLES.items()
}
_by_default = {
    name: _compiled(name, {"value": Lanes[u32], "operand": operand}, u32) for name, (_, operand) in _SHUFFLES.items()
}
_DOWN = {"delta": Lanes[u32]} | _OPTIONS
_HALF = "c10::Half(__half_as_ushort(value), c10::Half::from_bits_t{})"
_overloads = {
    s64: _compiled(by_members("WARP_SHFL_DOWN(value, delta, width, mask)"), {"value": Lanes[s64]} | _DOWN, s64),
    f16: _compiled(
        by_members(f"__ushort_as_half(WARP_SHFL_DOWN({_HALF}, delta, width, mask).x)"),
        {"value": Lanes[f16]} | _DOWN,
        f16,
    ),
}
_complex_down = _compiled(
    "c10::complex<float> z(real, imag);"
    "if (mask >> threadIdx.x & 1) z = WARP_SHFL_DOWN(z, delta, width, mask);"
    "new_real = z.real_; new_imag = z.imag_;",
    {"real": Lanes[f32], "imag": Lanes[f32]} | _DOWN,
    outputs={"new_real": f32, "new_imag": f32},
)
_ballot = _compiled(by_members("WARP_BALLOT(predicate, mask)"), {"predicate": Lanes[s32], "mask": u32}, u32)
_ballot_of_all = _compiled("WARP_BALLOT", {"predicate": Lanes[s32]}, u32)
_active_mask = _compiled("ACTIVE_MASK()", {"thread": Lanes[u32]}, u32)
_do_ldg = _compiled("doLdg(table + index)", {"index": u32}, f32)


@claim(over={"name": _SHUFFLES})
def pytorch_shuffle_matches_its_source(value: Lanes[u32], name: str) -> None:
    """Each compiled shuffle is its model, for every operand and width, under a partial mask, and by default."""
    model = _SHUFFLES[name][0]
    operand = arbitrary(u32 if name.endswith(("UP", "DOWN")) else s32, "operand", lanes=32)
    check(_by_default[name](value, operand) == model(value, operand), "with the defaults")
    for each, width, mask in shuffle_cases(operand):
        check(matches(_with_options[name](value, each, width, mask), model(value, each, width, mask=mask)))


@claim(over={"T": _overloads})
def pytorch_shuffle_overload_matches_its_source(value: Lanes[T], delta: Lanes[u32]) -> None:
    """The compiled WARP_SHFL_DOWN of int64 and of Half is its model."""
    for each, width, mask in shuffle_cases(delta):
        compiled = _overloads[value.type](value, each, width, mask)
        check(matches(compiled, pytorch.warp_shfl_down(value, each, width, mask=mask)))


@claim
def pytorch_complex_shuffle_matches_its_source(real: Lanes[f32], imag: Lanes[f32], delta: Lanes[u32]) -> None:
    """The compiled WARP_SHFL_DOWN of a complex float is its model."""
    for each, width, mask in shuffle_cases(delta):
        modelled = pytorch.warp_shfl_down_complex(real, imag, each, width, mask=mask)
        for compiled_part, modelled_part in zip(_complex_down(real, imag, each, width, mask), modelled, strict=True):
            check(matches(compiled_part, modelled_part))


@claim
def pytorch_ballot_matches_its_source(predicate: Lanes[s32]) -> None:
    """The compiled WARP_BALLOT gives each member its model's result, under two masks and by default."""
    check(_ballot_of_all(predicate) == pytorch.warp_ballot(predicate), "with the default mask")
    for mask in MASKS:
        modelled = pytorch.warp_ballot(predicate, mask=mask)
        check([got == modelled for lane, got in enumerate(_ballot(predicate, mask)) if mask >> lane & 1])


@claim(over={"threads": (1, 20, 32)})
def pytorch_active_mask_matches_its_source(threads: int) -> None:
    """In a warp that has not diverged, the compiled ACTIVE_MASK is its model."""
    check(_active_mask(lane_ids(threads)) == pytorch.active_mask(u64(2**threads - 1)))


@claim
def pytorch_ldg_matches_its_source(index: u32) -> boolean:
    """On a table that the kernel only reads, the compiled doLdg is its model."""
    assume(index < len(_TABLE))
    return same_bits(pytorch.do_ldg(select(index, [f32(entry) for entry in _TABLE])), _do_ldg(index))
