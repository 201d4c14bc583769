"""A case split on an input with few values that decides many selections, such as a shuffle's width or source lane.

With that input fixed the lanes are wired in one way, which normalisation can see through.
"""

from collections import Counter
from collections.abc import Iterator

from gpuspec.terms import Op, Term, const, substitute
from gpuspec.terms import build as T
from warpproof.prover.domains import few_values
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome, Subgoal, Subgoals
from warpproof.prover.steps.step import Budget, Step

_MAX_VALUES = 64
_MIN_SELECTIONS = 24
_MAX_DEPTH = 2


def _selector(goal: Goal) -> tuple[Term, list[int]] | None:
    """The variable that alone decides the most selections, and values of it that stand for all the others."""
    sole: dict[Term, Term | None] = {}  # the one variable under a term; None for several, and absent for none
    decided: Counter[Term] = Counter()
    for term in goal.terms:
        under = [term] if term.op is Op.VAR else [sole[arg] for arg in term.args if arg in sole]
        if under:
            sole[term] = under[0] if all(variable is under[0] for variable in under) else None
        if term.op is Op.ITE and sole.get(term) is None and (variable := sole.get(term.args[0])) is not None:
            decided[variable] += 1
    for variable, count in decided.most_common(3):
        if count >= _MIN_SELECTIONS and (values := few_values(goal.conjuncts, variable, _MAX_VALUES)):
            return variable, values
    return None


def _at_each_value(goal: Goal, variable: Term, values: list[int]) -> Iterator[Subgoal]:
    for value in values:
        facts, *failures = substitute([T.all_of(goal.facts), *goal.failures], {variable: const(variable.sort, value)})
        yield Subgoal(goal.with_failures(failures, facts=(facts,)), {variable: value})


def _applies(goal: Goal) -> bool:
    return goal.depth < _MAX_DEPTH and goal.analysed(_selector) is not None


def _split(goal: Goal, budget: Budget) -> Outcome:
    selector = goal.analysed(_selector)
    return GaveUp("no input decides many selections") if selector is None else Subgoals(_at_each_value(goal, *selector))


SPLITTING = Step(name="splitting", trusts="warpproof's split on the values of one input", applies=_applies, run=_split)
