import ml_dtypes
import numpy as np
import pytest
from hypothesis import given

from gpuspec import f32, model, u32
from warpproof.testing import arrays, assert_matches, edge_values


@model
def halved(x: f32) -> f32:
    return x * 0.5


@model
def quotient(n: u32, d: u32) -> u32:
    return n // d


def floats(*patterns):
    return np.array(patterns, np.uint32).view(np.float32)


def same(x):
    return x


def halve(x):
    with np.errstate(invalid="ignore"):
        return x * np.float32(0.5)


def halve_and_flush(x):
    result = halve(x)
    return np.where(np.abs(result) < 2.0**-126, np.copysign(np.float32(0), x), result)


@given(arrays(f32))
def test_a_right_function_passes(x):
    assert_matches(halve, halved, x)


def test_a_fault_on_subnormals_is_shown_in_hex_and_as_a_value():
    with pytest.raises(AssertionError) as failure:
        assert_matches(halve_and_flush, halved, floats(0x3F800000, 0x00800000))
    assert str(failure.value).splitlines() == [
        "the result differs from the oracle's in 1 of 2 elements (bit for bit; any NaN equals any other)",
        "at index [1]:",
        "  argument 0: 0x00800000 = 1.1754944e-38",
        "  got:        0x00000000 = 0.0",
        "  wanted:     0x00400000 = 5.877472e-39 (subnormal)",
        "  apart:      4194304 ulp",
    ]


def test_the_strategies_find_that_fault():
    @given(arrays(f32))
    def check(x):
        assert_matches(halve_and_flush, halved, x)

    with pytest.raises(AssertionError, match="subnormal"):
        check()


@pytest.mark.parametrize(
    ("got", "wanted", "options", "passes"),
    [
        (0x80000000, 0, {}, False),
        (0x80000000, 0, {"ulps": 1}, True),
        (0x80000001, 1, {"ulps": 1}, False),
        (0x80000001, 1, {"ulps": 2}, True),
        (0x3F800002, 0x3F800000, {"ulps": 1}, False),
        (0x3F7FFFFF, 0x3F800000, {"ulps": 1}, True),
        (0x7F800000, 0x7F7FFFFF, {"ulps": 9}, False),
        (0x7F800001, 0x7F800000, {"ulps": 9}, False),
        (0x7FC00000, 0xFFFFFFFF, {}, True),
        (0x7FC00000, 0x7FC00001, {"nans": "bits", "ulps": 9}, False),
        (0x7FC00000, 0x7FC00000, {"nans": "bits"}, True),
        (0x7FC00000, 0x7FC00000, {"nans": "never"}, False),
    ],
)
def test_ulps_and_nan_policies(got, wanted, options, passes):
    arguments = (lambda: floats(got), lambda: floats(wanted))
    if passes:
        assert_matches(*arguments, **options)
    else:
        with pytest.raises(AssertionError, match="differs"):
            assert_matches(*arguments, **options)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, np.float64, np.int64, np.bool_])
def test_one_flipped_bit_is_seen_in_any_type(dtype):
    def flipped(x):
        x.view(np.uint8)[0] ^= 1
        return x

    assert_matches(same, same, edge_values(dtype))
    with pytest.raises(AssertionError, match="in 1 of"):
        assert_matches(flipped, same, edge_values(dtype))


def test_ulps_do_not_loosen_integers():
    with pytest.raises(AssertionError, match=r"0xffffffff = -1"):
        assert_matches(lambda x: x - 1, same, np.zeros(1, np.int32), ulps=4)


def test_undefined_elements_are_left_out_but_some_must_remain():
    def divide(n, d):
        return n // np.maximum(d, 1)

    assert_matches(divide, quotient, np.uint32([7, 7]), np.uint32([0, 2]))
    with pytest.raises(AssertionError, match="nothing was compared"):
        assert_matches(divide, quotient, np.uint32([7]), np.uint32([0]))
    with pytest.raises(AssertionError, match="nothing was compared"):
        assert_matches(same, same, np.uint32([]))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.astype(np.float64), "is float64 of shape"),
        (lambda x: x[:1], r"shape \(1,\)"),
        (lambda x: (x, x), "gives 2 results"),
        (lambda x: np.ma.masked_all_like(x), "is masked"),
    ],
)
def test_another_type_or_shape_is_a_failure(function, message):
    with pytest.raises(AssertionError, match=message):
        assert_matches(function, same, floats(1, 1))


def test_python_numbers_take_the_other_sides_type():
    assert_matches(np.uint32, lambda n: n, 7)
    with pytest.raises(AssertionError):
        assert_matches(np.uint8, lambda n: n + 256, 7)


@pytest.mark.parametrize("options", [{"ulps": -1}, {"ulps": 0.5}, {"nans": "equal"}, {"library": "jax"}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        assert_matches(same, same, floats(1), **options)


def test_a_kernel_that_returns_nothing_is_explained():
    with pytest.raises(TypeError, match="returned None"):
        assert_matches(lambda x: None, same, floats(1))
