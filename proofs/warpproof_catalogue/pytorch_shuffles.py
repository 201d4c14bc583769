"""The shuffles of PyTorch's `DeviceUtils.cuh` and their overloads, on CUDA and on ROCm with 32 and 64 lanes.

The claims shuffle lane numbers, which shows the route; one family then shows that any values follow that route.
"""

from typing import Annotated, Any, TypeVar

from gpuspec import (
    Lanes,
    Value,
    all_of,
    boolean,
    each_lane,
    f16,
    f32,
    is_defined,
    lane_ids,
    pytorch,
    s32,
    s64,
    same_bits,
    u32,
    u64,
    where,
)
from warpproof import Finding, arbitrary, assume, check, claim
from warpproof_catalogue._segments import MODES, Mode, is_width, lane_labels, segment_rule

V = TypeVar("V", bound=Value)
_WAVES = (32, 64)
_PLATFORMS: dict[str, tuple[pytorch.Target, int]] = {
    "cuda": ("cuda", 32),
    "rocm32": ("rocm", 32),
    "rocm64": ("rocm", 64),
}
_NO_OVERFLOW = 2**31 - 64  # below this, a lane plus a delta is still a positive int


def _shuffle(mode: Mode, values: Lanes[V], operand: u32, width: s32 | None, **options: Any) -> Lanes[V]:
    shuffles: dict[Mode, Any] = {
        "idx": pytorch.warp_shfl,
        "up": pytorch.warp_shfl_up,
        "down": pytorch.warp_shfl_down,
        "xor": pytorch.warp_shfl_xor,
    }
    shuffled: Lanes[V] = shuffles[mode](values, operand if mode in ("up", "down") else s32(operand), width, **options)
    return shuffled


def _rocm_agrees(mode: Mode, lane: u32, operand: u32, width: s32) -> boolean:
    """When a lane of a wave of 32 gets on ROCm what it gets on CUDA.

    Both move by the operand modulo 32, if at all; but ROCm tests the segment's edge on the whole operand, as an int.
    """
    if mode == "idx":
        return boolean(True)
    offset = s32(lane) & (width - 1)
    rocm_moves = {
        "up": s32(lane - operand) >= s32(lane) - offset,
        "down": offset + s32(operand) < width,
        "xor": s32(lane ^ operand) < s32(lane) - offset + width,
    }
    cuda_moves = segment_rule(mode, lane, operand & 31, width) != lane
    return (operand & 31 == 0) | (rocm_moves[mode] == cuda_moves)


@claim(over={"mode": MODES})
def pytorch_cuda_shuffles_follow_the_segment_rule(operand: u32, width: s32, mode: Mode) -> Lanes[boolean]:
    """On CUDA each lane reads by the segment rule, with the operand modulo 32."""
    assume(is_width(width, 32))
    wanted = lane_ids().map(lambda lane: segment_rule(mode, lane, operand & 31, width))
    return _shuffle(mode, lane_labels(32), operand, width).map(u32) == wanted


@claim(over={"mode": MODES, "wave": _WAVES})
def pytorch_rocm_shuffles_follow_the_segment_rule(operand: u32, width: s32, mode: Mode, wave: int) -> Lanes[boolean]:
    """On ROCm each lane reads by the segment rule, for any lane to read and any other operand below the wave size."""
    assume(is_width(width, wave) & ((operand < wave) | (mode == "idx")))
    wanted = lane_ids(wave).map(lambda lane: segment_rule(mode, lane, operand, width))
    return _shuffle(mode, lane_labels(wave), operand, width, target="rocm").map(u32) == wanted


@claim(over={"wave": _WAVES})
def pytorch_rocm_shuffles_stay_put_for_large_operands(operand: u32, width: s32, wave: int) -> None:
    """On ROCm a delta or xor mask from the wave size to below 2^31 - 64 leaves each lane its own value, int64 too."""
    assume(is_width(width, wave) & (operand >= wave) & (operand < _NO_OVERFLOW))
    labels = lane_labels(wave)
    for mode in ("up", "down", "xor"):
        check(_shuffle(mode, labels, operand, width, target="rocm") == labels, mode)
    check(pytorch.warp_shfl_down(labels.map(s64), operand, width, target="rocm") == labels.map(s64), "int64")


@claim(over={"mode": MODES})
def pytorch_rocm_shuffles_equal_cudas_exactly_when(operand: u32, width: s32, mode: Mode) -> None:
    """In 32 lanes ROCm gives CUDA's result exactly when `_rocm_agrees` says so, as it does for operands below 32."""
    assume(is_width(width, 32))
    labels = lane_labels(32)
    same = _shuffle(mode, labels, operand, width, target="rocm") == _shuffle(mode, labels, operand, width)
    check(same == lane_ids().map(lambda lane: _rocm_agrees(mode, lane, operand, width)))
    check(same | (operand >= 32))


@claim(over={"platform": _PLATFORMS})
def pytorch_shuffles_default_to_the_whole_warp(operand: u32, platform: str) -> None:
    """Without a width, every shuffle takes the number of lanes as its width."""
    target, lanes = _PLATFORMS[platform]
    for mode in MODES:
        by_default = _shuffle(mode, lane_labels(lanes), operand, None, target=target)
        check(by_default == _shuffle(mode, lane_labels(lanes), operand, s32(lanes), target=target), mode)


