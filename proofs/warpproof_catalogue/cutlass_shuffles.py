"""The four shuffles of `gpu_generics.h`, for every operand and width, and exactly when SYCL's equal CUDA's.

The claims shuffle lane numbers, which shows the route; one family then shows that any values follow that route.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

from gpuspec import Lanes, Value, boolean, cutlass, each_lane, implies, is_defined, lane_ids, s32, sycl, u32, uint
from warpproof import Finding, arbitrary, assume, check, claim
from warpproof_catalogue._segments import MODES, Mode, is_width, lane_labels, segment_rule, widths

V = TypeVar("V", bound=Value)
_SUB_GROUPS = (16, 32)  # CUTLASS's Xe kernels have 16 lanes
_SHUFFLES: dict[Mode, Callable[..., Any]] = {
    "idx": cutlass.shfl_sync,
    "up": cutlass.shfl_up_sync,
    "down": cutlass.shfl_down_sync,
    "xor": cutlass.shfl_xor_sync,
}


def _shuffle(mode: Mode, values: Lanes[V], operand: s32 | Lanes[s32], width: s32 | int, **options: Any) -> Lanes[V]:
    shuffled: Lanes[V] = _SHUFFLES[mode](values, operand, width, **options)
    return shuffled


def _same_on_both(
    mode: Mode, values: Lanes[u32], operand: s32 | Lanes[s32], width: s32 | int, **options: Any
) -> Lanes[boolean]:
    return _shuffle(mode, values, operand, width, target="sycl", **options) == _shuffle(
        mode, values, operand, width, **options
    )


def _sycl_agrees(mode: Mode, lane: u32, operand: s32, width: s32, sub_group: int) -> boolean:
    """When a lane gets on SYCL what it gets on CUDA, which takes the operand modulo 32."""
    last, small = u32(width) - 1, u32(operand) < 32
    cuda_source = segment_rule(mode, lane, u32(operand) & 31, width)
    cuda_stays = cuda_source == lane
    conditions = {
        "idx": (operand >= 0) | (u32(operand) & last == 0),
        "up": small | cuda_stays,
        "down": small | (cuda_stays & ((operand >= 0) | (operand < -s32(lane)))),
        "xor": small & (lane ^ u32(operand) <= lane | last),
    }
    return conditions[mode] & (cuda_source < sub_group)


@claim(over={"mode": MODES})
def cutlass_cuda_shuffles_follow_the_segment_rule(operand: Lanes[s32], width: s32, mode: Mode) -> Lanes[boolean]:
    """On CUDA each lane reads by the segment rule, with its own operand modulo 32."""
    assume(is_width(width, 32))
    wanted = each_lane(lambda lane, own: segment_rule(mode, lane, u32(own) & 31, width), lane_ids(), operand)
    return _shuffle(mode, lane_labels(32), operand, width).map(u32) == wanted


@claim(over={"mode": MODES, "sub_group": _SUB_GROUPS})
def cutlass_sycl_shuffles_equal_cudas_exactly_when(operand: s32, mode: Mode, sub_group: int) -> None:
    """For every operand and width, a lane is sure to get CUDA's result on SYCL exactly when `_sycl_agrees` says so."""
    for width in widths(32):
        on_sycl = _shuffle(mode, lane_labels(sub_group), operand, width, target="sycl")
        on_cuda = _shuffle(mode, lane_labels(32), operand, width)[:sub_group]
        agrees = lane_ids(sub_group).map(partial(_sycl_agrees, mode, operand=operand, width=width, sub_group=sub_group))
        check(on_sycl.map(is_defined) & (on_sycl == on_cuda) == agrees, f"width {int(width)}")


@claim(over={"mode": MODES})
def cutlass_sycl_shuffles_equal_cudas_within_a_segment(operand: s32, mode: Mode) -> None:
    """With a width that fits the sub-group and one operand from 0 to below it, SYCL's shuffles are CUDA's."""
    assume(operand >= 0)
    for width in reversed(widths(32)):
        assume(operand < width)
        on_cuda = _shuffle(mode, lane_labels(32), operand, width)
        for sub_group in (size for size in _SUB_GROUPS if size >= int(width)):
            check(_shuffle(mode, lane_labels(sub_group), operand, width, target="sycl") == on_cuda[:sub_group])


