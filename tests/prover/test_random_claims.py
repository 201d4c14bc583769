"""A quick sample of the random claims, and proof that they would catch a prover that lies."""

from collections import Counter
from dataclasses import replace
from functools import partial
from random import Random

import pytest

from gpuspec.terms import Op
from gpuspec.terms import build as T
from prover import trials
from prover.random_claims import plain_claim
from prover.structured_claims import MAKERS, random_claim
from prover.trials import try_claim, try_seed
from warpproof.analysis import intervals
from warpproof.analysis.integers.translation import Translation
from warpproof.core.options import Options
from warpproof.frontends.python import induction, tracer
from warpproof.prover import bit_sums, memory
from warpproof.prover.integers import search
from warpproof.prover.lifting.branch import Branch
from warpproof.prover.long_division import lemmas
from warpproof.prover.normal import folds
from warpproof.prover.outcome import Subgoals
from warpproof.prover.steps import cut_points, splitting, trichotomy
from warpproof.prover.verdicts import decide
from warpproof.solvers import llvm_ir

_SECONDS = 0.5


def test_no_answer_is_wrong():
    """A step alone may leave a claim open, so each kind must also be seen to be proved, and to be tried where false."""
    outcomes = [outcome for seed in range(400) for outcome in try_seed(seed, _SECONDS)]
    assert [outcome.wrong for outcome in outcomes if outcome.wrong] == []
    kinds = {"integers", "lanes", "floats", *MAKERS}
    assert kinds <= {each.kind for each in outcomes if each.answer == "proved"}
    assert kinds <= {each.kind for each in outcomes if each.truth == "refuted"}
    assert sum(outcome.answer != "unknown" for outcome in outcomes) > len(outcomes) / 2


def test_the_claims_are_seeded_and_a_fair_mix():
    claims = [random_claim(seed) for seed in range(300)]
    assert str(claims[7]) == str(random_claim(7))
    truths = Counter(claim.truth for claim in claims)
    assert min(truths["proved"], truths["refuted"]) > 100 > truths["vacuous"] > 0
    assert {claim.kind for claim in claims} == {"integers", "lanes", "floats", "planted", *MAKERS}


def _remainders_one_too_small(monkeypatch):
    confine = Branch.confine
    monkeypatch.setattr(Branch, "confine", lambda self, p, low, high: confine(self, p, low, high and high - 1))
    return "lifted leaf"


def _sums_never_reach_their_greatest(monkeypatch):
    add = intervals.TRANSFERS[Op.ADD]
    monkeypatch.setitem(intervals.TRANSFERS, Op.ADD, lambda *args: add(*args)._replace(high=add(*args).high - 1))
    return "normalised enumeration"


def _float_sums_associate(monkeypatch):
    monkeypatch.setattr(folds, "_IDEMPOTENT", (*folds._IDEMPOTENT, Op.FADD))
    return "normalisation"


def _nothing_wraps(monkeypatch):
    monkeypatch.setattr(Translation, "value", lambda self, term, signed: self.residue(term))
    return "integer arithmetic"


@pytest.mark.parametrize(
    "fault", [_remainders_one_too_small, _sums_never_reach_their_greatest, _float_sums_associate, _nothing_wraps]
)
def test_a_planted_fault_in_the_prover_gives_a_false_proof_that_is_noticed(fault, monkeypatch):
    way = fault(monkeypatch)
    false_claims = (claim for claim in map(plain_claim, range(5000)) if claim.truth == "refuted")
    outcomes = (outcome for claim in false_claims for outcome in try_claim(claim, [way], Options(timeout=_SECONDS)))
    assert any(outcome.answer == "proved" and outcome.wrong for outcome in outcomes)


def _without_obligation(words):
    def plant(monkeypatch):
        require = induction._Induction._require

        def lax(self, condition, message):
            return None if words in message else require(self, condition, message)

        monkeypatch.setattr(induction._Induction, "_require", lax)

    return plant


def _without_checks(kind):
    def plant(monkeypatch):
        add = tracer.Tracer.add

        def lax(self, holds, its_kind, *rest, **details):
            if its_kind == kind:
                self.context = T.and_(self.context, holds)
            else:
                add(self, holds, its_kind, *rest, **details)

        monkeypatch.setattr(tracer.Tracer, "add", lax)

    return plant


def _lemmas_go_unproved(monkeypatch):
    monkeypatch.setattr(decide, "_lemma_gap", lambda *_: None)


