"""The narrow formats against ml_dtypes, and the integer references against Python's integers."""

import math

import ml_dtypes
import numpy as np
import pytest

from gpuspec import bf16, f16, f32, formats, reference, u8
from gpuspec.oracle import numpy_dtype
from gpuspec.terms import evaluate

FORMATS = [formats.e4m3, formats.e5m2, formats.e2m3, formats.e3m2, formats.e2m1, f16, bf16]


def all_codes(format):
    dtype = numpy_dtype(format)
    return np.arange(1 << format.width).astype(f"u{dtype.itemsize}").view(dtype)


def assert_same_floats(got, wanted):
    assert got.dtype == wanted.dtype
    with np.errstate(invalid="ignore"):
        got, wanted = got.astype(np.float32), wanted.astype(np.float32)
    np.testing.assert_array_equal(got, wanted)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(wanted[got == 0]))


@pytest.fixture(scope="module")
def floats():
    """Every bf16, every f16 and the ties between them, each with the floats on either side."""
    with np.errstate(invalid="ignore"):
        exact = np.concatenate([all_codes(format).astype(np.float32).view(np.uint32) for format in (bf16, f16)])
    patterns = np.concatenate([exact, exact + 0x8000, exact + 0x1000])
    x = np.concatenate([patterns - 1, patterns, patterns + 1]).view(np.float32)
    return x[~np.isnan(x)]


@pytest.mark.parametrize("format", [*FORMATS, formats.ue8m0])
def test_decode_gives_every_codes_value(format):
    with np.errstate(invalid="ignore"):
        assert_same_floats(formats.decode(all_codes(format)), all_codes(format).astype(np.float32))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("saturate", [False, True])
def test_encode_rounds_to_nearest_as_ml_dtypes_does(floats, format, saturate):
    dtype = numpy_dtype(format)
    largest = float(ml_dtypes.finfo(dtype).max)
    with np.errstate(over="ignore"):
        wanted = (np.clip(floats, -largest, largest) if saturate else floats).astype(dtype)
    assert_same_floats(formats.encode(floats, dtype, rounding="rn", saturate=saturate), wanted)


@pytest.mark.parametrize(
    "x, format, rounding, saturate, result",
    [
        (2.5, formats.e2m1, "rn", True, 2.0), (2.5, formats.e2m1, "rna", True, 3.0),
        (math.nan, formats.e2m1, "rn", False, 6.0),
        (-1e-30, formats.e4m3, "rm", True, -(2.0**-9)), (1e9, formats.e4m3, "rz", False, 448.0),
        (-1e9, formats.e5m2, "rp", False, -57344.0), (1e9, formats.e5m2, "rp", False, math.inf),
        (math.inf, formats.e5m2, "rz", False, math.inf), (math.inf, formats.e4m3, "rz", False, math.nan),
        (-3.0, formats.ue8m0, "rp", True, 4.0), (0.0, formats.ue8m0, "rp", True, 2.0**-127),
        (3e38, formats.ue8m0, "rp", True, 2.0**127), (3e38, formats.ue8m0, "rp", False, math.nan),
    ],
)  # fmt: skip
def test_other_roundings_and_overflow(x, format, rounding, saturate, result):
    assert repr(formats.encode(x, format, rounding=rounding, saturate=saturate)) == repr(result)


def test_tf32():
    assert formats.round_to_tf32(1 + 2**-11, rounding="rn", saturate=False) == 1
    assert formats.round_to_tf32(1 + 2**-11, rounding="rna", saturate=False) == 1 + 2**-10
    assert formats.round_to_tf32(f32.max, rounding="rn", saturate=False) == math.inf
    assert formats.round_to_tf32(f32.max, rounding="rn", saturate=True) == (2 - 2**-10) * 2.0**127


def test_narrow_values_compare_as_ieee_does():
    assert formats.e4m3(-0.0) == 0.0
    assert formats.e4m3(448).bits == 0x7E
    assert evaluate([(formats.e4m3(math.nan) == math.nan).term], {}) == [0]
    assert formats.decode(math.inf, dtype=formats.e5m2) == math.inf


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: formats.encode(1.0, formats.e4m3), TypeError, "rounding"),
        (lambda: formats.encode(1.0, formats.e4m3, rounding="up", saturate=True), ValueError, "one of 'rn'"),
        (lambda: formats.encode(1.0, formats.ue8m0, rounding="rn", saturate=True), ValueError, "one of 'rz', 'rp'"),
        (lambda: formats.encode(1.0, np.uint8, rounding="rn", saturate=True), TypeError, "format is one of"),
        (lambda: formats.decode(np.zeros(2, np.uint8)), TypeError, "takes a narrow float, not u8"),
        (lambda: formats.decode(np.full(2, 0x21, np.uint8).view(ml_dtypes.float4_e2m1fn)), OverflowError, "unpack"),
        (lambda: formats.e4m3(0.3), OverflowError, "cannot hold 0.3"),
        (lambda: formats.e4m3(u8(1)), TypeError, "from_bits"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def least_power(n):
    return next(1 << k for k in range(10) if 1 << k >= n)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_references_are_exact_or_undefined(dtype):
    numbers = range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    column = np.array(numbers, dtype)

    def fitting(values):
        return [value if value in numbers else None for value in values]

    binary = {
        reference.floor_div: lambda a, b: math.floor(a / b) if b else None,
        reference.ceil_div: lambda a, b: math.ceil(a / b) if b else None,
        reference.round_up: lambda a, b: math.ceil(a / b) * b if b > 0 else None,
    }
    for model, plain in binary.items():
        got = model(column[:, None], column, masked=True).ravel().tolist()
        assert got == fitting(plain(a, b) for a in numbers for b in numbers), model
    unary = {
        reference.floor_log2: lambda n: math.floor(math.log2(n)) if n > 0 else None,
        reference.ceil_log2: lambda n: math.ceil(math.log2(n)) if n > 0 else None,
        reference.next_power_of_2: least_power,
        reference.is_power_of_2: lambda n: n == least_power(n),
    }
    for model, plain in unary.items():
        assert model(column, masked=True).tolist() == fitting(map(plain, numbers)), model


def test_ulps_and_closeness_against_numpy():
    x = np.array([-np.inf, -1.5, -6e-8, -0.0, 0.0, 6e-8, 1.0, 1.001, 65504, np.inf], np.float16)
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    places = np.searchsorted(np.unique(every[~np.isnan(every)]), x)
    assert (reference.ulp_distance(x[:, None], x) == abs(places[:, None] - places)).all()
    assert reference.ulp_distance(np.float16("nan"), x).tolist() == [2**64 - 1] * len(x)
    wide = np.append(x, np.nan).astype(np.float64)
    for relative, absolute in ((1e-3, 0.0), (0.0, 1e-7), (0.0, 0.0)):
        close = np.isclose(wide[:, None], wide, relative, absolute)
        assert (reference.is_close(wide[:, None], wide, relative, absolute) == close).all()


def test_permutations_and_bank_conflicts_against_plain_python():
    before, after = np.random.default_rng(0).integers(0, 3, (2, 200, 4), np.uint8)
    assert reference.is_permutation(before, after).tolist() == (np.sort(before) == np.sort(after)).all(-1).tolist()
    lanes, strides = np.arange(32, dtype=np.uint32), np.arange(34, dtype=np.uint32)
    for size in (4, 8, 16):
        free = reference.is_conflict_free(strides[:, None] * lanes * size, size=size)
        assert free.tolist() == [stride == 0 or stride % 2 == 1 for stride in range(34)]
