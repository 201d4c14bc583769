"""A thread's registers and private memory on one path, and how paths join."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

from gpuspec.terms import Sort, Term, bits
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.kernels.pointers import Region
from warpproof.kernels.summary import Summary
from warpproof.simt.paths import Path

Count: TypeAlias = Literal[
    "phase", "warp phase", "committed", "completed", "at warp barrier", "at barrier",
    "products", "retired", "retired at barrier",
    "fences", "fences at barrier", "fenced", "fenced copies", "visible", "visible copies",
]  # fmt: skip
# A register's number, a count that the analysis keeps, or the cell at an offset in private memory.
Slot: TypeAlias = int | Count | tuple[Region, int]
_MAX_CELL = 16


@dataclass(eq=False, slots=True)
class State:
    path: Path
    slots: dict[Slot, Term]  # cells do not overlap

    def on(self, path: Path) -> "State":
        return State(path, self.slots.copy())


def _size(value: Term) -> int:
    return value.sort.width // 8


class Slots:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    def uninitialised(self, sort: Sort) -> Term:
        value = nondeterministic("overapproximation", "an uninitialised variable", sort)
        self._summary.uninitialised.add(value)
        return value

    def _cut(self, state: State, region: Region, offset: int) -> None:
        """Splits the cell that has this offset inside it."""
        for start in range(max(offset - _MAX_CELL + 1, 0), offset):
            value = state.slots.get((region, start))
            if value is not None and start + _size(value) > offset:
                low = 8 * (offset - start)
                state.slots[region, start] = T.extract(value, 0, low)
                state.slots[region, offset] = T.extract(value, low, value.sort.width - low)

    def load(self, state: State, region: Region, offset: int, size: int) -> Term:
        parts, end = [], offset + size
        while offset < end:
            starts = range(offset, max(offset - _MAX_CELL, -1), -1)
            start = next((start for start in starts if (region, start) in state.slots), None)
            if start is None or start + _size(cell := state.slots[region, start]) <= offset:
                gap = next((place for place in range(offset, end) if (region, place) in state.slots), end)
                parts.append(self.uninitialised(bits(8 * (gap - offset))))
            else:
                parts.append(T.extract(cell, 8 * (offset - start), 8 * (min(end, start + _size(cell)) - offset)))
            offset += _size(parts[-1])
        return T.concat(*reversed(parts))

    def store(self, state: State, region: Region, offset: int, value: Term) -> None:
        old = state.slots.get((region, offset))
        if old is None or old.sort is not value.sort:
            for edge in (offset, offset + _size(value)):
                self._cut(state, region, edge)
            for inside in range(offset, offset + _size(value)):
                state.slots.pop((region, inside), None)
        state.slots[region, offset] = value

    def align(self, a: State, b: State) -> None:
        """Cuts cells until no two of different shapes overlap."""
        edges: dict[Region, set[int]] = {}
        for own, other in ((a, b), (b, a)):
            for slot, value in own.slots.items():
                twin = other.slots.get(slot)
                if isinstance(slot, tuple) and (twin is None or twin.sort is not value.sort):
                    edges.setdefault(slot[0], set()).update((slot[1], slot[1] + _size(value)))
        for region, offsets in edges.items():
            for offset in sorted(offsets):
                self._cut(a, region, offset)
                self._cut(b, region, offset)

    def _joined(self, a: State, b: State, live: int) -> State:
        self.align(a, b)
        from_a, slots = a.path.rather_than(b.path), {}
        for slot in a.slots | b.slots:
            x, y = a.slots.get(slot), b.slots.get(slot)
            if isinstance(slot, int) and not live >> slot & 1:
                continue
            sort = (b.slots[slot] if x is None else x).sort
            x, y = (self.uninitialised(sort) if value is None else value for value in (x, y))
            slots[slot] = x if x is y else T.ite(from_a, x, y)
        return State(a.path.join(b.path), slots)

    def merge(self, states: list[State], live: int) -> State | None:
        """`live` has a bit for each register that may yet be read. None if every path has died."""
        living = [State(state.path.widened(), state.slots) for state in states if not state.path.widened().dead]
        while len(living) > 1:
            # Siblings first, so that each selection has a simple condition.
            pairs = list(pairwise(range(len(living))))
            i, j = next(((i, j) for i, j in pairs if living[i].path.sibling is living[j].path), pairs[-1])
            living[i : j + 1] = [self._joined(living[i], living[j], live)]
        return living[0] if living else None
