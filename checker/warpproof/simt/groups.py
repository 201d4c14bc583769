"""Threads that are at one instruction, and the values that they hold."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeAlias

from gpuspec.terms import FALSE, TRUE, Sort, Term
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.simt.paths import Path

# A value in each thread: one term for all, or one for each (and perhaps for other threads too). Never changed.
PerThread: TypeAlias = Term | dict[int, Term]
Position: TypeAlias = tuple[int, ...]  # an instruction's place, as if every call were inlined


def at(values: PerThread, thread: int) -> Term:
    return values[thread] if isinstance(values, dict) else values


def per_thread(values: dict[int, Term]) -> PerThread:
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

    def map(self, function: Callable[..., Term], *operands: PerThread) -> PerThread:
        """Apply a deterministic function, once for each distinct list of operands."""
        if not any(isinstance(operand, dict) for operand in operands):
            return function(*operands)
        rows = self.rows(operands)
        results = {row: function(*row) for row in dict.fromkeys(rows)}
        return per_thread({thread: results[row] for thread, row in zip(self.paths, rows, strict=True)})

    def rows(self, operands: Iterable[PerThread]) -> list[tuple[Term, ...]]:
        threads = self.paths
        columns = [[*map(x.__getitem__, threads)] if isinstance(x, dict) else [x] * len(threads) for x in operands]
        return list(zip(*columns, strict=True)) if columns else [()] * len(threads)

    def by_value(self, values: PerThread) -> list[tuple[Term, "Group"]]:
        if not isinstance(values, dict):
            return [(values, self)]
        parts: dict[Term, dict[int, Path]] = defaultdict(dict)
        for thread, path in self.paths.items():
            parts[values[thread]][thread] = path
        return [(value, Group(paths) if len(parts) > 1 else self) for value, paths in parts.items()]

    def branch(self, condition: PerThread) -> tuple["Group | None", "Group | None"]:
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

    def fresh(self, name: str, sort: Sort) -> PerThread:
        return per_thread({thread: nondeterministic("unspecified", name, sort) for thread in self.paths})
