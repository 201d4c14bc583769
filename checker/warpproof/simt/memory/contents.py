"""What one region holds: a log of guarded writes over its first contents, resolved only when read."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple, TypeAlias

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.memory.bases import ByBase, are_apart
from warpproof.simt.memory.offsets import address, bytes_at, index_of, joined, remainder_of, same_unit, select
from warpproof.simt.paths import Path

CELL = 8  # bytes; no access is wider, and none crosses a multiple of this
_MAX_OPTIONS = 2048


class Span(NamedTuple):
    """An aligned access, and the least and greatest offsets that it may have."""

    offset: Term
    size: int
    low: int
    high: int

    def may_overlap(self, other: "Span") -> bool:
        return self.low < other.high + other.size and other.low < self.high + self.size

    def overlaps(self, other: "Span") -> Term:
        if not self.may_overlap(other):
            return FALSE
        if self.offset.value is not None and other.offset.value is not None:
            return TRUE
        if are_apart(self.offset, self.size, other.offset, other.size):
            return FALSE
        return same_unit(self.offset, other.offset, max(self.size, other.size))

    def includes(self, other: "Span") -> bool:
        """True only if every byte of `other` is one of this span's."""
        if self.offset.value is None or other.offset.value is None:
            return self.offset is other.offset and self.size >= other.size
        return self.low <= other.low and other.low + other.size <= self.low + self.size

    def part(self, offset: Term, size: int) -> "Span":
        return (
            exact_span(offset.value, size)
            if offset.value is not None
            else self._replace(offset=offset, size=size, high=self.high + self.size - size)
        )


def exact_span(offset: int, size: int) -> Span:
    return Span(address(offset), size, offset, offset)


Initial: TypeAlias = Callable[[Span, int], Term]  # given the reading thread too


class _Write(NamedTuple):
    serial: int
    span: Span
    group: Group
    values: PerThread
    volatile_at: int | None = None  # for a volatile write, how many barriers came before


# When a read misses a write, given the writing thread and its `volatile_at`.
Misses: TypeAlias = Callable[[int, int | None], Term]


