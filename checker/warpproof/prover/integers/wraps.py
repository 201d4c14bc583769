"""Has the solver show, from the inside out, that values do not wrap and dividends are not negative.

Each that is left open doubles the cases of every product and quotient that is made of it.
"""

from collections.abc import Callable, Sequence

from gpuspec.terms import Term
from warpproof.analysis.integers.system import Formula
from warpproof.analysis.integers.translation import Translation

_MAX_LEVELS = 6
_MAX_QUESTIONS = 24


def without_wraps(facts: Sequence[Term], is_implied: Callable[[Translation, Formula], bool]) -> Translation | None:
    """A translation that every model of the facts meets, though it may lack a variable. None if it is no simpler."""
    translation = Translation(facts)
    translation.assume(facts)
    asked: set[Formula] = set()
    shown: list[Formula] = []
    for _ in range(_MAX_LEVELS):
        hopes = [each for each in translation.innermost_hopes() if each not in asked][: _MAX_QUESTIONS - len(asked)]
        asked.update(hopes)
        if not (new := [each for each in hopes if is_implied(translation, each)]):
            break
        shown += new
        translation.start_over(shown)
        translation.assume(facts)
    return translation if shown else None
