"""DeepGEMM's `warp_reduce` and `warp_inclusive_sum`. Each reduction claim covers all six group sizes."""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate
from typing import Any

from gpuspec import (
    Lanes,
    boolean,
    deepgemm,
    drjit,
    each_lane,
    f32,
    is_defined,
    lane_ids,
    maximum,
    minimum,
    s32,
    same_bits,
    same_float,
    u32,
)
from warpproof import Finding, assume, check, claim

GROUP_SIZES = (1, 2, 4, 8, 16, 32)
BOTH_WAYS = {"intergroup": (False, True)}
MEANINGS: dict[str, Callable[[Any, Any], Any]] = {
    "reduce_sum": operator.add,
    "reduce_max": maximum,
    "reduce_min": minimum,
    "reduce_and": operator.and_,
    "reduce_or": operator.or_,
}


def groups(size: int, intergroup: bool) -> list[range]:
    """The sets of lanes that are reduced together."""
    if intergroup:
        return [range(position, 32, size) for position in range(size)]
    return [range(start, start + size) for start in range(0, 32, size)]


def each_size(x: Lanes[Any], op: Any, intergroup: bool) -> Iterator[tuple[Lanes[Any], dict[int, range], str]]:
    """The result, each lane's group and a label, for every group size."""
    for size in GROUP_SIZES:
        got = deepgemm.warp_reduce(x, op, lanes_per_group=size, intergroup=intergroup)
        yield got, {lane: group for group in groups(size, intergroup) for lane in group}, f"{size} lanes per group"


def folds(x: Lanes[Any], op: str, group_of: dict[int, range]) -> Lanes[Any]:
    totals = {group: reduce(MEANINGS[op], [x[lane] for lane in group]) for group in dict.fromkeys(group_of.values())}
    return Lanes(totals[group_of[lane]] for lane in range(32))


def check_folds(x: Lanes[Any], op: str, intergroup: bool) -> None:
    for got, group_of, label in each_size(x, getattr(deepgemm, op), intergroup):
        check(got == folds(x, op, group_of), label)


def check_agreement(x: Lanes[f32], op: Any, intergroup: bool) -> None:
    for got, group_of, label in each_size(x, op, intergroup):
        check(same_float(got, Lanes(got[group_of[lane][0]] for lane in range(32))), label)


@claim(over={"op": MEANINGS} | BOTH_WAYS)
def warp_reduce_folds_each_group(x: Lanes[u32], op: str, intergroup: bool) -> None:
    """On unsigned values, each lane gets the fold of exactly its group."""
    check_folds(x, op, intergroup)


@claim(over={"op": ("reduce_max", "reduce_min", "reduce_and", "reduce_or")} | BOTH_WAYS)
def warp_reduce_folds_each_signed_group(x: Lanes[s32], op: str, intergroup: bool) -> None:
    """On signed values, each lane gets the fold of exactly its group."""
    check_folds(x, op, intergroup)


@claim(over=BOTH_WAYS)
def warp_reduce_sums_each_signed_group(x: Lanes[s32], intergroup: bool) -> None:
    """Each lane whose partial sums do not overflow gets the sum of exactly its group."""
    for got, group_of, label in each_size(x, deepgemm.reduce_sum, intergroup):
        check(~got.map(is_defined) | (got == folds(x, "reduce_sum", group_of)), label)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="A signed partial sum that overflows is undefined in C++; the unsigned sum has the same bits.",
        repair="warp_reduce_folds_each_group",
    ),
)
def warp_reduce_sum_wraps_signed_values(x: Lanes[s32]) -> Lanes[boolean]:
    """A signed sum wraps as an unsigned one does."""
    return deepgemm.warp_reduce_sum(x) == reduce(operator.add, x)


@claim
def warp_reduce_sum_defaults_to_the_whole_warp(x: Lanes[u32]) -> Lanes[boolean]:
    """Without template arguments, every lane gets the sum of all 32."""
    return deepgemm.warp_reduce_sum(x) == reduce(operator.add, x)


