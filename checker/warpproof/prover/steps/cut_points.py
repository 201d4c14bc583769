"""Several dividers in one claim, proved one at a time. Together, their case splits would multiply.

Samples suggest which value is which quotient. Lifting proves it from the facts, and the quotient then takes its place.
"""

from dataclasses import replace

import numpy as np

from gpuspec.evaluator import Program
from gpuspec.terms import Op, Term, postorder, substitute, variables
from gpuspec.terms import build as T
from warpproof.prover import sampling
from warpproof.prover.goal import Case, Goal
from warpproof.prover.outcome import GaveUp, Outcome, Proved
from warpproof.prover.steps.lifting import LIFTING
from warpproof.prover.steps.normalisation import NARROWING
from warpproof.prover.steps.step import Budget, Step

_QUOTIENT_OF = {Op.UDIV: T.udiv, Op.UREM: T.udiv, Op.SDIV: T.sdiv, Op.SREM: T.sdiv}
_MAX_TERMS, _MAX_CUTS = 5000, 8
_DRAWN, _MIN_VALUES = 2048, 3


def _variable_shifts(terms: list[Term]) -> list[Term]:
    return [term for term in terms if term.op in (Op.LSHR, Op.ASHR) and term.args[1].value is None]


def _applies(goal: Goal) -> bool:
    divisors = {term.args[1] for term in goal.terms if term.op in _QUOTIENT_OF and term.args[1].value is None}
    counts = {term.args[1] for term in _variable_shifts(goal.terms)}
    if len(goal.terms) > _MAX_TERMS or len(divisors) < 2 or len(counts) > 4 * _MAX_CUTS:
        return False
    return len({frozenset(variables([count])) for count in counts}) >= 2


def _first_guess(facts: tuple[Term, ...], failures: list[Term], tried: set[Term]) -> tuple[Term, Term] | None:
    """The lowest term that is computed with a variable shift, and that seems to equal a quotient that is not."""
    terms = postorder(failures)
    shifted = set(_variable_shifts(terms))
    for term in terms:
        if not shifted.isdisjoint(term.args):
            shifted.add(term)
    quotients = [_QUOTIENT_OF[term.op](*term.args) for term in terms if term.op in _QUOTIENT_OF and term not in shifted]
    suspects = [term for term in terms if term in shifted and term not in tried and term.sort.kind == "bits"]
    samples = sampling.draw(failures, _DRAWN, facts=facts)
    meets, *columns = Program([T.all_of(facts), *quotients, *suspects]).run(samples, _DRAWN)
    values = {term: column[meets] for term, column in zip([*quotients, *suspects], columns, strict=True)}
    telling = [quotient for quotient in quotients if len(set(values[quotient].tolist())) >= _MIN_VALUES]
    for term in suspects:
        for quotient in telling:
            if np.array_equal(values[term], values[quotient]):
                return term, T.resize(quotient, term.sort.width)
    return None


def _is_proved(goal: Goal, equation: Term, budget: Budget) -> bool:
    lemma = replace(goal, cases=(Case(T.not_(equation), goal.cases[0].location),), narrowed=None)
    return isinstance(budget.driver.run(LIFTING, lemma, budget.seconds), Proved)


def _cut(goal: Goal, budget: Budget) -> Outcome:
    failures, tried = goal.failures, set[Term]()
    while len(tried) < _MAX_CUTS and (guess := _first_guess(goal.facts, failures, tried)) is not None:
        term, quotient = guess
        tried.add(term)
        if not _is_proved(goal, T.eq(term, quotient), budget):
            break
        failures = substitute(failures, {term: quotient})
    if failures == goal.failures:
        return GaveUp("no value is shown to be a quotient")
    return budget.driver.run(NARROWING, goal.with_failures(failures), budget.seconds)


CUT_POINTS = Step(
    name="cut points", trusts="warpproof's use of one proved equation in the next", applies=_applies, run=_cut
)
