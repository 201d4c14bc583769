"""Trying every input and every nondeterministic value, where there are few."""

from gpuspec.terms import Op, evaluate
from warpproof.prover.domains import Domain
from warpproof.prover.goal import Goal
from warpproof.prover.nondeterminism import for_some_values
from warpproof.prover.outcome import GaveUp, Model, Outcome, Proved
from warpproof.prover.steps.step import Budget, Step

_MAX_WIDE_INPUTS = 8
_SMALL_DOMAIN = 1 << 16


def _smallest_domain(goal: Goal) -> Domain:
    """Over the nondeterministic values too where they are few; else a solution is only a candidate."""
    whole = Domain(goal.conjuncts)
    inputs = [term for term in goal.terms if term.op is Op.VAR and term.param.kind == "input"]
    if sum(variable.sort.width > 1 for variable in inputs) > _MAX_WIDE_INPUTS or whole.size <= _SMALL_DOMAIN:
        return whole
    return min(whole, Domain(for_some_values(goal.conjuncts)), key=lambda domain: domain.size)


def estimated_seconds(goal: Goal) -> float:
    return goal.analysed(_smallest_domain).estimated_seconds()


def _enumerate(goal: Goal, budget: Budget) -> Outcome:
    if estimated_seconds(goal) > budget.seconds:
        return GaveUp("too many inputs", "time")
    if any(term.op is Op.ELEMENTARY for term in goal.terms):
        return GaveUp("the evaluator's exp2, log2 and the like are not exact")
    point = goal.analysed(_smallest_domain).first_solution(budget.session.check_time)
    if point is None:
        return Proved()
    if all(evaluate(goal.conjuncts, point)):
        return Model(point)
    return GaveUp("it depends on too many nondeterministic values")


ENUMERATION = Step(
    name="enumeration",
    trusts="warpproof's NumPy evaluator, which tried every input",
    run=_enumerate,
    keeps_to_budget=True,
)
