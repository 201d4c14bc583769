"""The exact float arithmetic against the processor, ml_dtypes, and rounding by search in a list of all values."""

import bisect
import itertools
import math
import operator
from fractions import Fraction
from random import Random

import ml_dtypes
import numpy as np
import pytest

from gpuspec.terms import BF16, F16, F32, F64, floating, softfloat
from spec.terms.random_terms import ROUNDINGS, comparable, random_pattern

NATIVE = {
    F16: np.float16, BF16: ml_dtypes.bfloat16, F32: np.float32, F64: np.float64,
    floating(5, 3): ml_dtypes.float8_e5m2, floating(4, 4): ml_dtypes.float8_e4m3, floating(3, 5): ml_dtypes.float8_e3m4,
}  # fmt: skip


def native_values(sort, count, seed):
    random = Random(seed)
    return np.array([random_pattern(random, sort) for _ in range(count)], f"u{sort.width // 8}").view(NATIVE[sort])


def doubles(values):
    with np.errstate(all="ignore"):
        return values.astype(np.float64).tolist()


def assert_same(got, wanted):
    assert list(map(comparable, got)) == list(map(comparable, wanted))


@pytest.mark.parametrize("sort", NATIVE, ids=repr)
def test_bits_read_and_write_as_the_native_type(sort):
    values = native_values(sort, 1000, seed=0)
    patterns = values.view(f"u{sort.width // 8}").tolist()
    assert_same([softfloat.decode(sort, pattern) for pattern in patterns], doubles(values))
    for pattern, value in zip(patterns, doubles(values), strict=True):
        assert softfloat.encode(sort, value) == (sort.canonical_nan_bits if math.isnan(value) else pattern)


@pytest.mark.parametrize("sort", NATIVE, ids=repr)
def test_rounding_to_nearest_matches_the_native_type(sort):
    a, b, wide = native_values(sort, 600, seed=1), native_values(sort, 600, seed=2), native_values(F32, 600, seed=3)
    pairs = list(zip(doubles(a), doubles(b), strict=True))
    with np.errstate(all="ignore"):
        assert_same([softfloat.fma(sort, "rn", x, 1.0, y) for x, y in pairs], doubles(a + b))
        assert_same([softfloat.multiply(sort, "rn", x, y) for x, y in pairs], doubles(a * b))
        assert_same([softfloat.divide(sort, "rn", x, y) for x, y in pairs], doubles(a / b))
        assert_same([softfloat.square_root(sort, "rn", x) for x, _ in pairs], doubles(np.sqrt(a)))
        assert_same([softfloat.convert(sort, "rn", x) for x in doubles(wide)], doubles(wide.astype(NATIVE[sort])))
        for rounding, native in {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}.items():
            assert_same([softfloat.round_to_integral(sort, rounding, x) for x, _ in pairs], doubles(native(a)))


SMALL = floating(3, 3)
# Ascending, at the index of its bits; the last stands where infinity begins.
LADDER = [Fraction(k, 16) for k in range(4)] + [Fraction(4 + k, 16) * 2**e for e in range(7) for k in range(4)][:25]
NONZERO = [sign * float(step) for step in LADDER[1:-1] for sign in (1, -1)]


def rounded_by_search(exact, rounding, key=lambda step: step):
    """`key` is the inverse of an increasing function, where `exact` is that function's argument."""
    size, last = abs(exact), len(LADDER) - 1
    below = min(bisect.bisect_right(LADDER, size, key=key) - 1, last - 1)
    middle = key((LADDER[below] + LADDER[below + 1]) / 2)
    upward = {
        "rn": size > middle or (size == middle and below % 2 == 1),
        "rna": size >= middle,
        "rz": False,
        "rm": exact < 0,
        "rp": exact > 0,
    }[rounding]
    index = below + (upward and size != key(LADDER[below]))
    return math.copysign(math.inf if index == last else LADDER[index], exact)


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_every_rounding_picks_the_right_neighbour(rounding):
    addends = itertools.cycle(NONZERO[::-1][:-1])
    for (a, b), c in zip(itertools.product(NONZERO[::3], NONZERO), addends, strict=False):
        for function, exact in ((softfloat.multiply, operator.mul), (softfloat.divide, operator.truediv)):
            wanted = rounded_by_search(exact(Fraction(a), Fraction(b)), rounding)
            assert function(SMALL, rounding, a, b).hex() == wanted.hex()
        total = Fraction(a) * Fraction(b) + Fraction(c)
        wanted = rounded_by_search(total, rounding) if total else -0.0 if rounding == "rm" else 0.0
        assert softfloat.fma(SMALL, rounding, a, b, c).hex() == wanted.hex()
    for step in LADDER[1:-1]:
        assert softfloat.square_root(SMALL, rounding, float(step)) == rounded_by_search(step, rounding, lambda x: x * x)


@pytest.mark.parametrize(
    ("rounding", "wanted"),
    {
        "rn": [-2, 0, 0, 2, 2],
        "rna": [-3, -1, 1, 2, 3],
        "rz": [-2, 0, 0, 1, 2],
        "rm": [-3, -1, 0, 1, 2],
        "rp": [-2, 0, 1, 2, 3],
    }.items(),
)
def test_conversion_to_an_integer_rounds_ties_and_saturates(rounding, wanted):
    values = [-2.5, -0.5, 0.5, 1.5, 2.5, math.nan, math.inf, -math.inf, 1e30]
    assert [softfloat.to_integer(rounding, x, -8, 7) for x in values] == [*wanted, 0, 7, -8, 7]


def test_a_fused_product_beyond_the_doubles_still_meets_infinity():
    assert softfloat.fma(F64, "rn", 1e308, 1e308, -math.inf) == -math.inf
    assert softfloat.fma(F64, "rn", 1e308, 2.0, -1e308) == 1e308