@claim(over={"mode": MODES})
def cutlass_cuda_shuffles_move_whole_values(
    values: Lanes[u32], operand: Lanes[s32], width: s32, mode: Mode
) -> Lanes[boolean]:
    """On CUDA a shuffle of any values gives each lane the value of the lane that a shuffle of lane numbers names."""
    assume(is_width(width, 32))
    routes = _shuffle(mode, lane_labels(32), operand, width)
    return _shuffle(mode, values, operand, width) == routes.map(lambda route: values[route])


@claim(over={"mode": MODES})
def cutlass_sycl_shuffles_move_whole_values(values: Annotated[Lanes[u32], 16], operand: s32, mode: Mode) -> None:
    """On Xe, wherever a shuffle of lane numbers has a result, a shuffle of any values gives that lane's value."""
    lane = arbitrary(uint(4), "lane")
    for width in widths(32):
        route = _shuffle(mode, lane_labels(16), operand, width, target="sycl")[lane]
        moved = _shuffle(mode, values, operand, width, target="sycl")[lane]
        check(implies(is_defined(route), moved == values[route]), f"width {int(width)}")


@claim
def cutlass_shuffles_default_to_32_lanes(operand: s32) -> None:
    """Without a width, the shuffles of CUTLASS and of syclcompat take 32, and without a mask all lanes call."""
    assume((operand >= 0) & (operand < 64))
    labels = lane_labels(32)
    for mode, shuffle in _SHUFFLES.items():
        check(shuffle(labels, operand) == shuffle(labels, operand, 32, mask=u32.max), mode)
    for compat in (sycl.shift_sub_group_left, sycl.shift_sub_group_right, sycl.permute_sub_group_by_xor):
        given = u32(operand) & 31 if compat is sycl.permute_sub_group_by_xor else u32(operand)  # more is unspecified
        check(compat(labels, given) == compat(labels, given, 32), compat.name)


@claim
def cutlass_host_shuffles_give_zero(values: Lanes[u32], operand: s32, width: s32) -> None:
    """On the host every shuffle gives 0."""
    for mode in MODES:
        check(_shuffle(mode, values, operand, width, target="host") == 0, mode)


@claim
def cutlass_sycl_shfl_xor_is_repaired_by_passing_width(lane_mask: s32) -> None:
    """Given the width, SYCL's xor shuffle is CUDA's for masks below 32, unless CUDA reads an earlier segment."""
    assume((lane_mask >= 0) & (lane_mask < 32))
    for width in widths(32):
        repaired = sycl.permute_sub_group_by_xor(lane_labels(32), u32(lane_mask), width)
        reads_earlier = lane_ids() ^ u32(lane_mask) < lane_ids() & u32(-width)
        check((repaired == cutlass.shfl_xor_sync(lane_labels(32), lane_mask, width)) == ~reads_earlier)


@claim
def cutlass_sycl_shfl_xor_is_a_plain_permute(lane_mask: s32, width: s32) -> None:
    """For masks below 32, SYCL's xor shuffle is permute_group_by_xor over 32 lanes, whatever the width."""
    assume((lane_mask >= 0) & (lane_mask < 32))
    shuffled = cutlass.shfl_xor_sync(lane_labels(32), lane_mask, width, target="sycl")
    check(shuffled == sycl.permute_group_by_xor(lane_labels(32), u32(lane_mask)))


@claim
def cutlass_sycl_shfl_is_repaired_by_masking_the_lane(source: Lanes[s32]) -> None:
    """With `delta & (width - 1)` for the remainder, SYCL's shfl_sync is CUDA's for any lane that each lane names."""
    for width in widths(32):
        repaired = cutlass.shfl_sync(lane_labels(32), source & (width - 1), width, target="sycl")
        check(repaired == cutlass.shfl_sync(lane_labels(32), source, width))


