"""Loads, stores and atomics."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from gpuspec.terms import BOOL, FALSE, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Unsupported
from warpproof.core.obligation import STALE_VOLATILE_LOAD
from warpproof.simt.accesses import Bounds, Landing, gathered
from warpproof.simt.groups import Group, PerThread, at
from warpproof.simt.memory.contents import CELL, Misses, Span, exact_span
from warpproof.simt.memory.history import Access, Request
from warpproof.simt.memory.offsets import address, index_of
from warpproof.simt.memory.races import Races
from warpproof.simt.memory.regions import AddressSpace, Pointee, Region
from warpproof.simt.memory.signals import Signals
from warpproof.simt.operands import Operands, write
from warpproof.simt.origins import Origins, assign
from warpproof.simt.program import Address, Atomic, Buffer, Fence, InSpace, Lifetime, Load, Order, ProxyFence, Store
from warpproof.simt.recorder import Recorder
from warpproof.simt.states import State
from warpproof.simt.target import Target
from warpproof.simt.uses import Origin

_MAX_COUNTERS = 256


class _Release(NamedTuple):
    """Of a write that is not plain."""

    order: Order
    update: object = None  # as in `Signal`


def _cells(span: Span, element: int, size: int) -> list[Span]:
    """One element of a vector, in parts that memory can hold; the lowest first."""
    if span.size == size <= CELL and element == 0:
        return [span]
    step = min(size, span.size, CELL)
    starts = range(element * size, (element + 1) * size, step)
    return [Span(T.add(span.offset, address(at)), step, span.low + at, span.high + at) for at in starts]


def _whole(cells: list[Span]) -> Span:
    return cells[0]._replace(size=len(cells) * cells[0].size)


def _one_by_one(group: Group) -> list[Group]:
    return [group] if len(group.paths) == 1 else [Group({thread: path}) for thread, path in group.paths.items()]


def _any_write(reader: int) -> Misses:
    """The read-only cache may hold any earlier value."""
    return lambda *_: nondeterministic("unspecified", "whether the read-only cache misses a write", BOOL)


def _is_among_few(span: Span) -> bool:
    return span.offset.value is None and span.high - span.low < _MAX_COUNTERS * span.size


def _count_in_each(landing: Landing, amount: Term) -> None:
    """Adds the amount or zero to each counter that the index may choose, which leaves plain sums to prove."""
    group, _, region, span = landing
    index = index_of(span.offset, span.size)
    for place in range(-(-span.low // span.size), span.high // span.size + 1):
        counter = exact_span(place * span.size, span.size)
        added = T.ite(T.eq(index, address(place)), amount, const(amount.sort, 0))
        region.contents.write(counter, group, T.add(at(region.contents.read(counter, group), group.first), added))


def _with_operands(request: Request, operands: list[Term]) -> Request:
    """Atomics with the same constant operands leave the same value in any order, whatever the operation."""
    numbers = [operand.value for operand in operands]
    if request.commutes or None in numbers:
        return request
    return request._replace(atomic=f"{request.atomic} {numbers}", commutes=True)


def _request(instruction: Load | Store, elements: int) -> Request:
    atomic = {"weak": "", "volatile": "volatile"}.get(instruction.order, "ordered")
    return Request(
        instruction.address.space, elements * instruction.element_size, isinstance(instruction, Store), atomic
    )


class Transfers:
    def __init__(
        self,
        target: Target,
        threads: int,
        operands: Operands,
        memory: AddressSpace,
        recorder: Recorder,
        races: Races,
        origins: Origins,
        signals: Signals,
    ) -> None:
        self.seen_by_others, self._signals = target.seen_by_others, signals
        self._threads = threads
        self._operands, self._memory, self._recorder = operands, memory, recorder
        self._races, self._origins = races, origins
        self._bounds = Bounds(memory, recorder)

    def landings(self, state: State, request: Request, place: Address) -> Iterator[Landing]:
        return self._bounds.landings(state, request, self._operands.places(place, state))

    def pointers(self, place: Address, state: State) -> PerThread:
        """Each thread's generic address."""
        found = self._operands.places(place, state)
        if not isinstance(found, Pointee):
            return found
        assert found.region is not None
        return self._memory.address_within(found.region, found.offset)

    def _may_race(self, region: Region, request: Request | None = None) -> bool:
        if region.history is None or region.space == "const":
            return False
        return (
            self._threads > 1 or region.history.has_asynchronous or (request is not None and request.agents is not None)
        )

    def _access(self, state: State, request: Request, span: Span, group: Group) -> Access:
        return Access(request, span, group, state.position, state.location, self._memory.ordering.time)

    @cached_property
    def _volatile_loads_lag(self) -> Term:
        return nondeterministic("unspecified", STALE_VOLATILE_LOAD, BOOL)

    def _unordered_writes(self, reader: int) -> Misses:
        """One allowed execution, which shows a missing barrier: no volatile write is seen before it must be."""

        def misses(writer: int, time: int | None) -> Term:
            if time is None or writer == reader:
                return FALSE
            return T.and_(self._volatile_loads_lag, T.not_(self._memory.ordering.ordered(writer, time, reader)))

        return misses

    def _read(self, instruction: Load, state: State, landing: Landing, cells: list[Span], origin: Origin) -> PerThread:
        group, _, region, _ = landing
        request, values = _request(instruction, len(instruction.destinations)), []
        for place, cell in enumerate(cells):
            misses = None if instruction.coherent or region.history is None else _any_write
            if region.watcher is not None:
                region.watcher(cell, group, False, state.location)
            if self._may_race(region):
                # With one thread no value is followed, so every load counts as used.
                load = origin if self._threads > 1 else None
                access = self._access(state, request, cell, group)._replace(load=load, low=8 * place * cell.size)
                if self._races.check(region, access):
                    misses = self._unordered_writes
            values.append(
                region.contents.read(cell, group) if misses is None else region.contents.read_stale(cell, group, misses)
            )
        whole = values[0] if len(values) == 1 else group.map(T.concat, *values[::-1])
        if request.atomic and region.history is not None:
            return group.map(self.seen_by_others, whole)  # it really comes from memory
        return whole

    def _signal(self, region: Region, cell: Span, writer: Group, release: _Release) -> None:
        if not self._signals.can_follow(region, cell):
            self._signals.blur(region, cell)
            return
        thread, before = writer.first, at(region.contents.read(cell, writer), writer.first)
        relaxed = release.order not in ("release", "acq_rel")
        self._signals.place(region, cell).add(thread, writer.paths[thread], before, release.update, relaxed=relaxed)

    def _write(
        self,
        state: State,
        request: Request,
        landing: Landing,
        cells: list[Span],
        values: PerThread,
        release: _Release | None = None,
    ) -> None:
        group, _, region, _ = landing
        is_store = request.atomic in ("", "volatile", "ordered")
        time = self._memory.ordering.time if request.atomic == "volatile" else None
        for place, cell in enumerate(cells):
            bits_of_cell = partial(T.extract, low=8 * cell.size * place, width=8 * cell.size)
            part = values if len(cells) == 1 else group.map(bits_of_cell, values)
            if region.watcher is not None:
                region.watcher(cell, group, True, state.location)
            if release is None:
                self._signals.overwrite(region, cell, group)
            for value, alike in group.by_value(part) if self._may_race(region, request) else ():
                access = self._access(state, request, cell, alike)
                self._races.check(region, access._replace(stored=value) if is_store else access)
            if region.history is not None and not self._may_race(region, request):
                region.history.add(self._access(state, request, cell, group))  # for a bulk copy to find
            if region.history is None:
                region.contents.write(cell, group, part, time)
            elif request.agents is not None:
                for value, alike in group.by_value(part):
                    region.contents.write(cell, Group({alike.first: self._recorder.any_path(alike)}), value)
            else:
                for writer in _one_by_one(group):
                    if release is not None and self._signals.are_recorded:
                        self._signal(region, cell, writer, release)
                    region.contents.write(cell, writer, part, time)

    def note_access(self, state: State, request: Request, landing: Landing, stored: Term | None = None) -> None:
        """Looks for races with an access of one cell, whose value is another's concern."""
        if self._may_race(landing.region, request):
            access = self._access(state, request, landing.span, landing.group)
            self._races.check(landing.region, access._replace(stored=stored))

    def read_whole(self, state: State, request: Request, place: Address) -> PerThread:
        """All the bytes of the request as one value, which counts as used."""
        loaded = []
        for landing in self.landings(state, request, place):
            (group, _, region, span), values = landing, []
            for cell in _cells(span, 0, request.size):
                if region.watcher is not None:
                    region.watcher(cell, group, False, state.location)
                self.note_access(state, request, landing._replace(span=cell))
                values.append(group.map(self.seen_by_others, region.contents.read(cell, group)))
            loaded.append((landing, group.map(T.concat, *reversed(values))))
        return gathered(state, loaded, 8 * request.size)

    def write_whole(self, state: State, request: Request, place: Address, values: PerThread) -> None:
        for landing in self.landings(state, request, place):
            self._write(state, request, landing, _cells(landing.span, 0, request.size), values)

    def load(self, instruction: Load, state: State) -> None:
        size = instruction.element_size
        found = list(self.landings(state, _request(instruction, len(instruction.destinations)), instruction.address))
        may_race = self._threads > 1 and any(self._may_race(landing.region) for landing in found)
        for element, destination in enumerate(instruction.destinations):
            cells = [_cells(landing.span, element, size) for landing in found]
            load = Origin(state.group.mask, None, ())
            loaded = [
                (each, self._read(instruction, state, each, c, load)) for each, c in zip(found, cells, strict=True)
            ]
            values = gathered(state, loaded, 8 * size)
            load.inputs = [(None, values)]
            origin = load if may_race else None
            for landing, own in zip(found, cells, strict=True):
                if landing.region.history is None and self._threads > 1:
                    origin = self._origins.load(state, landing, _whole(own), (origin, values))
            write(destination, state, values)
            assign(destination, state, origin)

    def store(self, instruction: Store, state: State) -> None:
        request = _request(instruction, len(instruction.values))
        values = [(self._origins.of(value, state), self._operands.read(value, state)) for value in instruction.values]
        release = None if instruction.order == "weak" else _Release(instruction.order)
        for landing in self.landings(state, request, instruction.address):
            for element, (origin, value) in enumerate(values):
                cells = _cells(landing.span, element, instruction.element_size)
                self._write(state, request, landing, cells, value, release)
                if self._threads > 1:
                    self._origins.store(landing, _whole(cells), (origin, value))

    def atomic(self, instruction: Atomic, state: State) -> None:
        """Threads go one by one. Where that order is only one of several, what each reads back is left open."""
        request = Request(
            instruction.address.space, instruction.size, True, instruction.operation, instruction.commutes
        )
        values = [self._operands.read(operand, state) for operand in instruction.operands]
        loaded: list[tuple[Landing, PerThread]] = []
        for landing in self.landings(state, request, instruction.address):
            if landing.region.history is None:
                self._recorder.dead_end(landing.group, "undefined", "an atomic on local memory", state.location)
                continue
            if landing.region.watcher is not None:
                landing.region.watcher(landing.span, landing.group, False, state.location)
            cells, contents = _cells(landing.span, 0, request.size), landing.region.contents
            for group in _one_by_one(landing.group):
                own = landing._replace(group=group)
                old = T.concat(*[at(contents.read(cell, group), group.first) for cell in reversed(cells)])
                given = [at(value, group.first) for value in values]
                new = instruction.update(old, *given, space=landing.region.space)
                if instruction.is_integer_sum and _is_among_few(landing.span):
                    self.note_access(state, request, own)
                    self._signals.blur(landing.region, landing.span)
                    _count_in_each(own, given[0])
                else:
                    release = _Release(instruction.order, (instruction.operation, *given))
                    self._write(state, _with_operands(request, given), own, cells, new, release)
                if state.position in self._races.contended:
                    name = "what an atomic read, which depends on the threads' order"
                    old = nondeterministic("overapproximation", name, old.sort)
                loaded.append((own, old))
        if instruction.destination:
            write(instruction.destination, state, gathered(state, loaded, 8 * instruction.size))

    def buffer(self, instruction: Buffer, state: State) -> None:
        pointer, count = (self._operands.read(each, state) for each in (instruction.pointer, instruction.count))
        group = state.group
        is_unconditional = group.path is not None and group.path.widened().depth == 0
        if (
            isinstance(pointer, dict)
            or isinstance(count, dict)
            or not is_unconditional
            or len(group.paths) < self._threads
        ):
            raise Unsupported("WP_BUFFER needs one pointer and one count, which every thread gives on every input")
        self._bounds.end_after(pointer, count, instruction.element_size)

    def lifetime(self, instruction: Lifetime, state: State) -> None:
        self._bounds.set_alive(self._operands.region_of(instruction.variable, state), state.group, instruction.begins)

    def fence(self, instruction: Fence, state: State) -> None:
        self._races.fenced = self._signals.fenced = True
        ordering = self._memory.ordering
        if self._signals.are_recorded or ordering.follows_progress:
            ordering.fence(state.group, acquires=instruction.acquires, releases=instruction.releases)

    def proxy_fence(self, instruction: ProxyFence, state: State) -> None:
        self._memory.ordering.proxy_fence(state.group, instruction.space)

    def in_space(self, instruction: InSpace, state: State) -> None:
        def is_inside(pointer: Term) -> Term:
            pointees = self._memory.pointees(pointer)
            unknown = T.any_of(p.when for p in pointees if p.region is None and p.offset.value != 0)
            guess = (
                FALSE if unknown is FALSE else nondeterministic("overapproximation", "the space of an address", BOOL)
            )
            inside = T.any_of(p.when for p in pointees if p.region is not None and p.region.space == instruction.space)
            return T.or_(inside, T.and_(unknown, guess))

        pointers = self._operands.read(instruction.pointer, state)
        write(instruction.destination, state, state.group.map(is_inside, pointers))
