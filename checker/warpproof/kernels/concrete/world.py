"""What the threads of one launch share: its sizes, its memory, and the checks on each access."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Protocol

from gpuspec.terms import Op, Sort, Term, bits, const, postorder
from gpuspec.terms import build as T
from warpproof.core.results import LaunchThread, Location
from warpproof.kernels.concrete.doubts import Doubts
from warpproof.kernels.concrete.faults import Fault, Inconclusive
from warpproof.kernels.concrete.memory import (
    BUFFER_SPACING,
    SHARED_SPACING,
    SHARED_WINDOW,
    VARIABLE_SPACING,
    Allocation,
    Byte,
    Group,
    Touch,
    nearest,
)
from warpproof.kernels.launch import Field
from warpproof.simt import program as ir
from warpproof.simt.accesses import OUT_OF_SCOPE
from warpproof.simt.target import Shape, Target

MAX_INSTRUCTIONS = 3_000_000  # of one run, over all its launches
_INSTRUCTIONS_A_CHARGE, _INSTRUCTIONS_A_SECOND = 1000, 50_000
_MAX_RACY_READS = 256
_COPYING = (Op.CONST, Op.EXTRACT, Op.CONCAT, Op.ZEXT)


class Accessor(Protocol):
    """A thread, as memory sees it."""

    block: tuple[int, ...]
    number: int
    phase: int
    warp_phase: int
    loads: int
    locals: dict[int, Allocation]
    wrapped: Location | None
    groups: list[Group]  # those that are not complete; the last is not committed
    products: list[Group]  # likewise

    def described(self, action: str = "") -> LaunchThread: ...
    def fault(self, cause: Any, message: str, action: str = "", **details: Any) -> Fault: ...
    def unset(self, sort: Sort, what: str, **details: Any) -> Term: ...


@dataclass
class Run:
    """What lasts from one launch to the next."""

    buffers: list[Allocation]
    seeds: Container[ir.Instruction]  # loads that only start a compare-and-swap loop
    racy_reads: dict[object, Fault]  # a second run follows the values of those that the first one found
    follows_racy_reads: bool
    charge: Callable[[float], None]
    doubts: Doubts = field(default_factory=Doubts)
    variables: dict[ir.Variable, Allocation] = field(default_factory=dict)
    results: dict[object, tuple[Term, ...]] = field(default_factory=dict)
    left_at_zero: dict[str, None] = field(default_factory=dict)  # variables that were read, and that a host may set
    unset_locals: set[Term] = field(default_factory=set)
    copied_padding: bool = False  # or a field that was never written, which PTX does not tell from it
    inexact: set[str] = field(default_factory=set)  # the matrix products that have no exact model
    executed: int = 0
    launches: int = 0


def _element(allocation: Allocation, offset: int) -> dict[str, Any]:
    size = allocation.element_size
    return {"buffer": allocation.name, "index": offset // size, "length": allocation.size // size}


@dataclass(kw_only=True)
class World:
    run: Run
    program: ir.Program
    routine: ir.Routine
    arguments: list[list[Field]]
    grid: tuple[int, ...]
    shape: Shape
    shared_bytes: int
    shared: dict[ir.Variable | None, Allocation] = field(default_factory=dict)  # of the block that is running
    running: Accessor | None = None
    has_other_ordering: bool = False  # than that of barriers, so that accesses may be ordered which do not seem so

    @property
    def target(self) -> Target:
        return self.program.target

    @property
    def doubts(self) -> Doubts:
        return self.run.doubts

    @cached_property
    def _first_shared(self) -> int:
        """The place of the first shared variable. A matrix descriptor has room only for a low address."""
        return 0 if any(isinstance(each, ir.WarpgroupProduct) for each in self.routine.code) else 1

    def count_instruction(self) -> None:
        self.run.executed += 1
        if not self.run.executed % _INSTRUCTIONS_A_CHARGE:
            self.run.charge(_INSTRUCTIONS_A_CHARGE / _INSTRUCTIONS_A_SECOND)
        if self.run.executed > MAX_INSTRUCTIONS:
            raise Inconclusive(f"it takes more than {MAX_INSTRUCTIONS:,} instructions")

    def computed(self, instruction: ir.Compute, operands: tuple[Term, ...]) -> tuple[Term, ...]:
        key, results = (instruction.function, operands), self.run.results
        if key not in results:
            results[key] = tuple(map(self.doubts.settled, instruction.function(*operands)))
        return results[key]

    def _initial(self, variable: ir.Variable) -> Callable[[int], Byte]:
        """The host may leave a variable at zero."""
        stated = variable.initial

        @cache
        def data() -> list[Term]:
            return [] if stated is None else stated(lambda other: const(bits(64), self.allocation(other).base))

        def byte(offset: int) -> int:
            if stated is None:
                self.run.left_at_zero[variable.description] = None
            return int(data()[offset].value) if offset < len(data()) else 0

        return byte

    def allocation(self, variable: ir.Variable) -> Allocation:
        name, space = variable.description, variable.space
        if space == "shared":
            key = None if variable.size is None else variable
            if key not in self.shared:
                base = (len(self.shared) + self._first_shared) * SHARED_SPACING + variable.alignment
                size = self.shared_bytes if variable.size is None else variable.size
                self.shared[key] = Allocation(name=name, space=space, base=base, size=size)
            return self.shared[key]
        variables = self.run.variables
        if variable not in variables:
            if any(other.symbol == variable.symbol and made.data for other, made in variables.items()):
                raise Inconclusive(f"{name} may be the one that a kernel which was compiled apart has written")
            base = (len(variables) + 1) * VARIABLE_SPACING + variable.alignment
            made = Allocation(name=name, space=space, base=base, size=variable.size or 0, is_read_only=space == "const")
            variables[variable], made.initial = made, self._initial(variable)
        return variables[variable]

    def find(self, thread: Accessor, address: int, space: ir.Space | None) -> Allocation | None:
        if space == "shared" or abs(address - SHARED_WINDOW) < 1 << 32:
            place = nearest(address if space == "shared" else address - SHARED_WINDOW, SHARED_SPACING)
            place, among = place + 1 - self._first_shared, list(self.shared.values())
        elif place := nearest(address, BUFFER_SPACING):
            among = self.run.buffers
        else:
            place, among = nearest(address, VARIABLE_SPACING), list(self.run.variables.values())
            if place in thread.locals:
                return thread.locals[place]
        return among[place - 1] if 0 < place <= len(among) else None

    def locate(self, thread: Accessor, address: int, space: ir.Space | None, action: str) -> tuple[Allocation, int]:
        found = self.find(thread, address, space)
        if found is None:
            what = "null" if address < VARIABLE_SPACING // 2 and space != "shared" else "in no buffer or variable"
            raise thread.fault("bounds", f"a {action} through a pointer that is {what}", action, wrapped=thread.wrapped)
        if space not in (None, found.space) and (space, found.space) != ("local", "param"):
            raise thread.fault("bounds", f"an access to {space} memory with the address of {found.name}", action)
        return found, address - found.base - (SHARED_WINDOW if found.space == "shared" and space is None else 0)

    def check_access(
        self, thread: Accessor, allocation: Allocation, offset: int, size: int, action: str, length: int
    ) -> None:
        name, cause, faulty = allocation.name, "bounds", offset
        if offset < 0 or offset + length > allocation.size:
            message, faulty = (
                f"a {action} out of the bounds of {name}",
                offset if offset < 0 else max(offset, allocation.size),
            )
        elif not allocation.is_alive:
            message = OUT_OF_SCOPE
        elif action != "read" and allocation.is_read_only:
            message = f"a write to {name}, which may only be read"
        elif (allocation.base + offset) % size:
            cause, message = "alignment", f"a misaligned {action} of {size} bytes in {name}"
        elif action == "atomic" and allocation.is_private:
            cause, message = "undefined", "an atomic on local memory"
        else:
            return
        raise thread.fault(
            cause,
            message.replace("a atomic", "an atomic"),
            action,
            wrapped=thread.wrapped,
            **_element(allocation, faulty),
        )

    def _touch(self, thread: Accessor, instruction: ir.Instruction, action: str, size: int) -> Touch:
        order = instruction.order if isinstance(instruction, ir.Load | ir.Store | ir.Atomic) else "weak"
        if order in ("acquire", "release", "acq_rel"):
            self.has_other_ordering = True
        scope = "device" if instruction in self.run.seeds else "thread"
        if isinstance(instruction, ir.Load | ir.Store | ir.Atomic) and order != "weak":
            action, scope = "atomic" if isinstance(instruction, ir.Atomic) else action, instruction.scope
        serial = self.run.launches, thread.block, thread.number, thread.loads
        warp = thread.number // self.target.lanes
        group = thread.groups[-1] if isinstance(instruction, ir.AsyncCopy) else None
        group = thread.products[-1] if isinstance(instruction, ir.WarpgroupProduct) else group
        return Touch(thread.described(action), warp, thread.phase, thread.warp_phase, scope, size, serial, group)

    def _race(self, thread: Accessor, allocation: Allocation, offset: int, earlier: Touch, later: Touch) -> Fault:
        did, does = earlier.who.action, later.who.action
        message = f"a race on {allocation.name}: nothing orders this {does} and another thread's {did}"
        if earlier.group is not None and earlier.group.completed_in is None:
            message = f"a race on {allocation.name}: this {does} meets {earlier.group.of} that is not waited for"
        return thread.fault(
            "race", message, does, others=[earlier.who], wrapped=thread.wrapped, **_element(allocation, offset)
        )

    def _note_racy_read(
        self, thread: Accessor, allocation: Allocation, offset: int, earlier: Touch, later: Touch
    ) -> None:
        read, racy = earlier if earlier.who.action == "read" else later, self.run.racy_reads
        if not (self.run.follows_racy_reads or self.has_other_ordering) and len(racy) < _MAX_RACY_READS:
            racy.setdefault(read.serial, self._race(thread, allocation, offset, earlier, later))
            if len(racy) == _MAX_RACY_READS:
                raise Inconclusive("it has reads that race")

    def load(
        self, thread: Accessor, instruction: ir.Instruction, allocation: Allocation, offset: int, size: int
    ) -> Term:
        def unset(count: int) -> Term:
            if allocation.is_private:
                self.run.unset_locals.add(value := thread.unset(bits(8 * count), "a local variable"))
                return value
            return thread.unset(bits(8 * count), f"a value from {allocation.name}", **_element(allocation, offset))

        value = allocation.load(offset, size, unset)
        if allocation.is_private or allocation.is_read_only or isinstance(instruction, ir.Atomic):
            return value
        thread.loads += 1
        touch = self._touch(thread, instruction, "read", size)
        if (earlier := allocation.note_read(offset, size, touch)) is not None:
            self._note_racy_read(thread, allocation, offset, earlier, touch)
        if self.run.follows_racy_reads and (race := self.run.racy_reads.get(touch.serial)) is not None:
            return T.xor(value, self.doubts.value(value.sort, lambda _: replace(race)))
        return value

    def _may_be_padding(self, value: Term) -> bool:
        """An unoptimised build copies a local struct whole."""
        if value.value is not None or not self.program.is_unoptimised:
            return False
        return all(part.op in _COPYING or part in self.run.unset_locals for part in postorder([value]))

    def store(
        self, thread: Accessor, instruction: ir.Instruction, allocation: Allocation, offset: int, value: Term
    ) -> None:
        if not allocation.is_private:
            self.run.copied_padding |= (may_be_padding := self._may_be_padding(value))
            for fault in () if may_be_padding else self.doubts.faults(value, f"is stored in {allocation.name}"):
                if fault.cause == "race" or allocation.space != "shared":
                    raise fault
            touch = self._touch(thread, instruction, "write", value.sort.width // 8)
            earlier, reads = allocation.note_write(offset, value, touch)
            if earlier is not None and not self.has_other_ordering:
                raise self._race(thread, allocation, offset, earlier, touch)
            for read in reads:
                self._note_racy_read(thread, allocation, offset, read, touch)
        allocation.store(offset, value)
