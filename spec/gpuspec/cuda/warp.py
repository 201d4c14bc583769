"""Warp intrinsics. The lanes of `mask` call; with fewer than 32 lanes given, the others have exited."""

from typing import TypeVar, cast

from gpuspec.oracle import model
from gpuspec.ptx import warp
from gpuspec.terms import Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import record_route
from gpuspec.values.base import Faults, Value, any_of, boolean, guard_faults, merge_faults
from gpuspec.values.integers import s32, u32
from gpuspec.values.lanes import WARP_SIZE, Lanes

V = TypeVar("V", bound=Value)
Int32 = TypeVar("Int32", u32, s32)
# The defaults are ints, as a typed argument would keep a call from being evaluated; `@model` converts them.
_WHOLE_WARP, _ALL = cast(s32, WARP_SIZE), cast(u32, 0xFFFFFFFF)


def _member_faults(values: Lanes[Value], mask: u32) -> Faults:
    return merge_faults(mask.faults, *[guard_faults(x.faults, T.bit(mask.term, lane)) for lane, x in enumerate(values)])


def _for_members(result: V, lane: int, mask: u32) -> V:
    return result.undefined_if(~mask.bit(lane), "a lane outside the member mask")


def _shuffle(label: str, mode: str, values: Lanes[V], operand: Lanes[Value], width: s32, mask: u32) -> Lanes[V]:
    terms = warp.by_lane(values)
    control = ((WARP_SIZE - width) << 8 | (0 if mode == "up" else 31)).term
    bad_width = ~any_of(width == 1 << power for power in range(6))
    sources = [warp.shfl_source(mode, lane, operand[lane].term, control)[0] for lane in terms]
    record_route("lanes", label, sources)
    faulty = [(lane, value.faults) for lane, value in enumerate(values) if value.faults]

    def result(lane: int, source: Term) -> V:
        term, _ = warp.shfl(mode, lane, terms, operand[lane].term, control, mask.term)
        inherited = [guard_faults(faults, T.eq(source, const(source.sort, other))) for other, faults in faulty]
        value = values.type.of(term, operand[lane]).with_faults(merge_faults(*inherited))
        return _for_members(value.undefined_if(bad_width, "a width that is no power of two up to 32"), lane, mask)

    return Lanes(result(lane, source) for lane, source in enumerate(sources))


@model
def shfl(values: Lanes[V], lane: Lanes[s32], width: s32 = _WHOLE_WARP, mask: u32 = _ALL) -> Lanes[V]:
    """Each lane reads `lane` modulo `width` of its own segment."""
    return _shuffle("shfl", "idx", values, lane, width, mask)


@model
def shfl_up(values: Lanes[V], delta: Lanes[u32], width: s32 = _WHOLE_WARP, mask: u32 = _ALL) -> Lanes[V]:
    """Each lane reads `delta` modulo 32 lanes below, or itself if that leaves its segment."""
    return _shuffle("shfl_up", "up", values, delta, width, mask)


@model
def shfl_down(values: Lanes[V], delta: Lanes[u32], width: s32 = _WHOLE_WARP, mask: u32 = _ALL) -> Lanes[V]:
    """Each lane reads `delta` modulo 32 lanes above, or itself if that leaves its segment."""
    return _shuffle("shfl_down", "down", values, delta, width, mask)


@model
def shfl_xor(values: Lanes[V], lane_mask: Lanes[s32], width: s32 = _WHOLE_WARP, mask: u32 = _ALL) -> Lanes[V]:
    """Each lane reads its own number xor `lane_mask`, or itself if that lies in a later segment."""
    return _shuffle("shfl_xor", "bfly", values, lane_mask, width, mask)


def _vote(mode: str, result: type[V], predicate: Lanes[boolean], mask: u32) -> V:
    return result.of(warp.vote(mode, warp.by_lane(predicate), mask.term)).with_faults(_member_faults(predicate, mask))


@model
def ballot(predicate: Lanes[boolean], mask: u32 = _ALL) -> u32:
    """The members whose predicate holds, as a mask."""
    return _vote("ballot", u32, predicate, mask)


@model
def vote_any(predicate: Lanes[boolean], mask: u32 = _ALL) -> boolean:
    return _vote("any", boolean, predicate, mask)


@model
def vote_all(predicate: Lanes[boolean], mask: u32 = _ALL) -> boolean:
    return _vote("all", boolean, predicate, mask)


@model
def match_any(values: Lanes[V], mask: u32 = _ALL) -> Lanes[u32]:
    """For each lane, the members that hold the same bits."""
    terms, faults = warp.by_lane(values), _member_faults(values, mask)
    matches = [u32.of(warp.match_any(lane, terms, mask.term)).with_faults(faults) for lane in terms]
    return Lanes(_for_members(match, lane, mask) for lane, match in enumerate(matches))


@model
def match_all(values: Lanes[V], mask: u32 = _ALL) -> Lanes[u32]:
    """For each lane, the members if they all hold the same bits, or else 0."""
    terms, faults = warp.by_lane(values), _member_faults(values, mask)
    matches = [u32.of(warp.match_all(lane, terms, mask.term)[0]).with_faults(faults) for lane in terms]
    return Lanes(_for_members(match, lane, mask) for lane, match in enumerate(matches))


def _reduce(name: str, values: Lanes[V], mask: u32) -> V:
    suffix = "b32" if name in ("and", "or", "xor") else values.type.__name__
    term = warp.redux(f"redux.sync.{name}.{suffix}", warp.by_lane(values), mask.term)
    return values.type.of(term).with_faults(_member_faults(values, mask))


@model
def reduce_add(values: Lanes[Int32], mask: u32 = _ALL) -> Int32:
    return _reduce("add", values, mask)


@model
def reduce_min(values: Lanes[Int32], mask: u32 = _ALL) -> Int32:
    return _reduce("min", values, mask)


@model
def reduce_max(values: Lanes[Int32], mask: u32 = _ALL) -> Int32:
    return _reduce("max", values, mask)


@model
def reduce_and(values: Lanes[Int32], mask: u32 = _ALL) -> Int32:
    return _reduce("and", values, mask)


@model
def reduce_or(values: Lanes[Int32], mask: u32 = _ALL) -> Int32:
    return _reduce("or", values, mask)


@model
def reduce_xor(values: Lanes[Int32], mask: u32 = _ALL) -> Int32:
    return _reduce("xor", values, mask)
