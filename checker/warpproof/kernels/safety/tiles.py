"""Rolls a tile's unrolled accesses, over all threads of the block, back into one access in a nest of loops.

One question then stands for all of them, and has plain counters where the code takes a thread's number apart.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuspec.terms import BOOL, INT, TRUE, Sort, Symbol, Term, const, substitute, variables
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.analysis.integers.terms import ZERO
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.kernels.coordinates import BLOCK, U32, Coordinates
from warpproof.kernels.safety.facts import Facts
from warpproof.kernels.safety.shapes import Shapes, Table
from warpproof.kernels.safety.threads import Threads
from warpproof.kernels.summary import Access, Event, Loop

E = TypeVar("E", bound=Event)
_Numbers = NDArray[np.int64]
_MAX_COUNTERS = 6
_MAX_POINTS = 1 << 16


class _Lattice(NamedTuple):
    """The points origin + counters @ steps, for all counters below their counts."""

    origin: _Numbers
    steps: list[_Numbers]
    counts: list[int]
    counters: list[_Numbers]  # of each point that was given


def _lattice(points: _Numbers) -> _Lattice | None:
    """None unless the points are exactly those of a lattice."""
    rest, places = np.unique(points, axis=0, return_inverse=True)
    found, places = _Lattice(rest[0], [], [], []), places.ravel()
    while len(rest) > 1:
        step, rows = rest[1] - rest[0], {row.tobytes(): place for place, row in enumerate(rest)}
        following = np.array([rows.get(row.tobytes(), -1) for row in rest + step])
        count, place = 0, 0
        while place >= 0 and count <= len(rest):
            count, place = count + 1, following[place]
        starts, counters = np.full(len(rest), -1), np.zeros(len(rest), np.int64)
        for start in range(len(rest)):
            place = start
            for counter in range(count if starts[start] < 0 else 0):
                if place < 0 or starts[place] >= 0:
                    return None
                starts[place], counters[place], place = start, counter, following[place]
        if len(found.steps) == _MAX_COUNTERS:
            return None
        found.steps.append(step)
        found.counts.append(count)
        found.counters.append(counters[places])
        kept, renumbered = np.unique(starts, return_inverse=True)
        rest, places = rest[kept], renumbered[places]
    return found


def _bit_fields(counter: Term, values: _Numbers) -> tuple[Term, _Numbers]:
    """A sum of fields of the counter's bits that has these values at the powers of two; and all its values."""
    fields: list[list[int]] = []  # each with its lowest bit, its size and its weight
    for bit in (1 << place for place in range((len(values) - 1).bit_length())):
        if fields and values[bit] == fields[-1][1] * fields[-1][2]:
            fields[-1][1] *= 2
        else:
            fields.append([bit, 2, int(values[bit])])
    total, table, word = const(U32, 0), np.zeros_like(values), T.wrap(counter, 32)
    for bit, size, weight in fields:
        field = T.urem(T.udiv(word, const(U32, bit)), const(U32, size))
        total = T.add(total, T.mul(field, const(U32, weight)))
        table += np.arange(len(values)) // bit % size * weight
    return total, table


class Rolled(NamedTuple):
    """Its guard and term take just the values that those of the events take, in one thread or another."""

    guard: Term
    term: Term
    counters: list[Term]
    counts: list[int]
    owner: Callable[[], Term]  # true of each thread and the counters that stand for one of its events


