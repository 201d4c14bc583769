"""Bit-serial division as a quotient and a remainder. The method is in `warpproof.prover.long_division`."""

from gpuspec.terms import Term
from warpproof.prover import long_division
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome
from warpproof.prover.steps.normalisation import NARROWING
from warpproof.prover.steps.step import Budget, Step

_MAX_TERMS = 20_000


def _divisors(goal: Goal) -> list[Term]:
    return long_division.likely_divisors(goal.terms) if len(goal.terms) <= _MAX_TERMS else []


def _replace(goal: Goal, budget: Budget) -> Outcome:
    lemmas, equations = budget.driver.kept(long_division.Lemmas), {}
    for divisor in goal.analysed(_divisors):
        guesses, top = long_division.guess_readings(goal.terms, goal.facts, divisor)
        equations.update(lemmas.equations(guesses, divisor, top))
    if not equations:
        return GaveUp("no value is shown to be a step of a division")
    replaced = long_division.replace_proved([*goal.facts, *goal.failures], equations)
    facts, failures = replaced[: len(goal.facts)], replaced[len(goal.facts) :]
    # The facts mostly settle the equations' conditions, and the loops then drop out.
    return budget.driver.run(NARROWING, goal.with_failures(failures, facts=tuple(facts)), budget.seconds)


LONG_DIVISION = Step(
    name="long division",
    trusts="the recurrence of long division, and warpproof's chain of lemmas that a loop follows it",
    applies=lambda goal: bool(goal.analysed(_divisors)),
    run=_replace,
)
