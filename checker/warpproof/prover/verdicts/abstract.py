"""An obligation whose checks over-approximate. To rule them out is a proof; a model only says where to look."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from gpuspec.terms import FALSE, INT, Term, const, evaluate, variables
from gpuspec.terms import build as T
from warpproof.analysis.integers.terms import integer
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.core.errors import LimitReached, Stopped, Unsupported
from warpproof.core.obligation import Abstraction, Attempt, Check, Obligation
from warpproof.core.results import Counterexample
from warpproof.prover.counterexamples import explain_confirmed
from warpproof.prover.driver import Driver
from warpproof.prover.indices import Assignment, IndexSearch
from warpproof.prover.steps.integers import INTEGERS
from warpproof.prover.verdicts.refutation import Refutation
from warpproof.prover.verdicts.stops import Vacuous

_BOUNDS = (1 << 2, 1 << 6, 1 << 10, 1 << 14, 1 << 22)  # on all sizes at once
_SECONDS_A_QUESTION = 3.0
_SECONDS_FOR_THE_LEAST = 12.0
_SHARE_OF_A_CHECK = 0.5
_MAX_UNCONFIRMED = 6
_MORE_THAN_A_BLOCK = 1024


def _magnitude(variable: Term, signed: bool) -> Term:
    value = integer(variable, signed=signed)
    return T.ite(T.slt(value, const(INT, 0)), T.neg(value), value) if signed else value


def _at_most(size: tuple[Term, bool], bound: int) -> Term:
    value = integer(size[0], signed=size[1])
    return T.and_(T.sle(const(INT, -bound), value), T.sle(value, const(INT, bound)))


def _without_data(term: Term) -> Term:
    """A weaker condition, which says nothing of values that are loaded or shuffled."""

    def is_data(variable: Term) -> bool:
        return bool(variable.param.kind != "input" and variable.sort is not INT)

    return T.all_of(part for part in ordered_conjuncts(term) if not any(map(is_data, variables([part]))))


class _Search:
    def __init__(self, obligation: Obligation, abstraction: Abstraction, driver: Driver) -> None:
        self._obligation, self._abstraction, self._driver = obligation, abstraction, driver
        self._indices = IndexSearch(driver)
        self._is_least = True
        self._ignores_data = False

    def _find(self, term: Term, seconds: float, check: Check | None = None) -> Assignment | None:
        with self._driver.session.at_most(seconds):
            find = self._indices.sketch if self._ignores_data else self._indices.find
            return find(term, None if check is None else check.location)

    def _within(self, bound: int) -> Term:
        return T.all_of(_at_most(size, bound) for size in self._abstraction.sizes)

    def _descend(self, term: Term, found: Assignment, size: tuple[Term, bool]) -> tuple[Term, Assignment]:
        """Finds the least magnitude of one variable, and keeps it there."""
        low, high = -1, evaluate([_magnitude(*size)], found.point)[0]
        while high - low > 1:
            # Most least values are tiny, so the number of bits is settled first.
            bits = ((low + 1).bit_length() + high.bit_length()) // 2 if low >= 1 else low + 1
            middle = low + 1 if low < 1 else 1 << bits if low < 1 << bits < high else (low + high) // 2
            try:
                better = self._find(T.and_(term, _at_most(size, middle)), _SECONDS_A_QUESTION)
            except LimitReached:
                self._driver.session.check_time()
                better, self._is_least = None, False
            if better is None:
                low = middle
            else:
                found, high = better, evaluate([_magnitude(*size)], better.point)[0]
        # A constant makes its products linear, for the sizes that follow.
        return T.and_(term, T.eq(size[0], const(size[0].sort, found.point.get(size[0], 0)))), found

    def _least(self, term: Term, found: Assignment) -> Assignment:
        """All sizes small if they can be, and then each in turn as small as it can be."""
        present = set(variables([term]))
        places = [(variable, False) for place in self._abstraction.places for axes in place for variable in axes]
        with self._driver.session.at_most(_SECONDS_FOR_THE_LEAST), contextlib.suppress(LimitReached):
            for bound in _BOUNDS if len(self._abstraction.sizes) > 1 else ():
                bounded = T.and_(term, self._within(bound))
                with contextlib.suppress(LimitReached):
                    small = found if evaluate([bounded], *found)[0] else self._find(bounded, _SECONDS_A_QUESTION)
                    if small is not None:
                        term, found = bounded, small
                        break
            for size in (*self._abstraction.sizes, *places):
                if size[0] in present:
                    term, found = self._descend(term, found, size)
            return found
        self._is_least = False
        return found

    def _attempts(self, found: Assignment) -> Iterator[Attempt]:
        point, (own_block, _) = found.point, self._abstraction.places[0]
        focus = {
            # A thread with no block of its own is in that of the first.
            (
                tuple(point.get(v, point.get(own, 0)) for v, own in zip(block, own_block, strict=True)),
                tuple(point.get(v, 0) for v in thread),
            )
            for block, thread in self._abstraction.places
            if block is own_block or any(v in point for v in (*block, *thread))
        }
        inputs = {
            variable: found.point.get(variable, 0) for given in self._obligation.inputs for variable in given.variables
        }
        for varies_data in (False, True):
            yield Attempt(inputs, found.arrays, sorted(focus), varies_data)

    def confirmed(self, found: Assignment) -> Counterexample | None:
        for attempt in self._attempts(found):
            confirmed = self._abstraction.concretise(attempt)
            if (example := explain_confirmed(confirmed, attempt)) is not None:
                return example
        return None

    def _shown_up_to(self, check: Check) -> tuple[str, Assignment | None]:
        """For a check that stays open: how far it holds, in words, or a model at small sizes."""
        said = ""
        with contextlib.suppress(LimitReached):
            for bound in _BOUNDS if self._abstraction.sizes else ():
                if (
                    found := self._find(T.and_(check.fails, self._within(bound)), _SECONDS_A_QUESTION, check)
                ) is not None:
                    return said, found
                said = f"; it is ruled out while every integer input is at most {bound:,}"
        return said, None

    def _unconfirmed(self, check: Check, found: Assignment, reason: str) -> Stopped:
        if check.kind == "unsupported":
            return Unsupported(check.message, check.location)
        names = {variable: given.name for given in self._obligation.inputs for variable in given.variables}
        sizes = [
            (names[v], evaluate([integer(v, signed=signed)], found.point)[0]) for v, signed in self._abstraction.sizes
        ]
        place = ", ".join(f"{name} = {value}" for name, value in sizes)
        least = f" It is ruled out at all sizes below {place}." if place and self._is_least else ""
        message = f"not shown: {check.message or 'an assertion may fail'}; but {reason}.{least}"
        return LimitReached(message, check.location, limit=check.limit or "over-approximation")

    def _at_any_data(self, check: Check) -> Counterexample | None:
        """Most faults of a launch show whatever its buffers hold, and indices alone are far quicker to search."""
        self._ignores_data = True
        try:
            for term in dict.fromkeys([check.fails, _without_data(check.fails)]):
                with contextlib.suppress(LimitReached):
                    found = self._find(term, _SECONDS_A_QUESTION, check)
                    if found is None or (term is check.fails and evaluate([term], *found)[0]):
                        return None
                    return self.confirmed(self._least(term, found))
            return None
        finally:
            self._ignores_data = False

    def _at_greater_sizes(self, check: Check, least: Assignment) -> Counterexample | None:
        """The over-approximation may let a failure start earlier than it really does."""
        sizes = [size for size in self._abstraction.sizes if size[0] in variables([check.fails])]
        greatest = max(evaluate([_magnitude(*size) for size in sizes], least.point), default=0)
        with contextlib.suppress(LimitReached):
            for bound in (greatest, 2 * greatest + 2, greatest + _MORE_THAN_A_BLOCK) if sizes else ():
                term = T.and_(check.fails, T.not_(T.all_of(_at_most(size, bound) for size in sizes)))
                if (found := self._find(term, _SECONDS_A_QUESTION, check)) is None:
                    break
                if (example := self.confirmed(self._least(term, found))) is not None:
                    return example
        return None

    def _judge(self, check: Check) -> Counterexample | Stopped | None:
        if check.cause == "race" and (example := self._at_any_data(check)) is not None:
            return example
        try:
            found = self._find(check.fails, _SHARE_OF_A_CHECK * self._driver.session.remaining, check)
        except LimitReached as stop:
            said, found = self._shown_up_to(check)
            if found is None:
                message = f"not shown: {check.message or 'an assertion may fail'}; {stop}{said}"
                return LimitReached(message, check.location, limit=stop.limit)
        if found is None:
            return None
        self._is_least = True
        found = self._least(check.fails, found)
        try:
            example = self.confirmed(found)
        except LimitReached as stop:
            return self._unconfirmed(check, found, str(stop))
        if example is None:
            stop = self._unconfirmed(check, found, "a run at the least input that might show it finds no fault")
            return (check.kind != "unsupported" and self._at_greater_sizes(check, found)) or stop
        return replace(example, first_failing=self._is_least and example.launch is not None)

    def refutation(self) -> Counterexample | None:
        stops: list[Stopped] = []
        for check in self._obligation.checks:
            outcome = None if check.fails is FALSE else self._judge(check)
            if isinstance(outcome, Counterexample):
                return outcome
            stops += [] if outcome is None else [outcome]
            if len(stops) == _MAX_UNCONFIRMED or (stops and self._driver.session.seconds_left <= 0):
                break
        if stops:
            raise stops[0]
        return None

    def witness(self) -> None:
        """What a launch leaves is over-approximated too, so an assumption about it is tried on a real run."""
        witness = self._obligation.witness
        found = self._indices.find(witness)
        if found is None:
            raise Vacuous("no input meets the assumptions")
        if any(variable.param.kind == "overapproximation" for variable in variables([witness])):
            for attempt in self._attempts(self._least(witness, found)):
                confirmed = self._abstraction.concretise(attempt)
                if evaluate([confirmed.obligation.witness], attempt.point, confirmed.arrays)[0]:
                    return
            raise LimitReached("they are about what a launch leaves", limit="over-approximation")


def abstract_refutation(obligation: Obligation, abstraction: Abstraction, driver: Driver) -> Refutation | None:
    """None proves that no check fails, and that the claim is not vacuous."""
    search = _Search(obligation, abstraction, driver)
    if (example := search.refutation()) is not None:
        return Refutation(replace(example, build=obligation.build), [], f"{INTEGERS.name} + a run")
    try:
        search.witness()
    except LimitReached as stop:
        message = f"no failure exists, but it is open whether any input meets the assumptions: {stop}"
        raise LimitReached(message, limit=stop.limit) from None
    return None
