"""SYCL 2020's group functions and their syclcompat wrappers, modelled from documents.

The number of lanes given is the size of the sub-group, and all of them call.
"""

from typing import Generic, NamedTuple, TypeVar

from gpuspec import (
    Float,
    Int,
    Lanes,
    Value,
    all_of,
    boolean,
    each_lane,
    join_bits,
    lane_ids,
    minimum,
    model,
    s32,
    select,
    tracing,
    u8,
    u32,
    u64,
    where,
)

__all__ = [
    "AtomicStep", "Id",
    "all_of_group", "atomic_compare_exchange_strong", "atomic_fetch_add", "byte_level_permute", "fill_async",
    "from_dim3", "linear_id", "permute_group_by_xor", "permute_sub_group_by_xor", "select_from_group",
    "shift_sub_group_left", "shift_sub_group_right", "xyz",
]  # fmt: skip

V = TypeVar("V", bound=Value)
N = TypeVar("N", bound=Int | Float)
IntT = TypeVar("IntT", bound=Int)
_SUB_GROUP_SIZES = (4, 8, 16, 32, 64)
_DEFAULT_WIDTH = 32  # whatever the size of the sub-group


class Id(NamedTuple):
    """A `sycl::id<3>` or `sycl::range<3>`; the last dimension varies fastest."""

    dimension_0: u64
    dimension_1: u64
    dimension_2: u64


class AtomicStep(NamedTuple, Generic[V]):
    returned: V
    stored: V  # what memory holds afterwards


def _from_documents() -> None:
    tracing.trust("SYCL is modelled from documents and checked on a CPU device, which is no GPU")


def _read(label: str, values: Lanes[V], sources: Lanes[u32]) -> Lanes[V]:
    size = len(values)
    if size not in _SUB_GROUP_SIZES:
        raise ValueError(f"a sub-group has 4, 8, 16, 32 or 64 lanes, not {size}; the last axis is the lane")
    _from_documents()
    tracing.record_route("lanes", label, [source.term for source in sources])

    def read(source: u32) -> V:
        outside = values.type.unspecified("a read from outside the sub-group")
        return where(source < size, values[source.field(0, size.bit_length() - 1)], outside)

    return sources.map(read)


def _uniform(operand: Lanes[u32]) -> Lanes[u32]:
    differs = ~all_of(operand == operand[0])
    return operand.map(lambda value: value.undefined_if(differs, "a group function's argument differs between lanes"))


@model
def select_from_group(values: Lanes[V], source: Lanes[u32]) -> Lanes[V]:
    """`sycl::select_from_group`: each lane reads the lane that it names."""
    return _read("sycl.select_from_group", values, source)


@model
def permute_group_by_xor(values: Lanes[V], lane_mask: Lanes[u32]) -> Lanes[V]:
    """`sycl::permute_group_by_xor`."""
    return _read("sycl.permute_group_by_xor", values, lane_ids(len(values)) ^ _uniform(lane_mask))


@model
def shift_sub_group_left(values: Lanes[V], delta: Lanes[u32], width: s32 | int = _DEFAULT_WIDTH) -> Lanes[V]:
    """`syclcompat::shift_sub_group_left`, which stands for CUDA's `__shfl_down_sync`."""
    own = lane_ids(len(values))
    end_index = (own // u32(width) + 1) * u32(width)
    delta = _uniform(delta)
    # The guard's sum wraps at 32 bits, but `shift_group_left` reads the lane at the true sum.
    shifted = own + each_lane(minimum, delta, len(values))
    return _read("sycl.shift_sub_group_left", values, where(own + delta >= end_index, own, shifted))


@model
def shift_sub_group_right(values: Lanes[V], delta: Lanes[u32], width: s32 | int = _DEFAULT_WIDTH) -> Lanes[V]:
    """`syclcompat::shift_sub_group_right`, which stands for CUDA's `__shfl_up_sync`."""
    own = lane_ids(len(values))
    start_index = own // u32(width) * u32(width)
    delta = _uniform(delta)
    return _read("sycl.shift_sub_group_right", values, where(own - start_index < delta, own, own - delta))


@model
def permute_sub_group_by_xor(values: Lanes[V], lane_mask: Lanes[u32], width: s32 | int = _DEFAULT_WIDTH) -> Lanes[V]:
    """`syclcompat::permute_sub_group_by_xor`. Unlike CUDA's `__shfl_xor_sync`, it never leaves the segment.

    At a width of 32 it is `permute_group_by_xor`, so the mask must be the same in every lane, and below 32.
    """
    own = lane_ids(len(values))
    start_index = own // u32(width) * u32(width)
    target_offset = (own % u32(width)) ^ lane_mask
    in_segment = where(target_offset < u32(width), start_index + target_offset, own)
    return select_from_group(values, where(u32(width) == _DEFAULT_WIDTH, own ^ _uniform(lane_mask), in_segment))


@model
def all_of_group(predicate: Lanes[boolean]) -> boolean:
    """`sycl::all_of_group`, with one lane for each item of the work-group."""
    _from_documents()
    return all_of(predicate)


@model
def byte_level_permute(x: u32, y: u32, selector: u32) -> u32:
    """`syclcompat::byte_level_permute`."""
    _from_documents()
    both = u64(join_bits(y, x))
    picked = [u8(both >> (((selector >> (4 * i)) & 7) * 8)) for i in range(4)]
    return u32(join_bits(*reversed(picked)))


@model
def atomic_fetch_add(old: N, operand: N) -> AtomicStep[N]:
    """`syclcompat::atomic_fetch_add`, as one step on a location that holds `old`."""
    _from_documents()
    return AtomicStep(old, old + operand)  # type: ignore[operator, arg-type]


@model
def atomic_compare_exchange_strong(old: IntT, expected: IntT, desired: IntT) -> AtomicStep[IntT]:
    """`syclcompat::atomic_compare_exchange_strong`, which returns the previous value and not a flag."""
    _from_documents()
    return AtomicStep(old, where(old == expected, desired, old))


@model
def fill_async(old: u8, offset: u64, pattern: IntT, count: u64) -> u8:
    """The byte at `offset` after `syclcompat::fill_async`, if it was `old`. `count` counts whole patterns."""
    _from_documents()
    if pattern.width % 8:
        raise TypeError(f"a pattern has whole bytes, and {type(pattern).__name__} does not")
    pattern_bytes = [u8(pattern.field(low, 8)) for low in range(0, pattern.width, 8)]
    return where(offset // len(pattern_bytes) < count, select(offset % len(pattern_bytes), pattern_bytes), old)


@model
def from_dim3(x: u32, y: u32, z: u32) -> Id:
    """The range or id that a launch makes of a `syclcompat::dim3`."""
    _from_documents()
    return Id(u64(z), u64(y), u64(x))


@model
def xyz(index: Id) -> tuple[u64, u64, u64]:
    """`x()`, `y()` and `z()` of syclcompat's `local_id`, `local_range`, `work_group_id` and `work_group_range`."""
    _from_documents()
    return index.dimension_2, index.dimension_1, index.dimension_0


@model
def linear_id(index: Id, extent: Id) -> u64:
    """`get_local_linear_id` and its kin."""
    _from_documents()
    return index.dimension_2 + (index.dimension_1 + index.dimension_0 * extent.dimension_1) * extent.dimension_2
