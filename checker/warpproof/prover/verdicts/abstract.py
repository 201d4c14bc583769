"""An obligation whose checks over-approximate. To rule them out is a proof; a model only says where to look."""

import contextlib
from collections import deque
from dataclasses import replace

from gpuspec.terms import FALSE, evaluate, variables
from gpuspec.terms import build as T
from warpproof.analysis.integers.terms import integer
from warpproof.core.errors import LimitReached, Stopped, Unsupported
from warpproof.core.obligation import Abstraction, Check, Obligation
from warpproof.core.results import Counterexample
from warpproof.prover.driver import Driver
from warpproof.prover.indices import Assignment, IndexSearch
from warpproof.prover.steps.integers import INTEGERS
from warpproof.prover.verdicts.confirming import SECONDS_A_QUESTION, Confirming, Failure
from warpproof.prover.verdicts.least_sizes import BOUNDS, Least, all_at_most
from warpproof.prover.verdicts.refutation import Refutation
from warpproof.prover.verdicts.stops import Vacuous

_SHARE_OF_A_CHECK = 0.5
_MAX_UNCONFIRMED = 6
_SECONDS_FOR_GREATER_SIZES = 6.0


def _not_shown(check: Check, reason: str) -> str:
    return f"not shown: {check.message or 'an assertion may fail'}; {reason}"


class _Search:
    def __init__(self, obligation: Obligation, abstraction: Abstraction, driver: Driver) -> None:
        self._obligation, self._abstraction, self._session = obligation, abstraction, driver.session
        self._indices = IndexSearch(driver)
        self._confirming = Confirming(obligation, abstraction, self._indices, driver.session)
        self._spurious: list[tuple[Check, Assignment]] = []

    def _shown_up_to(self, check: Check) -> tuple[str, Assignment | None]:
        """For a check that stays open: how far it holds, in words, or a model at small sizes."""
        said, sizes = "", self._abstraction.sizes
        with contextlib.suppress(LimitReached):
            for bound in BOUNDS if sizes else ():
                if (found := self._confirming.find(T.and_(check.fails, all_at_most(sizes, bound)))) is not None:
                    return said, found
                said = f"; it is ruled out while every integer input is at most {bound:,}"
        return said, None

    def _unconfirmed(self, check: Check, least: Least, reason: str) -> Stopped:
        if check.kind == "unsupported":
            return Unsupported(check.message, check.location)
        names = {variable: given.name for given in self._obligation.inputs for variable in given.variables}
        place = ", ".join(
            f"{names[variable]} = {evaluate([integer(variable, signed=signed)], least.found.point)[0]}"
            for variable, signed in self._abstraction.sizes
        )
        below = f" It is ruled out at all sizes below {place}." if place and least.is_exact else ""
        message = _not_shown(check, f"but {reason}.{below}")
        return LimitReached(message, check.location, limit=check.limit or "over-approximation")

    def _confirmed(self, check: Check, found: Assignment) -> Failure | Stopped:
        least = self._confirming.least(check.fails, found)
        try:
            failure = self._confirming.run(least)
        except LimitReached as stop:
            return self._unconfirmed(check, least, str(stop))
        if failure is None and check.kind != "unsupported":
            self._spurious.append((check, least.found))
        return failure or self._unconfirmed(check, least, "a run at the least input that might show it finds no fault")

    def _judge(self, check: Check, seconds: float) -> Failure | Stopped | None:
        """None proves that it never fails. Raises if the time is too short to tell."""
        with self._session.at_most(seconds):
            found = self._indices.find(check.fails, check.location)
        return None if found is None else self._confirmed(check, found)

    def _at_first(self, check: Check) -> Failure | Stopped | None:
        failure = self._confirming.at_any_data(check) if check.cause == "race" else None
        return failure or self._judge(check, SECONDS_A_QUESTION)

    def _at_length(self, check: Check) -> Failure | Stopped | None:
        said, found = self._shown_up_to(check)
        try:
            if found is not None:
                return self._confirmed(check, found)
            return self._judge(check, _SHARE_OF_A_CHECK * self._session.remaining)
        except LimitReached as stop:
            return LimitReached(_not_shown(check, f"{stop}{said}"), check.location, limit=stop.limit)

    def refutation(self) -> Counterexample | None:
        """A check that resists comes last, so that it does not hide another's failure."""
        stops: list[Stopped] = []
        pending = deque((check, False) for check in self._obligation.checks if check.fails is not FALSE)
        while pending and len(stops) < _MAX_UNCONFIRMED and not (stops and self._session.seconds_left <= 0):
            check, has_resisted = pending.popleft()
            try:
                outcome = self._at_length(check) if has_resisted else self._at_first(check)
            except LimitReached:
                pending.append((check, True))
                continue
            if isinstance(outcome, Failure):
                return self._confirming.least_of_all(outcome, [each for each, _ in pending])
            stops += [] if outcome is None else [outcome]
        with self._session.at_most(_SECONDS_FOR_GREATER_SIZES):
            failures = (self._confirming.at_greater_sizes(check, found) for check, found in self._spurious)
            if (failure := next(filter(None, failures), None)) is not None:
                return failure.example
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
            for attempt in self._confirming.attempts(self._confirming.least(witness, found).found):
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
