"""Splitting on what takes few values and makes the rest plain arithmetic."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from gpuspec.evaluator import Program, storage
from gpuspec.terms import BOOL, FALSE, Op, Term, const, in_family, postorder
from gpuspec.terms import build as T
from warpproof.analysis.intervals import anything
from warpproof.analysis.ranges import narrow, seeds
from warpproof.prover import sampling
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


def _pieces(variable: Term, pivots: list[Term], facts: Sequence[Term]) -> list[tuple[int, int]]:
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
            cuts = [known.low, *[points[i + 1] for i in changes], known.high + 1]
            return [(low, end - 1) for low, end in pairwise(cuts)]
        points = sorted({*points, *[low + (high - low) * k // 8 for low, high in wide for k in range(1, 8)]})


def _by_intervals(survey: _Survey, facts: list[Term]) -> list[Term]:
    first = next(iter(survey.pivots))
    variable = next(iter(survey.inputs[first]))
    if len(survey.inputs[first]) != 1 or variable.sort.kind != "bits":
        return []
    together = [pivot for pivot in survey.pivots if survey.inputs[pivot] == {variable}]
    pieces = _pieces(variable, together, facts) or _pieces(variable, [first], facts)
    ends = [[const(variable.sort, end) for end in piece] for piece in pieces if len(pieces) > 1]
    return [T.and_(T.ule(low, variable), T.ule(variable, high)) for low, high in ends]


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


def exclude_by_lifting(
    prover: LinearProver, facts: list[Term], failures: list[Term], blast: Callable[[list[Term], Term, float], bool]
) -> bool:
    """Whether the facts exclude each failure. `blast` decides the cases that hold no arithmetic, or resist."""
    session = prover.session
    pending: list[tuple[list[Term], list[Term], frozenset[Term]]] = [(facts, failures, frozenset())]
    for _ in range(_MAX_CASES):
        if not pending:
            return True
        session.check_time()
        facts, failures, tried = pending.pop()
        facts, failures = narrow(facts, failures)
        failure = T.any_of(failures)
        if FALSE in facts or failure is FALSE:
            continue
        survey = _Survey([*facts, failure])
        survey.pivots = {p: None for p in survey.pivots if p not in tried}
        parts = _by_intervals(survey, facts) if survey.pivots and survey.hard else []
        if not parts:
            samples, count, inhabited = _sampled(facts, failures)
            plain = [fact for fact in facts if fact not in survey.hard]
            if not inhabited and plain and session.solve(plain, 1.0).status == "unsat":
                continue
            if not survey.hard and blast(facts, failure, 1.0):
                continue
            for pivot in survey.pivots:
                if not parts:
                    tried |= {pivot}
                    parts = _by_values(pivot, samples, count)
            if not parts and not (refute_leaf(prover, facts, failures, samples, count) or blast(facts, failure, 0.5)):
                return False
        pending += [([*facts, part], failures, tried) for part in parts]
    return not pending
