"""Branches, loops, calls and the ways that a thread can end."""

from collections import defaultdict
from itertools import combinations, takewhile

from gpuspec import tracing
from gpuspec.terms import FALSE, Term, const, postorder
from gpuspec.terms import build as T
from warpproof.core.errors import Stopped, Unsupported
from warpproof.simt import program as ir
from warpproof.simt.groups import Group, PerThread, at
from warpproof.simt.launch import Launch
from warpproof.simt.memory.contents import exact_span
from warpproof.simt.memory.regions import AddressSpace
from warpproof.simt.operands import Operands
from warpproof.simt.recorder import Recorder
from warpproof.simt.scheduler import Scheduler
from warpproof.simt.special import U32
from warpproof.simt.states import Frame, State

_MAX_CALL_DEPTH = 128
_MAX_TEXT_LENGTH = 200
_ITERATIONS_ALWAYS_LOOKED_AT = 66
_ITERATIONS_SEARCHED = range(9, 258)
_MAX_CHEAP_TERM_SIZE = 600
_STOPS = (ir.Fail, ir.Branch, ir.Iterate, ir.Return, ir.Exit, ir.Unmodelled, ir.Malformed)


class Control:
    def __init__(
        self,
        program: ir.Program,
        launch: Launch,
        operands: Operands,
        memory: AddressSpace,
        recorder: Recorder,
        scheduler: Scheduler,
    ) -> None:
        self.exits: list[Group] = []
        self._forks: list[tuple[Group, dict[int, Term]]] = []  # with what decided each thread's way
        self._diverged: dict[int, tuple[int, Term]] = {}  # by warp: how many forks were looked at, and the answer
        self._guards: dict[ir.Branch, ir.Fail | None] = {}
        self._program, self._launch = program, launch
        self._operands, self._memory, self._recorder, self._scheduler = operands, memory, recorder, scheduler
        self._routine_numbers: dict[str, int] = {}

    def jump(self, instruction: ir.Jump, state: State) -> bool:
        return self._scheduler.go(state, instruction.target)

    def diverge(self, group: Group) -> None:
        """Its lanes may leave a wait at different times."""
        self._forks.append((group, {thread: const(U32, thread) for thread in group.paths}))

    def diverged(self, first: int) -> Term:
        """When the lanes of the warp that starts at this thread have gone different ways so far."""
        lanes = range(first, first + self._program.target.lanes)
        seen, whens = self._diverged.get(first, (0, FALSE))
        for group, ways in self._forks[seen:]:
            taken: dict[Term, list[Term]] = defaultdict(list)
            for thread in filter(group.paths.__contains__, lanes):
                taken[ways[thread]].append(group.presence(thread))
            for (a, some), (b, others) in combinations(taken.items(), 2):
                whens = T.or_(whens, T.and_(T.ne(a, b), T.and_(T.any_of(some), T.any_of(others))))
        self._diverged[first] = len(self._forks), whens
        return whens

    def _guarded_failure(self, instruction: ir.Branch, code: tuple[ir.Instruction, ...]) -> ir.Fail | None:
        """The trap or failed assert that one side leads straight to."""

        def end(counter: int) -> ir.Instruction:
            while not isinstance(each := code[counter], _STOPS):
                counter = each.target if isinstance(each, ir.Jump) else counter + 1
            return each

        if instruction not in self._guards:
            ends = map(end, (instruction.taken, instruction.otherwise))
            self._guards[instruction] = next((each for each in ends if isinstance(each, ir.Fail)), None)
        return self._guards[instruction]

    def branch(self, instruction: ir.Branch, state: State) -> bool:
        given = self._operands.read(instruction.condition, state)
        failure = self._guarded_failure(instruction, state.frame.routine.code)
        # A trap behind a constant checks nothing: WP_ASSUME has one, to hold the optimiser back.
        if failure is not None and (failure.detail is not None or isinstance(given, dict) or given.value is None):
            self._recorder.note_check(state.group)
        condition = state.group.map(self._recorder.decided, given)
        yes, no = state.group.branch(condition)
        if yes is not None and no is not None:
            if isinstance(condition, dict):
                self._forks.append((state.group, condition))
            self._scheduler.go(state.fork(yes), instruction.taken)
        state.group = no or yes or state.group
        return self._scheduler.go(state, instruction.taken if no is None else instruction.otherwise)

    def _cannot_go_on(self, state: State, count: int) -> bool:
        """Looks at each early iteration while that is cheap, and harder just past counts at which loops tend to end."""
        follows_a_power_of_two = (count - 1).bit_count() <= 1
        if count > _ITERATIONS_ALWAYS_LOOKED_AT and not follows_a_power_of_two:
            return False
        condition = T.and_(self._recorder.plain_context, state.group.anyone())
        if not follows_a_power_of_two and len(postorder([condition])) > _MAX_CHEAP_TERM_SIZE:
            return False
        if self._launch.rules_out(condition, follows_a_power_of_two and count in _ITERATIONS_SEARCHED):
            self._recorder.discard(state.group)
            return True
        return False

    def enter_loop(self, instruction: ir.EnterLoop, state: State) -> None:
        state.frame.iterations[instruction.loop] = 0, state.group

    def iterate(self, instruction: ir.Iterate, state: State) -> bool:
        count, before = state.frame.iterations.get(instruction.loop, (0, None))
        count, group, limit = count + 1, state.group, self._launch.max_iterations
        state.frame.iterations[instruction.loop] = count, group
        exit_is_symbolic = before is None or any(before.paths.get(t) is not path for t, path in group.paths.items())
        if group is not before and exit_is_symbolic and self._cannot_go_on(state, count):
            return True
        if count > limit:
            message = f"a loop may still be running after {limit} iterations (see --max-turns)"
            self._recorder.limit_reached(group, "iterations", message, state.location)
        return count > limit

    def _enter(self, state: State, name: str, arguments: tuple[ir.Variable, ...]) -> None:
        routine = self._program.routine(name)
        if routine is None:
            raise Unsupported(f"there is no model of the function {name}, whose code is not in {self._program.name}")
        formal = (*routine.results, *routine.parameters)
        if len(formal) != len(arguments):
            raise Unsupported(f"the call of {name} does not pass what it declares")
        if len(state.frame.prefix) // 2 >= _MAX_CALL_DEPTH:
            message = f"calls may be nested more than {_MAX_CALL_DEPTH} deep"
            self._recorder.limit_reached(state.group, "call depth", message, state.location)
            return
        number = self._routine_numbers.setdefault(name, len(self._routine_numbers))
        recursions = state.frame.prefix[1::2].count(number)
        if recursions and state.group.anyone().value is None and self._cannot_go_on(state, recursions):
            return
        prefix = (*state.position, number)
        variables = self._scheduler.call_in_progress(prefix)
        if variables is None:
            actual = [self._operands.region_of(argument, state) for argument in arguments]
            variables = dict(zip(formal, actual, strict=True))
        state.frame = Frame(routine, variables, state.frame, prefix, state.location)
        self._scheduler.go(state, routine.entry)

    def _call_through(self, state: State, pointers: PerThread, arguments: tuple[ir.Variable, ...]) -> None:
        if isinstance(pointers, dict):
            self._forks.append((state.group, pointers))
        for pointer, part in state.group.by_value(pointers):
            for when, region, offset in self._memory.pointees(pointer):
                if (group := part.branch(when)[0]) is None:
                    continue
                if region is None or region.space != "function" or offset.value != 0:
                    self._recorder.dead_end(group, "unsupported", "a call through an unknown pointer", state.location)
                else:
                    self._enter(state.fork(group), region.symbol, arguments)

    def call(self, instruction: ir.Call, state: State) -> bool:
        if isinstance(instruction.callee, str):
            self._enter(state, instruction.callee, instruction.arguments)
        else:
            self._call_through(state, self._operands.read(instruction.callee, state), instruction.arguments)
        return True

    def return_(self, _: ir.Return, state: State) -> bool:
        frame = state.frame
        if frame.caller is None:
            return True
        if self._scheduler.call_in_progress(frame.prefix) is None:
            for variable, region in frame.variables.items():
                if variable.space == "local":
                    self._memory.release(region)
        state.frame = frame.caller.copy()
        return self._scheduler.go(state, state.frame.counter + 1)

    def exit(self, _: ir.Exit, state: State) -> bool:
        self.exits.append(state.group)
        return True

    def text_at(self, pointer: Term) -> str:
        """As much of a string as does not depend on the input."""
        (_, region, offset), *others = self._memory.pointees(pointer)
        if region is None or offset.value is None or others:
            return ""
        places = range(offset.value, min(region.size or 0, offset.value + _MAX_TEXT_LENGTH))
        letters = takewhile(bool, (region.contents.initial(exact_span(place, 1), 0).value for place in places))
        return bytes(letters).decode("utf-8", "replace")

    def fail(self, instruction: ir.Fail, state: State) -> bool:
        text = ""
        if instruction.detail is not None:
            pointers = self._operands.region_of(instruction.detail, state).contents.read(exact_span(0, 8), state.group)
            with tracing.tracing():  # reading a message is nothing that the verdict trusts
                text = self.text_at(at(pointers, state.group.first))
        message = f"{instruction.message}: {text}" if text else instruction.message
        self._recorder.dead_end(state.group, instruction.cause, message, state.location)
        return True

    def unmodelled(self, instruction: ir.Unmodelled, _: State) -> bool:
        raise Unsupported(instruction.message)

    def only_in_launches(self, _: ir.Instruction, __: State) -> bool:
        raise Unsupported("wgmma has a model only in a launch; state the kernel's safety with kernel(...)")

    def malformed(self, instruction: ir.Malformed, state: State) -> bool:
        raise Stopped(instruction.message, state.location)
