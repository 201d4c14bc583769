"""Inputs with few values that steer many selections, such as a shuffle's width or its source lane."""

from collections import Counter
from collections.abc import Sequence

from gpuspec.terms import Op, Term, postorder
from warpproof.prover.enumeration import few_values

_MOST_VALUES = 64
_LEAST_SELECTIONS = 24


def steering_input(facts: Sequence[Term]) -> tuple[Term, list[int]] | None:
    """The variable that alone decides the most selections, and values of it that stand for all the others."""
    sole: dict[Term, Term | None] = {}  # the one variable under a term; None for several, and absent for none
    decided: Counter[Term] = Counter()
    for term in postorder(facts):
        under = [term] if term.op is Op.VAR else [sole[arg] for arg in term.args if arg in sole]
        if under:
            sole[term] = under[0] if all(variable is under[0] for variable in under) else None
        if term.op is Op.ITE and sole.get(term) is None and (variable := sole.get(term.args[0])) is not None:
            decided[variable] += 1
    for variable, count in decided.most_common(3):
        if count >= _LEAST_SELECTIONS and (values := few_values(facts, variable, _MOST_VALUES)):
            return variable, values
    return None
