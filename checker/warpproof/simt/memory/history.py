"""The accesses that have been made to a region, and which of them no barrier orders."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.simt.groups import Group, Position
from warpproof.simt.memory.bases import ByBase
from warpproof.simt.memory.contents import CELL, Span
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.program import Space
from warpproof.simt.uses import Origin


class Request(NamedTuple):
    space: Space | None  # None for a generic address
    size: int  # of the whole vector
    writes: bool
    # "volatile", "ordered" for an atomic load or store, or an operation such as "add.u32". Empty for a plain access.
    atomic: str = ""
    commutes: bool = False  # with any atomic of the same name


class Access(NamedTuple):
    request: Request
    span: Span
    group: Group
    position: Position
    location: Location | None
    time: int  # how many barriers came before
    stored: Term | None = None  # by each of a store's threads
    load: Origin | None = None
    low: int = 0  # the bit of the loaded value at which this span starts


class _Log:
    def __init__(self) -> None:
        self._by_cell: dict[int, list[Access]] = defaultdict(list)
        self._scattered = ByBase[Access]()

    def add(self, access: Access) -> None:
        offset, size, low, _ = access.span
        (self._scattered.beside(offset, size) if offset.value is None else self._by_cell[low // CELL]).append(access)

    def near(self, span: Span) -> list[Access]:
        cells = self._by_cell if span.offset.value is None else [span.low // CELL]
        fixed = [access for cell in cells for access in self._by_cell.get(cell, ())]
        return [*fixed, *self._scattered.near(span.offset, span.size)]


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
        conflicting = self._writes.near(access.span) + (self._reads.near(access.span) if access.request.writes else [])
        (self._writes if access.request.writes else self._reads).add(access)
        since = self._ordering.settled_for(access.group) if conflicting else 0
        return [each for each in conflicting if each.time >= since]

    def unordered(self, own: Access, other: Access, *, own_is_later: bool) -> Iterator[tuple[int, int, Term]]:
        """A thread of each access, and when, given that the first is there, both touch one byte in no order."""
        if own.group.mask == other.group.mask and len(own.group.paths) == 1:
            return
        overlap = own.span.overlaps(other.span)
        if overlap is FALSE:
            return
        for thread, path in own.group.paths.items():
            for peer, peer_path in other.group.paths.items():
                if peer == thread:
                    continue
                if own_is_later:
                    ordered = self._ordering.ordered(peer, other.time, thread)
                else:
                    ordered = self._ordering.ordered(thread, own.time, peer)
                if ordered is TRUE or ordered is path.term or ordered is peer_path.term:
                    continue
                when = T.and_(T.and_(peer_path.given(path), overlap), T.not_(ordered))
                if when is not FALSE:
                    yield thread, peer, when
                if when is TRUE:
                    break
