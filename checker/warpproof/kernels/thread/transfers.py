"""Loads, stores and atomics. Private memory is followed exactly; an access to any other is only recorded."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from gpuspec.terms import BOOL, FALSE, INT, TRUE, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Unsupported
from warpproof.kernels.pointers import ADDRESS, Pointee, Region, Regions
from warpproof.kernels.summary import Access, Groups, Requirement
from warpproof.kernels.thread.operands import Frame, Operands, write
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import Count, Slots, State
from warpproof.simt import program as ir
from warpproof.simt.accesses import OUT_OF_SCOPE

_ALIVE = const(bits(8), 1)
_MAX_PRIVATE_ELEMENTS = 256  # that one index may choose among
_GROUPS: tuple[Count, ...] = (
    "committed", "completed", "at warp barrier", "at barrier",
    "products", "retired at barrier", "fences", "visible", "visible copies",
)  # fmt: skip
_Kind = Literal["read", "write", "atomic"]


def within(region: Region, start: Term, size: int | Term) -> Term:
    length = const(INT, size) if isinstance(size, int) else size
    return T.and_(T.sle(const(INT, 0), start), T.sle(T.add(start, length), region.size))


def inside(region: Region, offset: Term, size: int | Term) -> Term:
    return within(region, T.signed_value(offset), size)


def _aligned(region: Region, offset: Term, size: int) -> Term:
    address = offset if size <= region.alignment else T.add(region.address, offset)
    return T.eq(T.and_(address, const(ADDRESS, size - 1)), const(ADDRESS, 0))


def _misplaced(region: Region | None, space: ir.Space | None, kind: _Kind, read_only: bool) -> str | None:
    if region is None:
        return "an access through a pointer that is null, or is derived from no buffer or variable"
    # A function that takes its parameter's address gets a local one.
    if space not in (None, region.space) and (space, region.space) != ("local", "param"):
        return f"an access to {space} memory with the address of {region.name}"
    if kind != "read" and (read_only or region.space == "const"):
        return f"a write to {region.name}, which may only be read"
    return "an atomic on local memory" if kind == "atomic" and region.is_private else None


class Landing(NamedTuple):
    when: Term
    region: Region
    offset: Term


def chosen(values: list[tuple[Term, Term]], width: int) -> Term:
    """With no landing, the thread has failed."""
    found = values[-1][1] if values else const(bits(width), 0)
    for when, value in values[:-1]:
        found = T.ite(when, value, found)
    return found


class Transfers:
    def __init__(
        self,
        record: Record,
        operands: Operands,
        regions: Regions,
        slots: Slots,
        read_only: Mapping[Region, Callable[[Term, int], Term]],
    ) -> None:
        """`read_only` gives the bytes at an offset, in each buffer that may not be written."""
        self._record, self._operands, self._regions, self._slots = record, operands, regions, slots
        self._read_only = read_only
        self.gone: set[Region] = set()  # the variables of calls that have returned

    def _pointees(self, place: ir.Address, frame: Frame, state: State) -> list[Pointee]:
        if isinstance(place.base, ir.Variable):
            return [Pointee(TRUE, self._operands.region_of(place.base, frame), const(ADDRESS, place.displacement))]
        pointer = self._operands.read(place.base, frame, state)
        self._record.use(state, pointer, "an address")
        pointer = T.add(pointer, const(pointer.sort, place.displacement))
        return self._regions.pointees(pointer, is_generic=place.space is None)

    def landings(
        self,
        place: ir.Address,
        size: int,
        kind: _Kind,
        frame: Frame,
        state: State,
        *,
        only_if: Term = TRUE,
        length: Term | None = None,
    ) -> Iterator[Landing]:
        """Where the access may go. Requires that it is valid there. `length` is how many of the bytes it touches."""
        for points_there, region, offset in self._pointees(place, frame, state):
            when = T.and_(only_if, points_there)
            if (message := _misplaced(region, place.space, kind, region in self._read_only)) is not None:
                self._record.add(Requirement, state, when, holds=FALSE, failure="bounds", message=message)
                continue
            assert region is not None
            if region in self.gone:
                self._record.add(Requirement, state, when, holds=FALSE, failure="bounds", message=OUT_OF_SCOPE)
            if region.is_private and (flag := state.slots.get((region, region.size.value), _ALIVE)) is not _ALIVE:
                self._record.add(
                    Requirement, state, when, holds=T.eq(flag, _ALIVE), failure="bounds", message=OUT_OF_SCOPE
                )
            for holds, cause, fault in (
                (inside(region, offset, size if length is None else length), "bounds", "out of bounds"),
                (_aligned(region, offset, size), "alignment", "at a misaligned address"),
            ):
                if holds is not TRUE:
                    message = f"{region.name} is accessed {fault}"
                    self._record.add(Requirement, state, when, holds=holds, failure=cause, message=message)
            yield Landing(when, region, offset)

    def _private_places(self, landing: Landing, size: int) -> list[tuple[Term, int]]:
        """Each offset that a valid access may have, and when."""
        length = landing.region.size.value
        if landing.offset.value is not None:
            return [(TRUE, landing.offset.value)] if landing.offset.value + size <= length else []
        step = min(size, landing.region.alignment)
        if length > _MAX_PRIVATE_ELEMENTS * step:
            raise Unsupported(f"a local array of more than {_MAX_PRIVATE_ELEMENTS} elements has an index that varies")
        return [(T.eq(landing.offset, const(ADDRESS, at)), at) for at in range(0, length - size + 1, step)]

    def access(
        self,
        instruction: ir.Instruction,
        state: State,
        landing: Landing,
        kind: _Kind,
        size: int,
        values: list[Term],
        scope: str = "thread",
    ) -> Access:
        return self._record.add(
            Access,
            state,
            landing.when,
            instruction=instruction,
            kind=kind,
            region=landing.region,
            offset=landing.offset,
            size=size,
            values=tuple(values),
            scope=scope,
            phase=state.slots["phase"],
            warp_phase=state.slots["warp phase"],
            groups=Groups(*[state.slots[count] for count in _GROUPS]),
        )

    def unchanging(self, landing: Landing, size: int) -> Term | None:
        """The bytes there, if they are in a buffer that may not be written."""
        return self._read_only[landing.region](landing.offset, size) if landing.region in self._read_only else None

    def _loaded(self, instruction: ir.Load, state: State, landing: Landing) -> list[Term]:
        size, region = instruction.element_size, landing.region
        starts = [element * size for element in range(len(instruction.destinations))]
        if region.is_private:
            places = self._private_places(landing, size * len(starts))
            return [
                chosen([(when, self._slots.load(state, region, at + start, size)) for when, at in places], 8 * size)
                for start in starts
            ]
        if region in self._read_only:
            return [self._read_only[region](T.add(landing.offset, const(ADDRESS, start)), size) for start in starts]
        values = [
            nondeterministic("overapproximation", f"a value read from {region.name}", bits(8 * size)) for _ in starts
        ]
        scope = "thread" if instruction.order == "weak" else instruction.scope
        access = self.access(instruction, state, landing, "read", size * len(starts), values, scope)
        self._record.summary.loaded |= {value: (access, place) for place, value in enumerate(values)}
        return values

    def load(self, instruction: ir.Load, frame: Frame, state: State) -> None:
        size = instruction.element_size * len(instruction.destinations)
        landings = self.landings(instruction.address, size, "read", frame, state)
        loaded = [(landing.when, self._loaded(instruction, state, landing)) for landing in landings]
        for place, destination in enumerate(instruction.destinations):
            write(
                destination,
                state,
                chosen([(when, each[place]) for when, each in loaded], 8 * instruction.element_size),
            )

    def store(self, instruction: ir.Store, frame: Frame, state: State) -> None:
        values = [self._operands.read(value, frame, state) for value in instruction.values]
        size = instruction.element_size
        for landing in self.landings(instruction.address, size * len(values), "write", frame, state):
            region = landing.region
            if not region.is_private:
                scope = "thread" if instruction.order == "weak" else instruction.scope
                self.access(instruction, state, landing, "write", size * len(values), values, scope)
                continue
            for when, at in self._private_places(landing, size * len(values)):
                for place, value in enumerate(values):
                    if (hits := T.and_(landing.when, when)) is not TRUE:
                        value = T.ite(hits, value, self._slots.load(state, region, at + place * size, size))
                    self._slots.store(state, region, at + place * size, value)

    def atomic(self, instruction: ir.Atomic, frame: Frame, state: State) -> None:
        operands = [self._operands.read(operand, frame, state) for operand in instruction.operands]
        loaded, size = [], instruction.size
        for landing in self.landings(instruction.address, size, "atomic", frame, state):
            old = nondeterministic(
                "overapproximation", f"what an atomic read from {landing.region.name}", bits(8 * size)
            )
            access = self.access(instruction, state, landing, "atomic", size, [old, *operands], instruction.scope)
            self._record.summary.loaded[old] = access, 0
            loaded.append((landing.when, old))
        write(instruction.destination, state, chosen(loaded, 8 * size))

    def lifetime(self, instruction: ir.Lifetime, frame: Frame, state: State) -> None:
        """The byte just past the variable says whether it is alive."""
        region = self._operands.region_of(instruction.variable, frame)
        self._slots.store(state, region, region.size.value, const(_ALIVE.sort, instruction.begins))

    def in_space(self, instruction: ir.InSpace, frame: Frame, state: State) -> None:
        cases = []
        for when, region, offset in self._regions.pointees(
            self._operands.read(instruction.pointer, frame, state), is_generic=True
        ):
            guess = nondeterministic("overapproximation", "the space of an address", BOOL)
            known = guess if region is None else const(BOOL, region.space == instruction.space)
            cases.append(T.and_(when, known if region is None else T.ite(inside(region, offset, 1), known, guess)))
        write(instruction.destination, state, T.any_of(cases))
