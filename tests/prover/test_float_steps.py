"""The steps for floats and networks prove many of their random claims, and faults planted in them are caught."""

import itertools
from collections import Counter
from functools import reduce
from random import Random

import pytest

from gpuspec.terms import Op, postorder
from gpuspec.terms import build as T
from prover.structured_claims import MAKERS
from prover.trials import try_claim
from warpproof.analysis.floats import errors, forms, inverses, scopes, splits, transfers
from warpproof.analysis.thresholds import Thresholds
from warpproof.core.options import Options
from warpproof.prover.steps import permuting

_OPTIONS = Options(timeout=600)


def outcomes(kind, way, seeds, truths=("proved", "refuted")):
    claims = (MAKERS[kind](Random(seed)) for seed in seeds)
    return (each for claim in claims if claim.truth in truths for each in try_claim(claim, [way], _OPTIONS))


@pytest.mark.parametrize(
    ("kind", "way"), [("ranges", "float ranges"), ("tolerances", "error bounds"), ("networks", "thresholds")]
)
def test_many_true_claims_are_proved_and_no_false_one(kind, way):
    found = list(outcomes(kind, way, range(60)))
    assert [outcome.wrong for outcome in found if outcome.wrong] == []
    counts = Counter((outcome.truth, outcome.answer) for outcome in found)
    assert counts["proved", "proved"] > counts["proved", "unknown"] / 3
    assert counts["refuted", "unknown"] + counts["refuted", "refuted"] > 10


def _changed(owner, name, change):
    """Passes a function's result through `change`, which also gets the arguments."""

    def plant(monkeypatch):
        original = owner[name] if isinstance(owner, dict) else getattr(owner, name)
        put = monkeypatch.setitem if isinstance(owner, dict) else monkeypatch.setattr
        put(owner, name, lambda *args, **options: change(original(*args, **options), *args))

    return plant


def _without_nan(values, *_):
    return values._replace(nan=False) if values.spans else values


def _one_part_less(split, *_):
    return split and split._replace(parts=split.parts[1:])


def _without_ties(where, self):
    d = self._d
    return d.and_(where, *[d.not_(d.and_(a, b)) for a, b in itertools.combinations(self._bits.values(), 2)])


def _every_total_is_kept(monkeypatch):
    """The total is taken over the network's inputs, whichever outputs it was over."""

    def over_the_inputs(result, fold, *_):
        leaves = [term for term in postorder([result]) if term.op is Op.VAR]
        return (
            reduce(T.add if fold.op is Op.ADD else T.xor, leaves) if leaves and leaves[0].sort is fold.sort else result
        )

    _changed(permuting, "_unsorted", over_the_inputs)(monkeypatch)


FAULTS = {
    "a quotient is never NaN": ("ranges", "float ranges", _changed(transfers.TRANSFERS, Op.FDIV, _without_nan)),
    "a failed comparison excludes NaN": (
        "ranges",
        "float ranges",
        _changed(inverses, "orders_of", lambda orders, *_: orders & ~inverses.UNORDERED),
    ),
    "ordered floats are never equal": (
        "ranges",
        "float ranges",
        _changed(scopes.Scope, "orders", lambda orders, *_: orders if orders & 5 == 5 else orders & ~inverses.EQUAL),
    ),
    "a bisection leaves out a half": ("ranges", "bisected float ranges", _changed(splits, "in_halves", _one_part_less)),
    "rounding errs half as much": ("tolerances", "error bounds", _changed(errors, "_unit", lambda unit, *_: unit / 2)),
    "a product never underflows": (
        "tolerances",
        "error bounds",
        _changed(errors, "_is_tiny", lambda *_: False),
    ),
    "a product forgets its factors' errors": (
        "tolerances",
        "error bounds",
        _changed(forms.Forms, "multiply", lambda product, *_: product._replace(error={})),
    ),
    "only one value is the greatest": ("networks", "thresholds", _changed(Thresholds, "_consistent", _without_ties)),
    "a threshold cannot lie between two values": (
        "networks",
        "thresholds",
        _changed(Thresholds, "_at_its_threshold", lambda where, self, _: self._d.not_(where)),
    ),
    "a network keeps every total": ("networks", "permuting", _every_total_is_kept),
    "no compared value is NaN": (
        "networks",
        "thresholds",
        _changed(Thresholds, "_may_be_nan", lambda *_: False),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_gives_a_false_proof_that_is_noticed(fault, monkeypatch):
    kind, way, plant = FAULTS[fault]
    plant(monkeypatch)
    assert any(each.answer == "proved" and each.wrong for each in outcomes(kind, way, range(500), ["refuted"]))
