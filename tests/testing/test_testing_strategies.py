import ml_dtypes
import numpy as np
import pytest
from hypothesis import Phase, find, given, settings

from gpuspec import bf16, f32, s32, sint, u32, u128
from warpproof import testing

FLOATS = [np.float16, bf16, f32, np.float64, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
SEARCH = settings(max_examples=1000, phases=[Phase.generate])


def as_double(x):
    with np.errstate(invalid="ignore"):
        return np.asarray(x).astype(np.float64)


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_reach_subnormals_nans_and_negative_zero(dtype):
    tiny = float(ml_dtypes.finfo(testing.edge_values(dtype).dtype).smallest_normal)
    for wanted in (np.isnan, lambda x: 0 < abs(x) < tiny, lambda x: (x == 0) & np.signbit(x)):
        assert wanted(as_double(find(testing.values(dtype), lambda x, w=wanted: w(as_double(x)), settings=SEARCH)))
        assert any(wanted(x) for x in as_double(testing.edge_values(dtype)))


def test_signalling_nans_keep_their_bits():
    def signalling(x):
        return (0x7F800000 < x.view(np.uint32)) & (x.view(np.uint32) < 0x7FC00000)

    assert signalling(find(testing.arrays(f32), lambda x: signalling(x).any(), settings=SEARCH)).any()


@pytest.mark.parametrize(("dtype", "wanted"), [(u32, 2**32 - 1), (u32, 2**31 + 1), (s32, -(2**31)), (sint(5), -16)])
def test_integers_reach_the_wrap_points(dtype, wanted):
    assert wanted in testing.edge_values(dtype)
    assert find(testing.values(dtype), lambda x: x == wanted, settings=settings(SEARCH, max_examples=20000)) == wanted


@given(testing.values(f32, allow_nan=False, allow_infinity=False))
def test_finite_floats_on_request(x):
    assert x.dtype == np.float32
    assert np.isfinite(x)


@pytest.mark.parametrize("target", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_a_tie_lies_where_the_rounded_value_changes(target):
    @given(testing.ties(f32, target))
    def check(x):
        around = (x.view(np.uint32) + np.array([-2, 2])).astype(np.uint32).view(np.float32)
        with np.errstate(over="ignore"):
            below, above = around.astype(target)
        assert below != above

    check()


@given(testing.warps(bf16, 64), testing.arrays(s32, (40, 32)), testing.member_masks())
def test_shapes_and_types(warp, block, mask):
    assert (warp.shape, warp.dtype) == ((64,), ml_dtypes.bfloat16)
    assert (block.shape, block.dtype) == ((40, 32), np.int32)
    assert 0 < mask < 2**32


def test_a_warp_can_have_one_lane_apart():
    warp = find(testing.warps(u32), lambda x: (x != x[0]).sum() == 1, settings=SEARCH)
    assert len(set(warp)) == 2


@pytest.mark.parametrize("dtype", [u128, np.complex64, str])
def test_other_types_are_refused(dtype):
    with pytest.raises(TypeError, match="no integer or float type"):
        testing.values(dtype)


def test_ties_need_a_narrower_target():
    with pytest.raises(ValueError, match="more fraction bits"):
        testing.ties(bf16, f32)
