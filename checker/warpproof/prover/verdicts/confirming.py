"""From a model of an over-approximate check to a counterexample: a run at the least input that may show it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gpuspec.terms import FALSE, INT, Term, evaluate, variables
from gpuspec.terms import build as T
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.core.errors import LimitReached
from warpproof.core.obligation import Abstraction, Attempt, Check, Obligation
from warpproof.core.results import Counterexample
from warpproof.prover.counterexamples import explain_confirmed
from warpproof.prover.indices import Assignment, IndexSearch
from warpproof.prover.verdicts.least_sizes import SECONDS_FOR_THE_LEAST, Least, all_at_most, at_most, least, magnitude
from warpproof.solvers.session import Session

SECONDS_A_QUESTION = 3.0
_MORE_THAN_A_BLOCK = 1024


class Failure(NamedTuple):
    example: Counterexample
    least: Least


def _without_data(term: Term) -> Term:
    """A weaker condition, which says nothing of values that are loaded or shuffled."""

    def is_data(variable: Term) -> bool:
        return bool(variable.param.kind != "input" and variable.sort is not INT)

    return T.all_of(part for part in ordered_conjuncts(term) if not any(map(is_data, variables([part]))))


class Confirming:
    def __init__(
        self, obligation: Obligation, abstraction: Abstraction, indices: IndexSearch, session: Session
    ) -> None:
        self._obligation, self._abstraction, self._indices, self._session = obligation, abstraction, indices, session

    def find(self, term: Term, *, at_any_data: bool = False) -> Assignment | None:
        with self._session.at_most(SECONDS_A_QUESTION):
            return self._indices.sketch(term) if at_any_data else self._indices.find(term)

    def least(self, term: Term, found: Assignment, *, at_any_data: bool = False) -> Least:
        return least(term, found, self._abstraction, partial(self.find, at_any_data=at_any_data), self._session)

    def attempts(self, found: Assignment) -> Iterator[Attempt]:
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
        inputs = {variable: point.get(variable, 0) for given in self._obligation.inputs for variable in given.variables}
        for varies_data in (False, True):
            yield Attempt(inputs, found.arrays, sorted(focus), varies_data, self._session.check_time)

    def run(self, smallest: Least) -> Failure | None:
        for attempt in self.attempts(smallest.found):
            if (example := explain_confirmed(self._abstraction.concretise(attempt), attempt)) is not None:
                return Failure(example, smallest)
        return None

    def at_any_data(self, check: Check) -> Failure | None:
        """Most races show whatever the buffers hold, and indices alone are far quicker to search."""
        for term in dict.fromkeys([check.fails, _without_data(check.fails)]):
            with contextlib.suppress(LimitReached):
                found = self.find(term, at_any_data=True)
                if found is None or (term is check.fails and evaluate([term], *found)[0]):
                    return None
                return self.run(self.least(term, found, at_any_data=True))
        return None

    def at_greater_sizes(self, check: Check, spurious: Assignment) -> Failure | None:
        """The over-approximation may let a failure start earlier than it really does."""
        sizes = tuple(size for size in self._abstraction.sizes if size[0] in variables([check.fails]))
        greatest = max((magnitude(size, spurious) for size in sizes), default=0)
        with contextlib.suppress(LimitReached):
            for bound in (greatest, 2 * greatest + 2, greatest + _MORE_THAN_A_BLOCK) if sizes else ():
                term = T.and_(check.fails, T.not_(all_at_most(sizes, bound)))
                if (found := self.find(term)) is None:
                    break
                if (failure := self.run(self.least(term, found)._replace(is_exact=False))) is not None:
                    return failure
        return None

    def _smaller(self, check: Check, failure: Failure) -> Failure | None:
        bounds = [(size, magnitude(size, failure.least.found)) for size in self._abstraction.sizes]
        is_less = T.any_of(at_most(size, bound - 1) for size, bound in bounds if bound)
        term = T.all_of([check.fails, is_less, *[at_most(*each) for each in bounds]])
        if term is FALSE or (found := self.find(term, at_any_data=True)) is None:
            return failure
        return self.run(self.least(term, found, at_any_data=True))

    def least_of_all(self, failure: Failure, others: Sequence[Check]) -> Counterexample:
        """Another check may fail at smaller sizes, as that of an unrolled loop's remainder does."""
        is_least = False
        with contextlib.suppress(LimitReached), self._session.at_most(SECONDS_FOR_THE_LEAST):
            for check in (each for each in others if each.kind in ("assertion", "undefined")):
                failure = self._smaller(check, failure) or failure
            is_least = failure.least.is_exact
        return replace(failure.example, first_failing=is_least and failure.example.launch is not None)
