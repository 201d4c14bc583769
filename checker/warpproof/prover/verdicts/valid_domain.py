"""The inputs on which a refuted function does not fail, as a condition in C++. Nothing here changes a verdict.

Samples suggest a condition, and the prover either proves it or gives another sample.
"""

import contextlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuspec.terms import Op, Term, evaluate, postorder, substitute, variables
from gpuspec.terms import build as T
from warpproof.core.errors import Stopped
from warpproof.core.obligation import Problem
from warpproof.core.results import Domain
from warpproof.prover import conditions as C
from warpproof.prover.conditions import Condition, Quantity
from warpproof.prover.driver import Driver
from warpproof.prover.separation import Sample, Separator
from warpproof.prover.verdicts.failures import Failures
from warpproof.prover.verdicts.input_classes import rank, value_at
from warpproof.solvers.session import Point, Session

MAX_ARGUMENTS = 8
_SECONDS = 12.0
_SHARE_OF_THE_TIME_LEFT = 0.4
_SECONDS_A_QUESTION = 3.0
_ROUNDS = 12
_SAMPLES = 160
_WORK_OF_A_TERM = 3e-6  # to evaluate it once
_MAX_DIVISOR = 127  # which every type holds


def _edges(kind: str, variable: Term) -> list[int]:
    width = 1 if kind == "boolean" else variable.sort.width
    top, ones = 1 << width - 1, (1 << width) - 1
    if kind in ("f32", "f64"):
        one, infinity = (0x3F8 << 20, 0x7F8 << 20) if kind == "f32" else (0x3FF << 52, 0x7FF << 52)
        return [sign | each for sign in (0, top) for each in (0, one, top >> 1, infinity - 1, infinity, top - 1)]
    return [each & ones for each in (0, 0, 1, 1, 2, 3, 8, 32, -1, -2, top, top + 1, top - 1, top - 2)]


