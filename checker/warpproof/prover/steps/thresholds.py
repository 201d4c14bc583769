"""Sorting networks by the zero-one principle, and an argmax by which values equal the greatest."""

from dataclasses import replace
from typing import get_args

from gpuspec.terms import Op, Term, evaluate, softfloat
from warpproof.analysis.selections import as_selections
from warpproof.analysis.thresholds import Pivot, Thresholds, Violation, prevailing_order, rounds
from warpproof.analysis.work import OutOfWork
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Model, Outcome, Proved, Simplified
from warpproof.prover.steps.float_bounds import MAX_TERMS, OUT_OF_WORK, read, work_for
from warpproof.prover.steps.step import Budget, Step

_MIN_COMPARISONS, _MIN_ROUNDS = 12, 3


def _applies(goal: Goal) -> bool:
    """A network, and not the many unrelated comparisons with which lanes find their sources."""
    is_network = len(goal.terms) <= MAX_TERMS and rounds(goal.terms) >= _MIN_ROUNDS
    found = prevailing_order(goal.failures) if is_network else None
    return found is not None and found[1] >= _MIN_COMPARISONS


def _zeros_and_ones(violation: Violation) -> dict[Term, int]:
    point = {}
    for value, is_high in violation.is_high.items():
        if value.op is Op.VAR:
            point[value] = int(is_high)
        elif value.op is Op.FROM_BITS and value.args[0].op is Op.VAR:
            point[value.args[0]] = softfloat.encode(value.sort, float(is_high))
    return point


def _reduce_to_bits(goal: Goal, budget: Budget) -> Outcome:
    left, why = dict(enumerate(goal.cases)), GaveUp("it depends on more than which values reach a threshold")
    try:
        _, facts, cases, scope = read(goal.with_failures(as_selections(goal.failures)), work_for(budget))
        if scope is None:
            return Proved()
        order = prevailing_order(cases)
        for pivot in get_args(Pivot) if order is not None else ():
            assert order is not None
            thresholds = Thresholds(scope, facts, [cases[index] for index in left], order[0], pivot)
            violations = {index: found for index in left if (found := thresholds.violation(cases[index]))}
            left = {index: left[index] for index in violations}
            if not left:
                return Proved()
            point = _zeros_and_ones(next(iter(violations.values())))
            if all(evaluate(goal.conjuncts, point)):
                return Model(point)
    except OutOfWork:
        why = OUT_OF_WORK
    return why if len(left) == len(goal.cases) else Simplified(replace(goal, cases=tuple(left.values()), narrowed=None))


THRESHOLDS = Step(
    name="thresholds",
    trusts="warpproof's reduction of compared values to one bit each, and its decision diagrams",
    applies=_applies,
    run=_reduce_to_bits,
    keeps_to_budget=True,
)
