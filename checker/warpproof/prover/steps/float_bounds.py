"""Ranges of floats with NaN and infinity, bounds on rounding errors, and a search by case splits over either."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gpuspec.terms import BOOL, FALSE, Op, Term, const, postorder, substitute
from warpproof.analysis.floats import splits
from warpproof.analysis.floats.errors import Errors, Strategy, is_transcendental
from warpproof.analysis.floats.functions import PiecewiseGraph
from warpproof.analysis.floats.idioms import Idioms
from warpproof.analysis.floats.scopes import Scope
from warpproof.analysis.ranges import conjuncts
from warpproof.analysis.work import OutOfWork, Work
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Outcome, Proved, Simplified
from warpproof.prover.steps.abstraction import FLOAT_ARITHMETIC
from warpproof.prover.steps.step import Budget, Step

UNITS_A_SECOND = 60_000
OUT_OF_WORK = GaveUp("it needs more work than this step may do", "time")
MAX_TERMS = 40_000  # each has a mask of the terms under it
_MAX_SPLIT_DEPTH = 4  # beside bisection
_FINE_PIECES = 45
_HARD = 4  # operations
_FLOAT_TESTS = (Op.FLT, Op.FLE, Op.FEQ, Op.IS_NAN, Op.EQ)

# Of a scope and some cases, those that cannot be excluded.
Filter = Callable[[Scope, list[Term]], list[Term]]


class Reading(NamedTuple):
    """A goal as the float analyses read it. The scope is None if the facts cannot hold."""

    idioms: Idioms
    facts: list[Term]
    cases: list[Term]
    scope: Scope | None


def read(goal: Goal, work: Work, pieces: int = 0) -> Reading:
    idioms = Idioms(work)
    facts, cases = conjuncts(idioms.read(goal.facts)), idioms.read(goal.failures)
    graph = PiecewiseGraph(work, [*facts, *cases], pieces)
    graph.add([*facts, *cases])
    return Reading(idioms, facts, cases, Scope(graph).assuming(facts))


def work_for(budget: Budget) -> Work:
    return Work(budget.seconds * UNITS_A_SECOND, lambda units: budget.session.check_time(units / UNITS_A_SECOND))


def _open_by_ranges(scope: Scope, cases: list[Term]) -> list[Term]:
    return [case for case in cases if scope.assuming(conjuncts([case])) is not None]


def _open_by_errors(scope: Scope, cases: list[Term]) -> list[Term]:
    """Stops at the first case that stays open, since one is enough to call for a split."""
    cases = _open_by_ranges(scope, cases)
    strategies = [Strategy(relative=True), Strategy(relative=False)]
    terms = postorder(cases)
    if any(term.op is Op.FLE and term.args[0].op is Op.FABS and term.args[1].value is not None for term in terms[-9:]):
        strategies.reverse()  # an absolute tolerance, for which the cheaper strategy is the likelier
    if any(map(is_transcendental, terms)):
        strategies = [strategy._replace(opaque_functions=True) for strategy in strategies] + strategies
    shared = [Errors(scope, strategy) for strategy in strategies]
    for index, case in enumerate(cases):
        parts = conjuncts([case])
        attempts = list(shared)
        if len(parts) > 1 and (own := scope.assuming(parts)) is not None:
            attempts += [Errors(own, strategy) for strategy in strategies]
        winner = next((errors for errors in attempts if any(map(errors.excludes, parts))), None)
        if winner is None:
            return cases[index:]
        shared.sort(key=lambda errors: errors is not winner)
    return []


class _Search(NamedTuple):
    facts: list[Term]
    still_open: Filter
    bisects: bool

    def excludes(self, scope: Scope, cases: list[Term], done: Sequence[Term] = ()) -> bool:
        cases = self.still_open(scope, cases)
        if not cases:
            return True
        terms = postorder(cases)
        scope.graph.work.spend(len(terms) // 10)
        if any(scope.values(term) is None for term in terms if term.op in (Op.VAR, Op.FROM_BITS)):
            return True
        split = None
        if self.bisects:
            split = splits.in_halves(scope, terms)
        elif len(done) < _MAX_SPLIT_DEPTH:
            split = splits.each_value(scope, terms) or splits.attained_maximum(scope, terms, done)
            split = split or splits.either_way(scope, terms)
        if split is None:
            return False
        for limits in split.parts:
            part = scope.narrowed(limits)
            part = part and part.assuming(self.facts)
            if part is not None and not self.excludes(part, cases, [*done, split.subject]):
                return False
        return True


def _search(goal: Goal, budget: Budget, *, still_open: Filter, bisects: bool = False) -> Outcome:
    try:
        _, facts, cases, scope = read(goal, work_for(budget), 0 if bisects else _FINE_PIECES)
        if scope is None or _Search(facts, still_open, bisects).excludes(scope, cases):
            return Proved()
    except OutOfWork:
        return OUT_OF_WORK
    return GaveUp("the bounds do not exclude a failure")


def _decided(goal: Goal, reading: Reading, scope: Scope) -> dict[Term, Term]:
    """The tests of floats, and the floats, that have one value wherever the facts hold."""
    terms = [term for term in postorder(goal.failures) if term.args]
    tests = [term for term in terms if term.op in _FLOAT_TESTS and term.args[0].sort.kind == "float"]
    inputs = [term for term in terms if term.op is Op.FROM_BITS and term.args[0].op is Op.VAR]
    constants = {}
    for term, image in zip([*tests, *inputs], reading.idioms.read([*tests, *inputs]), strict=True):
        values = scope.values(image)
        if values is not None and term.sort is BOOL and values.low == values.high:
            constants[term] = const(BOOL, values.low)
        elif values is not None and term.sort is not BOOL and not values.nan and not values.halves():
            constants[term] = const(term.sort, values.low)
    return constants


def _narrow(goal: Goal, budget: Budget) -> Outcome:
    """The facts stay as they are, so none justifies itself."""
    try:
        reading = read(goal, work_for(budget))
        still_open = set() if reading.scope is None else set(_open_by_ranges(reading.scope, reading.cases))
        if reading.scope is None or not still_open:
            return Proved()
        failures = substitute(goal.failures, _decided(goal, reading, reading.scope))
    except OutOfWork:
        return OUT_OF_WORK
    failures = [new if case in still_open else FALSE for new, case in zip(failures, reading.cases, strict=True)]
    return (
        GaveUp("the ranges decide nothing") if failures == goal.failures else Simplified(goal.with_failures(failures))
    )


def has_float_arithmetic(goal: Goal) -> bool:
    operations = (*FLOAT_ARITHMETIC, Op.ELEMENTARY)
    return len(goal.terms) <= MAX_TERMS and any(term.op in operations for term in goal.terms)


def _tests(goal: Goal) -> list[Term]:
    """The conditions that the cases are made of, and not those inside their values."""
    return postorder(goal.failures, {term for term in postorder(goal.failures) if term.sort is not BOOL})


def _is_about_ranges(goal: Goal) -> bool:
    """Ranges cannot show two computed values equal."""
    equations = [term for term in goal.analysed(_tests) if term.op in (Op.EQ, Op.FEQ)]
    return goal.analysed(has_float_arithmetic) and all(term.args[1].value is not None for term in equations)


def _has_a_tolerance(goal: Goal) -> bool:
    if not goal.analysed(has_float_arithmetic):
        return False
    computed = set[Term]()
    for term in postorder(goal.failures):
        if term.op in FLOAT_ARITHMETIC or term.op in (Op.FCONVERT, Op.ELEMENTARY) or not computed.isdisjoint(term.args):
            computed.add(term)
    return any(term.op in (Op.FLT, Op.FLE) and term in computed for term in goal.analysed(_tests))


def is_worth_bisecting(goal: Goal) -> bool:
    """Few inputs, and more arithmetic than a solver is good at."""
    weight = sum((term.op in FLOAT_ARITHMETIC) + _HARD * (term.op is Op.ELEMENTARY) for term in goal.terms)
    return weight >= _HARD and bool(splits.bisected(goal.terms))


FLOAT_NARROWING = Step(
    name="float ranges",
    trusts="warpproof's ranges of floats, and mpmath for exp2 and the like",
    applies=has_float_arithmetic,
    run=_narrow,
    keeps_to_budget=True,
)
FLOAT_RANGES = replace(FLOAT_NARROWING, applies=_is_about_ranges, run=partial(_search, still_open=_open_by_ranges))
BISECTED_RANGES = replace(FLOAT_RANGES, run=partial(_search, still_open=_open_by_ranges, bisects=True))
ERROR_BOUNDS = Step(
    name="error bounds",
    trusts="warpproof's ranges of floats and bounds on rounding errors, and mpmath for exp2 and the like",
    applies=_has_a_tolerance,
    run=partial(_search, still_open=_open_by_errors),
    keeps_to_budget=True,
)
BISECTED_ERRORS = replace(ERROR_BOUNDS, run=partial(_search, still_open=_open_by_errors, bisects=True))
