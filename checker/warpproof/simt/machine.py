"""Executes one block on symbolic values, with all the threads that are at one instruction in lock step."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gpuspec import tracing
from gpuspec.terms import BOOL, TRUE, const
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached, Stopped, Unsupported
from warpproof.simt import program as ir
from warpproof.simt.aids import Aids
from warpproof.simt.groups import Group, Position
from warpproof.simt.instructions.arithmetic import Arithmetic
from warpproof.simt.instructions.barriers import Barriers
from warpproof.simt.instructions.claims import Claims
from warpproof.simt.instructions.collectives import Collectives
from warpproof.simt.instructions.control import Control
from warpproof.simt.instructions.copies import Copies
from warpproof.simt.instructions.flags import Flags
from warpproof.simt.instructions.induction import Induction
from warpproof.simt.instructions.mbarriers import MemoryBarriers
from warpproof.simt.instructions.remarks import Remarks
from warpproof.simt.instructions.transfers import Transfers
from warpproof.simt.launch import Execution, Launch
from warpproof.simt.memory.contents import CELL, exact_span
from warpproof.simt.memory.races import Races
from warpproof.simt.memory.regions import AddressSpace
from warpproof.simt.memory.signals import Signals, SignalsNeeded
from warpproof.simt.operands import Operands
from warpproof.simt.origins import Origins
from warpproof.simt.paths import Path
from warpproof.simt.polling import Polling
from warpproof.simt.recorder import Recorder
from warpproof.simt.rendezvous import Attendance
from warpproof.simt.scheduler import Scheduler
from warpproof.simt.special import Coordinates, PartOfABlock, WithoutAGrid
from warpproof.simt.states import Frame, State, merge
from warpproof.simt.uses import Uses

MAX_INSTRUCTIONS = 5_000_000
MAX_TERMS = 2_000_000
_WARP_OPERATIONS = (ir.WarpOperation, ir.FromFirstLane, ir.MatrixProduct, ir.MatrixTransfer)


def _living(states: list[State]) -> list[State]:
    groups = [state.group.living() for state in states]
    for state, group in zip(states, groups, strict=True):
        state.group = group or state.group
    return [state for state, group in zip(states, groups, strict=True) if group is not None]


class _Machine:
    """Wires the parts together, and runs them."""

    def __init__(
        self,
        program: ir.Program,
        launch: Launch,
        trace: tracing.Trace,
        contended: frozenset[Position],
        changed: frozenset[ir.Variable],
        *,
        has_flags: bool,
    ) -> None:
        self._program, self._launch, self._trace = program, launch, trace
        self._executed, target, threads = 0, program.target, launch.threads
        self._thread_instructions = 0
        self._recorder = recorder = Recorder(launch.rules_out, names_threads=launch.threads > 1)
        self._scheduler = scheduler = Scheduler(target.lanes)
        attendance = Attendance(recorder, threads, follows_the_source=program.is_unoptimised)
        self._attendance, self._footprint = attendance, program.footprint(launch.kernel)
        whole = Coordinates if launch.grid_is_an_input else WithoutAGrid
        placed = PartOfABlock if launch.is_part_of_a_block else whole
        self._coordinates = placed(launch.shape, target, recorder.assume)
        dynamic_bytes = max(target.max_shared_bytes - self._footprint.static_shared_bytes, 0)
        self.memory = memory = AddressSpace(
            target, changed, launch.variables, dynamic_bytes, recorder.known, launch.set_by_the_host
        )
        self._operands = operands = Operands(memory, self._coordinates)
        uses = Uses()
        self.races, self._origins = Races(recorder, uses, contended), Origins(operands, uses)
        self._arithmetic = arithmetic = Arithmetic(operands, memory, trace)
        self._control = control = Control(program, launch, operands, memory, recorder, scheduler)
        self._claims = claims = Claims(program, launch, operands, recorder, attendance, control.text_at)
        self._barriers = Barriers(target, threads, operands, memory.ordering, recorder, scheduler, attendance)
        ordering, signals = memory.ordering, Signals(memory.ordering, are_recorded=has_flags)
        transfers = Transfers(target, threads, operands, memory, recorder, self.races, self._origins, signals)
        collectives = Collectives(target, operands, ordering, scheduler, attendance, transfers, control.diverged)
        polling = Polling(operands, memory, self._origins, scheduler, self._execute)
        flags = Flags(ordering, signals, recorder, scheduler, transfers, polling, control.diverge)
        self._copies = copies = Copies(target, operands, ordering, recorder, transfers)
        self._mbarriers = mbarriers = MemoryBarriers(
            operands, ordering, recorder, scheduler, transfers, copies, polling, control.diverge
        )
        self._remarks = remarks = Remarks(launch, operands, recorder, claims, control.text_at)
        self.induction = Induction(launch.aids or Aids(), control, remarks, operands, memory, recorder, scheduler)
        flow = self.induction if launch.aids is not None and threads == 1 else control
        self._handlers: dict[type[ir.Instruction], Callable[[Any, State], bool | None]] = {
            ir.Move: arithmetic.move,
            ir.Compute: arithmetic.compute,
            ir.Load: flags.load if target.releases_within_a_block and threads > 1 else transfers.load,
            ir.Store: transfers.store,
            ir.Atomic: transfers.atomic,
            ir.Buffer: transfers.buffer,
            ir.Fence: transfers.fence,
            ir.Lifetime: transfers.lifetime,
            ir.InSpace: transfers.in_space,
            ir.ProxyFence: transfers.proxy_fence,
            **dict.fromkeys(_WARP_OPERATIONS, collectives.warp_operation),
            ir.ActiveMask: collectives.active_mask,
            ir.Barrier: self._barriers.arrive,
            ir.BarrierArrival: self._barriers.arrive,
            ir.AsyncCopy: copies.start,
            ir.CommitCopies: copies.commit,
            ir.WaitForCopies: copies.wait,
            ir.BulkCopy: mbarriers.copy_in_bulk,
            ir.CommitBulkCopies: copies.commit_bulk,
            ir.WaitForBulkCopies: copies.wait_for_bulk,
            ir.InitialiseBarrier: mbarriers.initialise,
            ir.ArriveOnBarrier: mbarriers.arrive,
            ir.ArriveAfterCopies: mbarriers.track_copies,
            ir.ExpectBytes: mbarriers.expect_bytes,
            ir.CompleteBytes: mbarriers.complete_bytes,
            ir.TestPhase: mbarriers.test,
            ir.Jump: control.jump,
            ir.Branch: control.branch,
            ir.EnterLoop: flow.enter_loop,
            ir.Iterate: flow.iterate,
            ir.Call: flow.call,
            ir.Return: flow.return_,
            ir.Exit: control.exit,
            ir.Fail: control.fail,
            ir.Unmodelled: control.unmodelled,
            **dict.fromkeys((ir.WarpgroupProduct, ir.WarpgroupStep), control.only_in_launches),
            ir.Malformed: control.malformed,
            ir.Require: claims.require,
            ir.Assume: claims.assume,
            ir.Assert: claims.assert_,
            ir.Show: claims.show,
            ir.Output: claims.output,
            ir.Remark: remarks.remark,
        }

    def _completes(self, state: State, action: Callable[[], None]) -> bool:
        """An action that meets a limit, or something without a model, is a dead end for the state."""
        try:
            action()
        except Unsupported as error:
            self._recorder.dead_end(state.group, "unsupported", str(error), state.location)
        except LimitReached as error:
            self._recorder.limit_reached(state.group, error.limit, str(error), state.location)
        else:
            return True
        return False

    def _execute(self, instruction: ir.Instruction, state: State) -> bool | None:
        if state.frame.origins:
            self._origins.follow(instruction, state)
        return self._handlers[type(instruction)](instruction, state)

    def _run_to_a_jump(self, state: State) -> None:
        frame = state.frame
        code = frame.routine.code
        while True:
            self._executed += 1
            if self._executed > MAX_INSTRUCTIONS:
                raise LimitReached(f"the code runs more than {MAX_INSTRUCTIONS:,} instructions", limit="instructions")
            if self._arithmetic.computed > MAX_TERMS:
                raise LimitReached(f"the code computes more than {MAX_TERMS:,} distinct values", limit="size")
            self._thread_instructions += len(state.group.paths)
            if self._execute(code[frame.counter], state):
                return
            frame.counter += 1

    def _start(self) -> None:
        launch = self._launch
        routine = self._program.routine(launch.kernel)
        if routine is None:
            raise Stopped(f"the kernel {launch.kernel} is not in {self._program.name}")
        state = State(Group(dict.fromkeys(range(launch.threads), Path())), Frame(routine, {}))
        static, limit = self._footprint.static_shared_bytes, self._program.target.max_static_shared_bytes
        message = f"the kernel declares {static:,} bytes of shared memory, and at most {limit:,} may be static"
        self._recorder.require(TRUE, const(BOOL, static <= limit), "launch", message, launch.location, None)
        arguments = launch.arguments(self.memory)
        sizes = [state.group.rows([values])[0][0].sort.width // 8 for values in arguments]
        if sizes != [parameter.size for parameter in routine.parameters]:
            raise Stopped(f"the parameters of {launch.kernel} are not those that its claim declares")
        for parameter, values, size in zip(routine.parameters, arguments, sizes, strict=True):
            contents = self._operands.region_of(parameter, state).contents
            step = min(size & -size, CELL)
            for start in range(0, size, step):
                part = state.group.map(partial(T.extract, low=8 * start, width=8 * step), values)
                contents.write(exact_span(start, step), state.group, part)
        self._scheduler.go(state, routine.entry)

    def _advance(self) -> bool:
        """False once every thread has ended."""
        if states := self._scheduler.next_states():
            if states := _living(states) if self._recorder.pruned else states:
                state = merge(states)
                self._completes(state, partial(self._run_to_a_jump, state))
            return True
        if self._scheduler.wake():
            return True
        arrivals = self._scheduler.next_rendezvous()
        if arrivals and self._completes(arrivals[0].state, partial(arrivals[0].finish, arrivals)):
            for arrival in arrivals:
                self._scheduler.go(arrival.state, arrival.state.frame.counter + 1)
        if arrivals:
            return True
        states = self._scheduler.take_parked()
        states, held = _living(states) if self._recorder.pruned else states, self._scheduler.held()
        if self._barriers.release(states, held):
            return True
        return self._scheduler.give_up(barriers_are_held=any(self._barriers.has_a_count(each) for each in states))

    def run(self) -> Execution:
        self._start()
        while self._advance():
            pass
        if self._launch.aids and self._launch.aids.plans and self.memory.ordering.has_agents:
            raise Unsupported("an invariant says nothing of asynchronous copies and mbarriers, so it cannot be used")
        self._attendance.finish()
        self._mbarriers.finish()
        self._copies.finish()
        self.races.finish()
        recorder = self._recorder
        reached = recorder.reaches_an_assertion() if self._footprint.has_assertions else recorder.reaches_a_check()
        checks, witness = self.memory.with_regions_apart(recorder.checks(), T.and_(recorder.assumed, reached))
        return Execution(
            inputs=tuple(self._coordinates.inputs.values()),
            checks=tuple(checks),
            assumed=recorder.assumed,
            witness=witness,
            has_assertions=self._footprint.has_assertions,
            assumptions=tuple(recorder.assumptions),
            caveats=tuple(self._claims.caveats),
            outputs=tuple(self._claims.outputs),
            exits=tuple(self._control.exits),
            memory=self.memory,
            pruned=recorder.pruned,
            notes=tuple(recorder.notes),
            aided=self._remarks.aided,
            trace=self._trace,
            thread_instructions=self._thread_instructions,
        )


def execute(program: ir.Program, launch: Launch) -> Execution:
    """Its nondeterministic values are numbered in the current trace."""
    contended: frozenset[Position] = frozenset()
    changed: frozenset[ir.Variable] = frozenset()
    has_flags = False
    while True:
        with tracing.tracing() as trace:
            machine = _Machine(program, launch, trace, contended, changed, has_flags=has_flags)
            try:
                execution = machine.run()
            except SignalsNeeded:
                has_flags = True
                continue
        # An atomic's result has been used before a later access shows it to be contended, so that takes another run.
        # So has a variable's initial value, before a write shows that it cannot be counted on.
        is_settled = machine.races.contended == contended and machine.memory.overwritten() <= changed
        if is_settled and not machine.induction.has_replanned:
            return execution
        contended, changed = frozenset(machine.races.contended), changed | machine.memory.overwritten()
