"""A case split on the order of two factors, to show that an index map is injective.

`a * n + i == b * n + j` says little to a linear solver. Under `a < b` lifting finds that the sides differ by at least
`n - i + j`, and under `a == b` the products cancel.
"""

from collections import defaultdict
from collections.abc import Iterator

from gpuspec.terms import Op, Term, postorder, substitute, variables
from gpuspec.terms import build as T
from warpproof.prover.goal import Case, Goal
from warpproof.prover.outcome import GaveUp, Outcome, Subgoal, Subgoals
from warpproof.prover.steps.step import Budget, Step

_MAX_DEPTH = 3


def _cofactors(equation: Term) -> Iterator[tuple[Term, Term]]:
    """Each `a` and `b` for which the equation holds both `a * n` and `b * n`, the outermost first."""
    multiplied_by: dict[Term, list[Term]] = defaultdict(list)
    for term in reversed(postorder([equation])):
        if term.op is Op.MUL and all(factor.value is None for factor in term.args):
            for shared, own in (term.args, term.args[::-1]):
                yield from ((other, own) for other in multiplied_by[shared] if other is not own)
                multiplied_by[shared].append(own)


def _collision(goal: Goal) -> tuple[Term, Term, Term] | None:
    """An equation, and two such factors in it that no fact orders yet."""
    ordered = [set(variables([fact])) for fact in goal.conjuncts if fact.op in (Op.ULT, Op.SLT)]
    found = ((fact, a, b) for fact in goal.conjuncts if fact.op is Op.EQ for a, b in _cofactors(fact))
    return next(((equation, a, b) for equation, a, b in found if set(variables([a, b])) not in ordered), None)


def _applies(goal: Goal) -> bool:
    return goal.depth < _MAX_DEPTH and goal.analysed(_collision) is not None


def _split(goal: Goal, budget: Budget) -> Outcome:
    collision = goal.analysed(_collision)
    if collision is None:
        return GaveUp("no equation has two products with a factor in common")
    equation, a, b = collision
    # Either order covers all cases. The one that the code itself uses is the one that helps.
    less = T.slt if a.op is Op.SEXT or a.sort.kind == "int" else T.ult
    # The equation is the case and not a fact, so that lifting knows the bounds before it looks for wrap-arounds.
    rest = T.all_of(fact for fact in goal.conjuncts if fact is not equation)
    parts = [
        (T.eq(a, b), *substitute([rest, equation], {b: a})),
        (less(a, b), rest, equation),
        (less(b, a), rest, equation),
    ]
    location = goal.cases[0].location
    return Subgoals(Subgoal(Goal(facts=(order, facts), cases=(Case(case, location),))) for order, facts, case in parts)


TRICHOTOMY = Step(
    name="trichotomy", trusts="warpproof's split on the order of two values", applies=_applies, run=_split
)
