"""DeepGEMM's math.cuh on Python's integers, fractions and `math`, and on ml_dtypes."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

from gpuspec import Int, deepgemm, f32, s16, s32, s64, u8, u32, u64
from warpproof.crosscheck import Pair
from warpproof_catalogue.references.c_numbers import S32, U32, CInt, fused, nearest, truncated

Float2 = tuple[float, float]
_LEAST_NORMAL = 2.0**-126


def _quotient(a: int, b: int, kind: CInt, *, ceil: bool = True) -> int | None:
    promoted = S32 if kind.width < 32 else kind
    steps = [a + b, a + b - 1] if ceil else [a]
    if b == 0 or any(promoted.result(step) is None for step in steps):
        return None
    quotient = promoted.result(truncated(promoted.wrap(steps[-1]), b))
    return None if quotient is None else kind.wrap(quotient)


def _align(a: int, b: int, kind: CInt, *, ceil: bool = True) -> int | None:
    count = _quotient(a, b, kind, ceil=ceil)
    if count is None:
        return None
    return kind.wrap(count * b) if kind.width < 32 else kind.result(count * b)


def _signed_gcd(a: int, b: int) -> int | None:
    if b == 0:
        return a
    return None if (a, b) == (S32.low, -1) else _signed_gcd(b, int(math.fmod(a, b)))


def _integer_pairs(dtype: type[Int]) -> list[Pair]:
    kind = CInt(dtype.width, dtype.signed)
    return [
        Pair(deepgemm.ceil_div, partial(_quotient, kind=kind), dtype=dtype),
        Pair(deepgemm.align, partial(_align, kind=kind), dtype=dtype),
        Pair(deepgemm.align, partial(_align, kind=kind), fixed={"ceil": False}, dtype=dtype),
    ]


def _fma2(a: Float2, b: Float2, c: Float2, arch: int) -> tuple[float, ...]:
    return tuple(fused(x, y, z, 32) for x, y, z in zip(a, b, c, strict=True))


def _fast_rcp(x: float) -> float:
    if math.isnan(x):
        return x
    if abs(x) < _LEAST_NORMAL:
        return math.copysign(math.inf, x)
    return math.copysign(0.0, x) if abs(x) > 1 / _LEAST_NORMAL else nearest(1 / Fraction(x), 32)


def _bf16_pack(x: float, y: float) -> int:
    with np.errstate(over="ignore"):
        halves = np.array([x, y], np.float32).astype(ml_dtypes.bfloat16)
    return int(halves.view("<i4")[0])


def _fast_pow2(x: int) -> float | None:
    if x + 127 > S32.high:
        return None
    wraps, field = divmod(x + 127, 256)
    size = {0: 0.0, 255: math.inf}.get(field, math.ldexp(1, field - 127))
    return -size if wraps % 2 else size


def _fast_log2_ceil(x: float) -> int:
    if math.copysign(1, x) < 0:
        return 256 + _fast_log2_ceil(abs(x))
    if x == 0 or not math.isfinite(x):
        return {0.0: -127, math.inf: 128}.get(x, 129)
    fraction, exponent = math.frexp(x)
    return max(exponent - (fraction == 0.5), -126)


def _scale_factors(amax: Float2) -> tuple[tuple[float | None, ...], ...]:
    exponents = [_fast_log2_ceil(fused(x, nearest(Fraction(1, 448), 32), -0.0, 32)) for x in amax]
    return tuple(tuple(_fast_pow2(sign * e) for e in exponents) for sign in (1, -1))


def _fold(
    combine: Callable[[int, int], int], values: list[int], op: Any, lanes_per_group: int, intergroup: bool
) -> Any:
    table = np.array(values, dtype=object).reshape(-1, lanes_per_group)
    totals = np.apply_along_axis(lambda group: [reduce(combine, group)] * len(group), int(not intergroup), table)
    return totals.reshape(-1).tolist()


def _prefix_sums(values: list[int], lane_idx: None) -> list[int]:
    return [U32.wrap(total) for total in accumulate(values)]


def _float_sum(values: list[float]) -> list[float]:
    """The butterfly adds the upper half of what is left to the lower half."""
    while (half := len(values) // 2) > 0:
        values = [fused(a, 1.0, b, 32) for a, b in zip(values[:half], values[half:], strict=True)]
    return values * 32


_FOLDS: list[tuple[Any, type[Int], Callable[[int, int], int]]] = [
    (deepgemm.reduce_sum, u32, lambda a, b: U32.wrap(a + b)),
    (deepgemm.reduce_max, s32, max),
    (deepgemm.reduce_min, u32, min),
    (deepgemm.reduce_and, u32, operator.and_),
    (deepgemm.reduce_or, s32, operator.or_),
]
_NUMBERS = st.floats(width=32, allow_nan=False)

PAIRS = [
    Pair(deepgemm.advance_ptr, lambda ptr, num_bytes: ptr + num_bytes if ptr + num_bytes < 2**64 else None),
    *[pair for dtype in (u8, s16, u32, s32, u64, s64) for pair in _integer_pairs(dtype)],
    Pair(deepgemm.constexpr_ceil_div, partial(_quotient, kind=S32), dtype=s32),
    Pair(deepgemm.constexpr_align, partial(_align, kind=U32), dtype=u32),
    *[Pair(deepgemm.constexpr_gcd, math.gcd, dtype=dtype) for dtype in (u32, u64)],
    Pair(deepgemm.constexpr_gcd, _signed_gcd, dtype=s32),
    *[Pair(deepgemm.constexpr_min, lambda a, b: min(b, a), dtype=dtype) for dtype in (u32, s64, f32)],
    Pair(deepgemm.swap, lambda a, b: (b, a), dtype=f32),
    *[Pair(deepgemm.fma2, _fma2, fixed={"arch": arch}) for arch in (90, 100)],
    Pair(deepgemm.fast_rcp, _fast_rcp),
    Pair(deepgemm.cast_into_bf16_and_pack, _bf16_pack, values={"x": _NUMBERS, "y": _NUMBERS}),
    Pair(deepgemm.fast_pow2, _fast_pow2, values={"x": st.integers(-400, 400) | st.integers(S32.low, S32.high)}),
    Pair(deepgemm.fast_log2_ceil, _fast_log2_ceil),
    Pair(deepgemm.get_e4m3_sf_and_sf_inv, _scale_factors, values={"amax": st.tuples(_NUMBERS, _NUMBERS)}),
    Pair(
        deepgemm.warp_inclusive_sum,
        _prefix_sums,
        fixed={"lane_idx": None},
    ),
    Pair(deepgemm.warp_reduce_sum, _float_sum, dtype=f32),
    *[Pair(op, combine, dtype=dtype) for op, dtype, combine in _FOLDS],
    *[
        Pair(
            deepgemm.warp_reduce,
            partial(_fold, combine),
            fixed={"op": op, "lanes_per_group": size, "intergroup": intergroup},
            dtype=dtype,
        )
        # Every group size with every direction, and the operators in turn.
        for size, (op, dtype, combine) in zip((1, 2, 4, 8, 16, 32), [*_FOLDS, _FOLDS[0]], strict=True)
        for intergroup in (False, True)
    ],
]
