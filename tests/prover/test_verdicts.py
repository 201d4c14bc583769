"""Which models count as counterexamples and witnesses, what a result trusts, and the advice that it gives."""

import re
import typing
from dataclasses import replace
from pathlib import Path

import pytest

from gpuspec import Loop, f32, ptx, u8, u32, where
from gpuspec.terms import FALSE, TRUE, Symbol, bits, const
from gpuspec.terms import build as T
from warpproof import assume, claim, invariant, prove
from warpproof.core.errors import LimitReached
from warpproof.core.limits import Limit
from warpproof.core.obligation import Check, Obligation, Problem
from warpproof.core.options import Options
from warpproof.core.results import Result, Verdict
from warpproof.prover import Questions, decide, stopped_result
from warpproof.prover.schedule import STEPS
from warpproof.prover.verdicts.stops import ADVICE
from warpproof.solvers.session import Session

RARE = 0x9E3779B9
DRAFT = Result(name="claim", verdict=Verdict.UNKNOWN)


def guess():
    return u32.unspecified("a counter", "overapproximation")


def test_a_counterexample_that_needs_no_nondeterministic_value_is_preferred():
    @claim
    def two_faults(n: u32):
        return where(n < 1 << 31, u32.unspecified("an absent lane") == 7, n * RARE != (0x80000123 * RARE) % 2**32)

    example = prove(two_faults).counterexample
    assert (example.inputs, example.choices, example.first_failing) == ({"n": "0x80000123"}, [], False)


def test_else_one_that_needs_only_the_ordinary_outcome():
    @claim
    def two_faults(n: u32, m: u32):
        return (n * RARE + m + u32.unspecified("an error") != 12345) | (m != 0)

    assert {choice.bits for choice in prove(two_faults).counterexample.choices} == {"0x0"}


def test_a_failure_that_needs_a_nondeterministic_value_is_still_one():
    result = prove(claim(lambda: u32.unspecified("an absent lane") != 7))
    assert [(choice.name, choice.bits) for choice in result.counterexample.choices] == [("an absent lane", "0x7")]


def test_a_real_failure_is_found_beside_one_that_rests_on_an_overapproximation():
    @claim
    def hides_a_fault(n: u32):
        return (guess() != n) & (n * RARE != 12345)

    assert int(prove(hides_a_fault).counterexample.inputs["n"], 16) * RARE % 2**32 == 12345


def reciprocal(x):
    return f32.from_bits(ptx.evaluate("rcp.approx.f32", x))


