"""The models of DeepGEMM, Dr.Jit and the dividers, called as an oracle."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuspec import Float, Lanes, UndefinedError, deepgemm, dividers, drjit, f16, f32, s32, u16, u32, u64
from gpuspec.oracle import Model
from warpproof.gpu.calls import trace_call
from warpproof_catalogue.references import deepgemm as plain_deepgemm
from warpproof_catalogue.references import dividers as plain_dividers
from warpproof_catalogue.references import drjit as plain_drjit

PAIRS = plain_deepgemm.PAIRS + plain_drjit.PAIRS + plain_dividers.PAIRS


def values_like(shape):
    if isinstance(shape, tuple):
        return st.tuples(*map(values_like, shape))
    if isinstance(shape, Lanes):
        return st.lists(values_like(shape[0]), min_size=len(shape), max_size=len(shape))
    if isinstance(shape, Float):
        # The oracle reads every Python NaN as the canonical one; arrays keep a NaN's sign.
        return st.floats(width=shape.width).map(lambda x: math.nan if math.isnan(x) else x)
    edges = [shape.min, shape.max, shape.max - 1, 0, 1, *([-1] if shape.signed else [])]
    return st.integers(shape.min, shape.max) | st.sampled_from(edges)


def spelled(result):
    """Tells -0 from +0, makes all NaNs one, and shows what is undefined as None."""
    if isinstance(result, np.ndarray | np.generic):
        result = result.tolist() if result is not np.ma.masked else None
    return [spelled(part) for part in result] if isinstance(result, tuple | list) else repr(result)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_model_matches_plain_python(pair):
    shapes = trace_call(pair.model, pair.fixed, pair.dtype, pair.lanes).inputs
    strategies = {name: pair.values[name] if name in pair.values else values_like(shapes[name]) for name in shapes}

    @settings(max_examples=10 if isinstance(shapes.get("values"), Lanes) else 50)
    @given(st.fixed_dictionaries(strategies))
    def compare(inputs):
        got = pair.model(**inputs, **pair.fixed, dtype=pair.dtype, masked=True)
        assert spelled(got) == spelled(pair.implementation(*[inputs[name] for name in shapes], **pair.fixed))

    compare()


def test_every_model_is_compared():
    models = {getattr(module, name) for module in (deepgemm, drjit, dividers) for name in module.__all__}
    compared_below = {drjit.reduction_init, drjit.memcpy_cast}
    assert {model for model in models if isinstance(model, Model)} == {pair.model for pair in PAIRS} | compared_below


@pytest.mark.parametrize("dtype", [np.uint32, np.int32, np.uint64, np.int64])
def test_integer_reductions_start_from_numpys_limits(dtype):
    starts = [drjit.reduction_init(op, dtype) for op in ("add", "mul", "max", "min", "or", "and")]
    assert starts == [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max, 0, ~dtype(0)]


@pytest.mark.parametrize(("dtype", "least_of_nothing"), [(f16, 65504), (f32, math.inf), (np.float64, math.inf)])
def test_float_reductions_start_as_shipped(dtype, least_of_nothing):
    starts = [drjit.reduction_init(op, dtype) for op in ("add", "mul", "max", "min")]
    assert starts == [0, 1, -math.inf, least_of_nothing]


@given(st.lists(st.integers(0, 2**32 - 1), min_size=1))
def test_memcpy_cast_is_numpys_view(words):
    patterns = np.array(words, np.uint32)
    floats = drjit.memcpy_cast(np.float32, patterns)
    assert floats.dtype == np.float32
    assert floats.tobytes() == patterns.tobytes()


def test_arrays_broadcast_through_generator_and_divider():
    n = np.random.default_rng(1).integers(0, 2**32, (100, 1), np.uint32)
    d = np.array([1, 2, 3, 7, 2**31, 2**31 + 1, 2**32 - 1], np.uint32)
    q, r = drjit.div_rem(drjit.make_divisor(d), n)
    assert (q == n // d).all()
    assert (r == n % d).all()


def test_known_values():
    assert drjit.make_divisor(7) == (0x24924925, 2, 7)
    assert dividers.llama_fast_div_modulo(2**32 - 1, dividers.llama_init_fastdiv_values(7))[0] == 76695844
    assert deepgemm.align(2**32 - 1, 3, dtype=u32) == 0
    assert deepgemm.get_e4m3_sf_and_sf_inv((0.0, math.inf)) == ((0, math.inf), (2.0**127, -math.inf))
    assert drjit.load_with_status(drjit.store_with_status(5, 65536, dtype=u16), dtype=u16) == (5, 0)
    assert drjit.vec_reduce([40000.0] * 8, lambda a, b: drjit.reduction("add", a, b), dtype=f16) == math.inf


@pytest.mark.parametrize("dtype", [u32, s32, u64])
def test_gcd_has_turns_enough_for_its_worst_case(dtype):
    a, b = 1, 2
    while a + b <= dtype.max:
        a, b = b, a + b
    assert deepgemm.constexpr_gcd(a, b, dtype=dtype) == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: deepgemm.ceil_div(1, 0, dtype=u32), UndefinedError, "division by zero"),
        (lambda: deepgemm.ceil_div(2**31 - 1, 1, dtype=s32), UndefinedError, "signed overflow"),
        (lambda: deepgemm.ceil_div(7, 2), TypeError, "dtype="),
        (lambda: deepgemm.constexpr_gcd(4, 6, dtype=u16), TypeError, "does not compile"),
        (lambda: deepgemm.fast_log2_ceil(np.ones(3)), TypeError, "must be float32"),
        (lambda: deepgemm.warp_reduce_sum(np.ones(31, np.uint32)), ValueError, "32 lanes"),
        (lambda: deepgemm.warp_reduce_sum(np.ones(32, np.uint32), lanes_per_group=3), ValueError, "1, 2, 4"),
        (lambda: deepgemm.warp_reduce(np.ones(32, np.uint32), "max"), TypeError, "reduce_max"),
        (lambda: drjit.make_divisor(2**32), OverflowError, "does not fit"),
        (lambda: drjit.div_rem((1, 32, 3), 5), UndefinedError, "shift"),
        (lambda: drjit.reduction_init("xor", u32), ValueError, "'add'"),
        (lambda: drjit.reduction_init("or", f32), TypeError, "does not take f32"),
        (lambda: drjit.vec_reduce((1, 2, 3), drjit.add_, dtype=u32), ValueError, "2, 4 or 8"),
        (lambda: drjit.memcpy_cast(u64, np.float32(1)), TypeError, "differ in width"),
        (lambda: dividers.libdivide_u32_branchfree_gen(1), UndefinedError, "below 2"),
        (lambda: dividers.cutlass_make_fast_divmod(0), UndefinedError, "division by zero"),
        (lambda: dividers.cutlass_make_fast_divmod(-1), UndefinedError, "asserts"),
        (lambda: dividers.pytorch_make_int_divider(2**31), UndefinedError, "asserts"),
    ],
)
def test_bad_input_gets_a_clear_error(call, error, message):
    with pytest.raises(error, match=message):
        call()
