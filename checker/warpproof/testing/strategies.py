"""Hypothesis strategies that favour the inputs on which bit tricks break."""

from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from gpuspec.evaluator import Array
from warpproof.testing.layout import Layout, layout

_MAX_LENGTH = 96  # three warps, so that the lengths include partial ones
_NEARBY = (0, -1, 1)


@cache
def integer_edges(width: int) -> tuple[int, ...]:
    """Powers of two, their negatives and their neighbours, which include both wrap points."""
    powers = [sign * (1 << bit) + step for bit in range(width + 1) for sign in (1, -1) for step in (0, -1, 1, -2)]
    return tuple(sorted({value % (1 << width) for value in [*range(34), *powers]}))


def _fraction_edges(bits: int) -> list[int]:
    """Among them, for every shorter format, the ties that round down and up to even, and their neighbours."""
    ties = [(odd << bit) + step for bit in range(bits) for odd in (1, 3, -1) for step in _NEARBY]
    return sorted({fraction % (1 << bits) for fraction in [0, *ties]})


def _exponent_edges(bits: int) -> list[int]:
    """The ends of this format, of the narrower ones, and of the integer types."""
    top, bias = (1 << bits) - 1, (1 << (bits - 1)) - 1
    limits = (0, 2, 7, 8, 11, 15, 16, 23, 24, 31, 32, 52, 63, 64, 127, -6, -9, -14, -16, -24, -126, -133, -149)
    fields = [0, 1, 2, top - 2, top - 1, top, *[bias + limit + step for limit in limits for step in _NEARBY]]
    return sorted({field for field in fields if 0 <= field <= top})


@cache
def _float_edges(shape: Layout) -> tuple[int, ...]:
    half = 1 << shape.fraction_bits >> 1
    fractions = {fraction % (1 << shape.fraction_bits) for fraction in (0, 1, -1, half, half + 1, half - 1)}
    magnitudes = [field << shape.fraction_bits | f for field in _exponent_edges(shape.exponent_bits) for f in fractions]
    return tuple(sorted({sign | magnitude for sign in (0, shape.sign) for magnitude in magnitudes}))


def edge_values(dtype: Any) -> Array:
    """A fixed array of the type's edge cases, for tests that do not use Hypothesis."""
    shape = layout(dtype)
    return shape.from_bits(_float_edges(shape) if shape.is_float else integer_edges(shape.width))


def _uniform(width: int) -> st.SearchStrategy[int]:
    # Hypothesis's own integers lean toward short ones, and a kernel's high bits need testing too.
    size = (width + 7) // 8
    return st.binary(min_size=size, max_size=size).map(lambda data: int.from_bytes(data) % (1 << width))


def integer_bits(width: int) -> st.SearchStrategy[int]:
    return st.one_of(st.integers(0, (1 << width) - 1), st.sampled_from(integer_edges(width)), _uniform(width))


