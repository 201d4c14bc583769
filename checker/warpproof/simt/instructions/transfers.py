"""Loads, stores and atomics."""

from collections.abc import Iterator
from functools import partial

from gpuspec.terms import BOOL, FALSE, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import choice
from warpproof.simt.accesses import Bounds, Landing, Races, Request, gathered
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.memory.contents import CELL, Span, exact_span
from warpproof.simt.memory.offsets import address, index_of
from warpproof.simt.memory.regions import AddressSpace
from warpproof.simt.operands import Operands, write
from warpproof.simt.program import Address, Atomic, Fence, InSpace, Load, Store
from warpproof.simt.recorder import Recorder
from warpproof.simt.states import State

_MAX_COUNTERS = 256


def _cells(span: Span, element: int, size: int) -> list[Span]:
    """One element of a vector, in parts that memory can hold; the lowest first."""
    if span.size == size <= CELL and element == 0:
        return [span]
    step = min(size, span.size, CELL)
    starts = range(element * size, (element + 1) * size, step)
    return [Span(T.add(span.offset, address(at)), step, span.low + at, span.high + at) for at in starts]


def _writers(landing: Landing) -> Iterator[Group]:
    """Threads write their own memory together, and shared memory one by one."""
    if landing.region.history is None or len(landing.group.paths) == 1:
        yield landing.group
    else:
        yield from (Group({thread: path}) for thread, path in landing.group.paths.items())


def _perhaps_stale(landing: Landing, cells: list[Span], current: PerThread) -> PerThread:
    """The read-only cache need not see what the kernel has written."""
    first = T.concat(*[landing.region.contents.initial(cell, landing.group.first) for cell in reversed(cells)])
    if current is first:
        return current
    stale = "whether the read-only cache misses a write"
    threads = landing.group.paths
    return per_thread({t: T.ite(choice("unspecified", stale, BOOL), first, at(current, t)) for t in threads})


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
    writes = isinstance(instruction, Store)
    atomic = "" if instruction.order in ("weak", "volatile") else "store" if writes else "load"
    return Request(instruction.address.space, elements * instruction.element_size, writes, atomic)


class Transfers:
    def __init__(self, operands: Operands, memory: AddressSpace, recorder: Recorder, races: Races) -> None:
        self._operands, self._memory, self._recorder, self._races = operands, memory, recorder, races
        self._bounds = Bounds(memory, recorder)

    def _landings(self, state: State, request: Request, place: Address) -> Iterator[Landing]:
        return self._bounds.landings(state, request, self._operands.places(place, state))

    def _read(self, state: State, request: Request, landing: Landing, cells: list[Span]) -> PerThread:
        group, _, region, _ = landing
        for cell in cells:
            self._races.check(state, request, group, region, cell)
        values = [region.contents.read(cell, group) for cell in cells]
        return values[0] if len(values) == 1 else group.map(T.concat, *values[::-1])

    def _write(self, state: State, request: Request, landing: Landing, cells: list[Span], values: PerThread) -> None:
        for group in _writers(landing):
            for place, cell in enumerate(cells):
                self._races.check(state, request, group, landing.region, cell)
                bits_of_cell = partial(T.extract, low=8 * cell.size * place, width=8 * cell.size)
                part = values if len(cells) == 1 else group.map(bits_of_cell, values)
                landing.region.contents.write(cell, group, part)

    def load(self, instruction: Load, state: State) -> None:
        request, size = _request(instruction, len(instruction.destinations)), instruction.element_size
        found = list(self._landings(state, request, instruction.address))
        for element, destination in enumerate(instruction.destinations):
            loaded = []
            for landing in found:
                cells = _cells(landing.span, element, size)
                values = self._read(state, request, landing, cells)
                loaded.append((landing, values if instruction.coherent else _perhaps_stale(landing, cells, values)))
            write(destination, state, gathered(state, loaded, 8 * size))

    def store(self, instruction: Store, state: State) -> None:
        request = _request(instruction, len(instruction.values))
        values = [self._operands.read(value, state) for value in instruction.values]
        for landing in self._landings(state, request, instruction.address):
            for element, value in enumerate(values):
                self._write(state, request, landing, _cells(landing.span, element, instruction.element_size), value)

    def atomic(self, instruction: Atomic, state: State) -> None:
        """Threads go one by one. Where that order is only one of several, what each reads back is left open."""
        request = Request(
            instruction.address.space, instruction.size, True, instruction.operation, instruction.commutes
        )
        values = [self._operands.read(operand, state) for operand in instruction.operands]
        loaded: list[tuple[Landing, PerThread]] = []
        for landing in self._landings(state, request, instruction.address):
            if landing.region.history is None:
                self._recorder.dead_end(landing.group, "undefined", "an atomic on local memory", state.location)
                continue
            cells, contents = _cells(landing.span, 0, request.size), landing.region.contents
            for group in _writers(landing):
                own = landing._replace(group=group)
                old = T.concat(*[at(contents.read(cell, group), group.first) for cell in reversed(cells)])
                given = [at(value, group.first) for value in values]
                new = instruction.update(old, *given, space=landing.region.space)
                if instruction.is_integer_sum and _is_among_few(landing.span):
                    self._races.check(state, request, group, landing.region, landing.span)
                    _count_in_each(own, given[0])
                else:
                    self._write(state, _with_operands(request, given), own, cells, new)
                if state.position in self._races.contended:
                    name = "what an atomic read, which depends on the threads' order"
                    old = choice("overapproximation", name, old.sort)
                loaded.append((own, old))
        if instruction.destination:
            write(instruction.destination, state, gathered(state, loaded, 8 * instruction.size))

    def fence(self, instruction: Fence, state: State) -> None:
        """Only barriers order accesses here, so a fence changes nothing."""

    def in_space(self, instruction: InSpace, state: State) -> None:
        def is_inside(pointer: Term) -> Term:
            pointees = self._memory.pointees(pointer)
            unknown = T.any_of(p.when for p in pointees if p.region is None and p.offset.value != 0)
            guess = FALSE if unknown is FALSE else choice("overapproximation", "the space of an address", BOOL)
            inside = T.any_of(p.when for p in pointees if p.region is not None and p.region.space == instruction.space)
            return T.or_(inside, T.and_(unknown, guess))

        pointers = self._operands.read(instruction.pointer, state)
        write(instruction.destination, state, state.group.map(is_inside, pointers))
