"""Index arithmetic over the integers, with lemmas about products."""

from dataclasses import replace

from gpuspec.terms import evaluate
from warpproof.prover.goal import Goal
from warpproof.prover.integers.search import solve
from warpproof.prover.outcome import GaveUp, Model, Outcome, Proved
from warpproof.prover.steps.step import Budget, Step, unanswered


def _sketch(goal: Goal, budget: Budget) -> Outcome:
    answer = solve(goal.conjuncts, budget.session, budget.seconds)
    if answer.status == "unknown":
        return unanswered(answer.reason)
    return Proved() if answer.status == "unsat" else Model(answer.point)


def _decide(goal: Goal, budget: Budget) -> Outcome:
    outcome = _sketch(goal, budget)
    if isinstance(outcome, Model) and not all(evaluate(goal.conjuncts, outcome.point)):
        return GaveUp("it depends on more than integer arithmetic")
    return outcome


INTEGERS = Step(
    name="integer arithmetic",
    trusts="warpproof's translation from bit-vectors to integers, and its lemmas about products",
    run=_decide,
)
# For `indices.IndexSearch` alone: its model is right about the indices, and may be wrong about the data.
SKETCH = replace(INTEGERS, run=_sketch)