@claim(over={"mode": MODES})
def cutlass_sycl_shuffles_need_exactly_the_whole_sub_group(mask: u32, mode: Mode) -> Lanes[boolean]:
    """In a sub-group of 16, a SYCL shuffle is defined exactly when all 16 lanes call it."""
    shuffled = _shuffle(mode, lane_labels(16), s32(1), 16, mask=mask, target="sycl")
    return shuffled.map(is_defined) == (mask & 0xFFFF == 0xFFFF)


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="SYCL's shfl_xor_sync drops width, so a lane reads a later segment where CUDA keeps its own value.",
        repair="cutlass_sycl_shfl_xor_is_repaired_by_passing_width",
    ),
)
def cutlass_sycl_shfl_xor_keeps_its_width(values: Lanes[u32], lane_mask: s32, width: s32) -> Lanes[boolean]:
    """SYCL's shfl_xor_sync is CUDA's for every mask below 32."""
    assume(is_width(width, 32) & (lane_mask >= 0) & (lane_mask < 32))
    return _same_on_both("xor", values, lane_mask, width)


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="With a negative lane, SYCL's shfl_sync reads the previous segment or outside the sub-group, "
        "where CUDA wraps around.",
        repair="cutlass_sycl_shfl_is_repaired_by_masking_the_lane",
    ),
)
def cutlass_sycl_shfl_takes_a_negative_lane(values: Lanes[u32]) -> Lanes[boolean]:
    """Reading lane - 1 rotates the warp on SYCL as it does on CUDA."""
    return _same_on_both("idx", values, lane_ids().map(s32) - 1, 32)


@claim(
    expect="refuted",
    over={"mode": ("up", "down", "xor")},
    finding=Finding(
        kind="precondition",
        consequence="CUDA takes an operand of 32 or more modulo 32, where SYCL's shifts keep the lane's own value, "
        "and its xor is unspecified.",
        repair="cutlass_sycl_shuffles_equal_cudas_exactly_when",
    ),
)
def cutlass_sycl_shuffles_take_large_operands(values: Lanes[u32], operand: s32, mode: Mode) -> Lanes[boolean]:
    """SYCL's full-width shuffles are CUDA's for every operand that is not negative."""
    assume(operand >= 0)
    return _same_on_both(mode, values, operand, 32)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="The default width of 32 exceeds Xe's sub-group of 16, so the top lanes get unspecified values "
        "instead of their own.",
        repair="cutlass_sycl_shuffles_equal_cudas_within_a_segment",
    ),
)
def cutlass_sycl_default_width_suits_16_lanes(value: u32) -> None:
    """In a sub-group of 16 that all hold one value, shfl_down_sync by 1 gives every lane that value."""
    check(cutlass.shfl_down_sync(Lanes([value] * 16), 1, target="sycl") == value)


@claim(
    expect="refuted",
    over={"mode": ("up", "down")},
    finding=Finding(
        kind="precondition",
        consequence="CUDA lets each lane shift by its own delta; on SYCL that is undefined.",
        repair="cutlass_sycl_shuffles_equal_cudas_within_a_segment",
    ),
)
def cutlass_sycl_shifts_take_a_delta_per_lane(values: Lanes[u32], mode: Mode) -> Lanes[boolean]:
    """SYCL's shifts are CUDA's when odd lanes shift by 1 and even lanes by 0."""
    return _same_on_both(mode, values, lane_ids().map(s32) & 1, 32)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="SYCL ignores the member mask and waits for the whole sub-group, so a shuffle among some lanes "
        "is undefined.",
        repair="cutlass_sycl_shuffles_need_exactly_the_whole_sub_group",
    ),
)
def cutlass_sycl_shuffles_take_a_partial_mask(values: Lanes[u32]) -> Lanes[boolean]:
    """The lower half of a warp can broadcast lane 0 among itself, on SYCL as on CUDA."""
    return _same_on_both("idx", values, s32(0), 32, mask=0xFFFF)[:16]
