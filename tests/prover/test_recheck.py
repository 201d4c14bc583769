"""`--recheck` gives the claim as stated to a solver, which catches a fault in a step that asks none."""

import pytest

from gpuspec import Loop, u32
from gpuspec.terms import Op, Symbol, bits, const
from gpuspec.terms import build as T
from warpproof import assume, claim, invariant
from warpproof.analysis import intervals
from warpproof.core.obligation import Check, Input, Obligation, Problem
from warpproof.core.options import Options
from warpproof.core.results import Result, Verdict
from warpproof.frontends.python.translate import claim_task
from warpproof.prover import decide
from warpproof.prover.verdicts import recheck
from warpproof.solvers.session import Session

pytest.importorskip("cvc5", reason="needs the recheck extra")
TOP = 0x12345678


@pytest.fixture(autouse=True)
def patient_solver(monkeypatch):
    monkeypatch.setattr(recheck, "_SECONDS", 600)


@pytest.fixture
def sums_never_reach_their_greatest(monkeypatch):
    add = intervals.TRANSFERS[Op.ADD]
    monkeypatch.setitem(intervals.TRANSFERS, Op.ADD, lambda *args: add(*args)._replace(high=add(*args).high - 1))


def decided(problem, **options):
    draft, steps = Result(name="claim", verdict=Verdict.UNKNOWN), frozenset({"normalisation", "bit-blasting"})
    return decide(draft, problem, Session(Options(timeout=600, **options)), steps)


def problem_of(function):
    return claim_task(claim(function), Options().compile).build()


def bounded_sum(bound):
    def sum_is_below(a: u32, b: u32):
        assume((a <= TOP) & (b <= TOP))
        return a + b < bound

    return problem_of(sum_is_below)


def bounded_sum_of_elements(bound):
    array, word, index = Symbol("x"), bits(32), T.var(Symbol("i"), bits(64))
    a, b = T.element(array, word, index), T.element(array, word, const(index.sort, 3))
    small = T.and_(T.ule(a, const(word, TOP)), T.ule(b, const(word, TOP)))
    inputs = (Input(name="x", type="u32", array=array), Input(name="i", type="u64", variables=(index,)))
    check = Check(reached=small, holds=T.ult(T.add(a, b), const(word, bound)))
    return Problem(obligations=(Obligation(inputs=inputs, checks=(check,), witness=small),))


@pytest.mark.parametrize("make", [bounded_sum, bounded_sum_of_elements])
def test_a_false_proof_from_the_range_analysis_is_an_error(make, sums_never_reach_their_greatest):
    assert decided(make(2 * TOP)).verdict == "proved", "the planted fault must give a false proof"
    result = decided(make(2 * TOP), recheck=True)
    assert result.verdict == "error"
    assert "fails as stated" in result.message


@pytest.mark.parametrize("make", [bounded_sum, bounded_sum_of_elements])
def test_a_confirmed_proof_no_longer_trusts_the_steps(make):
    plain, confirmed = decided(make(2 * TOP + 1)), decided(make(2 * TOP + 1), recheck=True)
    assert any("interval analysis" in note for note in plain.trusts)
    assert (confirmed.verdict, confirmed.method, confirmed.trusts) == ("proved", plain.method, [recheck.TRUSTS])


def test_a_proof_by_induction_is_neither_confirmed_nor_doubted():
    def ends_at_zero(n: u32):
        with invariant(lambda n: n >= 0, decreases=lambda n: n):
            return Loop(condition=lambda n: n != 0, step=lambda n: (n - 1,), max_turns=2).run(n)[0] == 0

    result = decided(problem_of(ends_at_zero), recheck=True)
    assert (result.verdict, result.trusts) == ("proved", decided(problem_of(ends_at_zero)).trusts)
