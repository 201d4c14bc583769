"""Products and quotients as inequalities over the integers. The method is in `warpproof.prover.lifting`."""

from dataclasses import replace

from gpuspec.terms import Term, in_family
from warpproof.prover import lifting
from warpproof.prover.goal import Case, Goal
from warpproof.prover.outcome import Found, GaveUp, Model, Outcome, Proved
from warpproof.prover.steps.bit_blasting import BIT_BLASTING
from warpproof.prover.steps.step import Budget, Step

_SUMS = in_family("sum")
_MIN_SUMS = 12


def is_nonlinear(goal: Goal) -> bool:
    return any(map(lifting.is_arithmetic, goal.terms))


def needs_case_splits(goal: Goal) -> bool:
    return goal.analysed(_has_control)


def _has_control(goal: Goal) -> bool:
    return lifting.has_control(goal.stated)


def _applies(goal: Goal) -> bool:
    sums = sum(term.op in _SUMS and term.args[1].value is None for term in goal.terms)
    return sums >= _MIN_SUMS or is_nonlinear(goal)


def _lift(goal: Goal, budget: Budget) -> Outcome:
    def blast(facts: list[Term], failure: Term, seconds: float) -> bool:
        cases = tuple(Case(failure, case.location) for case in goal.cases)
        outcome = budget.driver.run(
            BIT_BLASTING, replace(goal, facts=tuple(facts), cases=cases, narrowed=None), seconds
        )
        if isinstance(outcome, Model):
            raise Found(outcome.point, outcome.method)
        return isinstance(outcome, Proved)

    try:
        if lifting.exclude_by_lifting(budget.driver.kept(lifting.LinearProver), list(goal.facts), goal.failures, blast):
            return Proved()
    except Found as found:
        return found.model
    budget.session.check_time()
    return GaveUp("the inequalities of one case have no contradiction that it can find")


LIFTING = Step(
    name="lifting",
    trusts="warpproof's case splits and its translation from bit-vectors to integer inequalities",
    applies=_applies,
    run=_lift,
)
