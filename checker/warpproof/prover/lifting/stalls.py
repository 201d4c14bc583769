"""Where to cut a case that lifting cannot close. A divider is often special at a power of two or the end of a range."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from gpuspec.terms import Op, Term, const, in_family, postorder, variables
from gpuspec.terms import build as T
from warpproof.analysis.intervals import anything
from warpproof.analysis.ranges import seeds

_FEW_VALUES = 33


def intervals(variable: Term, low: int, high: int, cuts: Iterable[int]) -> list[Term]:
    """Conditions that cover low..high, each cut starting a new one. None if no cut lies inside."""
    starts = sorted({low, high + 1, *[cut for cut in cuts if low < cut <= high]})
    ends = [(const(variable.sort, first), const(variable.sort, after - 1)) for first, after in pairwise(starts)]
    return [T.and_(T.ule(first, variable), T.ule(variable, last)) for first, last in ends if len(ends) > 1]


def _narrowest_factor(facts: Sequence[Term], failure: Term) -> tuple[Term, int, int] | None:
    """The variable with the fewest values under a divisor, or else under a product; and its bounds."""
    terms, known = postorder([*facts, failure]), seeds(facts)
    divisors = [term.args[1] for term in terms if term.op in in_family("division")]
    products = [term for term in terms if term.op is Op.MUL and term.args[1].value is None]
    found = [
        (variable, *known.get(variable, anything(variable.sort.width))[:2])
        for variable in variables(divisors) or variables(products)
        if variable.sort.kind == "bits" and variable.param.kind == "input"
    ]
    return min([each for each in found if each[1] < each[2]], key=lambda each: each[2] - each[1], default=None)


def without_the_ends(facts: Sequence[Term], failure: Term) -> list[Term]:
    if (narrowest := _narrowest_factor(facts, failure)) is None:
        return []
    variable, low, high = narrowest
    return intervals(variable, low, high, [low + 1, high])


def by_magnitude(facts: Sequence[Term], failure: Term) -> list[Term]:
    """Each value if they are few; else each power of two, and what lies between."""
    if (narrowest := _narrowest_factor(facts, failure)) is None:
        return []
    variable, low, high = narrowest
    around_powers = [(1 << k) + step for k in range(variable.sort.width) for step in (0, 1)]
    return intervals(variable, low, high, range(low, high + 1) if high - low < _FEW_VALUES else around_powers)