@claim(over=BOTH_WAYS)
def warp_reduce_float_sum_agrees(x: Lanes[f32], intergroup: bool) -> None:
    """A float sum has equal bits in all lanes of a group, or is a NaN in all."""
    check_agreement(x, deepgemm.reduce_sum, intergroup)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="In warp_reduce_sum(a * b) a lane's own product may fuse into the first sum while its partner's "
        "arrives rounded, so the lanes can disagree; __fmul_rn prevents it.",
        repair="warp_reduce_float_sum_agrees",
    ),
)
def warp_reduce_sum_of_products_agrees(a: Lanes[f32], b: Lanes[f32]) -> None:
    """Two lanes get the same sum of their products, where each product is C++'s plain a * b."""
    got = deepgemm.warp_reduce_sum(each_lane(drjit.mul_, a, b), lanes_per_group=2)
    check(same_float(got[0], got[1]))


@claim(
    expect="refuted",
    over={"op": ("reduce_max", "reduce_min")},
    finding=Finding(
        kind="precondition",
        consequence="A comparison with a NaN picks the other lane's value, so some lanes end with the NaN and others "
        "with a number, which need not be the extreme.",
        repair="warp_reduce_with_fmax_agrees",
    ),
)
def warp_reduce_float_extreme_agrees_on_nan(x: Lanes[f32], op: str) -> None:
    """A float max or min is a NaN in all lanes or in none."""
    got = deepgemm.warp_reduce(x, getattr(deepgemm, op))
    check(got.map(f32.is_nan) == got[0].is_nan())


@claim(
    expect="refuted",
    over={"op": ("reduce_max", "reduce_min")},
    finding=Finding(
        kind="precondition",
        consequence="Where the extreme is zero and both signs occur, some lanes get +0 and others -0.",
        repair="warp_reduce_with_fmax_agrees",
    ),
)
def warp_reduce_float_extreme_agrees_on_zero(x: Lanes[f32], op: str) -> None:
    """Without NaNs, a float max or min has equal bits in all lanes."""
    assume(~x.map(f32.is_nan))
    got = deepgemm.warp_reduce(x, getattr(deepgemm, op))
    check(same_bits(got, got[0]))


@claim(over={"op": (maximum, minimum)})
def warp_reduce_with_fmax_agrees(x: Lanes[f32], op: Any) -> None:
    """With fmaxf or fminf as the operator, the lanes of a group agree on every input."""
    check_agreement(x, op, intergroup=False)
    check_agreement(x, op, intergroup=True)


@claim(over={"op": ("reduce_max", "reduce_min")})
def reduce_extreme_matches_fmax(a: f32, b: f32, op: str) -> None:
    """Without NaNs and -0, ReduceMax and ReduceMin are fmaxf and fminf."""
    assume(~a.is_nan() & ~b.is_nan() & ~same_bits(a, -0.0) & ~same_bits(b, -0.0))
    check(same_bits(getattr(deepgemm, op)(a, b), MEANINGS[op](a, b)))


@claim
def warp_inclusive_sum_is_the_prefix_sum(x: Lanes[u32]) -> Lanes[boolean]:
    """Given its own lane index, each lane gets the sum of lanes 0 to itself, modulo 2^32."""
    return deepgemm.warp_inclusive_sum(x) == Lanes(accumulate(x))


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="With threadIdx.x as lane_idx, the low lanes of every warp but the first count themselves again.",
        repair="warp_inclusive_sum_is_the_prefix_sum",
    ),
)
def warp_inclusive_sum_takes_a_thread_index(x: Lanes[u32], warp: u32) -> Lanes[boolean]:
    """The thread's index in its block serves as lane_idx."""
    assume(warp < 32)
    return deepgemm.warp_inclusive_sum(x, lane_ids() + 32 * warp) == Lanes(accumulate(x))
