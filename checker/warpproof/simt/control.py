"""Branches, loops, calls and the ways that a thread can end."""

from itertools import takewhile
from typing import TYPE_CHECKING, cast

from gpuspec import tracing
from gpuspec.terms import BOOL, Term, const, postorder
from gpuspec.terms import build as T
from gpuspec.values.lanes import WARP_SIZE
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Compound, Declaration, Name, Operand, Register
from warpproof.simt.lockstep import Frame, Group, Spread, State, at
from warpproof.simt.memory.contents import exact_span
from warpproof.simt.memory.offsets import ADDRESS
from warpproof.simt.operands import Step, reader
from warpproof.simt.special import WORD

if TYPE_CHECKING:
    from warpproof.simt.machine import Machine

_MOST_CALL_DEPTH = 128
_LONGEST_TEXT = 200
_TURNS_ALWAYS_LOOKED_AT = 66
_TURNS_SEARCHED = range(9, 258)
_LARGEST_CHEAP_TERM = 600


def jump(operation: Operation) -> Step:
    target = cast(int, operation.operands[0])
    return lambda machine, state: machine.go(state, target)


def _note_divergence(machine: "Machine", group: Group, condition: Spread) -> None:
    if isinstance(condition, dict):
        seen: dict[int, Term] = {}
        for thread in group.paths:
            if seen.setdefault(thread // WARP_SIZE, condition[thread]) is not condition[thread]:
                machine.diverged.add(thread // WARP_SIZE)


def branch(operation: Operation) -> Step:
    taken, otherwise = cast(tuple[int, int], operation.operands[:2])
    subject, *case = operation.operands[2:]
    read = reader(subject, WORD if case else BOOL)

    def step(machine: "Machine", state: State) -> bool:
        decided = machine.recorder.decided
        condition = state.group.map(
            lambda x: T.eq(x, const(WORD, case[0])) if case else decided(x), read(machine, state)
        )
        yes, no = state.group.branch(condition)
        if yes is not None and no is not None:
            _note_divergence(machine, state.group, condition)
            machine.go(state.fork(yes), taken)
        state.group = no or yes or state.group
        return machine.go(state, taken if no is None else otherwise)

    return step


def _cannot_go_on(machine: "Machine", state: State, count: int) -> bool:
    """Looks at every early turn while that is cheap, and harder just past the counts at which loops tend to end."""
    is_milestone = (count - 1) & (count - 2) == 0  # 2, 3, 5, 9, 17, 33 and so on
    if count > _TURNS_ALWAYS_LOOKED_AT and not is_milestone:
        return False
    condition = T.and_(machine.recorder.plain_context, state.group.anyone())
    if not is_milestone and len(postorder([condition])) > _LARGEST_CHEAP_TERM:
        return False
    if machine.launch.rules_out(condition, is_milestone and count in _TURNS_SEARCHED):
        machine.recorder.discard(state.group)
        return True
    return False


def loop(operation: Operation) -> Step:
    name = cast(int, operation.operands[0])

    def enter(_: "Machine", state: State) -> None:
        state.frame.turns[name] = 0, state.group

    def turn(machine: "Machine", state: State) -> bool:
        count, before = state.frame.turns.get(name, (0, None))
        count, group, most = count + 1, state.group, machine.launch.max_turns
        state.frame.turns[name] = count, group
        exit_is_symbolic = before is None or any(before.paths.get(t) is not path for t, path in group.paths.items())
        if group is not before and exit_is_symbolic and _cannot_go_on(machine, state, count):
            return True
        if count > most:
            message = f"a loop may still be running after {most} turns (see --max-turns)"
            machine.recorder.dead_end(group, "limit", message, state.location)
        return count > most

    return enter if operation.opcode == "loop.enter" else turn


def _enter(machine: "Machine", state: State, name: str, arguments: tuple[Operand, ...]) -> None:
    routine = machine.module.routine(name)
    if routine is None:
        raise Unsupported(f"there is no model of the function {name}, whose code is not in the PTX")
    formal = (*routine.results, *routine.parameters)
    if len(formal) != len(arguments) or not all(isinstance(argument, Declaration) for argument in arguments):
        raise Unsupported(f"the call of {name} does not pass everything in .param variables")
    depth = len(state.frame.prefix) // 2
    if depth >= _MOST_CALL_DEPTH:
        message = f"calls may be nested more than {_MOST_CALL_DEPTH} deep"
        return machine.recorder.dead_end(state.group, "limit", message, state.location)
    number = machine.routine_numbers.setdefault(name, len(machine.routine_numbers))
    recursions = state.frame.prefix[1::2].count(number)
    if recursions and state.group.anyone().value is None and _cannot_go_on(machine, state, recursions):
        return None
    prefix = (*state.position, number)
    variables = machine.call_in_progress(prefix)
    if variables is None:
        actual = [machine.region_of(cast(Declaration, argument), state) for argument in arguments]
        variables = dict(zip(formal, actual, strict=True))
    state.frame = Frame(routine, variables, state.frame, prefix, state.location)
    machine.go(state, routine.entry)
    return None


def _call_through(machine: "Machine", state: State, pointers: Spread, arguments: tuple[Operand, ...]) -> None:
    _note_divergence(machine, state.group, pointers)
    for pointer, part in state.group.by_value(pointers):
        for when, region, offset in machine.memory.targets(pointer):
            if (group := part.branch(when)[0]) is None:
                continue
            if region is None or region.space != "function" or offset.value != 0:
                machine.recorder.dead_end(group, "unsupported", "a call through an unknown pointer", state.location)
            else:
                _enter(machine, state.fork(group), region.name, arguments)


def call(operation: Operation) -> Step:
    lists = [operand.parts for operand in operation.operands if isinstance(operand, Compound) and operand.form == "("]
    callee = next((operand for operand in operation.operands if isinstance(operand, Name | Register)), None)
    if callee is None:
        raise MalformedError("it names no function")
    arguments = tuple(argument for part in lists for argument in part)
    if callee == Name("__assertfail"):
        return _failed_assert(arguments)

    def step(machine: "Machine", state: State) -> bool:
        if callee == Name("vprintf"):
            return False
        if isinstance(callee, Name):
            _enter(machine, state, callee.text, arguments)
        else:
            _call_through(machine, state, reader(callee, ADDRESS)(machine, state), arguments)
        return True

    return step


def return_(_: Operation) -> Step:
    def step(machine: "Machine", state: State) -> bool:
        frame = state.frame
        if frame.caller is None:
            return True
        if machine.call_in_progress(frame.prefix) is None:
            for declaration, region in frame.variables.items():
                if declaration.space == "local":
                    machine.memory.release(region)
        state.frame = frame.caller.copy()
        return machine.go(state, state.frame.counter + 1)

    return step


def _failure(message: str) -> Step:
    def step(machine: "Machine", state: State) -> bool:
        machine.recorder.dead_end(state.group, "undefined", message, state.location)
        return True

    return step


def _text_at(machine: "Machine", pointer: Term) -> str:
    """As much of a string as does not depend on the input."""
    _, region, offset = machine.memory.targets(pointer)[0]
    if region is None or offset.value is None or len(machine.memory.targets(pointer)) > 1:
        return ""
    places = range(offset.value, min(region.size or 0, offset.value + _LONGEST_TEXT))
    letters = takewhile(bool, (region.contents.initial(exact_span(place, 1), 0).value for place in places))
    return bytes(letters).decode("utf-8", "replace")


def _failed_assert(arguments: tuple[Operand, ...]) -> Step:
    def step(machine: "Machine", state: State) -> bool | None:
        text = ""
        if arguments and isinstance(arguments[0], Declaration) and arguments[0].size == 8:
            pointers = machine.region_of(arguments[0], state).contents.read(exact_span(0, 8), state.group)
            with tracing.tracing():  # reading a message is nothing that the verdict trusts
                text = _text_at(machine, at(pointers, state.group.first))
        return _failure(f"an assert() fails: {text}" if text else "an assert() fails")(machine, state)

    return step


def trap(operation: Operation) -> Step:
    return _failure(f"a {'trap' if operation.opcode == 'trap' else 'breakpoint'} is reached")


def unreachable(_: Operation) -> Step:
    return _failure("a __builtin_assume() is false, or a __builtin_unreachable() is reached")


def exit_(_: Operation) -> Step:
    def step(machine: "Machine", state: State) -> bool:
        machine.exits.append(state.group)
        return True

    return step


def nothing(_: Operation) -> Step:
    return lambda machine, state: None
