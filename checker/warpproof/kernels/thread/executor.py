"""Runs a routine's blocks in their order, so that paths join as soon as they can."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, get_args

from gpuspec.terms import FALSE, INT, Op, Term, bits, const
from gpuspec.tracing import nondeterministic, trust
from warpproof.core.errors import LimitReached, Stopped, Unsupported
from warpproof.kernels.coordinates import Coordinates
from warpproof.kernels.launch import Variant
from warpproof.kernels.pointers import Region, Regions
from warpproof.kernels.summary import Summary
from warpproof.kernels.thread.collectives import Collectives
from warpproof.kernels.thread.copies import Copies
from warpproof.kernels.thread.loops import Body, Exits, Loops
from warpproof.kernels.thread.matrices import Matrices
from warpproof.kernels.thread.operands import Frame, Operands, write
from warpproof.kernels.thread.packed import unpacked
from warpproof.kernels.thread.products import Products, fence_proxies
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import Count, Slots, State
from warpproof.kernels.thread.transfers import Transfers
from warpproof.kernels.warpgroups import register_hazards
from warpproof.simt import program as ir
from warpproof.simt.paths import Path

MAX_INSTRUCTIONS = 1_000_000
_MAX_CALL_DEPTH = 40
_RETURNS, _ITERATES = -1, -2  # in place of a position in the code
_ENDS_A_BLOCK = (ir.Jump, ir.Branch, ir.EnterLoop, ir.Iterate, ir.Return, ir.Exit)


@cache
def _loop_at(routine: ir.Routine, start: int) -> tuple[range, set[int]]:
    """The code of the loop that is entered here, and the registers that it writes."""
    code, entered = routine.code, routine.code[start]
    assert isinstance(entered, ir.EnterLoop)
    end = next(i for i in range(start, len(code)) if isinstance(x := code[i], ir.Iterate) and x.loop == entered.loop)
    return range(start + 2, end + 1), {r.number for each in code[start:end] for r in each.reads_and_writes()[1]}


def _only_returns(routine: ir.Routine, counter: int) -> bool:
    while isinstance(instruction := routine.code[counter], ir.Jump | ir.Move | ir.Compute):
        counter = instruction.target if isinstance(instruction, ir.Jump) else counter + 1
    return isinstance(instruction, ir.Return)


class Executor:
    def __init__(
        self,
        variant: Variant,
        coordinates: Coordinates,
        regions: Regions,
        read_only: Mapping[Region, Callable[[Term, int], Term]],
        summary: Summary,
        rules_out: Callable[[Term], bool],
        folded: Callable[[Term], Term],
    ) -> None:
        self._variant, self._regions, self._folded = variant, regions, folded
        self._executed = self._open_loops = 0
        self._record = record = Record(summary, coordinates.valid, rules_out)
        self._slots = slots = Slots(summary)
        self.operands = operands = Operands(coordinates, regions, slots)
        self._loops = Loops(record, slots, regions)
        self._collectives = collectives = Collectives(record, operands, coordinates, variant.program.target)
        self._transfers = transfers = Transfers(record, operands, regions, slots, read_only)
        copies, matrices = Copies(record, operands, transfers), Matrices(record, operands, transfers, coordinates)
        static = variant.program.footprint(variant.entry).static_shared_bytes
        products = Products(record, operands, transfers, regions, coordinates, static)
        self._handlers: dict[type[ir.Instruction], Callable[[Any, Frame, State], None]] = {
            ir.Move: self._move,
            ir.Compute: self._compute,
            ir.Load: transfers.load,
            ir.Store: transfers.store,
            ir.Atomic: transfers.atomic,
            ir.InSpace: transfers.in_space,
            ir.Lifetime: transfers.lifetime,
            ir.AsyncCopy: copies.start,
            ir.CommitCopies: copies.commit,
            ir.WaitForCopies: copies.wait,
            ir.MatrixProduct: matrices.product,
            ir.MatrixTransfer: matrices.transfer,
            ir.WarpgroupProduct: products.start,
            ir.WarpgroupStep: products.step,
            ir.ProxyFence: fence_proxies,
            ir.Barrier: collectives.barrier,
            **dict.fromkeys((ir.WarpOperation, ir.FromFirstLane), collectives.warp_operation),
            ir.ActiveMask: collectives.active_mask,
            ir.Call: self._call,
            ir.Remark: lambda remark, _, state: write(remark.destination, state, const(bits(64), 0)),
            ir.Require: self._require,
            ir.Assert: self._assert,
            ir.Fail: lambda fail, _, state: record.dead_end(state, fail.cause, fail.message),
            ir.Unmodelled: lambda unmodelled, _, state: record.dead_end(state, "unsupported", unmodelled.message),
            ir.Malformed: self._malformed,
            # Only barriers are counted on to order accesses, and a launch shows no values.
            **dict.fromkeys((ir.Fence, ir.Show), lambda *_: None),
        }

    def _move(self, instruction: ir.Move, frame: Frame, state: State) -> None:
        write(instruction.destination, state, self.operands.read(instruction.source, frame, state))

    def _compute(self, instruction: ir.Compute, frame: Frame, state: State) -> None:
        operands = [self.operands.read(source, frame, state) for source in instruction.sources]
        for destination, result in zip(instruction.destinations, instruction.function(*operands), strict=True):
            # A quotient is often an index, which must not keep the result of a division by zero.
            condition, left_open, usual = result.args if result.op is Op.ITE else (result, result, result)
            is_open = left_open.op is Op.VAR and left_open.param.kind == "unspecified" and left_open not in operands
            if result.op is Op.ITE and is_open and self._record.never(state, condition):
                result = usual
            self._collectives.note_butterfly(instruction, operands, result)
            write(destination, state, self._folded(unpacked(result)))

    def _require(self, instruction: ir.Require, frame: Frame, state: State) -> None:
        holds = self.operands.read(instruction.condition, frame, state)
        self._record.require(state, holds, instruction.otherwise, instruction.message)

    def _assert(self, instruction: ir.Assert, frame: Frame, state: State) -> None:
        holds = self.operands.read(instruction.condition, frame, state)
        self._record.require(state, holds, "assertion", instruction.message or "an assertion fails")

    def _malformed(self, instruction: ir.Malformed, frame: Frame, state: State) -> None:
        raise Stopped(instruction.message, self._record.location)

    def _call_unknown(self, call: ir.Call, regions: list[Region], state: State) -> None:
        given = [value for slot, value in state.slots.items() if isinstance(slot, tuple) and slot[0] in regions]
        if call.results is None or any(map(self._regions.mentioned, given)):
            raise Unsupported(f"the function {call.callee} may be given an address, and its code is not there")
        trust(f"{call.callee}, whose code is not there, returns, touches no buffer and waits at no barrier")
        for region in regions[: call.results]:
            for offset in range(region.size.value):
                byte = nondeterministic("overapproximation", f"what {call.callee} gives", bits(8))
                self._slots.store(state, region, offset, byte)

    def _call(self, instruction: ir.Call, frame: Frame, state: State) -> None:
        if not isinstance(instruction.callee, str):
            raise Unsupported("in a launch, a call through a pointer has no model")
        regions = [self.operands.region_of(argument, frame) for argument in instruction.arguments]
        routine = self._variant.program.routine(instruction.callee)
        if routine is None:
            return self._call_unknown(instruction, regions, state)
        formal = (*routine.results, *routine.parameters)
        if len(formal) != len(regions):
            raise Unsupported(f"the call of {routine.name} does not pass what it declares")
        if frame.depth >= _MAX_CALL_DEPTH:
            raise LimitReached(f"calls may be nested more than {_MAX_CALL_DEPTH} deep", limit="call depth")
        callee = Frame(routine, dict(zip(formal, regions, strict=True)), frame.depth + 1, self._record.location)
        registers = {slot: value for slot, value in state.slots.items() if isinstance(slot, int)}
        inside = State(state.path, {slot: value for slot, value in state.slots.items() if not isinstance(slot, int)})
        back = self._slots.merge([each for _, each in self._run(callee, inside, routine.entry)], 0)
        if back is None:
            state.slots = {}  # no path comes back, which ends the caller's block
            return None
        gone = set(callee.variables.values()) - set(regions[: len(routine.results)])
        state.path = back.path
        self._transfers.gone |= gone - set(regions)
        cells = {s: value for s, value in back.slots.items() if not isinstance(s, int)}
        state.slots = {s: value for s, value in cells.items() if not isinstance(s, tuple) or s[0] not in gone}
        state.slots.update(registers.items())
        return None

    def _loop(self, frame: Frame, state: State, start: int) -> Exits:
        code, written = _loop_at(frame.routine, start)
        jump, iterate = frame.routine.code[start + 1], frame.routine.code[code[-1]]
        assert isinstance(jump, ir.Jump)
        live = frame.routine.live[jump.target]

        def once(header: int, start: State) -> tuple[State | None, Exits]:
            ends = self._run(frame, start, header, code)
            again = self._slots.merge([each for target, each in ends if target == _ITERATES], live)
            return again, [end for end in ends if end[0] != _ITERATES]

        self._record.location = iterate.location or frame.called_at
        self._open_loops += 1
        try:
            return self._loops.run(Body(partial(once, jump.target), jump, written, live), state)
        finally:
            self._open_loops -= 1

    def _transfer_control(self, frame: Frame, state: State, counter: int, loop: range | None) -> Exits:
        match instruction := frame.routine.code[counter]:
            case ir.Jump():
                return [(instruction.target, state)]
            case ir.Branch():
                condition = self._folded(self.operands.read(instruction.condition, frame, state))
                self._record.use(state, condition, "a branch")
                ways = zip((instruction.taken, instruction.otherwise), state.path.branch(condition), strict=True)
                taken = [(target, state.on(path)) for target, path in ways if path is not None]
                for target, each in taken if len(taken) > 1 and not frame.depth else ():
                    if _only_returns(frame.routine, target):
                        self._record.leave(each)
                return taken
            case ir.EnterLoop():
                return self._loop(frame, state, counter)
            case ir.Iterate():
                if loop is None or counter != loop[-1]:
                    raise Unsupported("a jump into the middle of a loop has no model")
                return [(_ITERATES, state)]
            case ir.Exit() if self._open_loops:
                raise Unsupported("in a launch, a thread's exit from a function inside a loop has no model")
            case ir.Exit():
                self._record.leave(state)
                return []
        return [(_RETURNS, state)]

    def _block(self, frame: Frame, state: State, counter: int, loop: range | None) -> Exits:
        record, code, hazards = self._record, frame.routine.code, register_hazards(frame.routine)
        try:
            while not state.path.dead and state.slots:
                self._executed += 1
                instruction = code[counter]
                record.location = instruction.location or frame.called_at
                if instruction in hazards:
                    record.require(state, FALSE, "undefined", hazards[instruction])
                if isinstance(instruction, _ENDS_A_BLOCK):
                    return self._transfer_control(frame, state, counter, loop)
                if (handler := self._handlers.get(type(instruction))) is None:
                    raise Unsupported(f"in a launch, {type(instruction).__name__} has no model")
                handler(instruction, frame, state)
                counter += 1
        except Unsupported as error:
            record.dead_end(state, "unsupported", str(error))
        except LimitReached as error:
            if self._executed > MAX_INSTRUCTIONS or error.limit == "time":
                raise
            record.dead_end(state, "limit", str(error), error.limit)
        return []

    def _run(self, frame: Frame, state: State, start: int, loop: range | None = None) -> Exits:
        """Until every path has returned; or has left the loop, or come to the end of its iteration."""
        pending, ends = defaultdict(list, {start: [state]}), []
        while pending:
            if self._executed > MAX_INSTRUCTIONS:
                raise LimitReached(
                    f"the analysis runs more than {MAX_INSTRUCTIONS:,} instructions", limit="instructions"
                )
            counter = min(pending)
            merged = self._slots.merge(pending.pop(counter), frame.routine.live[counter])
            for target, following in [] if merged is None else self._block(frame, merged, counter, loop):
                # The code before a routine's entry can only fail, which is best known before a loop goes on.
                stays = loop is None or target in loop or target < frame.routine.entry
                if stays and target >= 0:
                    pending[target].append(following)
                else:
                    ends.append((target, following))
        return ends

    def run(self) -> None:
        variant = self._variant
        routine = variant.program.routine(variant.entry)
        if routine is None:
            raise Stopped(f"the kernel {variant.entry} is not in {variant.program.name}")
        frame, state = Frame(routine), State(Path(), dict.fromkeys(get_args(Count), const(INT, 0)))
        for parameter, fields in zip(routine.parameters, variant.arguments, strict=True):
            for offset, value in fields:
                self._slots.store(state, self.operands.region_of(parameter, frame), offset, value)
        self._run(frame, state, routine.entry)
