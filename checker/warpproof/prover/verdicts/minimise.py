"""Making a failing input small, and finding which parts of it matter."""

import contextlib
from collections.abc import Collection, Sequence

import numpy as np

from gpuspec.evaluator import Array, Program, storage
from gpuspec.terms import Term, const, evaluate, substitute
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from warpproof.core.errors import LimitReached
from warpproof.prover import sampling
from warpproof.prover.driver import Driver
from warpproof.solvers.session import Point

_MAX_ROUNDS = 250
_WORK = 400_000  # the work allowed, so that the result does not depend on the machine's speed
_MAX_QUERIES = 140
_PROBES = 192


class Shrinker:
    """Keeps `point` a solution of `fails`. Signed variables shrink by magnitude, the rest by their bits."""

    def __init__(self, fails: Term, point: Point, signed: Collection[Term]) -> None:
        self._fails, self._signed = fails, signed
        self._program = Program([fails])
        self._rounds = min(max(_WORK // (sampling.evaluation_cost([fails]) + 5 * self._program.size), 16), _MAX_ROUNDS)
        # Nondeterministic values go first: a counterexample that needs none is the easiest to believe.
        self.variables = sorted(self._program.variables, key=lambda v: (v.param.kind == "input", v.param.name))
        self.point = {variable: point.get(variable, 0) for variable in self.variables}

    def _run(self, changes: dict[Term, Array], count: int) -> Array:
        self._rounds -= 1
        fixed = {v: np.array([value], storage(v.sort)) for v, value in self.point.items() if value}
        return self._program.run(fixed | changes, count)[0]

    def _size(self, variable: Term, value: int) -> int:
        if variable in self._signed:
            value = to_signed(value, variable.sort.width)
        elif variable.sort.kind != "int":
            return value
        return 2 * value if value >= 0 else -2 * value - 1  # 0, -1, 1, -2, ...

    def _zero_runs(self) -> None:
        """Zeroes the longest run of variables that can go, keeps the next, and goes on from there."""
        pending = [variable for variable in self.variables if self.point[variable]]
        while pending and self._rounds > 0:
            window = pending[:512]
            rows = np.arange(len(window))
            changes = {
                v: np.where(rows < i, np.array([self.point[v]], storage(v.sort)), np.zeros(1, storage(v.sort)))
                for i, v in enumerate(window)
            }
            still = np.flatnonzero(self._run(changes, len(window)))
            gone = int(still[-1]) + 1 if len(still) else 0
            self.point.update(dict.fromkeys(window[:gone], 0))
            pending = pending[min(gone + 1, len(window)) :]

    def _smaller(self, variable: Term) -> list[int]:
        value, width = self.point[variable], variable.sort.width or self.point[variable].bit_length() + 1
        options = {*range(-16, 65), *sampling.edge_values(width), -value}
        for k in range(width):
            options |= {value >> k, value & ~(1 << k), value >> k << k, value & ((1 << k) - 1), value | -1 << k}
            options |= {value - (1 << k), value + (1 << k)}
        if variable.sort.kind != "int":
            options = {option & variable.sort.mask for option in options}
        smaller = [option for option in options if self._size(variable, option) < self._size(variable, value)]
        return sorted(smaller, key=lambda option: self._size(variable, option))

    def _take_first(self, options: dict[Term, list[int]]) -> bool:
        count = len(next(iter(options.values()), []))
        if not count or self._rounds <= 0:
            return False
        still = self._run({v: np.array(values, storage(v.sort)) for v, values in options.items()}, count)
        if still.any():
            self.point.update({v: values[int(still.argmax())] for v, values in options.items()})
        return bool(still.any())

    def shrink(self) -> None:
        self._zero_runs()
        progress = True
        while progress and self._rounds > 0:
            live = [variable for variable in self.variables if self.point[variable]]
            # Inputs that must stay equal, or in proportion, can only shrink together.
            shifts = range(max((self.point[v].bit_length() for v in live), default=0), 0, -1)
            together = [v for v in live if v.sort.width > 1 and v not in self._signed]
            progress = self._take_first({v: [self.point[v] >> k for k in shifts] for v in together})
            for variable in live:
                while self._take_first({variable: self._smaller(variable)}):
                    progress = True

    def irrelevant(self) -> set[Term]:
        """Variables at zero that can take any sampled value, all at once, and it still fails."""
        probes = sampling.draw([self._fails], _PROBES, seed=2)
        free: dict[Term, Array] = {}
        groups = [[variable for variable in self.variables if not self.point[variable]]]
        self._rounds = max(self._rounds, 40)
        while groups and self._rounds > 0:
            group = groups.pop()
            trial = free | {variable: probes[variable] for variable in group}
            if self._run(trial, _PROBES).all():
                free = trial
            elif len(group) > 1:
                groups += [group[len(group) // 2 :], group[: len(group) // 2]]
        return set(free)

    def descend(self, variable: Term, driver: Driver) -> bool:
        """Moves one bit-vector to its least failing value, by bisection; says whether that is proved."""
        sort = variable.sort
        size = variable
        if variable in self._signed:
            size = T.xor(T.shl(variable, const(sort, 1)), T.ashr(variable, const(sort, sort.width - 1)))
        floor = 0
        with contextlib.suppress(LimitReached):
            for attempt in range(_MAX_QUERIES):
                current = self._size(variable, self.point[variable])
                if floor >= current:
                    return True
                # Shrinking often ends at the least value already, which one query shows.
                bound = current if attempt % 4 == 0 else (floor + current + 1) // 2
                found = driver.find([T.and_(self._fails, T.ult(size, const(sort, bound)))])
                if found is None:
                    floor = bound
                elif evaluate([self._fails], found.point)[0]:
                    self.point = {each: found.point.get(each, 0) for each in self.variables}
                    self._rounds = 8
                    self.shrink()
                else:
                    break
        return False


def fix(terms: Sequence[Term], point: Point) -> list[Term]:
    return substitute(terms, {variable: const(variable.sort, value) for variable, value in point.items()})
