"""Operations that only the float analyses know, as the labels of tagged terms. Such terms are never evaluated."""

from typing import NamedTuple

from gpuspec.terms import Op, Sort, Term
from gpuspec.terms.node import intern


class Near(NamedTuple):
    """Some float at most `steps` from the operand, with its sign. Of a NaN, anything."""

    steps: int
    serial: int  # each execution may give another result


class Within(NamedTuple):
    """The operand, a double, rounded to nearest; or some float within the larger of the two tolerances of it."""

    relative: float
    absolute: float
    serial: int


class Flushed(NamedTuple):
    """The operand, with a subnormal as the zero of its sign. If `at_the_edge`, perhaps the least normal too."""

    at_the_edge: bool
    serial: int


Tag = Near | Within | Flushed


def tagged(tag: Tag, sort: Sort, operand: Term) -> Term:
    # Tuples of equal fields are equal, whatever their class.
    return intern(Op.TAGGED, sort, (operand,), (type(tag).__name__, tag))


def tag_of(term: Term) -> Tag:
    tag: Tag = term.param[1]
    return tag
