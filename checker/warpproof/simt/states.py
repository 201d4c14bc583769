"""A group of threads with its call stack and registers, and how several become one where their paths join."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Sort
from gpuspec.terms import build as T
from warpproof.core.obligation import UNSET_VARIABLE
from warpproof.core.results import Location
from warpproof.simt.groups import Group, PerThread, Position, at, per_thread
from warpproof.simt.memory.regions import Region
from warpproof.simt.program import Routine, ValueType, Variable
from warpproof.simt.uses import Origin, picked


@dataclass(eq=False, slots=True)
class Frame:
    routine: Routine
    variables: dict[Variable, Region]  # one for each call, however its threads diverge
    caller: "Frame | None" = None
    prefix: Position = ()  # of every position inside this call
    called_at: Location | None = None
    counter: int = 0
    registers: dict[int, PerThread] = field(default_factory=dict)
    # Each loop's count, and the group that began the last iteration.
    iterations: dict[int, tuple[int, Group | None]] = field(default_factory=dict)
    origins: dict[int, Origin] = field(default_factory=dict)  # of the registers that a load may have had a say in

    def copy(self) -> "Frame":
        shared = self.routine, self.variables, self.caller, self.prefix, self.called_at, self.counter
        return Frame(*shared, self.registers.copy(), self.iterations.copy(), self.origins.copy())


class Piece(NamedTuple):
    """Some bits of a value that the next assertion will show."""

    type: ValueType
    values: PerThread


@dataclass(eq=False, slots=True)
class State:
    group: Group
    frame: Frame
    pieces: tuple[Piece, ...] = ()

    @property
    def position(self) -> Position:
        return (*self.frame.prefix, self.frame.counter)

    @property
    def location(self) -> Location | None:
        return self.frame.routine.code[self.frame.counter].location or self.frame.called_at

    def fork(self, group: Group) -> "State":
        return State(group, self.frame.copy(), self.pieces)


class _Join:
    """Two groups that have come to one instruction."""

    def __init__(self, a: Group, b: Group) -> None:
        self._a, self._b = a, b
        self._from_a: PerThread
        if a.mask == b.mask and a.path is not None and b.path is not None:
            self.group = Group(dict.fromkeys(a.paths, a.path.join(b.path)), a.mask)
            self._from_a = a.path.rather_than(b.path)
            return
        paths = a.paths | b.paths
        self._from_a = dict.fromkeys(a.paths, TRUE) | dict.fromkeys(b.paths, FALSE)
        for thread in sorted(a.paths.keys() & b.paths.keys()):
            paths[thread] = a.paths[thread].join(b.paths[thread])
            self._from_a[thread] = a.paths[thread].rather_than(b.paths[thread])
        self.group = Group(dict(sorted(paths.items())), a.mask | b.mask)

    def value(self, x: PerThread | None, y: PerThread | None) -> PerThread:
        if x is None:
            assert y is not None
            x = self._a.fresh(UNSET_VARIABLE, at(y, self._b.first).sort)
        if y is None:
            y = self._b.fresh(UNSET_VARIABLE, at(x, self._a.first).sort)
        if x is y:
            return x
        if not isinstance(self._from_a, dict):
            return self.group.map(T.ite, self._from_a, x, y)
        merged = {}
        for thread, from_a in self._from_a.items():
            if from_a.value is None:
                merged[thread] = T.ite(from_a, at(x, thread), at(y, thread))
            else:
                merged[thread] = at(x if from_a.value else y, thread)
        return per_thread(merged)

    def frame(self, a: Frame, b: Frame) -> Frame:
        merged, live = a.copy(), a.routine.live.get(a.counter, -1)
        for number in sorted(a.registers.keys() | b.registers.keys()):
            x, y = a.registers.get(number), b.registers.get(number)
            if x is not y and live >> number & 1:
                merged.registers[number] = self.value(x, y)
            elif x is not y:
                merged.registers.pop(number, None)
        for number in a.origins.keys() | b.origins.keys():
            sides = [(each.origins.get(number), each.registers.get(number)) for each in (a, b)]
            if not live >> number & 1:
                merged.origins.pop(number, None)
            elif sides[0][0] is not sides[1][0]:
                merged.origins[number] = Origin(self.group.mask, picked, [(None, self._from_a), *sides])
        merged.iterations = {**b.iterations, **a.iterations}
        if a.caller is not None and b.caller is not None and a.caller is not b.caller:
            merged.caller = self.frame(a.caller, b.caller)
        return merged


def _shape(state: State) -> list[tuple[ValueType, Sort]]:
    return [(piece.type, at(piece.values, state.group.first).sort) for piece in state.pieces]


def merge(states: list[State]) -> State:
    """One state for several at one position. The latest come first, as they are the likeliest to be siblings."""
    merged = states[-1]
    for other in reversed(states[:-1]):
        join = _Join(other.group, merged.group)
        pairs = zip(other.pieces, merged.pieces, strict=True) if _shape(other) == _shape(merged) else ()
        pieces = tuple(Piece(x.type, join.value(x.values, y.values)) for x, y in pairs)
        merged = State(join.group, join.frame(other.frame, merged.frame), pieces)
    return merged