@pytest.mark.parametrize(("divisor", "verdict"), [(4, "unknown"), (5, "refuted")])
def test_a_guess_in_integer_arithmetic_refutes_only_if_every_error_fails(divisor, verdict):
    @claim
    def divides(n: u8, d: f32):
        assume(d == 4.0)
        quarter = (reciprocal(d) * 2.0**16).to_int(u32)
        return u32(n) * quarter >> 16 == u32(n // divisor)

    result = prove(divides)
    assert result.verdict == verdict
    assert ("the error of rcp.approx.f32" in result.message) == (verdict == "unknown")


def test_an_approximation_that_stays_a_float_refutes_within_its_bound():
    @claim
    def is_exact(d: f32):
        assume(d == 4.0)
        return reciprocal(d) == 0.25

    assert prove(is_exact).verdict == "refuted"


@pytest.mark.parametrize(("escape", "verdict"), [(False, "unknown"), (True, "proved")])
def test_a_witness_must_not_rest_on_an_overapproximation(escape, verdict):
    @claim
    def assumes_a_guess(n: u32):
        assume((guess() == 77) | ((n * RARE == 12345) & escape))
        return n + 1 != n

    result = prove(assumes_a_guess)
    assert result.verdict == verdict
    assert ("over-approximation: a counter" in result.message) == (verdict == "unknown")


def test_a_failure_of_the_debug_build_keeps_its_build_when_the_other_is_open():
    def build(name, kind):
        return Obligation(inputs=(), checks=(Check(reached=TRUE, holds=FALSE, kind=kind),), witness=TRUE, build=name)

    problem = Problem(obligations=(build("optimised", "limit"), build("debug", "assertion")))
    assert decide(DRAFT, problem, Session(Options())).counterexample.build == "debug"


@pytest.mark.parametrize("limit", typing.get_args(Limit))
def test_advice_follows_the_limit_and_not_the_words(limit):
    stop = LimitReached("out of time, out of memory, too many turns", limit=limit)
    assert stopped_result(DRAFT, stop, Session(Options())).hint.startswith(ADVICE[limit])


def test_compiled_code_is_offered_the_flag_for_its_loops():
    stop = LimitReached("a loop", limit="iterations")
    assert "--max-turns" in stopped_result(replace(DRAFT, origin="cuda"), stop, Session(Options())).hint


def countdown(n):
    return Loop(condition=lambda n: n != 0, step=lambda n: (n - 1,), max_turns=2).run(n)[0]


def too_few_turns(n: u32):
    return countdown(n) == 0


def measure_that_grows(n: u32):
    with invariant(lambda n: n >= 0, decreases=lambda n: ~n):
        return countdown(n) == 0


@pytest.mark.parametrize(("function", "limit"), [(too_few_turns, "iterations"), (measure_that_grows, "invariant")])
def test_a_claim_gets_the_advice_for_the_limit_that_it_hit(function, limit):
    assert prove(claim(function)).hint == ADVICE[limit]


def test_the_log_says_which_step_decided_which_assertion_and_why_the_others_gave_up():
    @claim
    def adds(a: u32, b: u32):
        return (a & b) + (a | b) == a + b

    result = prove(adds)
    outcomes = {run.step: run.outcome for run in result.steps if run.subject.startswith("test_verdicts.py:")}
    assert outcomes["enumeration"] == "gave up: too many inputs"
    assert outcomes["bit-blasting"] == "proved"


def test_questions_keep_what_their_answers_trust():
    questions, x = Questions(Options(timeout=600)), T.var(Symbol("x"), bits(8))
    square = T.mul(x, x)
    assert questions.feasible(T.eq(square, const(x.sort, 49)), 600) is True
    assert questions.model(T.eq(square, const(x.sort, 49)), 600)[x] ** 2 % 256 == 49
    assert not any("every input" in note for note in questions.trusts)
    assert questions.feasible(T.eq(square, const(x.sort, 5)), 600) is False
    assert any("every input" in note for note in questions.trusts)


def test_the_manual_lists_every_step():
    section = (
        (Path(__file__).parents[2] / "docs/trust.md").read_text().split("## How the prover works")[1].split("\n## ")[0]
    )
    assert set(re.findall(r"^\| ([a-z][a-z -]+) \|", section, re.MULTILINE)) == STEPS | {"case splits", "induction"}


def two_builds(optimised, debug):
    """Each build is a condition on two nondeterministic values, and their serial numbers."""

    def build(name, holds, serials):
        a, b = (T.var(Symbol("a lane", "unspecified", serial), bits(32)) for serial in serials)
        return Obligation(inputs=(), checks=(Check(reached=TRUE, holds=holds(a, b)),), witness=TRUE, build=name)

    problem = Problem(obligations=(build("optimised", *optimised), build("debug", *debug)))
    return decide(DRAFT, problem, Session(Options()))


def adds_up(a, b):
    return T.eq(T.add(T.and_(a, b), T.or_(a, b)), T.add(a, b))


def test_builds_that_differ_only_in_their_numbering_share_one_proof():
    result = two_builds((adds_up, (1, 2)), (adds_up, (2, 3)))
    assert result.verdict == "proved"
    assert {run.subject for run in result.steps if run.step == "bit-blasting"} == {"optimised build"}


def test_a_counterexample_of_the_second_build_has_its_own_numbering():
    def not_7_and_9(a, b):
        return T.or_(T.ne(a, const(a.sort, 7)), T.ne(b, const(b.sort, 9)))

    example = two_builds((adds_up, (1, 2)), (not_7_and_9, (2, 3))).counterexample
    assert {choice.serial: choice.bits for choice in example.choices} == {2: "0x7", 3: "0x9"}