@claim(over={"mode": MODES, "platform": _PLATFORMS})
def pytorch_shuffles_move_whole_values(operand: u32, width: s32, mode: Mode, platform: str) -> Lanes[boolean]:
    """A shuffle of any values gives each lane the value of the lane that a shuffle of lane numbers names."""
    target, lanes = _PLATFORMS[platform]
    assume(is_width(width, lanes))
    values = arbitrary(u32, "values", lanes=lanes)
    routes = _shuffle(mode, lane_labels(lanes), operand, width, target=target)
    return _shuffle(mode, values, operand, width, target=target) == routes.map(lambda route: values[route])


@claim(over={"wave": _WAVES})
def pytorch_rocm_reads_zero_from_an_inactive_lane(
    values: Annotated[Lanes[u32], "wave"], active: u64, mask: u32, wave: int
) -> None:
    """On ROCm the mask is ignored: exactly the active lanes get a result, and that is 0 from an inactive lane."""
    shuffled = pytorch.warp_shfl_xor(values, 1, mask=mask, active=active, target="rocm")
    for lane, got in enumerate(shuffled):
        check(is_defined(got) == active.bit(lane))
        check(~active.bit(lane) | (got == where(active.bit(lane ^ 1), values[lane ^ 1], 0)))


@claim(over={"platform": _PLATFORMS})
def pytorch_half_shuffle_keeps_every_bit(delta: u32, width: s32, platform: str) -> None:
    """The Half overload of WARP_SHFL_DOWN moves the 16 bits as the generic one does, NaN payloads too."""
    target, lanes = _PLATFORMS[platform]
    assume(is_width(width, lanes))
    halves = arbitrary(f16, "halves", lanes=lanes)
    generic = pytorch.warp_shfl_down(halves.map(lambda half: half.bits), delta, width, target=target)
    check(same_bits(pytorch.warp_shfl_down(halves, delta, width, target=target), generic.map(f16.from_bits)))


@claim(over={"platform": _PLATFORMS})
def pytorch_complex_shuffle_keeps_its_parts_together(delta: u32, width: s32, platform: str) -> None:
    """The complex overload of WARP_SHFL_DOWN moves both parts as the generic one does."""
    target, lanes = _PLATFORMS[platform]
    assume(is_width(width, lanes))
    parts = arbitrary(f32, "real", lanes=lanes), arbitrary(f32, "imag", lanes=lanes)
    for part, got in zip(parts, pytorch.warp_shfl_down_complex(*parts, delta, width, target=target), strict=True):
        check(same_bits(got, pytorch.warp_shfl_down(part, delta, width, target=target)))


@claim(over={"platform": _PLATFORMS})
def pytorch_int64_shuffle_ignores_its_width_on_rocm_alone(delta: u32, width: s32, platform: str) -> None:
    """The int64 WARP_SHFL_DOWN moves both halves as the 32-bit one does: on CUDA with its width, on ROCm without."""
    target, lanes = _PLATFORMS[platform]
    assume(is_width(width, lanes))
    values = arbitrary(s64, "values", lanes=lanes)
    moved = pytorch.warp_shfl_down(values, delta, width, target=target)
    for low in (0, 32):
        halves = each_lane(s64.field, values, low, 32)
        generic = pytorch.warp_shfl_down(halves, delta, width if target == "cuda" else None, target=target)
        check(each_lane(s64.field, moved, low, 32) == generic)


@claim(over={"wave": _WAVES})
def pytorch_rocm_int64_shuffle_is_right_exactly_when(delta: u32, width: s32, wave: int) -> None:
    """A lane's int64 is wrong exactly when its source is past its segment but in the wave; the uint64 one is right."""
    assume(is_width(width, wave) & (delta < wave))
    lanes = lane_ids(wave)
    wanted = lanes.map(lambda lane: s64(segment_rule("down", lane, delta, width)))
    right = pytorch.warp_shfl_down(lanes.map(s64), delta, width, target="rocm") == wanted
    check(right == each_lane(lambda lane: (lane + delta <= lane | u32(width - 1)) | (lane + delta >= wave), lanes))
    check(all_of(right) == ((width == wave) | (delta == 0)), "in the whole wave")
    check(pytorch.warp_shfl_down(lanes.map(u64), delta, width, target="rocm").map(s64) == wanted, "through uint64")


@claim(
    expect="refuted",
    over={"wave": _WAVES},
    finding=Finding(
        kind="bug",
        consequence="ROCm's int64 WARP_SHFL_DOWN drops width, so the last lanes of a segment read the next segment.",
        repair="pytorch_rocm_int64_shuffle_is_right_exactly_when",
    ),
)
def pytorch_rocm_int64_shuffle_keeps_its_width(values: Annotated[Lanes[s64], "wave"]) -> None:
    """On ROCm, shuffling down by 1 in segments of 16 treats int64 as it treats uint64."""
    generic = pytorch.warp_shfl_down(values.map(u64), 1, 16, target="rocm")
    check(pytorch.warp_shfl_down(values, 1, 16, target="rocm").map(u64) == generic)


@claim(
    expect="refuted",
    over={"mode": ("up", "down", "xor")},
    finding=Finding(
        kind="precondition",
        consequence="CUDA takes an operand of 32 or more modulo 32, and ROCm does not.",
        repair="pytorch_rocm_shuffles_equal_cudas_exactly_when",
    ),
)
def pytorch_rocm_shuffles_take_large_operands(values: Lanes[u32], operand: u32, mode: Mode) -> Lanes[boolean]:
    """In 32 lanes, ROCm's full-width shuffles are CUDA's for every operand."""
    return _shuffle(mode, values, operand, None, target="rocm") == _shuffle(mode, values, operand, None)
