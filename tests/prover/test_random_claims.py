"""A quick sample of the random claims, and proof that they would catch a prover that lies."""

from collections import Counter

import pytest

from gpuspec.terms import Op
from prover.random_claims import random_claim
from prover.trials import try_claim, try_seed
from warpproof.analysis import intervals
from warpproof.core.options import Options
from warpproof.prover.lifting.branch import Branch
from warpproof.prover.normal import folds

_SECONDS = 0.5


@pytest.mark.parametrize("start", range(0, 300, 100))
def test_no_answer_is_wrong(start):
    outcomes = [outcome for seed in range(start, start + 100) for outcome in try_seed(seed, _SECONDS)]
    assert [outcome.wrong for outcome in outcomes if outcome.wrong] == []
    assert {"proved", "refuted"} <= {outcome.answer for outcome in outcomes}


def test_the_claims_are_seeded_and_a_fair_mix():
    claims = [random_claim(seed) for seed in range(300)]
    assert str(claims[7]) == str(random_claim(7))
    truths = Counter(claim.truth for claim in claims)
    assert min(truths["proved"], truths["refuted"]) > 100 > truths["vacuous"] > 0
    assert {claim.kind for claim in claims} == {"integers", "lanes", "floats", "planted"}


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


@pytest.mark.parametrize("fault", [_remainders_one_too_small, _sums_never_reach_their_greatest, _float_sums_associate])
def test_a_planted_fault_in_the_prover_gives_a_false_proof_that_is_noticed(fault, monkeypatch):
    way = fault(monkeypatch)
    false_claims = (claim for claim in map(random_claim, range(5000)) if claim.truth == "refuted")
    outcomes = (outcome for claim in false_claims for outcome in try_claim(claim, [way], Options(timeout=_SECONDS)))
    assert any(outcome.answer == "proved" and outcome.wrong for outcome in outcomes)
