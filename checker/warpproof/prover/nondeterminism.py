"""Terms over the inputs alone. A nondeterministic value seldom reaches a result, yet has 2^32 values to try."""

from collections.abc import Sequence

from gpuspec.terms import Op, Term
from gpuspec.terms import build as T
from warpproof.analysis.influence import influence


def at_zero(facts: Sequence[Term]) -> list[tuple[Term, Term]]:
    """Each fact with its nondeterministic values at zero, and a condition without which no other values change it."""
    return influence(facts, lambda term: term.op is Op.VAR and term.param.kind != "input")


def for_some_values(facts: Sequence[Term]) -> list[Term]:
    """Each is true wherever some nondeterministic values make the original true, and perhaps elsewhere."""
    return [T.or_(plain, affected) for plain, affected in at_zero(facts)]