class _Log:
    def __init__(self) -> None:
        self.by_cell: dict[int, list[_Write]] = defaultdict(list)
        self.scattered = ByBase[_Write]()  # at symbolic offsets

    def copy(self) -> "_Log":
        other = _Log()
        other.by_cell.update({cell: writes.copy() for cell, writes in self.by_cell.items()})
        other.scattered = self.scattered.copy()
        return other

    def beside(self, span: Span) -> list[_Write]:
        if span.offset.value is None:
            return self.scattered.beside(span.offset, span.size)
        return self.by_cell[span.low // CELL]

    def near(self, span: Span) -> list[_Write]:
        """Newest first."""
        first, last = span.low // CELL, span.high // CELL
        if first == last and not self.scattered:
            return [write for write in reversed(self.by_cell.get(first, ())) if write.span.may_overlap(span)]
        cells = range(first, last + 1) if last - first < len(self.by_cell) else self.by_cell
        writes = [write for cell in cells for write in self.by_cell.get(cell, ())]
        writes += self.scattered.near(span.offset, span.size)
        return sorted((write for write in writes if write.span.may_overlap(span)), key=lambda write: -write.serial)


class Contents:
    """Private contents are a copy for each thread, written and read for a whole group at once where possible."""

    def __init__(self, initial: Initial, *, private: bool, seen_by_others: Callable[[Term], Term]) -> None:
        self._seen_by_others = seen_by_others
        self.initial = initial
        self._private = private
        self._serials = count()
        self.stores: list[Span] = []  # of every write so far
        self._visible = _Log()  # without the writes that later ones hide
        self._every = _Log()  # only where threads share the contents

    @property
    def is_written(self) -> bool:
        return bool(self._visible.by_cell or self._visible.scattered)

    def write(self, span: Span, group: Group, values: PerThread, volatile_at: int | None = None) -> None:
        """For contents that are not private, the group is one thread."""
        self.stores.append(span)
        self._enter(span, group, values, volatile_at)

    def _enter(self, span: Span, group: Group, values: PerThread, volatile_at: int | None = None) -> None:
        log = self._visible.beside(span)
        recent = log[-2 * CELL :]
        log[-2 * CELL :] = [old for old in recent if not (span.includes(old.span) and self._hides(group, old.group))]
        log.append(_Write(next(self._serials), span, group, values, volatile_at))
        if not self._private:
            self._every.beside(span).append(log[-1])

    @contextmanager
    def provisionally(self) -> Iterator[None]:
        """Afterwards private contents are as they were."""
        kept, self._visible = self._visible, self._visible.copy()
        try:
            yield
        finally:
            self._visible = kept

    def _hides(self, new: Group, old: Group) -> bool:
        return new.covers(old) if self._private else new.paths[new.first].contains(old.paths[old.first])

    def _read_together(self, span: Span, group: Group) -> PerThread | None:
        """The usual case in private memory: all threads last wrote these bytes together."""
        for write in self._visible.near(span):
            if not write.group.mask & group.mask:
                continue
            if write.span.offset.value is None or not write.group.covers(group):
                return None
            if write.span.size == span.size:
                return write.values
            if write.span.size > span.size:
                low = 8 * (span.low - write.span.low)
                return group.map(lambda value, low=low: T.extract(value, low, 8 * span.size), write.values)
            step = write.span.size
            starts = range(span.low + span.size - step, span.low - 1, -step)
            parts = [self._read_together(exact_span(start, step), group) for start in starts]
            return None if None in parts else group.map(T.concat, *[part for part in parts if part is not None])
        return None

    def read(self, span: Span, group: Group) -> PerThread:
        if not self._private:
            by_path = {path: self._read(span, None, path) for path in dict.fromkeys(group.paths.values())}
            if any(self._seen_by_others(value) is not value for value in by_path.values()):
                return per_thread({thread: self._read(span, thread, path) for thread, path in group.paths.items()})
            if group.path is not None:
                return by_path[group.path]
            return per_thread({thread: by_path[path] for thread, path in group.paths.items()})
        values = None if span.offset.value is None else self._read_together(span, group)
        if values is None:
            values = per_thread({thread: self._read(span, thread, path) for thread, path in group.paths.items()})
            if span.offset.value is not None:
                self._enter(span, group, values)  # so that the next read need not resolve it again
        return values

    def read_stale(self, span: Span, group: Group, misses: Callable[[int], Misses]) -> PerThread:
        """As `read`, but each thread may miss some writes."""
        if not self._every.near(span):
            return self.read(span, group)
        return per_thread(
            {thread: self._read(span, thread, path, misses(thread)) for thread, path in group.paths.items()}
        )

    def _read(self, span: Span, thread: int | None, path: Path, misses: Misses | None = None) -> Term:
        """With no thread, for any thread that shares these contents."""
        log = self._visible if misses is None else self._every
        writes = log.near(span)
        if not writes:
            return self.initial(span, thread or 0)

        def read(part: Span) -> Term:
            return self._read(part, thread, path, misses)

        def read_in_parts(step: int) -> Term:
            return joined(span.offset, span.size, step, lambda offset: read(span.part(offset, step)))

        size = span.size
        first, last = -(-span.low // size), span.high // size
        if span.offset.value is None and not log.scattered and 0 <= last - first < _MAX_OPTIONS:
            return select(index_of(span.offset, size), first, last, lambda place: read(exact_span(place * size, size)))
        # Each write that may have left these bytes, and when; until those that surely hit cover the reader's path.
        sources: list[tuple[_Write, Term, int]] = []
        covered: Path | None = None
        for write in writes:
            writer = thread if self._private and thread is not None else write.group.first
            made_on = write.group.paths.get(writer)
            happened = FALSE if made_on is None else made_on.given(path)
            if made_on is None or happened is FALSE or (hits := write.span.overlaps(span)) is FALSE:
                continue
            if (step := write.span.size) < size:
                return read_in_parts(step)
            if misses is not None:
                hits = T.and_(hits, T.not_(misses(writer, write.volatile_at)))
            sources.append((write, T.and_(happened, hits), writer))
            if hits is TRUE:
                covered = made_on if covered is None else covered.join(made_on)
                if happened is TRUE or covered.contains(path):
                    break
        else:
            covered = None
        value = self.initial(span, thread or 0) if covered is None else None
        for write, when, writer in reversed(sources):
            written = at(write.values, writer)
            if thread not in (None, writer):
                written = self._seen_by_others(written)
            if write.span.size > size:
                written = bytes_at(written, remainder_of(span.offset, write.span.size), size)
            value = written if value is None else T.ite(when, written, value)
        assert value is not None
        return value
