"""The failing inputs of a claim with one or two inputs, as ranges.

Evaluation only suggests where a range ends. Each range is proved to fail throughout, and the ranges are exact once it
is proved that no check of any kind can fail outside them.
"""

from typing import NamedTuple

from gpuspec.terms import Term, const, evaluate, variables
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.core.obligation import Input
from warpproof.core.results import ValueRange
from warpproof.prover.driver import Driver
from warpproof.prover.verdicts.certainty import errors_of_first_guesses, overapproximated
from warpproof.prover.verdicts.failures import Failures, spurious
from warpproof.prover.verdicts.input_classes import rank, value_at
from warpproof.prover.verdicts.minimise import fix

MAX_RANGES = 12
_GUIDED_ROUNDS = 3  # after these, each round at least halves the doubt about an end

Place = tuple[int, ...]  # the rank of each input
Box = tuple[tuple[int, int], ...]  # the first and the last rank of each


class _Axis(NamedTuple):
    given: Input
    variable: Term
    rank: Term

    def value_at(self, place: int) -> int:
        return value_at(self.given.type, self.rank.sort.width, place)


def _contains(outer: Box, inner: Box) -> bool:
    return all(low <= first and last <= high for (low, high), (first, last) in zip(outer, inner, strict=True))


def _replaced(box: Box, axis: int, ends: tuple[int, int]) -> Box:
    return (*box[:axis], (min(ends), max(ends)), *box[axis + 1 :])


class RangeSearch:
    """`run` fills `found`. It raises `Stopped` unless the ranges are exact."""

    def __init__(self, builds: list[Failures], driver: Driver) -> None:
        self._builds, self._driver = builds, driver
        self._may_fail = T.any_of(fails for failures in builds for fails in failures.each)
        fails = T.any_of(fails for failures in builds for fails in failures.real)
        # A nondeterministic value may be 0. An over-approximated one stays free, so a range must fail for them all.
        uncertain = overapproximated(fails) | errors_of_first_guesses(fails)
        chosen = [v for v in variables([fails]) if v.param.kind != "input" and v not in uncertain]
        (self._fails,) = fix([fails], dict.fromkeys(chosen, 0))
        self._axes: list[_Axis] = []
        self._boxes: list[Box] = []

    @property
    def found(self) -> list[list[ValueRange]]:
        return [
            [
                ValueRange(axis.given.name, axis.given.type, hex(axis.value_at(first)), hex(axis.value_at(last)))
                for axis, (first, last) in zip(self._axes, box, strict=True)
            ]
            for box in sorted(self._boxes)
        ]

    def _find_axes(self) -> list[_Axis]:
        present = {variable for variable in variables([self._may_fail]) if variable.param.kind == "input"}
        inputs = (given for failures in self._builds for given in failures.obligation.inputs)
        scalars = {v: given for given in inputs if not given.lanes for v in given.variables if v in present}
        if not present:
            raise LimitReached("the failure depends on no input", limit="size")
        if len(scalars) < len(present) or len(present) > 2:
            raise LimitReached("they are found for one or two scalar inputs", limit="size")
        if any(variable.sort.kind == "int" for variable in scalars):
            raise LimitReached("they are found for types of a fixed width", limit="size")
        return [_Axis(given, variable, rank(given.type, variable)) for variable, given in scalars.items()]

    def _within(self, box: Box) -> Term:
        return T.all_of(
            T.and_(T.ule(const(axis.rank.sort, first), axis.rank), T.ule(axis.rank, const(axis.rank.sort, last)))
            for axis, (first, last) in zip(self._axes, box, strict=True)
        )

    def _find(self, *conditions: Term) -> Place | None:
        """None proves that no input meets them all."""
        self._driver.session.check_time()
        term = T.all_of(conditions)
        model = self._driver.find([term])
        if model is None:
            return None
        if not evaluate([term], model.point)[0]:
            raise spurious([term])
        return tuple(evaluate([axis.rank for axis in self._axes], model.point))

    def _passing_in(self, box: Box) -> Place | None:
        return self._find(self._within(box), T.not_(self._fails))

    def _nearer(self, passing: Place, axis: int, failing: int) -> int:
        """A passing rank on this axis that has a failing neighbour on the side of `failing`."""
        point = {each.variable: each.value_at(place) for each, place in zip(self._axes, passing, strict=True)}
        moved, passes = self._axes[axis], passing[axis]
        while abs(passes - failing) > 1:
            middle = (passes + failing) // 2
            if evaluate([self._fails], point | {moved.variable: moved.value_at(middle)})[0]:
                failing = middle
            else:
                passes = middle
        return passes

    def _end(self, box: Box, axis: int, step: int) -> int:
        """How far a box that fails throughout can grow along an axis, up or down."""
        proved = box[axis][step > 0]
        limit = self._axes[axis].rank.sort.mask if step > 0 else 0
        rounds = 0
        while proved != limit:
            trial = limit if rounds < _GUIDED_ROUNDS else (proved + limit + (step > 0)) // 2
            passing = self._passing_in(_replaced(box, axis, (proved + step, trial)))
            if passing is None:
                proved = trial
            else:
                limit = self._nearer(passing, axis, proved) - step
            rounds += 1
        return proved

    def _grown(self, seed: Place) -> Box:
        box = tuple((place, place) for place in seed)
        if self._passing_in(box) is not None:
            raise LimitReached("some failures rest on an over-approximation", limit="over-approximation")
        for axis in range(len(box)):
            box = _replaced(box, axis, (self._end(box, axis, -1), self._end(box, axis, 1)))
        return box

    def _outside(self) -> Term:
        return T.not_(T.any_of(map(self._within, self._boxes)))

    def run(self) -> None:
        self._axes = self._find_axes()
        while (seed := self._find(self._outside(), self._fails)) is not None:
            if len(self._boxes) == MAX_RANGES:
                raise LimitReached(f"more inputs fail, and the search stops at {MAX_RANGES} ranges", limit="size")
            box = self._grown(seed)
            self._boxes = [*(other for other in self._boxes if not _contains(box, other)), box]
        if self._find(self._outside(), self._may_fail) is not None:
            message = "at other inputs the claim is undecided, or fails only for some of what the vendor leaves open"
            raise LimitReached(message, limit="size")
