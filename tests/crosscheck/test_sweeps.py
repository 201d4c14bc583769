"""Whole domains. The small ones also run with g++ in the GPU's place."""

import pytest

from gpuspec import bf16, deepgemm, f32, model, s8, u8, u16, u32
from gpuspec.terms import Op
from warpproof import UsageError, assume, claim
from warpproof.crosscheck import api, sweep
from warpproof.gpu import emitter
from warpproof_catalogue.device_calls.sweeps import fast_log2_ceil_of_normals


@pytest.fixture
def on_device(device, monkeypatch):
    monkeypatch.setattr(api, "open_device", lambda: device)


@model
def quotient(n: u8, d: u8) -> tuple[u8, u32]:
    return n // d, u32(n % d)


@model
def halved(x: u16) -> f32:
    return f32(bf16.from_bits(x)) * 0.5


@claim
def sum_grows(a: u8, b: s8):
    assume(b > 0)
    return a + u8(b) > a


def test_a_right_function_is_compared_wherever_the_model_has_a_result(on_device):
    result = sweep(quotient, "wp_both((unsigned char)(n / d), unsigned(n % d))")
    assert (result.inputs, result.mismatches, result.least) == (256 * 255, 0, None)


def test_mismatches_are_counted_and_the_least_is_shown(on_device):
    result = sweep(quotient, "wp_both((unsigned char)(n / d), unsigned(n > 249 && d == 7 ? 9 : n % d))")
    assert result.mismatches == 6
    assert result.least.inputs == {"n": "0xfa", "d": "0x7"}
    assert (result.least.got.bits, result.least.wanted.bits) == ("0x9", "0x5")


def test_a_kernel_that_is_wrong_only_on_subnormals_is_caught(on_device):
    exact = "__uint_as_float(x << 16) * 0.5f"
    assert sweep(halved, exact).mismatches == 0
    flushed = sweep(halved, f"float y = {exact}; return fabsf(y) < 0x1p-126f ? y * 0.0f : y;")
    assert (flushed.mismatches, flushed.least.inputs) == (2 * 255, {"x": "0x1"})


def test_a_claim_is_swept_within_its_assumptions(on_device):
    result = sweep(sum_grows)
    assert (result.inputs, result.mismatches) == (256 * 127, sum(range(128)))
    assert result.least.inputs == {"a": "0x81", "b": "0x7f"}


def test_a_fault_in_the_emitter_is_not_reported_as_a_counterexample(on_device, monkeypatch):
    monkeypatch.setitem(emitter._EXPRESSIONS, Op.UREM, "{1} ? {0} % {1} + 1 : {0}")
    with pytest.raises(UsageError, match="the emitted CUDA fails at n = 0x0, d = 0x1, and the evaluator does not"):
        sweep(quotient, "wp_both((unsigned char)(n / d), unsigned(n % d))")


def test_what_cannot_be_swept_is_an_error(on_device):
    @claim
    def vacuous(a: u8):
        assume(a * 2 == 1)
        return a == 0

    with pytest.raises(UsageError, match="nothing was compared"):
        sweep(vacuous)
    with pytest.raises(UsageError, match=r"the limit is 2\^40"):
        sweep(deepgemm.ceil_div, "a / b", dtype=u32)
    with pytest.raises(UsageError, match="the model returns 8 bytes"):
        sweep(quotient, "n / d")
    with pytest.raises(TypeError, match="a @model and the CUDA expression"):
        sweep(quotient)


def test_all_floats(gpu):
    assert sweep(fast_log2_ceil_of_normals, "int e; return frexpf(x, &e) == 0.5f ? e - 1 : e;").mismatches == 0
    wrong = sweep(fast_log2_ceil_of_normals, "int e; frexpf(x, &e); return e;")
    assert (wrong.inputs, wrong.mismatches, wrong.least.inputs) == (254 << 23, 254, {"x": "0x800000"})


def test_forty_bits(gpu):
    @claim
    def one_pair_fails(a: u8, b: u32):
        return (a != 0xFE) | (b != 0xFFFFFFFF)

    result = sweep(one_pair_fails)
    assert (result.inputs, result.mismatches, result.least.inputs) == (2**40, 1, {"a": "0xfe", "b": "0xffffffff"})


def test_an_error_beyond_the_bound_of_an_approximation_is_caught(gpu):
    code = 'float y; asm("rcp.{}.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); return __float_as_uint(y) + {};'
    assert sweep(deepgemm.fast_rcp, code.format("approx", "0")).mismatches == 0
    result = sweep(deepgemm.fast_rcp, code.format("rn", "(x == 3) * 2 + (x == 5)"))
    assert (result.mismatches, result.least.inputs) == (1, {"x": "0x40400000"})
