"""Scans and reductions over a full warp."""

from collections.abc import Callable
from typing import Any, TypeVar

from gpuspec import cuda
from gpuspec._overflow import c_add
from gpuspec.cuda.lowering import execute
from gpuspec.oracle import model
from gpuspec.values.floats import Float
from gpuspec.values.functions import where
from gpuspec.values.integers import Int, u32
from gpuspec.values.lanes import WARP_SIZE, Lanes, each_lane, lane_ids

T = TypeVar("T", bound=Int)
N = TypeVar("N", bound=Int | Float)

_DISTANCES = (1, 2, 4, 8, 16)


def _require_warp(values: Lanes[Any]) -> None:
    if len(values) != WARP_SIZE:
        raise ValueError(f"a warp has {WARP_SIZE} lanes, not {len(values)}; the last axis is the lane")


@model
def warp_inclusive_sum(values: Lanes[u32], lane_idx: Lanes[u32] | None = None) -> Lanes[u32]:
    """`lane_idx` is what each lane passes as its index; by default, the true one."""
    _require_warp(values)
    index = lane_ids() if lane_idx is None else lane_idx
    for offset in _DISTANCES:
        values = where(index >= offset, values + cuda.shfl_up(values, offset), values)
    return values


@model
def reduce_sum(a: N, b: N) -> N:
    """A float sum names no rounding mode, so it may fuse with a product that made an operand."""
    kind = type(a)
    return kind(c_add(a, a.coerce(b))) if isinstance(a, Int) else execute(f"add.{kind.__name__}", kind, a, b)


@model
def reduce_max(a: N, b: N) -> N:
    return where(a > b, a, b)  # type: ignore[operator]


@model
def reduce_min(a: N, b: N) -> N:
    return where(a < b, a, b)  # type: ignore[operator]


@model
def reduce_and(a: T, b: T) -> T:
    return a & b


@model
def reduce_or(a: T, b: T) -> T:
    return a | b


@model
def warp_reduce(
    values: Lanes[N], op: Callable[[N, N], N], *, lanes_per_group: int = WARP_SIZE, intergroup: bool = False
) -> Lanes[N]:
    """Within each run of `lanes_per_group` lanes or, with `intergroup`, across the runs at each position."""
    _require_warp(values)
    if lanes_per_group not in (*_DISTANCES, WARP_SIZE):
        raise ValueError(f"lanes_per_group is 1, 2, 4, 8, 16 or 32, not {lanes_per_group!r}")
    if not callable(op):
        raise TypeError(f"op is a function of two values, such as deepgemm.reduce_max, not {op!r}")
    across = [distance for distance in _DISTANCES if distance >= lanes_per_group]
    within = [distance for distance in reversed(_DISTANCES) if distance < lanes_per_group]
    for distance in across if intergroup else within:
        values = each_lane(op, values, cuda.shfl_xor(values, distance))
    return values


@model
def warp_reduce_sum(values: Lanes[N], *, lanes_per_group: int = WARP_SIZE, intergroup: bool = False) -> Lanes[N]:
    result: Lanes[N] = warp_reduce(values, reduce_sum, lanes_per_group=lanes_per_group, intergroup=intergroup)
    return result
