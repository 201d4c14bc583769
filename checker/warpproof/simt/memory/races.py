"""Which accesses by different threads are not ordered by a barrier. A shuffle orders nothing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.simt.groups import Group, Position
from warpproof.simt.memory.contents import CELL, Span


class Access(NamedTuple):
    span: Span
    group: Group
    writes: bool
    atomic: str  # the operation, such as "add.u32" or "ld"; empty for a plain access
    position: Position
    location: Location | None
    time: int  # how many barriers came before


class _Barrier(NamedTuple):
    members: dict[int, Term] | None  # when each took part; None for the whole block
    when: Term = TRUE


class _Heard:
    """When each thread has passed a chain of barriers that starts at one thread."""

    def __init__(self, thread: int, time: int) -> None:
        self.threads = {thread: TRUE}
        self.everyone = FALSE
        self.time = time


class Ordering:
    def __init__(self) -> None:
        self._barriers: list[_Barrier] = []
        self._heard: dict[tuple[int, int], _Heard] = {}
        self.settled = 0  # an access from before this time is ordered before every later one

    @property
    def time(self) -> int:
        return len(self._barriers)

    def block_barrier(self, when: Term) -> None:
        self._barriers.append(_Barrier(None, when))
        if when is TRUE:
            self.settled = self.time
            self._heard.clear()

    def barrier(self, members: dict[int, Term]) -> None:
        self._barriers.append(_Barrier(members))

    def ordered(self, earlier: int, time: int, later: int) -> Term:
        """When what one thread did at `time` comes before what another does now."""
        if time == self.time:
            return FALSE
        if (earlier, time) not in self._heard:
            self._heard[earlier, time] = _Heard(earlier, time)
        heard = self._heard[earlier, time]
        for members, when in self._barriers[heard.time :]:
            if members is None:
                heard.everyone = T.or_(heard.everyone, when)
                continue
            told = T.any_of(T.and_(members[t], heard.threads[t]) for t in members if t in heard.threads)
            if told is not FALSE:
                for thread, took_part in members.items():
                    heard.threads[thread] = T.or_(heard.threads.get(thread, FALSE), T.and_(told, took_part))
        heard.time = self.time
        return T.or_(heard.everyone, heard.threads.get(later, FALSE))


class _Log:
    def __init__(self) -> None:
        self._by_cell: dict[int, list[Access]] = defaultdict(list)
        self._scattered: list[Access] = []

    def add(self, access: Access) -> None:
        (self._scattered if access.span.offset.value is None else self._by_cell[access.span.low // CELL]).append(access)

    def near(self, span: Span) -> list[Access]:
        cells = self._by_cell if span.offset.value is None else [span.low // CELL]
        return [access for cell in cells for access in self._by_cell.get(cell, ())] + self._scattered


class History:
    """The accesses to one region that a later access may yet race with."""

    def __init__(self, ordering: Ordering) -> None:
        self._ordering = ordering
        self._since = 0
        self._reads, self._writes = _Log(), _Log()

    def conflicting(self, access: Access) -> list[Access]:
        """Earlier accesses that may conflict with this one, which is then noted as well."""
        if self._since < self._ordering.settled:
            self._since, self._reads, self._writes = self._ordering.settled, _Log(), _Log()
        conflicting = self._writes.near(access.span) + (self._reads.near(access.span) if access.writes else [])
        (self._writes if access.writes else self._reads).add(access)
        return conflicting

    def overlaps(self, earlier: Access, later: Access) -> Iterator[tuple[int, int, Term]]:
        """Pairs of threads, the earlier one first, and when their accesses overlap with nothing to order them."""
        if earlier.group.mask == later.group.mask and len(later.group.paths) == 1:
            return
        overlap = earlier.span.overlaps(later.span)
        if overlap is FALSE:
            return
        for thread, path in later.group.paths.items():
            for other, other_path in earlier.group.paths.items():
                ordered = TRUE if other == thread else self._ordering.ordered(other, earlier.time, thread)
                if ordered is not TRUE and ordered is not path.term:
                    when = T.and_(T.and_(other_path.given(path), overlap), T.not_(ordered))
                    if when is not FALSE:
                        yield other, thread, when
