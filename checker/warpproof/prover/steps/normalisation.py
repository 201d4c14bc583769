"""Rewriting to normal forms, and narrowing by the ranges that the facts give."""

from dataclasses import replace

from gpuspec.terms import FALSE, Term
from warpproof.analysis.ranges import conjuncts, narrow
from warpproof.prover.goal import Goal
from warpproof.prover.normal import Normaliser
from warpproof.prover.outcome import Outcome, Proved, Simplified
from warpproof.prover.steps.step import Budget, Step
from warpproof.solvers.session import Session


def _new_normaliser(_: Session) -> Normaliser:
    return Normaliser()


def _narrowed(facts: list[Term], others: list[Term], budget: Budget) -> tuple[list[Term], list[Term]]:
    normaliser = budget.driver.kept(_new_normaliser)
    facts, others = narrow(facts, others)
    return conjuncts(normaliser.all(facts)), normaliser.all(others)


def _rewrite(goal: Goal, budget: Budget) -> Outcome:
    assumed, *failures = budget.driver.kept(_new_normaliser).all([goal.assumed, *goal.failures])
    return Simplified(goal.with_failures(failures, assumed=assumed))


def _narrow_by_the_facts(goal: Goal, budget: Budget) -> Outcome:
    facts, failures = _narrowed(list(goal.facts), goal.failures, budget)
    return Proved() if FALSE in facts else Simplified(goal.with_failures(failures, facts=tuple(facts)))


def _narrow_by_the_case(goal: Goal, budget: Budget) -> Outcome:
    """The negated assertion is a fact too. The facts and the case stay apart beside the result, for lifting."""
    narrowed, _ = _narrowed(goal.stated, [], budget)
    return Proved() if FALSE in narrowed else Simplified(replace(goal, narrowed=tuple(narrowed)))


REWRITING = Step(name="normalisation", trusts="warpproof's rewriting, normal forms and interval analysis", run=_rewrite)
NARROWING = replace(REWRITING, run=_narrow_by_the_facts)
NARROWING_BY_THE_CASE = replace(REWRITING, run=_narrow_by_the_case)
