"""The models of `DeviceUtils.cuh` are its compiled ROCm branches. These claims need the real header."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from gpuspec import Lanes, f16, f32, lane_ids, pytorch, s32, s64, same_bits, u32, u64
from warpproof import arbitrary, assume, check, claim, cuda_function
from warpproof_catalogue._ties import matches

_compiled = {
    wave: partial(
        cuda_function,
        "ATen/cuda/DeviceUtils.cuh",
        arch=arch,
        defines="USE_ROCM",
        include_dirs=[Path(__file__).with_name("rocm")],
    )
    for wave, arch in ((32, "gfx1100"), (64, "gfx90a"))
}
_WAVES = tuple(_compiled)
_SHUFFLES: dict[str, tuple[Any, Any]] = {
    "WARP_SHFL": (pytorch.warp_shfl, s32),
    "WARP_SHFL_XOR": (pytorch.warp_shfl_xor, s32),
    "WARP_SHFL_UP": (pytorch.warp_shfl_up, u32),
    "WARP_SHFL_DOWN": (pytorch.warp_shfl_down, u32),
}
_WITH_GAPS = 0xF0FF_0F0F_0F0F_FF7E
_OPTIONS = {"width": s32, "active": u64}
_lanes: Any = Lanes


def _in_each_wave(code: str, parameters: dict[str, Any], returns: Any = None, **options: Any) -> dict[int, Any]:
    return {wave: compiled(code, parameters, returns, **options) for wave, compiled in _compiled.items()}


def _by_active(call: str) -> str:
    return f"if (active >> threadIdx.x & 1) return {call}; return decltype({call}){{}};"


_with_options = {
    name: _in_each_wave(
        _by_active(f"{name}(value, operand, width)"), {"value": Lanes[u32], "operand": _lanes[kind]} | _OPTIONS, u32
    )
    for name, (_, kind) in _SHUFFLES.items()
}
_by_default = {
    name: _in_each_wave(name, {"value": Lanes[u32], "operand": _lanes[kind]}, u32)
    for name, (_, kind) in _SHUFFLES.items()
}
_DOWN = {"delta": u32, "width": s32}
_HALF = "c10::Half(__half_as_ushort(value), c10::Half::from_bits_t{})"
_int64_down = _in_each_wave("WARP_SHFL_DOWN(value, delta, width)", {"value": Lanes[s64]} | _DOWN, s64)
_uint64_down = _in_each_wave("WARP_SHFL_DOWN(value, delta, width)", {"value": Lanes[u64]} | _DOWN, u64)
_half_down = _in_each_wave(
    f"__ushort_as_half(WARP_SHFL_DOWN({_HALF}, delta, width).x)", {"value": Lanes[f16]} | _DOWN, f16
)
_complex_down = _in_each_wave(
    "auto z = WARP_SHFL_DOWN(c10::complex<float>(real, imag), delta, width); new_real = z.real_; new_imag = z.imag_;",
    {"real": Lanes[f32], "imag": Lanes[f32]} | _DOWN,
    outputs={"new_real": f32, "new_imag": f32},
)
_ballot = _in_each_wave(_by_active("WARP_BALLOT(predicate)"), {"predicate": Lanes[s32], "active": u64}, u64)
_active_mask = _in_each_wave("ACTIVE_MASK()", {"thread": Lanes[u32]}, u32)
_do_ldg = _compiled[64]("doLdg(&stored)", {"stored": f32}, f32)


def _widths(wave: int) -> list[int]:
    return [1 << power for power in range(wave.bit_length())]


@claim(over={"name": _SHUFFLES, "wave": _WAVES})
def pytorch_rocm_shuffle_matches_its_source(value: Annotated[Lanes[u32], "wave"], name: str, wave: int) -> None:
    """Each compiled shuffle is its model, for every operand and width, with some lanes inactive, and by default.

    WARP_SHFL is tied for a lane within the width, since HIP 5 and later versions differ beyond it.
    """
    model, kind = _SHUFFLES[name]
    given = arbitrary(kind, "operand", lanes=wave)

    def operand(width: int) -> Any:
        return given & (width - 1) if name == "WARP_SHFL" else given

    check(_by_default[name][wave](value, operand(wave)) == model(value, operand(wave), target="rocm"), "by default")
    for each, width, active in [*((operand(width), width, u64.max) for width in _widths(wave)), (1, 8, _WITH_GAPS)]:
        modelled = model(value, each, width, active=active, target="rocm")
        check(matches(_with_options[name][wave](value, each, width, active), modelled))


@claim(over={"wave": _WAVES})
def pytorch_rocm_shuffle_overloads_match_their_source(delta: u32, wave: int) -> None:
    """The compiled WARP_SHFL_DOWN of int64, of Half and of a complex float is its model."""
    wide, half = arbitrary(s64, "wide", lanes=wave), arbitrary(f16, "half", lanes=wave)
    real, imag = arbitrary(f32, "real", lanes=wave), arbitrary(f32, "imag", lanes=wave)
    down = partial(pytorch.warp_shfl_down, target="rocm")
    for width in (1, 16, wave):
        check(matches(_int64_down[wave](wide, delta, width), down(wide, delta, width)), "int64")
        check(matches(_half_down[wave](half, delta, width), down(half, delta, width)), "Half")
        modelled = pytorch.warp_shfl_down_complex(real, imag, delta, width, target="rocm")
        for part in matches(_complex_down[wave](real, imag, delta, width), modelled):
            check(part, "complex")


@claim(over={"wave": _WAVES})
def pytorch_rocm_votes_match_their_source(predicate: Annotated[Lanes[s32], "wave"], wave: int) -> None:
    """The compiled WARP_BALLOT gives each active lane its model's result, and ACTIVE_MASK is its constant."""
    for active in (u64.max, _WITH_GAPS):
        modelled = pytorch.warp_ballot(predicate, active=active, target="rocm")
        check([got == modelled for lane, got in enumerate(_ballot[wave](predicate, active)) if active >> lane & 1])
    check(_active_mask[wave](lane_ids(20)) == pytorch.active_mask(u64(2**20 - 1), target="rocm"))


@claim
def pytorch_rocm_ldg_matches_its_source(stored: f32) -> None:
    """The compiled doLdg is a plain load."""
    check(same_bits(_do_ldg(stored), pytorch.do_ldg(stored, target="rocm")))


@claim(expect="refuted", over={"wave": _WAVES})
def pytorch_rocm_source_int64_shuffle_keeps_its_width(
    values: Annotated[Lanes[s64], "wave"], delta: u32, wave: int
) -> None:
    """The header's own ROCm WARP_SHFL_DOWN, in segments of 16, treats int64 as it treats uint64."""
    assume(delta < 16)
    check(_int64_down[wave](values, delta, 16).map(u64) == _uint64_down[wave](values.map(u64), delta, 16))
