"""Conditions that mix index arithmetic with data, as those of a kernel do.

The integer step finds indices. With those fixed, what is left is a question about data alone, for the other steps.
If it has no model, then neither has the condition at any indices that compare in the same way, and those are left out.
"""

import contextlib
from collections.abc import Container
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from gpuspec.terms import BOOL, FALSE, Op, Symbol, Term, const, evaluate, postorder, rebuild, variables
from gpuspec.terms import build as T
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.core.errors import LimitReached
from warpproof.core.results import Location
from warpproof.prover.driver import Driver
from warpproof.prover.goal import Case, Goal
from warpproof.prover.memory import flatten
from warpproof.prover.outcome import GaveUp, Model, Outcome, Proved
from warpproof.prover.steps.integers import INTEGERS, SKETCH
from warpproof.solvers.session import Point

_MAX_ROUNDS = 1100  # one for each thread of a block, and some more
_MAX_ROUNDS_AT_CONSTANTS = 40
_SECONDS_ALONE = 4.0  # for the integer step, before the others get their turn
_SHARE_OF_OTHER_STEPS = 0.25
_LINEAR = frozenset({Op.CONST, Op.VAR, Op.ITE, Op.EQ, Op.NOT, Op.AND, Op.OR, Op.XOR, Op.ADD, Op.SUB, Op.MUL, Op.TAGGED})
_COMPARING = frozenset({Op.SLT, Op.ULT, Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX})
_DIVIDING = frozenset({Op.UDIV, Op.UREM, Op.SDIV, Op.SREM, Op.FLOORDIV})
_RESIZING = frozenset({Op.EXTRACT, Op.ZEXT, Op.SEXT, Op.CONCAT, Op.UNSIGNED_VALUE, Op.SIGNED_VALUE, Op.WRAP})
_SHIFTS = frozenset({Op.SHL, Op.LSHR, Op.ASHR})
# An analysis asks first whether a condition is ruled out, and then has that proved. The solvers that said so.
_excluded: WeakKeyDictionary[Term, dict[str, str]] = WeakKeyDictionary()


class Assignment(NamedTuple):
    point: Point
    arrays: dict[Symbol, dict[int, int]]


def _index_terms(roots: list[Term], data: Container[Term]) -> set[Term]:
    found: set[Term] = set()
    for term in postorder(roots):
        is_integer = term.op in _LINEAR | _COMPARING | _DIVIDING | _RESIZING or (
            term.op in _SHIFTS and term.args[1].value is not None
        )
        if is_integer and term.sort.kind != "float" and term not in data and all(arg in found for arg in term.args):
            found.add(term)
    return found


class _AtIndices:
    """Terms with the conditions on indices decided as at one point, and `premises`, which say when that is right."""

    def __init__(self, indices: set[Term], point: Point, *, as_constants: bool) -> None:
        self.premises: list[Term] = []
        self._indices, self._as_constants = indices, as_constants
        self._values = dict(zip(indices, evaluate(list(indices), point), strict=True))
        self._new: dict[Term, Term] = {}
        self._first: dict[tuple[object, int], Term] = {}

    def _index(self, term: Term) -> Term:
        value = const(term.sort, self._values[term])
        same = value if term.sort is BOOL or self._as_constants else term
        if term.value is None and term.op is not Op.VAR and same is term:
            same = self._first.setdefault((term.sort, self._values[term]), term)
        self.premises.append(T.eq(term, same))
        return same

    def of(self, root: Term) -> Term:
        """Only the arms that the point takes are looked at."""
        new, pending = self._new, [root]
        while pending:
            term = pending[-1]
            needed = () if term in self._indices else term.args
            if needed and term.op in (Op.ITE, Op.AND, Op.OR):
                first = min(needed[: 1 if term.op is Op.ITE else 2], key=lambda arg: arg not in self._indices)
                if first not in new:
                    needed = (first,)
                elif term.op is Op.ITE and new[first].value is not None:
                    needed = (first, needed[1] if new[first].value else needed[2])
                elif term.sort is BOOL and new[first] is const(BOOL, term.op is Op.OR) and term.op is not Op.ITE:
                    needed = (first,)
            if missing := [arg for arg in needed if arg not in new]:
                pending += missing
            elif pending.pop() not in new:
                args = tuple(new.get(arg, arg) for arg in term.args)
                new[term] = self._index(term) if term in self._indices else rebuild(term, args)
        return new[root]