def _float_bits(shape: Layout) -> st.SearchStrategy[int]:
    top = (1 << shape.exponent_bits) - 1
    fields = st.one_of(
        st.sampled_from([0, top]),
        st.sampled_from(_exponent_edges(shape.exponent_bits)),
        st.integers(max(top // 2 - 3, 0), min(top // 2 + 3, top)),
        _uniform(shape.exponent_bits),
    )
    fractions = st.one_of(
        st.sampled_from(sorted({0, 1 % (1 << shape.fraction_bits), (1 << shape.fraction_bits) - 1})),
        st.sampled_from(_fraction_edges(shape.fraction_bits)),
        _uniform(shape.fraction_bits),
    )
    parts = st.tuples(st.sampled_from([0, shape.sign]), fields, fractions)
    return parts.map(lambda part: part[0] | part[1] << shape.fraction_bits | part[2])


@cache
def bit_patterns(dtype: Any) -> st.SearchStrategy[int]:
    """The raw bits of a value, as an int. Every pattern can come up, signalling NaNs too."""
    shape = layout(dtype)
    return _float_bits(shape) if shape.is_float else integer_bits(shape.width)


def values(dtype: Any, *, allow_nan: bool = True, allow_infinity: bool = True) -> st.SearchStrategy[Any]:
    """NumPy scalars: wrap points and powers of two; for floats also subnormals, ties, infinities and NaNs."""
    shape = layout(dtype)
    scalars = bit_patterns(dtype).map(lambda pattern: shape.from_bits(pattern)[()])
    if not shape.is_float or (allow_nan and allow_infinity):
        return scalars

    def allowed(x: Any) -> bool:
        with np.errstate(invalid="ignore"):
            return (allow_nan or not np.isnan(x)) and (allow_infinity or not np.isinf(x))

    return scalars.filter(allowed)


def ties(source: Any, target: Any) -> st.SearchStrategy[Any]:
    """Values of `source` that lie halfway between two of the narrower `target`, or one step from there."""
    wide, narrow = layout(source), layout(target)
    if not (wide.is_float and narrow.is_float and wide.fraction_bits > narrow.fraction_bits):
        raise ValueError("ties needs two float types, the first with more fraction bits than the second")

    def halfway(pattern: int, step: int) -> Any:
        magnitude = pattern & ~narrow.sign
        with np.errstate(all="ignore"):
            below, low, high = narrow.from_bits([(magnitude + i) & narrow.mask for i in (-1, 0, 1)]).astype(np.float64)
            # Past the largest value, the tie is the one that decides whether to overflow.
            middle = low + (high - low if np.isfinite(high) and high > low else low - below) / 2
            held = np.array(-middle if pattern & narrow.sign else middle).astype(wide.dtype)
            exact = np.isfinite(middle) and abs(held.astype(np.float64)) == middle
        return wide.from_bits(int(wide.to_bits(held)) + step)[()] if exact else None

    return st.builds(halfway, bit_patterns(target), st.sampled_from(_NEARBY)).filter(lambda x: x is not None)


def arrays(
    dtype: Any, shape: int | tuple[int, ...] | None = None, *, elements: st.SearchStrategy[Any] | None = None
) -> st.SearchStrategy[Array]:
    """NumPy arrays of `elements`, by default `values(dtype)`. With no shape, one axis of 1 to 96."""
    stored = layout(dtype).dtype
    elements = values(dtype) if elements is None else elements
    least, most = (1, _MAX_LENGTH) if shape is None else [int(np.prod(shape))] * 2
    # Drawing every element of a large array would exceed Hypothesis's budget, so those repeat.
    drawn = st.lists(elements, min_size=min(least, _MAX_LENGTH), max_size=min(most, _MAX_LENGTH + 1))
    return drawn.map(lambda items: np.resize(np.array(items, stored), len(items) if shape is None else shape))


def warps(dtype: Any, lanes: int = 32, *, elements: st.SearchStrategy[Any] | None = None) -> st.SearchStrategy[Array]:
    """One value a lane: all alike, one lane apart from the rest, a few values mixed, or each its own."""
    if lanes < 1:
        raise ValueError(f"a warp has at least one lane, not {lanes}")
    stored = layout(dtype).dtype
    elements = values(dtype) if elements is None else elements

    def spread(few: list[Any], picks: bytes) -> Array:
        return np.array([few[pick % len(few)] for pick in picks], stored)

    one_apart = st.integers(0, lanes - 1).map(lambda odd: bytes(lane == odd for lane in range(lanes)))
    mixed = st.binary(min_size=lanes, max_size=lanes)
    few_values = st.builds(spread, st.lists(elements, min_size=1, max_size=4), one_apart | mixed)
    return few_values | arrays(dtype, lanes, elements=elements)


def member_masks(lanes: int = 32) -> st.SearchStrategy[int]:
    """Sets of lanes, never empty: the whole warp, a run of lanes, all but one, or any."""
    if lanes < 1:
        raise ValueError(f"a warp has at least one lane, not {lanes}")
    full, lane = (1 << lanes) - 1, st.integers(0, lanes - 1)
    runs = st.builds(lambda a, b: (2 << max(a, b)) - (1 << min(a, b)), lane, lane)
    return st.one_of(st.just(full), runs, lane.map(lambda odd: full ^ 1 << odd), _uniform(lanes)).filter(bool)
