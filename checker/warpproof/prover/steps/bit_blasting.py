"""The goal as it is, for Bitwuzla or Z3."""

from dataclasses import replace

from warpproof.prover.bounded import as_bit_vectors
from warpproof.prover.goal import Case, Goal
from warpproof.prover.outcome import OUT_OF_TIME, Model, Outcome, Proved, Simplified
from warpproof.prover.steps.step import Budget, Step, unanswered

_BATCH = 32


def _blast(goal: Goal, budget: Budget) -> Outcome:
    answer = budget.session.solve(as_bit_vectors(goal.conjuncts), budget.seconds)
    if answer.status == "sat":
        return Model(answer.point)
    return Proved() if answer.status == "unsat" else unanswered(answer.reason)


def _blast_in_batches(goal: Goal, budget: Budget) -> Outcome:
    """Each batch of cases has the whole budget. Those that stay open are left."""
    left: list[Case] = []
    for start in range(0, len(goal.cases), _BATCH):
        batch = goal.cases[start : start + _BATCH]
        outcome = _blast(replace(goal, cases=batch, narrowed=None), budget)
        if isinstance(outcome, Model):
            return outcome
        if not isinstance(outcome, Proved):
            left += batch
    return OUT_OF_TIME if len(left) == len(goal.cases) else Simplified(replace(goal, cases=tuple(left), narrowed=None))


BIT_BLASTING = Step(name="bit-blasting", trusts=None, run=_blast, keeps_to_budget=True)
BATCHED_BIT_BLASTING = replace(BIT_BLASTING, applies=lambda goal: len(goal.cases) > 2 * _BATCH, run=_blast_in_batches)