class IndexSearch:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def _sketch(self, term: Term, seconds: float, location: Location | None = None) -> Outcome:
        return self._driver.run(SKETCH, Goal(cases=(Case(term, location),)), seconds)

    def excludes(self, term: Term, seconds: float) -> bool:
        """By integer arithmetic alone. False proves nothing."""
        if term not in _excluded and isinstance(self._sketch(flatten([term]).terms[0], seconds), Proved):
            _excluded[term] = self._driver.session.tools
        return term in _excluded

    def _with_data(
        self, term: Term, cells: Container[Term], point: Point, location: Location | None
    ) -> Point | GaveUp | None:
        parts = ordered_conjuncts(term)
        indices = _index_terms(parts, cells)
        about_data = T.all_of(part for part in parts if part not in indices)
        rounds_at_constants = count()
        for _ in range(_MAX_ROUNDS):
            for as_constants in (False, True):
                fixed = _AtIndices(indices, point, as_constants=as_constants)
                rest = fixed.of(about_data)
                model = None if rest is FALSE else self._driver.find([rest], locations=[location])
                if model is None:
                    break
                if evaluate([term], whole := point | model.point)[0]:
                    return whole
            if model is not None or (as_constants and next(rounds_at_constants) == _MAX_ROUNDS_AT_CONSTANTS):
                break
            term = T.and_(term, T.not_(T.all_of(fixed.premises)))
            outcome = self._sketch(term, _SECONDS_ALONE, location)
            if not isinstance(outcome, Model):
                return outcome if isinstance(outcome, GaveUp) else None
            point = outcome.point
        return GaveUp("its indices and its data depend on each other")

    def _model(self, term: Term, cells: Container[Term], location: Location | None, seconds: float) -> Point | None:
        session, outcome = self._driver.session, self._sketch(term, seconds, location)
        if isinstance(outcome, Proved):
            return None
        if isinstance(outcome, Model):
            if evaluate([term], outcome.point)[0]:
                return outcome.point
            if not isinstance(found := self._with_data(term, cells, outcome.point, location), GaveUp):
                return found
        elif isinstance(outcome, GaveUp) and outcome.limit == "time":
            # The other steps get a share of the time, and then this one has the rest.
            with contextlib.suppress(LimitReached), session.at_most(session.remaining * _SHARE_OF_OTHER_STEPS):
                model = self._driver.find([term], locations=[location])
                return None if model is None else model.point
            if seconds < session.remaining:
                return self._model(term, cells, location, session.remaining)
            raise session.out_of_time()
        model = self._driver.find([term], locations=[location])
        return None if model is None else model.point

    def sketch(self, term: Term, location: Location | None = None) -> Assignment | None:
        """As `find`, but only the indices need be right. Nothing rests on it."""
        if term in _excluded:
            return None
        outcome = self._sketch(flatten([term]).terms[0], _SECONDS_ALONE, location)
        if isinstance(outcome, GaveUp):
            raise LimitReached(outcome.reason, location, limit=outcome.limit)
        if not isinstance(outcome, Model):
            _excluded[term] = self._driver.session.tools
            return None
        return Assignment({variable: outcome.point.get(variable, 0) for variable in variables([term])}, {})

    def find(self, term: Term, location: Location | None = None) -> Assignment | None:
        """None proves that the term is never true. `LimitReached` says why that stays open."""
        session = self._driver.session
        if term in _excluded and not session.options.recheck and session.final_queries is None:
            self._driver.used[INTEGERS.name] = INTEGERS.trusts
            session.tools |= _excluded[term]
            return None
        memory = flatten([term])
        point = self._model(memory.terms[0], memory.array_of, location, _SECONDS_ALONE)
        if point is None:
            return None
        if not evaluate(memory.terms, point)[0]:
            raise LimitReached("a model did not hold up in the evaluator", location, limit="elementary function")
        return Assignment({variable: point.get(variable, 0) for variable in variables([term])}, memory.arrays(point))
