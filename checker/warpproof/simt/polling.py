"""Loops that only try again: until a barrier's phase is complete, or a flag is set.

Such a loop may run any number of times, so it is not unrolled. A trial run, which is then undone, shows that a failed
try comes back to the same instruction having changed nothing but the thread's own registers and locals. Those are left
open, and the thread waits until a try would succeed.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from gpuspec.terms import FALSE, Term, variables
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Stopped
from warpproof.simt import program as ir
from warpproof.simt.groups import Group, PerThread, Position, at, per_thread
from warpproof.simt.memory.contents import CELL, Span, exact_span
from warpproof.simt.memory.regions import AddressSpace, Pointee, Region
from warpproof.simt.operands import Operands, write
from warpproof.simt.origins import Origins
from warpproof.simt.scheduler import Scheduler
from warpproof.simt.states import Frame, State, merge

_MAX_INSTRUCTIONS = 4000  # of one trial
_MAX_TRIALS = 8
_UNSEEN = (ir.Move, ir.Compute, ir.InSpace, ir.Jump, ir.Branch, ir.Call, ir.Return)
_Local = tuple[Region, Span]


class _Changes(NamedTuple):
    registers: dict[tuple[int, int], None]  # each by how many calls lie below its own, and its number
    locals: dict[_Local, None]


class _Trial(NamedTuple):
    returned: Group
    changes: _Changes


def _frames(frame: Frame | None) -> Iterator[Frame]:
    while frame is not None:
        yield frame
        frame = frame.caller


def _with_own_frames(state: State) -> State:
    """Forks share the frames of their callers."""
    own = state.fork(state.group)
    for frame in _frames(own.frame):
        frame.caller = frame.caller and frame.caller.copy()
    return own


def _differ(a: PerThread, b: PerThread, group: Group) -> bool:
    return a is not b and any(at(a, thread) is not at(b, thread) for thread in group.paths)


def _left_open(like: PerThread, group: Group) -> PerThread:
    name, sort = "what a waiting loop has changed", at(like, group.first).sort
    return per_thread({thread: nondeterministic("overapproximation", name, sort) for thread in group.paths})


def _leave_open(state: State, changes: _Changes) -> None:
    frames = list(_frames(state.frame))
    for depth, number in changes.registers:
        frames[depth].registers[number] = _left_open(frames[depth].registers[number], state.group)
    for region, span in changes.locals:
        region.contents.write(span, state.group, _left_open(region.contents.read(span, state.group), state.group))


def _is_in_a_loop(frame: Frame) -> bool:
    return any(each.routine.is_in_a_loop(each.counter) for each in _frames(frame))


class Polling:
    def __init__(
        self,
        operands: Operands,
        memory: AddressSpace,
        origins: Origins,
        scheduler: Scheduler,
        execute: Callable[[ir.Instruction, State], bool | None],
    ) -> None:
        self._operands, self._memory, self._origins = operands, memory, origins
        self._scheduler, self._execute = scheduler, execute
        self._plain: set[Position] = set()  # where a trial has not come back

    def _locals(self, access: ir.Load | ir.Store, state: State) -> list[_Local] | None:
        """What it touches; None unless that surely is within the threads' own memory."""
        places, found = self._operands.places(access.address, state), []
        size = access.element_size * len(access.values if isinstance(access, ir.Store) else access.destinations)
        if isinstance(places, Pointee):
            pointees = [places]
        else:
            pointees = [each for pointer, _ in state.group.by_value(places) for each in self._memory.pointees(pointer)]
        for _, region, offset in pointees:
            if region is None or region.history is not None or offset.value is None:
                return None
            if offset.value % size or offset.value + size > (region.size or 0):
                return None
            starts = range(offset.value, offset.value + size, min(size, CELL))
            found += [(region, exact_span(start, min(size, CELL))) for start in starts]
        return found

    def _run(self, start: Position, before_a_store: Callable[[_Local], None]) -> State | None:
        """The first threads that come back to the start. Any that do what others could see are dropped."""
        budget = _MAX_INSTRUCTIONS
        while states := self._scheduler.next_states():
            state = merge(states)
            while state.position != start:
                instruction, budget = state.frame.routine.code[state.frame.counter], budget - 1
                touched = self._locals(instruction, state) if isinstance(instruction, ir.Load | ir.Store) else None
                if budget < 0:
                    return None
                if not isinstance(instruction, ir.EnterLoop | ir.Iterate):
                    if touched is None and not isinstance(instruction, _UNSEEN):
                        break
                    for local in touched if touched and isinstance(instruction, ir.Store) else ():
                        before_a_store(local)
                    if self._execute(instruction, state):
                        break
                state.frame.counter += 1
            else:
                return state
        return None

    def _trial(
        self, state: State, result: tuple[ir.Destination, Term], fixed: list[ir.Operand], known: _Changes
    ) -> _Trial | None:
        """One failed try, after any number that changed only what is `known` to change."""
        given = [self._operands.read(operand, state) for operand in fixed]
        first, before = _with_own_frames(state), dict[_Local, PerThread]()
        with ExitStack() as undo:
            saved: set[Region] = set()

            def before_a_store(local: _Local) -> None:
                region, span = local
                if region not in saved:
                    saved.add(region)
                    undo.enter_context(region.contents.provisionally())
                if local not in before:
                    before[local] = region.contents.read(span, state.group)

            undo.enter_context(self._scheduler.aside(state))
            undo.enter_context(self._origins.provisionally())
            for local in known.locals:
                before_a_store(local)
            _leave_open(first, known)
            trying = first.fork(first.group)
            write(result[0], trying, result[1])
            self._scheduler.go(trying, trying.frame.counter + 1)
            try:
                last = self._run(state.position, before_a_store)
            except Stopped:
                return None
            if last is None:
                return None
            group = last.group
            for each in (first, last):
                if any(_differ(self._operands.read(x, each), y, group) for x, y in zip(fixed, given, strict=True)):
                    return None
            changes = _Changes(known.registers.copy(), known.locals.copy())
            for depth, (old, new) in enumerate(zip(_frames(state.frame), _frames(last.frame), strict=True)):
                for number, values in old.registers.items():
                    if _differ(values, new.registers.get(number, values), group):
                        changes.registers[depth, number] = None
            alive = {region for frame in _frames(state.frame) for region in frame.variables.values()}
            for (region, span), values in before.items():
                if region in alive and _differ(values, region.contents.read(span, group), group):
                    changes.locals[region, span] = None
            return _Trial(group, changes)

    def retries(
        self, state: State, destination: ir.Destination, result: Term, fixed: list[ir.Operand]
    ) -> dict[int, Term] | None:
        """When each thread just tries again, with the same `fixed` operands, if its instruction gives this result.

        None if it is in no such loop. Otherwise the state is now the one after any number of failed tries.
        """
        if state.position in self._plain or not _is_in_a_loop(state.frame):
            return None
        known = _Changes({}, {})
        for _ in range(_MAX_TRIALS):
            if (trial := self._trial(state, (destination, result), fixed, known)) is None:
                self._plain.add(state.position)
                return None
            came = trial.returned.paths
            whens = {t: came[t].given(path) if t in came else FALSE for t, path in state.group.paths.items()}
            if not set(variables(set(whens.values()))) <= {result}:
                return None
            if trial.changes == known:
                state.frame = _with_own_frames(state).frame
                _leave_open(state, known)
                return whens
            known = trial.changes
        return None
