"""Terms over the inputs alone. A nondeterministic value seldom reaches a result, yet has 2^32 values to try."""

from collections import defaultdict
from collections.abc import Sequence

from gpuspec.terms import Op, Term, variables
from gpuspec.terms import build as T
from warpproof.analysis.influence import influence


def at_zero(facts: Sequence[Term]) -> list[tuple[Term, Term]]:
    """Each fact with its nondeterministic values at zero, and a condition without which no other values change it."""
    return influence(facts, lambda term: term.op is Op.VAR and term.param.kind != "input")


def for_some_values(facts: Sequence[Term]) -> list[Term]:
    """Each is true wherever some nondeterministic values make the original true, and perhaps elsewhere."""
    return [T.or_(plain, affected) for plain, affected in at_zero(facts)]


def _by_description(terms: Sequence[Term]) -> dict[object, list[Term]]:
    groups: dict[object, list[Term]] = defaultdict(list)
    for variable in sorted(variables(terms), key=lambda variable: variable.param.serial):
        if variable.param.kind != "input":
            groups[variable.param.name, variable.param.kind, variable.sort].append(variable)
    return groups


def numbered_like(terms: Sequence[Term], others: Sequence[Term]) -> dict[Term, Term]:
    """A renaming of the terms' nondeterministic values to those of the others. No two values get one name."""
    ours, theirs = _by_description(terms), _by_description(others)
    matched = [key for key in ours if len(ours[key]) == len(theirs[key])]
    return {old: new for key in matched for old, new in zip(ours[key], theirs[key], strict=True) if old is not new}