class _Search:
    """`found` is the best that has been proved so far. In a warp, the samples give every lane one value."""

    def __init__(self, problem: Problem, driver: Driver) -> None:
        builds, self._driver = [Failures(each) for each in problem.obligations], driver
        self.found: Domain | None = None
        self._assumed = T.all_of(each.witness for each in builds)
        self._may_fail = T.any_of(fails for each in builds for fails in each.each)
        self._fails = T.any_of(fails for each in builds for fails in each.real)
        present = set(variables([self._may_fail]))
        inputs = {each.name: each for build in builds for each in build.obligation.inputs}.values()
        named = [each for each in inputs if each.name in problem.domain_inputs and present & set(each.variables)]
        self._kinds = {each.variables[0]: each.type for each in named}
        self._lanes = [
            {each.variables[0]: each.variables[lane] for each in named if each.lanes}
            for lane in range(max((len(each.variables) for each in named), default=1))
        ]
        uniform = {variable: each.variables[0] for each in named for variable in each.variables[1:]}
        self._uniform = substitute([self._assumed, self._may_fail, self._fails], uniform)
        self._size = len(postorder(self._uniform))
        arguments = [C.argument(problem.domain_inputs[each.name], each.type, each.variables[0]) for each in named]
        self._numbers = [each for each in arguments if isinstance(each, Quantity)]
        self._flags = [each for each in arguments if isinstance(each, Condition)]
        self._points: dict[bool, list[Point]] = {True: [], False: []}  # by whether they may fail
        self._seen: dict[frozenset[tuple[Term, int]], bool | None] = {}

    def _find(self, *terms: Term) -> Point | None:
        """None proves that no input meets them all."""
        with self._driver.session.at_most(_SECONDS_A_QUESTION):
            model = self._driver.find([T.all_of(terms)])
        return None if model is None else dict.fromkeys(self._kinds, 0) | dict(model.point)

    def _is_bad(self, point: Point) -> bool | None:
        """None if it does not meet the assumptions."""
        self._driver.session.check_time(self._size * _WORK_OF_A_TERM)
        assumed, may_fail, _ = evaluate(self._uniform, point)
        return bool(may_fail) if assumed else None

    def _note(self, point: Point) -> bool | None:
        if (key := frozenset(point.items())) not in self._seen:
            self._seen[key] = is_bad = self._is_bad(point)
            if is_bad is not None:
                self._points[is_bad].append(point)
        return self._seen[key]

    def _note_with_boundaries(self, point: Point) -> None:
        """And, along each argument, the two inputs between which the outcome changes."""
        outcome = self._note(point)
        for variable, kind in self._kinds.items():
            width = 1 if kind == "boolean" else variable.sort.width
            (here,) = evaluate([rank(kind, variable)], point)
            (zero,) = evaluate([rank(kind, variable)], {})
            for there in {0, zero, min(zero + 1, (1 << width) - 1), (1 << width) - 1}:
                ends = [here, there]
                if self._note(point | {variable: value_at(kind, width, there)}) in (outcome, None):
                    continue
                while abs(ends[0] - ends[1]) > 1:
                    middle = sum(ends) // 2
                    ends[self._is_bad(point | {variable: value_at(kind, width, middle)}) != outcome] = middle
                for place in (min(ends) - 1, *ends, max(ends) + 1):
                    self._note(point | {variable: value_at(kind, width, place % (1 << width))})

    def _seed(self) -> None:
        draw, edges = random.Random(0), {variable: _edges(kind, variable) for variable, kind in self._kinds.items()}
        for _ in range(_SAMPLES):
            self._note({variable: draw.choice(values) for variable, values in edges.items()})
        assumed, may_fail, _ = self._uniform
        for is_bad, wanted in ((True, may_fail), (False, T.not_(may_fail))):
            point = self._points[is_bad][0] if self._points[is_bad] else self._find(assumed, wanted)
            if point is not None:
                self._note_with_boundaries(point)

    def _fields(self, whole: Quantity) -> Iterator[Quantity]:
        """The stretch of bits that alone seems to matter, and the remainders that the code takes."""
        variable, matter = whole.term, set[int]()
        for is_bad, point in [(is_bad, each) for is_bad, points in self._points.items() for each in points[:2]]:
            flipped = {bit: point | {variable: point[variable] ^ 1 << bit} for bit in range(variable.sort.width)}
            matter |= {bit for bit, other in flipped.items() if self._note(other) is (not is_bad)}
        if matter and max(matter) < variable.sort.width - 1:
            yield C.bit_field(whole, min(matter), max(matter) - min(matter) + 1)
        divisors = {each.args[1].value for each in postorder(self._uniform) if each.op in (Op.UREM, Op.SREM)}
        yield from (C.remainder(whole, each) for each in sorted(filter(None, divisors)) if each <= _MAX_DIVISOR)

    def _separator(self) -> Separator:
        integers = [each for each in self._numbers if not each.is_float]
        guards = [*self._flags, *map(C.negation, self._flags)]
        for each in integers:
            guards += [each.compared("!=", 0), each.compared("==", 0), each.compared("==", 1)]
            if each.is_signed:
                guards += [each.compared("!=", -1), each.compared(">=", 0), each.compared("<=", 0)]
        fields = [field for each in integers for field in self._fields(each)]
        quantities = [*self._numbers, *fields, *C.combined(integers)]
        return Separator(quantities, [*guards, *C.relations(self._numbers)], range(len(guards)))

    def _in_every_lane(self, condition: Condition) -> Term:
        return T.all_of(substitute([condition.term], lane)[0] for lane in self._lanes)

    def _accept(self, condition: Condition) -> bool:
        """If it is proved to be safe. Some input is known to meet it."""
        if self._find(self._assumed, self._in_every_lane(condition), self._may_fail) is not None:
            return False
        self.found = Domain(condition.text, exact=False)
        return True

    def _by_samples(self) -> None:
        separator, samples = self._separator(), {True: list[Sample](), False: list[Sample]()}
        assumed, may_fail, fails = self._uniform
        for _ in range(_ROUNDS):
            for is_bad, points in self._points.items():
                samples[is_bad] += map(separator.sample, points[len(samples[is_bad]) :])
            if not (parts := separator.separate(samples[False], samples[True])):
                return
            condition = C.conjunction(parts)
            if (missed := self._find(assumed, condition.term, may_fail)) is None:
                if not self._accept(condition):
                    return  # it fails where the lanes differ
                if (missed := self._find(assumed, T.not_(condition.term), T.not_(fails))) is None:
                    outside = T.not_(self._in_every_lane(condition))
                    self.found = Domain(condition.text, self._find(self._assumed, outside, T.not_(self._fails)) is None)
                    return
            self._note_with_boundaries(missed)

    def _box(self, least: int, powers: Sequence[int]) -> Condition:
        parts = []
        for each, power in zip(self._numbers, powers, strict=True):
            if each.is_float:
                parts += [each.compared(">=", float(least)), each.compared("<=", 2.0**power)]
                continue
            parts += [each.compared(">=", least)] * (each.is_signed or least > 0)
            parts += [each.compared("<=", (1 << power) - 1)] * (power < each.term.sort.width - each.is_signed)
        return C.conjunction(parts)

    def _grow(self, least: int, powers: list[int], places: Sequence[int]) -> None:
        """Raises these powers together, as far as is safe."""
        low, high = powers[places[0]], max(self._numbers[place].term.sort.width for place in places)
        while low < high:
            middle = (low + high + 1) // 2
            trial = [middle if place in places else power for place, power in enumerate(powers)]
            try:
                is_safe = self._accept(self._box(least, trial))
            except Stopped:
                is_safe = False
            low, high, powers[:] = (middle, high, trial) if is_safe else (low, middle - 1, powers)

    def _by_a_box(self) -> None:
        """Sizes and indices are small and not negative, so such a domain is of use though it is not the whole."""
        for least in (0, 1):
            powers = [1] * len(self._numbers)
            box = self._box(least, powers)
            if self._find(self._assumed, self._in_every_lane(box)) is not None and self._accept(box):
                for places in [range(len(powers)), *([place] for place in range(len(powers)))]:
                    self._grow(least, powers, places)
                return

    def run(self) -> None:
        if not 0 < len(self._kinds) <= MAX_ARGUMENTS:
            return
        with contextlib.suppress(Stopped), self._driver.session.at_most(2 * _SECONDS / 3):
            self._seed()
            if all(self._points.values()):
                self._by_samples()
        if self._numbers and not (self.found and self.found.exact):
            self._by_a_box()


def valid_domain(problem: Problem, session: Session, steps: frozenset[str]) -> Domain | None:
    seconds = _SHARE_OF_THE_TIME_LEFT * session.seconds_left
    driver, search = Driver(Session(replace(session.options, timeout=max(seconds, 0))), steps), None
    with contextlib.suppress(Stopped), driver.session.at_most(_SECONDS):
        search = _Search(problem, driver)
        search.run()
    return None if search is None else search.found
