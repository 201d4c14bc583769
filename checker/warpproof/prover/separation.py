"""Guessing a condition that holds at some inputs and not at others. Nothing here is proved."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpuspec.terms import evaluate
from warpproof.prover.conditions import Condition, Quantity, Relation, either
from warpproof.solvers.session import Point

MAX_PARTS = 6
_LIMITS = (-(1 << 63), -(1 << 31), (1 << 31) - 1, (1 << 32) - 1, (1 << 63) - 1)
_MAX_EXCLUDED = 3  # values of one quantity


class Sample(NamedTuple):
    numbers: list[int | float]  # of each quantity
    truths: list[bool]  # of each condition


class _Candidate(NamedTuple):
    condition: Condition
    excluded: frozenset[int]  # the places of bad samples


def _rounded_out(bound: int | float, beyond: Sequence[int | float]) -> int | float:
    """Samples come near the limit of a type, and may not reach it."""
    nearest = min(beyond, key=lambda number: abs(number - bound))
    between = (each for each in _LIMITS if bound <= each < nearest or nearest < each <= bound)
    return next((each for each in between if isinstance(bound, int) and abs(each - bound) < abs(each) >> 10), bound)


class Separator:
    """`guards` are the places of the conditions that may stand before an `||`."""

    def __init__(self, quantities: Sequence[Quantity], conditions: Sequence[Condition], guards: range) -> None:
        self._quantities, self._conditions, self._guards = quantities, conditions, guards
        self._terms = [each.term for each in quantities] + [each.term for each in conditions]

    def sample(self, point: Point) -> Sample:
        values, count = evaluate(self._terms, point), len(self._quantities)
        return Sample(list(map(Quantity.number, self._quantities, values[:count])), list(map(bool, values[count:])))

    def _bounds(self, place: int, good: Sequence[Sample], bad: dict[int, Sample]) -> Iterator[_Candidate]:
        quantity, allowed = self._quantities[place], {each.numbers[place] for each in good}
        if any(map(math.isnan, allowed)):
            return
        low, high, numbers = min(allowed), max(allowed), {key: each.numbers[place] for key, each in bad.items()}
        beyond: dict[Relation, dict[int, int | float]] = {
            "<=": {key: number for key, number in numbers.items() if not number <= high},
            ">=": {key: number for key, number in numbers.items() if not number >= low},
        }
        bounds = {"<=": high, ">=": low}
        if low == high:
            beyond, bounds = {"==": beyond["<="] | beyond[">="]}, {"==": low}
        for relation, outside in beyond.items():
            if outside and quantity.can_be_compared_with(bound := _rounded_out(bounds[relation], [*outside.values()])):
                yield _Candidate(quantity.compared(relation, bound), frozenset(outside))
        # A value between two that are allowed, or the last before the first that is, looks like a lone exception.
        holes = {n for n in numbers.values() if n not in allowed and (n == 0 or allowed >= {n - 1, n + 1})}
        for hole in filter(quantity.can_be_compared_with, sorted(holes)[:_MAX_EXCLUDED]):
            keys = frozenset(key for key, number in numbers.items() if number == hole)
            yield _Candidate(quantity.compared("!=", hole), keys)

    def _plain(self, good: Sequence[Sample], bad: dict[int, Sample]) -> Iterator[_Candidate]:
        for place, condition in enumerate(self._conditions):
            if all(each.truths[place] for each in good):
                yield _Candidate(condition, frozenset(key for key, each in bad.items() if not each.truths[place]))
        for place in range(len(self._quantities)):
            yield from self._bounds(place, good, bad)

    def _guarded(self, good: Sequence[Sample], bad: dict[int, Sample]) -> Iterator[_Candidate]:
        for place in self._guards:
            others = [each for each in good if not each.truths[place]]
            failing = {key: each for key, each in bad.items() if not each.truths[place]}
            for condition, excluded in self._plain(others, failing) if others and failing else ():
                yield _Candidate(either(self._conditions[place], condition), excluded)

    def separate(self, good: Sequence[Sample], bad: Sequence[Sample]) -> list[Condition] | None:
        """Conditions that every good sample meets, and no bad one meets all of. Few and short ones are preferred."""
        left = dict(enumerate(bad))
        candidates, chosen = list(self._plain(good, left)), list[_Candidate]()
        for key in left.keys() - {key for each in candidates for key in each.excluded}:
            if all(key not in each.excluded for each in candidates):
                candidates += [each for each in self._guarded(good, left) if key in each.excluded]
        while left:
            best = max(candidates, key=lambda each: _merit(each, left), default=None)
            if best is None or best.excluded.isdisjoint(left) or len(chosen) == 2 * MAX_PARTS:
                return None
            chosen.append(best)
            left = {key: each for key, each in left.items() if key not in best.excluded}
        for each in sorted(chosen, key=lambda each: -len(each.condition.text)):
            if each.excluded <= frozenset().union(*(other.excluded for other in chosen if other is not each)):
                chosen.remove(each)
        return sorted((each.condition for each in chosen), key=_reading_order) if len(chosen) <= MAX_PARTS else None


def _merit(candidate: _Candidate, left: dict[int, Sample]) -> tuple[int, int]:
    return len(candidate.excluded & left.keys()), -len(candidate.condition.text)


def _reading_order(condition: Condition) -> tuple[bool, int, str, bool]:
    subject = condition.text.replace(" >= ", " <= ").partition(" <= ")[0]
    return "||" in subject, len(subject), subject, " <= " in condition.text
