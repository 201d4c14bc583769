"""Threads that are at one instruction, and how they part and rejoin."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from gpuspec.terms import FALSE, TRUE, Sort, Term
from gpuspec.terms import build as T
from gpuspec.tracing import choice
from warpproof.core.results import Location
from warpproof.frontends.ptx.parsing.layout import Routine
from warpproof.frontends.ptx.parsing.syntax import Declaration
from warpproof.simt.paths import Path

if TYPE_CHECKING:
    from warpproof.simt.memory.regions import Region

# A value in each thread: one term for all, or one for each (and perhaps for other threads too). Never changed.
Spread: TypeAlias = Term | dict[int, Term]
Position: TypeAlias = tuple[int, ...]


def at(values: Spread, thread: int) -> Term:
    return values[thread] if isinstance(values, dict) else values


def spread(values: dict[int, Term]) -> Spread:
    distinct = set(values.values())
    return distinct.pop() if len(distinct) == 1 else values


class Group:
    """Some threads, each with the inputs on which it is here. Never changed."""

    __slots__ = ("_covered_by", "mask", "path", "paths")

    def __init__(self, paths: dict[int, Path], mask: int | None = None) -> None:
        self.paths = paths
        self.mask = sum(1 << thread for thread in paths) if mask is None else mask
        distinct = set(paths.values())
        self.path = distinct.pop() if len(distinct) == 1 else None  # if all have the same
        self._covered_by: dict[Group, bool] = {}

    @property
    def first(self) -> int:
        return next(iter(self.paths))

    def presence(self, thread: int) -> Term:
        return self.paths[thread].term if thread in self.paths else FALSE

    def anyone(self) -> Term:
        return T.any_of(path.term for path in dict.fromkeys(self.paths.values()))

    def covers(self, other: "Group") -> bool:
        """True only if each thread of `other` was also here, on all of its inputs."""
        if other is self:
            return True
        if other.mask & ~self.mask:
            return False
        if self.path is not None and other.path is not None:
            return self.path.contains(other.path)
        if self not in other._covered_by:
            other._covered_by[self] = all(self.paths[thread].contains(path) for thread, path in other.paths.items())
        return other._covered_by[self]

    def map(self, function: Callable[..., Term], *operands: Spread) -> Spread:
        """Apply a function that makes no choices, once for each distinct list of operands."""
        if not any(isinstance(operand, dict) for operand in operands):
            return function(*operands)
        rows = self.rows(operands)
        results = {row: function(*row) for row in dict.fromkeys(rows)}
        return spread({thread: results[row] for thread, row in zip(self.paths, rows, strict=True)})

    def rows(self, operands: Iterable[Spread]) -> list[tuple[Term, ...]]:
        threads = self.paths
        columns = [[*map(x.__getitem__, threads)] if isinstance(x, dict) else [x] * len(threads) for x in operands]
        return list(zip(*columns, strict=True)) if columns else [()] * len(threads)

    def by_value(self, values: Spread) -> list[tuple[Term, "Group"]]:
        if not isinstance(values, dict):
            return [(values, self)]
        parts: dict[Term, dict[int, Path]] = defaultdict(dict)
        for thread, path in self.paths.items():
            parts[values[thread]][thread] = path
        return [(value, Group(paths) if len(parts) > 1 else self) for value, paths in parts.items()]

    def branch(self, condition: Spread) -> tuple["Group | None", "Group | None"]:
        """The threads and inputs for which the condition holds, and the rest."""
        if condition is TRUE or condition is FALSE:
            return (self, None) if condition is TRUE else (None, self)
        if self.path is not None and not isinstance(condition, dict):
            a, b = self.path.branch(condition)
            return self._on(a), self._on(b)
        yes, no = {}, {}
        for thread, path in self.paths.items():
            a, b = path.branch(at(condition, thread))
            if a is not None:
                yes[thread] = a
            if b is not None:
                no[thread] = b
        return self._with(yes), self._with(no)

    def _on(self, path: Path | None) -> "Group | None":
        if path is None:
            return None
        return self if path is self.path else Group(dict.fromkeys(self.paths, path), self.mask)

    def _with(self, paths: dict[int, Path]) -> "Group | None":
        return None if not paths else self if paths == self.paths else Group(paths)

    def living(self) -> "Group | None":
        """Without the paths that have died, and without the decisions that only led to them."""
        if self.path is not None:
            return None if self.path.widened().dead else self._on(self.path.widened())
        widened = {thread: path.widened() for thread, path in self.paths.items()}
        return self._with({thread: path for thread, path in widened.items() if not path.dead})

    def fresh(self, name: str, sort: Sort) -> Spread:
        return spread({thread: choice("unspecified", name, sort) for thread in self.paths})


@dataclass(eq=False, slots=True)
class Frame:
    routine: Routine
    variables: "dict[Declaration, Region]"  # one for each call, however its threads diverge
    caller: "Frame | None" = None
    prefix: Position = ()  # of every position inside this call
    called_at: Location | None = None
    counter: int = 0
    registers: dict[int, Spread] = field(default_factory=dict)
    turns: dict[int, tuple[int, Group | None]] = field(
        default_factory=dict
    )  # each loop's count, and who began the last

    def copy(self) -> "Frame":
        shared = self.routine, self.variables, self.caller, self.prefix, self.called_at, self.counter
        return Frame(*shared, self.registers.copy(), self.turns.copy())


class Piece(NamedTuple):
    """Some bits of a value that the next assertion will show."""

    type_code: int
    values: Spread


@dataclass(eq=False, slots=True)
class State:
    group: Group
    frame: Frame
    pieces: tuple[Piece, ...] = ()

    @property
    def position(self) -> Position:
        """Orders states as if every call were inlined."""
        return (*self.frame.prefix, self.frame.counter)

    @property
    def location(self) -> Location | None:
        return self.frame.routine.code[self.frame.counter].location or self.frame.called_at

    def fork(self, group: Group) -> "State":
        return State(group, self.frame.copy(), self.pieces)


class _Meeting:
    """Two groups that have come to one instruction."""

    def __init__(self, a: Group, b: Group) -> None:
        self._a, self._b = a, b
        self._from_a: Spread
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

    def value(self, x: Spread | None, y: Spread | None) -> Spread:
        if x is None:
            assert y is not None
            x = self._a.fresh("an uninitialised variable", at(y, self._b.first).sort)
        if y is None:
            y = self._b.fresh("an uninitialised variable", at(x, self._a.first).sort)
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
        return spread(merged)

    def frame(self, a: Frame, b: Frame) -> Frame:
        merged, live = a.copy(), a.routine.live.get(a.counter, -1)
        for number in sorted(a.registers.keys() | b.registers.keys()):
            x, y = a.registers.get(number), b.registers.get(number)
            if x is not y and live >> number & 1:
                merged.registers[number] = self.value(x, y)
            elif x is not y:
                merged.registers.pop(number, None)
        merged.turns = {**b.turns, **a.turns}
        if a.caller is not None and b.caller is not None and a.caller is not b.caller:
            merged.caller = self.frame(a.caller, b.caller)
        return merged


def _shape(state: State) -> list[tuple[int, Sort]]:
    return [(piece.type_code, at(piece.values, state.group.first).sort) for piece in state.pieces]


def merge(states: list[State]) -> State:
    """One state for several at one position. The latest come first, as they are the likeliest to be siblings."""
    merged = states[-1]
    for other in reversed(states[:-1]):
        meeting = _Meeting(other.group, merged.group)
        pairs = zip(other.pieces, merged.pieces, strict=True) if _shape(other) == _shape(merged) else ()
        pieces = tuple(Piece(x.type_code, meeting.value(x.values, y.values)) for x, y in pairs)
        merged = State(meeting.group, meeting.frame(other.frame, merged.frame), pieces)
    return merged
