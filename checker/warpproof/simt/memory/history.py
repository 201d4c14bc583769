"""The accesses that have been made to a region, and which of them no barrier orders."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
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
    agents: Mapping[int, int] | None = None  # for an asynchronous access, what makes it for each thread
    is_bulk: bool = False  # whether it goes through the async proxy
    sees_signals: bool = False  # whether its value allows for every order of the earlier atomic writes


class Access(NamedTuple):
    request: Request
    span: Span
    group: Group
    position: Position
    location: Location | None
    time: int  # as `Ordering` counts it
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
        self._settled_writes: list[_Log] = []
        self._asynchronous: list[Access] = []  # in the logs. No barrier settles one until it has been waited for.
        self.has_asynchronous = False

    def add(self, access: Access) -> None:
        (self._writes if access.request.writes else self._reads).add(access)
        if access.request.agents is not None:
            self._asynchronous.append(access)
            self.has_asynchronous = True

    def _settle(self) -> None:
        self._settled_writes.append(self._writes)
        self._since, self._reads, self._writes = self._ordering.settled, _Log(), _Log()
        earlier, self._asynchronous = self._asynchronous, []
        for access in earlier:
            agents, is_known = access.request.agents or {}, self._ordering.is_known_to_all
            if not all(is_known(agents[thread], access.time) for thread in access.group.paths):
                self.add(access)

    def conflicting(self, access: Access) -> list[Access]:
        """Earlier accesses that may conflict with this one, which is then noted as well."""
        if self._since < self._ordering.settled:
            self._settle()
        conflicting = self._writes.near(access.span) + (self._reads.near(access.span) if access.request.writes else [])
        self.add(access)
        since = self._ordering.settled_for(access.group) if conflicting else 0
        return [each for each in conflicting if each.time >= since or each.request.agents is not None]

    def unfenced(self, access: Access, space: Space) -> Iterator[tuple[int, Access, Term]]:
        """For a bulk access: a thread, an ordinary write, and when that comes before it with no proxy fence between."""
        for earlier in (each for log in (*self._settled_writes, self._writes) for each in log.near(access.span)):
            if earlier.request.is_bulk or (overlap := access.span.overlaps(earlier.span)) is FALSE:
                continue
            for thread, path in access.group.paths.items():
                for peer, peer_path in earlier.group.paths.items():
                    writer = peer if earlier.request.agents is None else earlier.request.agents[peer]
                    fenced = self._ordering.fenced(writer, earlier.time, thread, space)
                    if not (path.implies(fenced) or peer_path.implies(fenced)):
                        yield thread, earlier, T.all_of([path.term, peer_path.given(path), overlap, T.not_(fenced)])

    def unordered(self, own: Access, other: Access, *, own_is_later: bool) -> Iterator[tuple[int, int, Term]]:
        """A thread of each access, and when, given that the first is there, both touch one byte in no order."""
        earlier = other if own_is_later else own
        agents = earlier.request.agents
        if agents is None and own.group.mask == other.group.mask and len(own.group.paths) == 1:
            return
        overlap = own.span.overlaps(other.span)
        if overlap is FALSE:
            return
        for thread, path in own.group.paths.items():
            for peer, peer_path in other.group.paths.items():
                first, second = (peer, thread) if own_is_later else (thread, peer)
                if agents is None and first == second:
                    continue
                ordered = self._ordering.ordered(first if agents is None else agents[first], earlier.time, second)
                if ordered is TRUE or path.implies(ordered) or peer_path.implies(ordered):
                    continue
                when = T.and_(T.and_(peer_path.given(path), overlap), T.not_(ordered))
                if when is not FALSE:
                    yield thread, peer, when
                if when is TRUE:
                    break
