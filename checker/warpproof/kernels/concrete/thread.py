"""One thread, which runs until it must wait for others."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from gpuspec.terms import Op, Sort, Term, bits, const, evaluate, postorder
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from gpuspec.tracing import nondeterministic
from warpproof.core.results import LaunchThread, Location
from warpproof.kernels.concrete.faults import Fault, Inconclusive
from warpproof.kernels.concrete.memory import SHARED_WINDOW, VARIABLE_SPACING, Allocation, Group
from warpproof.kernels.concrete.products import read_factor
from warpproof.kernels.concrete.world import World
from warpproof.simt import program as ir

Position = tuple[int, ...]  # as if every call were inlined
_MAX_CALL_DEPTH = 128
_FIRST_LOCAL = 1 << 13  # variables that threads share have the places below
_U32 = bits(32)


class Wait(NamedTuple):
    instruction: ir.Barrier | ir.WarpOperation | ir.ActiveMask
    operands: list[Term]


@dataclass(eq=False)
class Frame:
    routine: ir.Routine
    variables: dict[ir.Variable, Allocation]
    prefix: Position = ()
    called_at: Location | None = None
    counter: int = 0
    registers: dict[int, Term] = field(default_factory=dict)
    wrapped: dict[int, Location | None] = field(default_factory=dict)  # where a register's value overflowed
    called_when: tuple[int, ...] = ()
    iterations: dict[int, list[int]] = field(default_factory=dict)  # by loop: where it is entered, and its count

    @property
    def time(self) -> tuple[int, ...]:
        """Lanes in lock step are together when this is the same, and otherwise the least runs first."""
        rest = self.routine.code[self.counter :] if self.iterations else ()
        ahead = {each.loop for each in rest if isinstance(each, ir.Iterate)}
        loops = sorted(each for loop, each in self.iterations.items() if loop in ahead and each[0] < self.counter)
        return (*self.called_when, *chain.from_iterable(loops), self.counter)


def _overflows(instruction: ir.Compute, operands: list[Term]) -> bool:
    """Whether a 32-bit sum or product differs from the exact one, as signed numbers."""
    symbols = [nondeterministic("unspecified", "an operand", operand.sort) for operand in operands]
    point = {symbol: operand.value or 0 for symbol, operand in zip(symbols, operands, strict=True)}
    exact: dict[Op, Callable[[int, int], int]] = {
        Op.ADD: int.__add__,
        Op.MUL: int.__mul__,
        Op.SHL: lambda a, b: a << min(b % 2**32, 32),
    }
    result = instruction.function(*symbols)[0]
    for term in postorder([result]) if result.op in exact else ():
        if term.op in exact and term.sort is _U32:
            a, b, value = (to_signed(each, 32) for each in evaluate([*term.args, term], point))
            if exact[term.op](a, b) != value:
                return True
    return False


class Thread:
    def __init__(self, world: World, block: tuple[int, ...], number: int, *, is_watched: bool) -> None:
        """A watched thread notes where its indices wrap."""
        x, y, _ = world.shape
        self.block, self.number, self.index = block, number, (number % x, number // x % y, number // (x * y))
        self.phase = self.warp_phase = self.loads = 0
        self.groups, self.products = [Group()], [Group("a wgmma")]
        self.locals: dict[int, Allocation] = {}
        self.last_access: Position = ()
        self.last_iteration: Position = ()  # the end of the outermost loop that it has gone round since it last waited
        self.wrapped: Location | None = None  # of the address that it is using
        self._world, self._is_watched = world, is_watched
        self.frame = Frame(world.routine, {})
        for parameter, fields in zip(world.routine.parameters, world.arguments, strict=True):
            for offset, value in fields:
                self._allocation(parameter).store(offset, value)
        self.steps = self._run()

    @property
    def position(self) -> Position:
        return (*self.frame.prefix, self.frame.counter)

    @property
    def location(self) -> Location | None:
        return self.frame.routine.code[self.frame.counter].location or self.frame.called_at

    def described(self, action: str = "") -> LaunchThread:
        return LaunchThread(block=list(self.block), thread=list(self.index), action=action, location=self.location)

    def fault(self, cause: Any, message: str, action: str = "", **details: Any) -> Fault:
        threads = [*details.pop("others", []), self.described(action)]
        return Fault(cause=cause, message=message, location=self.location, threads=threads, **details)

    def unset(self, sort: Sort, what: str, **details: Any) -> Term:
        read = self.described("read")

        def explain(purpose: str) -> Fault:
            user = self._world.running or self
            return user.fault("unset", f"{what} was never written, and {purpose}", others=[read], **details)

        return self._world.doubts.value(sort, explain)

    # ---- Operands

    def _allocation(self, variable: ir.Variable) -> Allocation:
        if variable.space not in ("local", "param"):
            return self._world.allocation(variable)
        if variable not in self.frame.variables:
            place = max(self.locals, default=_FIRST_LOCAL) + 1
            base = place * VARIABLE_SPACING + variable.alignment
            made = Allocation(name=variable.description, space=variable.space, base=base, size=variable.size or 0)
            self.frame.variables[variable] = self.locals[place] = made
        return self.frame.variables[variable]

    def read(self, operand: ir.Operand) -> Term:
        match operand:
            case ir.Register():
                if operand.number not in self.frame.registers:
                    self.frame.registers[operand.number] = self.unset(operand.sort, "a variable")
                return self.frame.registers[operand.number]
            case Term():
                return operand
            case ir.Apply():
                return operand.function(*map(self.read, operand.operands))
            case ir.Special():
                return const(_U32, self._special(operand))
            case ir.Unpredictable():
                return nondeterministic("overapproximation", operand.description, operand.sort)
            case ir.AddressOf():
                return const(bits(64), self._allocation(operand.variable).base)
            case ir.SpaceCast():
                address, window = self.read(operand.address), SHARED_WINDOW if operand.space == "shared" else 0
                return T.add(address, const(address.sort, window if operand.to_generic else -window))

    def _special(self, special: ir.Special) -> int:
        world = self._world
        if special.kind == "lane":
            return self.number % world.target.lanes
        if special.kind == "dynamic_shared_bytes":
            return world.shared_bytes
        vectors = {
            "thread_index": self.index,
            "block_index": self.block,
            "block_size": world.shape,
            "grid_size": world.grid,
        }
        return vectors[special.kind][special.axis]

    def write(self, destination: ir.Destination, value: Term) -> None:
        for into in destination:
            self.frame.registers[into.register.number] = value if into.convert is None else into.convert(value)

    def _place(self, address: ir.Address, size: int, action: str, length: int | None = None) -> tuple[Allocation, int]:
        """`length` is how many of the bytes are touched, if not all."""
        if isinstance(address.base, ir.Variable):
            allocation, offset = self._allocation(address.base), address.displacement
        else:
            pointer = self.read(address.base)
            number = self._world.doubts.number(pointer, "decides an address") + address.displacement & pointer.sort.mask
            self.wrapped = (
                self.frame.wrapped.get(address.base.number) if isinstance(address.base, ir.Register) else None
            )
            allocation, offset = self._world.locate(self, number, address.space, action)
        self._world.check_access(self, allocation, offset, size, action, length or size)
        if not allocation.is_private:
            self.last_access = self.position
        return allocation, offset

    # ---- Instructions

    def _compute(self, instruction: ir.Compute) -> None:
        operands = tuple([self.read(source) for source in instruction.sources])
        for destination, result in zip(
            instruction.destinations, self._world.computed(instruction, operands), strict=True
        ):
            self.write(destination, result)

    def _watch(self, instruction: ir.Instruction) -> None:
        reads, writes = instruction.reads_and_writes()
        wrapped = self.frame.wrapped
        origin = next((wrapped[each.number] for each in reads if each.number in wrapped), None)
        if origin is None and isinstance(instruction, ir.Compute):
            origin = self.location if _overflows(instruction, list(map(self.read, instruction.sources))) else None
        for register in writes:
            if origin is None or isinstance(instruction, ir.Load | ir.Atomic):
                wrapped.pop(register.number, None)
            else:
                wrapped[register.number] = origin

    def _load(self, load: ir.Load) -> None:
        size = load.element_size
        allocation, offset = self._place(load.address, size * len(load.destinations), "read")
        for element, destination in enumerate(load.destinations):
            self.write(destination, self._world.load(self, load, allocation, offset + element * size, size))

    def _store(self, store: ir.Store) -> None:
        values = list(map(self.read, store.values))
        allocation, offset = self._place(store.address, store.element_size * len(values), "write")
        for element, value in enumerate(values):
            self._world.store(self, store, allocation, offset + element * store.element_size, value)

    def _atomic(self, atomic: ir.Atomic) -> None:
        allocation, offset = self._place(atomic.address, atomic.size, "atomic")
        old = self._world.load(self, atomic, allocation, offset, atomic.size)
        new = atomic.update(old, *map(self.read, atomic.operands), space=allocation.space)
        self._world.store(self, atomic, allocation, offset, self._world.doubts.settled(new))
        self.write(atomic.destination, old)

    def _copy(self, copy: ir.AsyncCopy) -> None:
        """It is done at once, and races with all else until its group is complete."""
        count = self._world.doubts.number(self.read(copy.source_size), "decides the size of a copy")
        if count > copy.size:
            raise self.fault("undefined", "an asynchronous copy reads more than it writes")
        value = const(bits(8 * copy.size), 0)
        if count:
            allocation, offset = self._place(copy.source, copy.size, "read", count)
            value = T.resize(self._world.load(self, copy, allocation, offset, count), value.sort.width)
        self._world.store(self, copy, *self._place(copy.target, copy.size, "write"), value)

    def _wait_for(self, groups: list[Group], pending: int) -> None:
        while len(groups) > pending + 1:
            groups.pop(0).completed_in = self.phase, self.warp_phase

    def _multiply(self, product: ir.WarpgroupProduct) -> None:
        for factor in product.factors:
            descriptor = self._world.doubts.number(self.read(factor.descriptor), "decides an address")
            read_factor(self._world, self, product, factor, descriptor)
        for destination in product.destinations:
            self.write(destination, nondeterministic("overapproximation", "a part of a matrix", _U32))

    def _transfer_matrix(self, transfer: ir.MatrixTransfer) -> Generator[Wait, list[Term], None]:
        size, place = transfer.row_size, None
        if self.number % self._world.target.lanes < transfer.rows:
            place = self._place(transfer.address, size, transfer.kind)
            if place[0].space != "shared":
                raise self.fault("bounds", f"a {transfer.label} with an address that is not in shared memory")
        operands = list(map(self.read, _operands(transfer)))
        if transfer.kind == "read":
            operands.insert(0, self._world.load(self, transfer, *place, size) if place else const(bits(8 * size), 0))
        results = yield Wait(transfer, operands)
        for destination, result in zip(transfer.destinations, results, strict=False):
            self.write(destination, result)
        if place and transfer.kind == "write":
            self._world.store(self, transfer, *place, results[0])

    def _in_space(self, test: ir.InSpace) -> None:
        found = self._world.find(self, self._world.doubts.number(self.read(test.pointer), "decides an address"), None)
        self.write(test.destination, T.eq(const(_U32, found is not None and found.space == test.space), const(_U32, 1)))

    def _holds(self, condition: ir.Operand) -> bool:
        return bool(self._world.doubts.number(self.read(condition), "decides a branch"))

    def _call(self, call: ir.Call) -> Generator[Wait, list[Term], bool]:
        """False if the thread has exited."""
        routine = self._world.program.routine(call.callee) if isinstance(call.callee, str) else None
        if routine is None or len(self.frame.prefix) >= _MAX_CALL_DEPTH:
            raise Inconclusive("a call cannot be followed")
        caller, given = self.frame, list(map(self._allocation, call.arguments))
        places = set(self.locals)
        variables = dict(zip((*routine.results, *routine.parameters), given, strict=True))
        self.frame = Frame(routine, variables, self.position, self.location)
        if not self._world.target.independent_threads:
            self.frame.called_when = caller.time
        if not (yield from self._run()):
            return False
        self.frame, self.locals = caller, {place: self.locals[place] for place in places}
        return True

    def _simple(self, instruction: ir.Instruction) -> None:
        match instruction:
            case ir.Move():
                self.write(instruction.destination, self.read(instruction.source))
            case ir.Load():
                self._load(instruction)
            case ir.Store():
                self._store(instruction)
            case ir.Atomic():
                self._atomic(instruction)
            case ir.AsyncCopy():
                self._copy(instruction)
            case ir.CommitCopies():
                self.groups.append(Group())
            case ir.WaitForCopies():
                self._wait_for(self.groups, instruction.pending)
            case ir.WarpgroupProduct():
                self._multiply(instruction)
            case ir.WarpgroupStep(kind="commit"):
                self.products.append(Group("a wgmma"))
            case ir.WarpgroupStep(kind="wait"):
                self._wait_for(self.products, instruction.pending)
            case ir.WarpgroupStep() | ir.ProxyFence():  # a run does not tell that a fence is missing
                pass
            case ir.InSpace():
                self._in_space(instruction)
            case ir.ActiveMask():  # a lane may always run alone
                target = self._world.target
                self.write(instruction.destination, const(target.mask_sort, 1 << self.number % target.lanes))
            case ir.Fence():
                self._world.has_other_ordering = True
            case ir.Lifetime():
                self._allocation(instruction.variable).is_alive = instruction.begins
            case ir.EnterLoop():
                self.frame.iterations[instruction.loop] = [self.frame.counter, 0]
            case ir.Iterate():
                self.frame.iterations.get(instruction.loop, [0, 0])[1] += 1
                self.last_iteration = max(self.last_iteration, self.position)
                header = self.frame.routine.code[self.frame.counter + 1]
                assert isinstance(header, ir.Jump)
                self.last_access = min(self.last_access, (*self.frame.prefix, header.target))
            case ir.Fail():
                raise self.fault(instruction.cause, instruction.message)
            case ir.Require() | ir.Assert() if self._holds(instruction.condition):
                pass
            case ir.Assert():
                raise self.fault("assertion", instruction.message or "an assertion fails")
            case ir.Require() if instruction.otherwise != "unsupported":
                raise self.fault(instruction.otherwise, instruction.message)
            case ir.Remark():
                self.write(instruction.destination, const(bits(64), 0))
            case ir.Show():
                pass
            case _:
                raise Inconclusive("an instruction has no model")

    def _run(self) -> Generator[Wait, list[Term], bool]:
        """False if the thread exits, and does not return."""
        frame, world = self.frame, self._world
        code, frame.counter = frame.routine.code, frame.routine.entry
        while True:
            world.count_instruction()
            instruction = code[frame.counter]
            if self._is_watched:
                self._watch(instruction)
            match instruction:
                case ir.Compute():
                    self._compute(instruction)
                case ir.Jump():
                    frame.counter = instruction.target
                    continue
                case ir.Branch():
                    frame.counter = instruction.taken if self._holds(instruction.condition) else instruction.otherwise
                    continue
                case ir.Return() | ir.Exit():
                    return isinstance(instruction, ir.Return)
                case ir.Call():
                    if not (yield from self._call(instruction)):
                        return False
                case ir.MatrixTransfer():
                    yield from self._transfer_matrix(instruction)
                case ir.ActiveMask() if not world.target.independent_threads:
                    self.write(instruction.destination, *(yield Wait(instruction, [])))
                case ir.Barrier() | ir.WarpOperation():
                    results = yield Wait(instruction, list(map(self.read, _operands(instruction))))
                    for destination, result in zip(instruction.destinations, results, strict=False):
                        self.write(destination, result)
                case _:
                    self._simple(instruction)
            frame.counter += 1


def _operands(instruction: ir.Barrier | ir.WarpOperation) -> list[ir.Operand]:
    if isinstance(instruction, ir.WarpOperation):
        return [*instruction.sources, instruction.mask]
    return [each for each in (instruction.number, instruction.count, instruction.predicate) if each is not None]
