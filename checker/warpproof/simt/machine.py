"""The scheduler. It always runs the state that is earliest in the code, so that the others can be caught up with."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from weakref import WeakKeyDictionary

from gpuspec import tracing
from gpuspec.ptx import UnknownInstruction
from gpuspec.terms import Term
from gpuspec.terms import build as T
from warpproof.analysis.ranges import never_true
from warpproof.core.errors import LimitReached, Stopped, Unsupported
from warpproof.core.results import Location
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.layout import Routine
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Declaration, Name
from warpproof.prover import feasible
from warpproof.simt import arithmetic, collectives, control, markers, transfers
from warpproof.simt.lockstep import Frame, Group, Position, Spread, State, merge
from warpproof.simt.meetings import Arrival, Meetings
from warpproof.simt.memory.contents import exact_span
from warpproof.simt.memory.offsets import address
from warpproof.simt.memory.regions import SHARED_WINDOW, AddressSpace, Region
from warpproof.simt.operands import Step
from warpproof.simt.paths import Path
from warpproof.simt.recorder import Recorder
from warpproof.simt.special import SpecialRegisters

MOST_STEPS = 5_000_000
MOST_TERMS = 2_000_000
_SEARCH_SECONDS = 1.0
_RESERVED = Declaration("reserved", ("shared", "b8"), 16, (1024,), None, None)  # cooperative groups' scratch space
_DECODERS: dict[str, Callable[[Operation], Step]] = {
    "mov": arithmetic.move,
    **dict.fromkeys(("ld", "ldu"), transfers.load),
    "st": transfers.store,
    **dict.fromkeys(("atom", "red"), transfers.atomic),
    "cvta": transfers.convert_address,
    "isspacep": transfers.test_space,
    "jump": control.jump,
    "bra": control.branch,
    "loop": control.loop,
    "call": control.call,
    "ret": control.return_,
    "exit": control.exit_,
    **dict.fromkeys(("trap", "brkpt"), control.trap),
    # Only barriers order accesses here, so a fence changes nothing.
    **dict.fromkeys(("fence", "membar", "nanosleep", "prefetch", "prefetchu", "pmevent"), control.nothing),
    "griddepcontrol": control.nothing,  # it orders whole grids, and one block's inputs are arbitrary anyway
    "createpolicy": transfers.create_policy,
    "shfl": collectives.shuffle,
    "vote": collectives.vote,
    "match": collectives.match,
    "redux": collectives.reduce,
    "elect": collectives.elect,
    "activemask": collectives.active_mask,
    **dict.fromkeys(("bar", "barrier"), collectives.barrier),
    "warpproof": markers.marker,
}
_decoded: WeakKeyDictionary[Routine, list[Step | None]] = WeakKeyDictionary()


def provably_never(condition: Term, thorough: bool) -> bool:
    return never_true(condition) or (thorough and feasible(condition, _SEARCH_SECONDS) is False)


@dataclass(frozen=True, kw_only=True)
class Launch:
    kernel: str
    shape: tuple[int, int, int]
    arguments: Callable[[AddressSpace], Sequence[Spread]]  # each parameter's bytes, as one bit-vector
    max_turns: int
    location: Location | None = None
    rules_out: Callable[[Term, bool], bool] = provably_never  # whether a loop cannot take another turn; may miss

    @property
    def threads(self) -> int:
        return prod(self.shape)


class _CountedSerials(Iterator[int]):
    """Tells whether an instruction has made a choice."""

    def __init__(self, serials: Iterator[int]) -> None:
        self._serials = serials
        self.count = 0

    def __next__(self) -> int:
        self.count += 1
        return next(self._serials)


class Machine:
    def __init__(
        self,
        module: Module,
        launch: Launch,
        trace: tracing.Trace,
        contended: set[Position],
        changed: frozenset[Declaration],
    ) -> None:
        self.module, self.launch, self.trace = module, launch, trace
        self.choices = trace.serials = _CountedSerials(trace.serials)
        self.recorder = Recorder(names_threads=launch.threads > 1)
        self.memory = AddressSpace(module, changed)
        self.meetings = Meetings(self.recorder, launch.threads)
        self.special = SpecialRegisters(launch.shape, self.recorder.assume)
        self.outputs: list[tuple[Group, list[tuple[CType, Spread]]]] = []
        self.exits: list[Group] = []
        self.contended = set(contended)  # atomics that several threads apply to one place, in no fixed order
        self.diverged: set[int] = set()  # warps
        self.results: dict[tuple[str, tuple[Term, ...]], tuple[Term, ...]] = {}
        self.routine_numbers: dict[str, int] = {}
        self.built = 0
        self._steps = 0
        self._order: list[Position] = []
        self._ready: dict[Position, list[State]] = {}
        self._waiting: dict[Position, Arrival] = {}

    def region_of(self, declaration: Declaration, state: State) -> Region:
        variables = state.frame.variables
        if declaration not in variables:
            variables[declaration] = self.memory.declare(declaration)
        return variables[declaration]

    def value_of(self, name: Name | Declaration, state: State) -> Spread:
        """A special register, or the address of a variable or function within its own space."""
        if isinstance(name, Declaration):
            region = self.region_of(name, state)
        elif (special := self.special.read(name.text, state.group)) is not None:
            return special
        elif name.text in ("%reserved_smem_offset_0", "%reserved_smem_offset_1"):
            region = self.region_of(_RESERVED, state)
        elif name.text.startswith("%") or "." in name.text:
            raise Unsupported(f"there is no model of the register {name.text}")
        else:
            region = self.memory.named(name.text)
        return address(self.memory.base(region) - (SHARED_WINDOW if region.space == "shared" else 0))

    def go(self, state: State, counter: int) -> bool:
        state.frame.counter = counter
        position = state.position
        if position not in self._ready:
            heapq.heappush(self._order, position)
        self._ready.setdefault(position, []).append(state)
        return True

    def call_in_progress(self, prefix: Position) -> dict[Declaration, Region] | None:
        """The variables of the call at this place, if other threads are still inside it."""
        others = [arrival.state for arrival in self._waiting.values()]
        others += [states[0] for position, states in self._ready.items() if position[: len(prefix)] == prefix]
        for state in others:
            frame: Frame | None = state.frame
            while frame is not None and len(frame.prefix) > len(prefix):
                frame = frame.caller
            if frame is not None and frame.prefix == prefix:
                return frame.variables
        return None

    def arrive(self, arrival: Arrival) -> bool:
        """Execute a collective instruction now; or, if others may yet come, put the state aside and return True."""
        state, missing = arrival.state, arrival.needs & ~arrival.state.group.mask
        if state.position in self._waiting:
            self.go(self._waiting.pop(state.position).state, state.frame.counter)
            return self.go(state, state.frame.counter)
        if self._waiting or (missing and any(missing & s.group.mask for same in self._ready.values() for s in same)):
            self.meetings.note_waiting(state.group)
            self._waiting[state.position] = arrival
            return True
        arrival.finish([arrival])
        return False

    def _party(self, first: Arrival, waiting: list[Arrival]) -> list[Arrival] | None:
        """The arrivals that `first` must execute with, unless one that it needs waits for something else."""
        party, here, needs = [first], first.state.group.mask, first.needs
        while other := next((each for each in waiting if each.state.group.mask & needs & ~here), None):
            if not first.pairs_up or other.opcode != first.opcode or other.state.group.mask & here:
                return None
            party.append(other)
            here, needs = here | other.state.group.mask, needs | other.needs
        return party

    def _release(self) -> None:
        """Every thread has exited or is waiting. Let the smallest whole party go on, or else the earliest state."""
        waiting = [self._waiting[position] for position in sorted(self._waiting)]
        parties = [party for first in waiting if (party := self._party(first, waiting)) is not None]
        party = min(parties, key=len, default=waiting[:1])
        for arrival in party:
            del self._waiting[arrival.state.position]
        if self._attempt(party[0].state, lambda machine, state: party[0].finish(party)) is None:
            for arrival in party:
                self.go(arrival.state, arrival.state.frame.counter + 1)

    def _attempt(self, state: State, step: Step) -> bool | None:
        try:
            return step(self, state)
        except (Unsupported, UnknownInstruction) as error:
            self.recorder.dead_end(state.group, "unsupported", str(error), state.location)
        except LimitReached as error:
            self.recorder.dead_end(state.group, "limit", str(error), state.location)
        except MalformedError as error:
            opcode = state.frame.routine.code[state.frame.counter].opcode
            raise Stopped(f"malformed PTX: {opcode}: {error}", state.location) from None
        return True

    def _run_to_a_jump(self, _: "Machine", state: State) -> bool:
        frame = state.frame
        code = frame.routine.code
        if frame.routine not in _decoded:
            _decoded[frame.routine] = [None] * len(code)
        steps = _decoded[frame.routine]
        while True:
            self._steps += 1
            if self._steps > MOST_STEPS:
                raise LimitReached(f"the code runs more than {MOST_STEPS:,} instructions")
            if self.built > MOST_TERMS:
                raise LimitReached(f"the code computes more than {MOST_TERMS:,} distinct values")
            step = steps[frame.counter]
            if step is None:
                operation = code[frame.counter]
                decode = _DECODERS.get(operation.opcode.partition(".")[0], arithmetic.compute)
                step = steps[frame.counter] = decode(operation)
            if step(self, state):
                return True
            frame.counter += 1

    def _start(self) -> None:
        routine = self.module.routine(self.launch.kernel)
        if routine is None:
            raise Stopped(f"the kernel {self.launch.kernel} is not in {self.module.name}")
        state = State(Group(dict.fromkeys(range(self.launch.threads), Path())), Frame(routine, {}))
        arguments = self.launch.arguments(self.memory)
        sizes = [state.group.rows([values])[0][0].sort.width // 8 for values in arguments]
        if sizes != [parameter.size for parameter in routine.parameters]:
            raise Stopped(f"the parameters of {self.launch.kernel} are not those that its claim declares")
        for parameter, values, size in zip(routine.parameters, arguments, sizes, strict=True):
            step = min(size & -size, 8)
            for start in range(0, size, step):
                part = state.group.map(lambda x, low=8 * start, width=8 * step: T.extract(x, low, width), values)
                self.region_of(parameter, state).contents.write(exact_span(start, step), state.group, part)
        self.go(state, routine.entry)

    def _living(self, states: list[State]) -> list[State]:
        groups = [state.group.living() for state in states]
        for state, group in zip(states, groups, strict=True):
            state.group = group or state.group
        return [state for state, group in zip(states, groups, strict=True) if group is not None]

    def run(self) -> None:
        self._start()
        while self._order or self._waiting:
            if not self._order:
                self._release()
                continue
            states = self._ready.pop(heapq.heappop(self._order))
            if self.recorder.deaths:
                states = self._living(states)
            if states:
                self._attempt(merge(states), self._run_to_a_jump)
        self.meetings.finish()


def execute(module: Module, launch: Launch) -> Machine:
    """A machine that has run the launch, with its choices and notes in the current trace."""
    contended: set[Position] = set()
    changed: frozenset[Declaration] = frozenset()
    while True:
        with tracing.tracing() as trace:
            machine = Machine(module, launch, trace, contended, changed)
            machine.run()
        # An atomic's result has been used before a later rival shows it to be contended, so that takes another run.
        # So has a variable's initial value, before a write shows that it cannot be counted on.
        if machine.contended == contended and machine.memory.overwritten() <= changed:
            break
        contended, changed = machine.contended, changed | machine.memory.overwritten()
    if (outer := tracing.current()) is not None:
        outer.models |= trace.models
        outer.trusts |= trace.trusts
        for route in trace.routes:
            tracing.record_route(*route)
    return machine
