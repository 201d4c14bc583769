"""Float arithmetic as uninterpreted functions: many claims about float code hold whatever its arithmetic computes."""

from gpuspec.terms import in_family
from warpproof.prover.bounded import as_bit_vectors
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome, Proved
from warpproof.prover.steps.step import Budget, Step, unanswered

FLOAT_ARITHMETIC = in_family("float arithmetic")
_MIN_OPERATIONS = 5


def _applies(goal: Goal) -> bool:
    return sum(term.op in FLOAT_ARITHMETIC for term in goal.terms) >= _MIN_OPERATIONS


def _abstract(goal: Goal, budget: Budget) -> Outcome:
    answer = budget.session.solve(as_bit_vectors(goal.conjuncts), budget.seconds, opaque=FLOAT_ARITHMETIC)
    if answer.status == "unsat":
        return Proved()
    return GaveUp("it depends on what the arithmetic computes") if answer.status == "sat" else unanswered(answer.reason)


ABSTRACTION = Step(name="abstraction", trusts=None, applies=_applies, run=_abstract, keeps_to_budget=True)