class Tiles:
    def __init__(self, coordinates: Coordinates, threads: Threads, facts: Facts) -> None:
        self._coordinates, self._threads, self._facts, self._shapes = coordinates, threads, facts, Shapes(threads)
        self._guards: dict[Term, tuple[Term, list[Term]]] = {}
        self._lattices: dict[tuple[bytes, int], _Lattice | None] = {}

    def _parted(self, guard: Term) -> tuple[Term, list[Term]]:
        """What the thread's place decides, and the rest."""
        if guard not in self._guards:
            parts, decide = ordered_conjuncts(guard), self._threads.decide
            others = sorted((part for part in parts if not decide(part)), key=self._shapes.of)
            self._guards[guard] = T.all_of(filter(decide, parts)), others
        return self._guards[guard]

    def _pieces(self, events: list[E], term: Callable[[E], Term]) -> list[tuple[list[E], Rolled | None]]:
        """An optimiser treats some of a tile's accesses specially, most often the first."""
        if (whole := self._rolled(events, term)) is not None or len(events) == 1:
            return [(events, whole)]
        if (others := self._rolled(events[1:], term)) is not None:
            return [*self._pieces(events[:1], term), (events[1:], others)]
        half = len(events) // 2
        return self._pieces(events[:half], term) + self._pieces(events[half:], term)

    def rolled(
        self, events: Iterable[E], term: Callable[[E], Term], key: Callable[[E], Hashable]
    ) -> list[tuple[list[E], Rolled | None]]:
        """In groups with one key, in the same loops, whose guards and terms have one shape."""
        groups: dict[Hashable, list[E]] = defaultdict(list)
        for event in events:
            shapes = map(self._shapes.of, [term(event), *self._parted(event.guard)[1]])
            groups[key(event), event.loops, *shapes].append(event)
        return [piece for group in groups.values() for piece in self._pieces(group, term)]

    def _owner(self, lattice: _Lattice, counters: list[Term], threads: _Numbers) -> Term:
        least = np.full(lattice.counts, self._threads.count)
        if not counters:
            least = threads.min(keepdims=True).reshape(())
        else:
            np.minimum.at(least, tuple(lattice.counters), threads)
        first = int(least.flat[0])
        total, numbers = const(U32, first), np.full_like(threads, first)
        for axis, counter in enumerate(counters):
            line = np.moveaxis(least, axis, 0).reshape(lattice.counts[axis], -1)[:, 0]
            term, table = _bit_fields(counter, line - first)
            total, numbers = T.add(total, term), numbers + table[lattice.counters[axis]]
        shared = const(U32, ~int(np.bitwise_or.reduce(threads ^ numbers)))  # the bits that the sum gets right
        return T.eq(T.and_(self._coordinates.number, shared), T.and_(total, shared))

    def _rolled(self, events: Sequence[E], term: Callable[[E], Term]) -> Rolled | None:
        guards = [self._parted(event.guard) for event in events]
        admitted = np.concatenate([self._threads.values(own) for own, _ in guards]).astype(bool)
        if not 0 < admitted.sum() <= _MAX_POINTS:
            return None
        holes: dict[tuple[bytes, Sort], tuple[Term, _Numbers]] = {}

        def hole(tables: list[Table], sort: Sort) -> Term:
            unused = 0 if sort is BOOL else 64 - sort.width
            column = (np.concatenate(tables)[admitted].astype(np.int64) << unused) >> unused
            if (column == column[0]).all():
                return const(sort, int(column[0]))
            variable = T.var(Symbol(f"hole {len(holes)} of a tile"), sort)
            return holes.setdefault((column.tobytes(), sort), (variable, column))[0]

        rows = [[term(event), *others] for event, (_, others) in zip(events, guards, strict=True)]
        pattern, threads = self._shapes.pattern(rows, hole), np.tile(self._threads.numbers, len(events))[admitted]
        points = np.column_stack([np.zeros_like(threads), *[column for _, column in holes.values()]])
        if (key := (points.tobytes(), len(holes))) not in self._lattices:
            self._lattices[key] = _lattice(points)
        if (lattice := self._lattices[key]) is None:
            return None
        counters, filled = [nondeterministic("overapproximation", "a place in a tile", INT) for _ in lattice.counts], {}
        for place, (variable, _) in enumerate(holes.values(), 1):
            sort = U32 if variable.sort is BOOL else variable.sort
            total = const(sort, int(lattice.origin[place]))
            for counter, step in zip(counters, lattice.steps, strict=True):
                total = T.add(total, T.mul(T.wrap(counter, sort.width), const(sort, int(step[place]))))
            filled[variable] = T.ne(total, const(sort, 0)) if variable.sort is BOOL else total
        whole, *conditions = substitute(pattern, filled)
        for counter, count in zip(counters, lattice.counts, strict=True):
            conditions += [T.sle(ZERO, counter), T.slt(counter, const(INT, count))]
        return Rolled(
            T.all_of(conditions), whole, counters, lattice.counts, partial(self._owner, lattice, counters, threads)
        )

    def as_one(self, first: Access, rolled: Rolled) -> Access:
        """An access that a thread may make wherever it makes one of the group. Its values mean nothing."""
        return replace(
            first, guard=T.all_of([rolled.guard, rolled.owner(), self._coordinates.valid]), offset=rolled.term
        )

    def _as_loops(self, writes: list[Access], rolled: Rolled | None) -> list[Access]:
        first = writes[0]
        if rolled is None:
            return writes
        # What is known of a thread's other variables would be about the wrong thread.
        allowed = {*BLOCK, *rolled.counters, *[loop.iteration for loop in first.loops]}
        if any(self._facts.is_local(v) and v not in allowed for v in variables([rolled.guard, rolled.term])):
            return writes
        loops = [Loop(counter, first.location, TRUE, is_exact=True) for counter in rolled.counters]
        return [replace(first, guard=rolled.guard, offset=rolled.term, loops=(*first.loops, *loops))]

    def covering(self, writes: Sequence[Access]) -> list[Access]:
        """Writes to the same bytes of a block, though not by the same threads or at the same time."""
        groups = self.rolled(writes, lambda write: write.offset, lambda write: write.size)
        return [each for group in groups for each in self._as_loops(*group)]
