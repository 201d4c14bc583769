"""Splitting on what takes few values and makes the rest plain arithmetic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Program, storage
from gpuspec.terms import BOOL, FALSE, Op, Term, const, in_family, postorder
from gpuspec.terms import build as T
from warpproof.analysis.intervals import anything
from warpproof.analysis.ranges import narrow, seeds
from warpproof.prover import sampling
from warpproof.prover.lifting import stalls
from warpproof.prover.lifting.leaves import refute_leaf
from warpproof.prover.lifting.linear import LinearProver
from warpproof.prover.outcome import Found

_DIVISIONS = in_family("division")
_SHIFTS = in_family("shift")
_BIT_LEVEL = in_family("bitwise", "bit counting") - {Op.NOT} | {Op.BREV}
_MAX_PIECES = 300
_MAX_VALUES = 130
_MAX_CASES = 5000
_DRAWN, _KEPT = 384, 64
_WORK_OF_A_CASE, _WORK_OF_A_TERM = 0.003, 1e-4

Blast = Callable[[list[Term], Term, float], bool]  # whether a solver excludes the failure within these seconds


def is_arithmetic(term: Term) -> bool:
    """Whether this operation is one that bit-blasting handles badly."""
    if term.op is Op.MUL:
        factor: int | None = term.args[1].value
        if factor is None:
            return True
        # A product with zero, a power of two or its negative is only a shift.
        return factor.bit_count() > 1 and (-factor & term.sort.mask).bit_count() != 1
    return term.op in _DIVISIONS


class _Survey:
    """The terms worth splitting on: those outside all arithmetic that control it at the level of bits."""

    def __init__(self, roots: Sequence[Term]) -> None:
        self.hard: set[Term] = set()
        self.inputs: dict[Term, frozenset[Term]] = {}
        self.pivots: dict[Term, None] = {}
        bit_level: set[Term] = set()
        for term in postorder(roots):
            own = [frozenset([term])] if term.op is Op.VAR else [self.inputs[arg] for arg in term.args]
            merged = frozenset[Term]().union(*own)
            self.inputs[term] = merged if len(merged) < 3 else frozenset(list(merged)[:2])
            if is_arithmetic(term) or not self.hard.isdisjoint(term.args):
                self.hard.add(term)
            is_bitwise = term.op in _BIT_LEVEL and term.sort is not BOOL and term.args[-1].value is None
            if is_bitwise or not bit_level.isdisjoint(term.args):
                bit_level.add(term)
            if term.op in _SHIFTS:
                self._offer(term.args[1])
            elif term.op is Op.CLZ or (term.op is Op.EQ and term in bit_level and len(merged) == 1):
                self._offer(term)

    def _offer(self, term: Term) -> None:
        if term.value is None and term not in self.hard:
            self.pivots[term] = None


def has_control(roots: Sequence[Term]) -> bool:
    """Whether lifting will split these terms into many cases, which several goals should then share."""
    return bool(_Survey(roots).pivots)


def _pieces(variable: Term, pivots: list[Term], facts: Sequence[Term]) -> list[Term]:
    """Intervals that cover the variable's range, cut wherever a pivot is seen to change."""
    sort = variable.sort
    known = seeds(facts).get(variable, anything(sort.width))
    near_ends = [end + step for end in (known.low, known.high) for step in (-1, 0, 1)]
    evenly_spaced = [known.low + (known.high - known.low) * k // 97 for k in range(97)]
    points = sorted(
        {x for x in [*sampling.edge_values(sort.width), *near_ends, *evenly_spaced] if known.low <= x <= known.high}
    )
    program = Program(pivots)
    while True:
        columns = program.run({variable: np.array(points, storage(sort))}, len(points))
        changes = np.flatnonzero(np.any([column[1:] != column[:-1] for column in columns], axis=0))
        if len(changes) > _MAX_PIECES:
            return []
        wide = [(points[i], points[i + 1]) for i in changes if points[i + 1] - points[i] > 1]
        if not wide:
            return stalls.intervals(variable, known.low, known.high, [points[i + 1] for i in changes])
        points = sorted({*points, *[low + (high - low) * k // 8 for low, high in wide for k in range(1, 8)]})


def _by_intervals(survey: _Survey, facts: list[Term]) -> list[Term]:
    first = next(iter(survey.pivots))
    variable = next(iter(survey.inputs[first]))
    if len(survey.inputs[first]) != 1 or variable.sort.kind != "bits":
        return []
    together = [pivot for pivot in survey.pivots if survey.inputs[pivot] == {variable}]
    # A compiler may hide a bound, as in d - 1 >= 0 for an unsigned d.
    together += [fact for fact in facts if survey.inputs[fact] == {variable} and fact not in survey.hard]
    return _pieces(variable, together, facts) or _pieces(variable, [first], facts)


def _by_values(pivot: Term, samples: sampling.Samples, count: int) -> list[Term]:
    seen = sorted({int(value) for value in Program([pivot]).run(samples, count)[0]})
    if pivot.sort is BOOL or len(seen) > _MAX_VALUES:
        return [pivot, T.not_(pivot)] if pivot.sort is BOOL else []
    tests = [T.eq(pivot, const(pivot.sort, value)) for value in seen]
    return [*tests, T.not_(T.any_of(tests))]


def _sampled(facts: list[Term], failures: list[Term]) -> tuple[sampling.Samples, int, bool]:
    """Samples that meet as many of the facts as they can, how many they are, and whether they meet all."""
    samples = sampling.draw(failures, _DRAWN, facts=facts)
    fails, *columns = Program([T.any_of(failures), *facts]).run(samples, _DRAWN)
    meets, inhabited = np.ones(_DRAWN, bool), True
    for holds in columns:
        meets, inhabited = (meets & holds, inhabited) if (meets & holds).any() else (meets, False)
    if inhabited and (meets & fails).any():
        raise Found(sampling.point_at(samples, int((meets & fails).argmax())), "sampling")
    kept = np.flatnonzero(meets)[:_KEPT]
    return {variable: values[kept] for variable, values in samples.items()}, len(kept), inhabited


class _Case(NamedTuple):
    facts: list[Term]
    failures: list[Term]
    tried: frozenset[Term] = frozenset()  # the pivots that were split on
    stalled: int = 0  # how many of the cases that it was cut from stalled

    def split(self, parts: list[Term]) -> list["_Case"]:
        return [self._replace(facts=[*self.facts, part]) for part in parts]


def _after_a_stall(case: _Case, blast: Blast) -> list[_Case] | None:
    failure, again = T.any_of(case.failures), case._replace(stalled=case.stalled + 1)
    if case.stalled == 0 and (parts := stalls.without_the_ends(case.facts, failure)):
        # The middle is taken first: if the claim is out of reach, that is where it shows.
        return again.split([*parts[::2], parts[1]])
    if blast(case.facts, failure, 0.5):
        return []
    if case.stalled == 1 and (parts := stalls.by_magnitude(case.facts, failure)):
        return again.split(parts)
    return None


def _subcases(case: _Case, prover: LinearProver, blast: Blast) -> list[_Case] | None:
    """Cases that cover this one: none if it is closed. None if it stays open."""
    facts, failures = narrow(case.facts, case.failures)
    case, failure = case._replace(facts=facts, failures=failures), T.any_of(failures)
    if FALSE in facts or failure is FALSE:
        return []
    survey = _Survey([*facts, failure])
    prover.session.check_time(_WORK_OF_A_CASE + _WORK_OF_A_TERM * len(survey.inputs))
    survey.pivots = {pivot: None for pivot in survey.pivots if pivot not in case.tried}
    if survey.pivots and survey.hard and (parts := _by_intervals(survey, facts)):
        return case.split(parts)
    samples, count, inhabited = _sampled(facts, failures)
    plain = [fact for fact in facts if fact not in survey.hard]
    if not inhabited and plain and prover.session.solve(plain, 1.0).status == "unsat":
        return []
    if not survey.hard and blast(facts, failure, 1.0):
        return []
    for pivot in survey.pivots:
        case = case._replace(tried=case.tried | {pivot})
        if parts := _by_values(pivot, samples, count):
            return case.split(parts)
    return [] if refute_leaf(prover, facts, failures, samples, count) else _after_a_stall(case, blast)


def exclude_by_lifting(prover: LinearProver, facts: list[Term], failures: list[Term], blast: Blast) -> bool:
    """Whether the facts exclude each failure. `blast` decides the cases that hold no arithmetic, or resist."""
    pending = [_Case(facts, failures)]
    for _ in range(_MAX_CASES):
        if not pending:
            return True
        prover.session.check_time()
        subcases = _subcases(pending.pop(), prover, blast)
        if subcases is None:
            return False
        pending += subcases
    return not pending
