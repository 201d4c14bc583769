"""PyTorch's DeviceUtils.cuh in plain Python. Floats come and go as their bits."""

from functools import partial
from typing import Any

from gpuspec import Value, f16, f32, pytorch, s64, u32
from gpuspec.oracle import Model
from warpproof.crosscheck import Pair
from warpproof_catalogue.references import hip
from warpproof_catalogue.references.cutlass import MASKS, cuda_shuffle

_PLATFORMS = (("cuda", 32), ("rocm", 32), ("rocm", 64))


def _shuffle(
    mode: str, value: list[int], operands: list[int], width: int, mask: int, active: int | None, *, target: str
) -> list[int | None]:
    if active is None:
        return cuda_shuffle(mode, value, operands, width, mask)
    return hip.shuffle(mode, value, operands, width, active)


def _int64_down(value: list[int], delta: list[int], width: int, *rest: Any, **fixed: Any) -> list[int | None]:
    return _shuffle("down", value, delta, len(value) if fixed["target"] == "rocm" else width, *rest, **fixed)


def _complex_down(real: list[int], imag: list[int], *rest: Any, **fixed: Any) -> tuple[list[int | None], ...]:
    return tuple(_shuffle("down", part, *rest, **fixed) for part in (real, imag))


def _ballot(predicate: list[int], mask: int, active: int | None, *, target: str) -> int:
    return hip.ballot(predicate, mask if active is None else active)


def _active_mask(executing: int, *, target: str) -> int | None:
    if target == "rocm":
        return 2**32 - 1
    return executing if executing.bit_length() <= 32 else None


def _do_ldg(stored: int, written: bool, *, target: str) -> int | None:
    return None if written and target == "cuda" else stored


def _on_each_platform(
    model: Model[..., Any], implementation: Any, dtype: type[Value] | None, values: dict[str, list[int]]
) -> list[Pair]:
    pairs = []
    for target, lanes in _PLATFORMS:
        drawn = values | {"mask": MASKS} | ({} if dtype is None else {"width": hip.widths(lanes)})
        fixed: dict[str, Any] = {"target": target}
        if target == "rocm":
            drawn["active"] = hip.ACTIVE_SETS
        else:
            fixed["active"] = None
        pairs.append(
            Pair(
                model, implementation, fixed=fixed, dtype=dtype, lanes=lanes, values=drawn, float_bits=True, nans="bits"
            )
        )
    return pairs


_DELTAS = {"delta": hip.UNSIGNED_OPERANDS}

PAIRS = [
    *_on_each_platform(pytorch.warp_shfl, partial(_shuffle, "idx"), u32, {"src_lane": hip.SIGNED_OPERANDS}),
    *_on_each_platform(pytorch.warp_shfl_xor, partial(_shuffle, "xor"), u32, {"lane_mask": hip.SIGNED_OPERANDS}),
    *_on_each_platform(pytorch.warp_shfl_up, partial(_shuffle, "up"), u32, _DELTAS),
    *_on_each_platform(pytorch.warp_shfl_down, partial(_shuffle, "down"), u32, _DELTAS),
    *_on_each_platform(pytorch.warp_shfl_down, partial(_shuffle, "down"), f16, _DELTAS),
    *_on_each_platform(pytorch.warp_shfl_down, _int64_down, s64, _DELTAS),
    *_on_each_platform(pytorch.warp_shfl_down_complex, _complex_down, f32, _DELTAS),
    *_on_each_platform(pytorch.warp_ballot, _ballot, None, {"predicate": [0, 0, 1, 2, -1]}),
    *(Pair(pytorch.active_mask, _active_mask, fixed={"target": target}) for target in ("cuda", "rocm")),
    *(Pair(pytorch.do_ldg, _do_ldg, fixed={"target": target}, dtype=u32) for target in ("cuda", "rocm")),
]
