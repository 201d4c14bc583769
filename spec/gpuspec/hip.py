"""HIP's wavefront intrinsics, modelled from documents. The number of lanes given is the wave size: 32 or 64."""

from collections.abc import Callable
from typing import TypeVar

from gpuspec import Lanes, Value, boolean, each_lane, join_bits, lane_ids, model, s32, tracing, u32, u64, uint, where

__all__ = ["ballot", "shfl", "shfl_down", "shfl_up", "shfl_xor"]

V = TypeVar("V", bound=Value)
_EVERY_LANE = u64.max


def _wave_size(values: Lanes[Value]) -> int:
    if len(values) not in (32, 64):
        raise ValueError(f"a wave has 32 or 64 lanes, not {len(values)}; the last axis is the lane")
    tracing.trust("HIP is modelled from documents and unchecked on hardware")
    return len(values)


def _permute(
    label: str,
    values: Lanes[V],
    operand: Lanes[Value],
    width: s32 | None,
    active: u64,
    index: Callable[[s32, s32, s32], s32],
) -> Lanes[V]:
    """`ds_bpermute` at `index(own lane, operand, width)`: the index wraps around the wave, and an idle lane gives 0."""
    size = _wave_size(values)
    if size == 64:
        tracing.trust("ds_bpermute reaches all 64 lanes, as on CDNA; some AMD manuals wrap its index at 32")
    segment = s32(size) if width is None else width
    indices = each_lane(index, lane_ids(size).map(s32), operand.map(s32), segment)
    sources = indices.map(lambda i: i.field(0, size.bit_length() - 1))
    tracing.record_route("lanes", label, [source.term for source in sources])
    offered = Lanes(where(active.bit(lane), value, values.type(0)) for lane, value in enumerate(values))
    return Lanes(
        offered[source].undefined_if(~active.bit(lane), "a result in an inactive lane")
        for lane, source in enumerate(sources)
    )


@model
def shfl(values: Lanes[V], lane: Lanes[s32], width: s32 | None = None, *, active: u64 | int = _EVERY_LANE) -> Lanes[V]:
    """`__shfl`. In every shuffle `width` defaults to the wave size, and `active` has a bit for each lane that calls."""

    def index(own: s32, lane: s32, width: s32) -> s32:
        return (lane & (width - 1)) + (own & ~(width - 1))

    return _permute("hip.shfl", values, lane, width, u64(active), index)


@model
def shfl_up(
    values: Lanes[V], delta: Lanes[u32], width: s32 | None = None, *, active: u64 | int = _EVERY_LANE
) -> Lanes[V]:
    """`__shfl_up`. Unlike CUDA's, it does not reduce `delta` modulo 32."""

    def index(own: s32, delta: s32, width: s32) -> s32:
        return where(own - delta < (own & ~(width - 1)), own, own - delta)

    return _permute("hip.shfl_up", values, delta, width, u64(active), index)


@model
def shfl_down(
    values: Lanes[V], delta: Lanes[u32], width: s32 | None = None, *, active: u64 | int = _EVERY_LANE
) -> Lanes[V]:
    """`__shfl_down`. Unlike CUDA's, it does not reduce `delta` modulo 32."""

    def index(own: s32, delta: s32, width: s32) -> s32:
        return where((own & (width - 1)) + delta >= width, own, own + delta)

    return _permute("hip.shfl_down", values, delta, width, u64(active), index)


@model
def shfl_xor(
    values: Lanes[V], lane_mask: Lanes[s32], width: s32 | None = None, *, active: u64 | int = _EVERY_LANE
) -> Lanes[V]:
    """`__shfl_xor`. It may read an earlier segment, and a later one only with a negative mask."""

    def index(own: s32, lane_mask: s32, width: s32) -> s32:
        return where(own ^ lane_mask >= (own + width) & ~(width - 1), own, own ^ lane_mask)

    return _permute("hip.shfl_xor", values, lane_mask, width, u64(active), index)


@model
def ballot(predicate: Lanes[s32], *, active: u64 | int = _EVERY_LANE) -> u64:
    """`__ballot`: bit k is set where lane k is active and its predicate is not zero."""
    _wave_size(predicate)
    votes = [uint(1)(boolean(vote)) for vote in predicate]
    return u64(join_bits(*reversed(votes))) & u64(active)