def _reads_always_alias(monkeypatch):
    read = memory.Flattened._read

    def aliased(self, term, index):
        earlier = self._reads[term.param]
        return earlier[0][1] if earlier else read(self, term, index)

    monkeypatch.setattr(memory.Flattened, "_read", aliased)


def _the_last_value_is_left_out(monkeypatch):
    few_values = splitting.few_values
    monkeypatch.setattr(splitting, "few_values", lambda *args: few_values(*args)[:-1])


def _equal_factors_are_left_out(monkeypatch):
    step = trichotomy.TRICHOTOMY

    def two_cases(goal, budget):
        outcome = step.run(goal, budget)
        return Subgoals(list(outcome.parts)[1:]) if isinstance(outcome, Subgoals) else outcome

    monkeypatch.setitem(trials.SPLITS, "trichotomy", replace(step, run=two_cases))


def _guesses_go_unproved(monkeypatch):
    monkeypatch.setattr(lemmas.Lemmas, "_is_impossible", lambda *_: True)


def _a_first_remainder_may_be_any_size(monkeypatch):
    equation = lemmas.Equation
    monkeypatch.setattr(lemmas, "Equation", lambda reading, divisor, all_: equation(reading, divisor, all_[:2]))


def _cut_points_go_unproved(monkeypatch):
    monkeypatch.setattr(cut_points, "_is_proved", lambda *_: True)


def _fields_may_just_overflow(monkeypatch):
    bounds = bit_sums._bounds
    monkeypatch.setattr(bit_sums, "_bounds", lambda total: (bounds(total)[0], bounds(total)[1] - 1))


def _products_never_wrap(monkeypatch):
    monkeypatch.setattr(search, "Translation", partial(search.Translation, ignores_wraps=True))


def _half_of_the_inputs_are_tried(monkeypatch):
    module = llvm_ir.module
    monkeypatch.setattr(llvm_ir, "module", lambda condition, index, size: module(condition, index, size // 2))


@pytest.mark.parametrize(
    ("way", "plant"),
    [("integer arithmetic", _products_never_wrap), ("compiled enumeration", _half_of_the_inputs_are_tried)],
)
def test_a_planted_fault_in_a_step_by_itself_is_noticed(way, plant, monkeypatch):
    plant(monkeypatch)
    claims = (claim for claim in map(plain_claim, range(2000)) if (claim.kind, claim.truth) == ("integers", "refuted"))
    outcomes = (outcome for claim in claims for outcome in try_claim(claim, [way], Options(timeout=600)))
    assert any(outcome.answer == "proved" and outcome.wrong for outcome in outcomes)


STRUCTURAL_FAULTS = {
    "an invariant need not start true": ("loops", _without_obligation("starts")),
    "an invariant need not be kept": ("loops", _without_obligation("keep")),
    "a measure need not fall": ("loops", _without_obligation("measure")),
    "a loop's limit is assumed": ("loops", _without_checks("limit")),
    "a lemma need not be true": ("lemmas", _lemmas_go_unproved),
    "a lemma's assumptions are assumed": ("lemmas", _without_checks("step")),
    "all reads at unknown indices alias": ("arrays", _reads_always_alias),
    "a split leaves out a value": ("selections", _the_last_value_is_left_out),
    "a split leaves out an order": ("indices", _equal_factors_are_left_out),
    "a step of a division is taken on sight": ("divisions", _guesses_go_unproved),
    "a division may start from any remainder": ("divisions", _a_first_remainder_may_be_any_size),
    "a quotient is taken on sight": ("chains", _cut_points_go_unproved),
    "a field may overflow by one": ("fields", _fields_may_just_overflow),
}


_SLOW = ("a division may start from any remainder",)


@pytest.mark.parametrize(
    "fault", [pytest.param(fault, marks=[pytest.mark.slow] * (fault in _SLOW)) for fault in STRUCTURAL_FAULTS]
)
def test_a_planted_fault_in_a_rule_gives_a_false_proof_that_is_noticed(fault, monkeypatch):
    kind, plant = STRUCTURAL_FAULTS[fault]
    plant(monkeypatch)
    ways = {"selections": "splitting", "indices": "trichotomy", "divisions": "long division", "fields": "bit sums"}
    ways |= {"chains": "cut points"}
    way = ways.get(kind, "normalised enumeration")
    claims = (MAKERS[kind](Random(seed)) for seed in range(2000))
    false_claims = (claim for claim in claims if claim.truth == "refuted")
    outcomes = (outcome for claim in false_claims for outcome in try_claim(claim, [way], Options(timeout=600)))
    assert any(outcome.answer == "proved" and outcome.wrong for outcome in outcomes)
