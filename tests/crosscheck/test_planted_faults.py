"""A check that cannot fail shows nothing, so each kind of check meets a fault here."""

import math
from dataclasses import replace

import pytest

from gpuspec import Lanes, cuda, f32, model, ptx, u8, u32, where
from gpuspec.terms import Op
from warpproof import claim
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.cases import DevicePair, Pair
from warpproof.crosscheck.on_gpu.functions import FunctionComparison
from warpproof.crosscheck.on_gpu.python_claims import GpuClaimTrial, RealFunctions
from warpproof.crosscheck.pairs import case_draft, plain_check
from warpproof.crosscheck.recording import recorded_checks
from warpproof.crosscheck.trial import Crosscheck, Settings
from warpproof.frontends.python.translate import claim_task
from warpproof.gpu import emitter, recorded
from warpproof.gpu.forms import all_forms
from warpproof_catalogue.references.c_numbers import fused


@model
def flushing_product(a: f32, b: f32) -> f32:
    return where((a * b).is_subnormal(), a * 0.0 * b, a * b)


@model
def average(a: u32, b: u32) -> u32:
    return (a + b) >> 1


@model
def quotient(n: u32, d: u32) -> u32:
    return n // d


@model
def rotated(x: Lanes[u32]) -> Lanes[u32]:
    return cuda.shfl_down(x, 1)


def run(pair):
    return plain_check(pair).run(Settings())


def on_device(pair, device):
    return Crosscheck(case_draft(pair, ""), lambda: FunctionComparison(pair, device, CompileOptions()))


def claim_on_device(a_claim, pairs, device):
    task = claim_task(a_claim, CompileOptions())
    return Crosscheck(task.draft, lambda: GpuClaimTrial(task, RealFunctions(pairs, device, CompileOptions())))


def test_a_model_that_is_wrong_only_on_subnormals():
    example = run(Pair(flushing_product, lambda a, b: fused(a, b, -0.0, 32))).counterexample
    assert 0 < int(example.got.bits, 16) < 0x800000
    assert example.wanted.bits == "0x0"


def test_a_mismatch_is_shrunk_to_where_it_starts():
    check = plain_check(Pair(average, lambda a, b: (a + b) // 2))
    example = check.run(Settings()).counterexample
    assert sum(int(bits, 16) for bits in example.inputs.values()) == 2**32
    assert check.replay(example).counterexample == example


def test_a_wrong_lane_is_named():
    example = run(Pair(rotated, lambda x: x[1:] + x[:1])).counterexample
    assert [lane.lane for lane in example.lanes if lane.failed] == [example.thread] == [31]
    assert sorted(example.inputs["x"]) == ["0x0"] * 31 + ["0x1"]


def test_both_sides_must_be_undefined_at_the_same_places():
    total = Pair(quotient, lambda n, d: n // max(d, 1))
    assert "the model leaves result undefined" in run(total).counterexample.message
    assert run(replace(total, undefined="ignore")).verdict == "sampled"
    partial = Pair(quotient, lambda n, d: n // d if d > 1 else None)
    assert run(partial).counterexample.inputs == {"n": "0x0", "d": "0x1"}


def test_shrinking_stays_inside_the_given_values():
    example = run(Pair(quotient, lambda n, d: n // d + (n > 99), values={"d": range(50, 2**32)})).counterexample
    assert example.inputs["n"] == "0x64"
    assert int(example.inputs["d"], 16) >= 50


@pytest.mark.parametrize(
    ("pair", "verdict"),
    [
        (Pair(average, lambda a, b: (a + b) % 2**32 // 2 + 2**32), "error"),
        (Pair(flushing_product, lambda a, b: math.pi), "error"),
        (Pair(average, lambda a, b: 1 // 0), "error"),
        (Pair(average, max, domain=lambda a, b: False), "unknown"),
    ],
)
def test_a_broken_implementation_is_no_pass(pair, verdict):
    assert run(pair).verdict == verdict


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("mul.rn.f32", "mul.rn.ftz.f32"),
        ("mul.hi.s32", "mul.hi.u32"),
        ("cvt.rn.f16x2.f32", "cvt.rz.f16x2.f32"),
        ("rsqrt.approx.f32", "rcp.approx.f32"),
    ],
)
def test_recorded_rows_catch_a_wrong_instruction(right, wrong, monkeypatch):
    monkeypatch.setitem(all_forms(), right, replace(all_forms()[right], apply=ptx.instruction(wrong).apply))
    (check,) = [check for check in recorded_checks(recorded.read()) if check.draft.name == f"ptx.{right}"]
    assert check.run(Settings()).verdict == "refuted"


def test_real_code_catches_a_model_that_flushes(device):
    result = on_device(DevicePair(flushing_product, "a * b"), device).run(Settings())
    assert 0 < int(result.counterexample.got.bits, 16) < 0x800000
    assert on_device(DevicePair(cuda.fmul, "a * b"), device).run(Settings()).verdict == "sampled"


def test_a_claim_that_rests_on_a_wrong_model_is_an_error(device):
    @claim
    def commutes(a: u32, b: u32):
        return average(a, b) == average(b, a)

    right = claim_on_device(commutes, [DevicePair(average, "(a + b) / 2")], device).run(Settings())
    assert (right.verdict, right.method) == ("sampled", "with the real functions on the GPU")
    wrong = claim_on_device(commutes, [DevicePair(average, "(a & b) + (a ^ b) / 2")], device).run(Settings())
    assert wrong.verdict == "error"
    assert "and the real function differ" in wrong.message


def test_a_fault_in_the_emitter_is_an_error(device, monkeypatch):
    @claim
    def wraps(a: u8):
        return (a + 200 < a) == (a > 55)

    assert claim_on_device(wraps, [], device).run(Settings()).verdict == "sampled"
    monkeypatch.setitem(emitter._EXPRESSIONS, Op.ADD, "{0} + {1}")
    result = claim_on_device(wraps, [], device).run(Settings())
    assert result.verdict == "error"
    assert "the emitted CUDA and the evaluator differ" in result.message
