"""What warpproof.cuh leaves in the PTX: assumptions, assertions, and the values that they show."""

from typing import TYPE_CHECKING

from gpuspec.terms import TRUE, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.obligation import Typed
from warpproof.core.results import Location
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Operand
from warpproof.simt import control
from warpproof.simt.lockstep import Piece, Spread, State, at
from warpproof.simt.operands import Step, expect, reader, writer
from warpproof.simt.special import WORD

if TYPE_CHECKING:
    from warpproof.simt.machine import Machine


def _constant(operand: Operand) -> int:
    if not isinstance(operand, int):
        raise MalformedError("an operand is no constant")
    return operand


def _take_shown(state: State) -> list[tuple[CType, Spread]]:
    """The values that have been handed over in pieces since the last assertion."""
    shown, pending = [], []
    for code, values in state.pieces:
        kind = CType.decode(code)
        pending.append(values)
        if sum(at(piece, state.group.first).sort.width for piece in pending) >= 8 * kind.size:
            shown.append((kind, state.group.map(lambda *x, kind=kind: kind.from_memory(T.concat(*x[::-1])), *pending)))
            pending = []
    state.pieces = ()
    return shown


def _show(operation: Operation) -> Step:
    code, width, source = expect(operation.operands, 3)
    read = reader(source, bits(min(_constant(width), 8 * CType.decode(_constant(code)).size)))

    def step(machine: "Machine", state: State) -> None:
        state.pieces += (Piece(_constant(code), read(machine, state)),)

    return step


def _divide(operation: Operation) -> Step:
    target, a, b, signed, remainder = expect(operation.operands, 5)
    wide = bits(128)
    readers, write = [reader(a, wide), reader(b, wide)], writer(target, wide)
    divide = ((T.udiv, T.urem), (T.sdiv, T.srem))[bool(signed)][bool(remainder)]

    def step(machine: "Machine", state: State) -> None:
        dividend, divisor = (read(machine, state) for read in readers)
        nonzero = state.group.map(T.ne, divisor, const(wide, 0))
        machine.recorder.require_each(state.group, nonzero, "undefined", "a wide division by zero", state.location)
        write(state, state.group.map(divide, dividend, divisor))

    return step


def _hand_back(machine: "Machine", state: State) -> None:
    machine.outputs.append((state.group, _take_shown(state)))


def _assume(machine: "Machine", state: State, holds: Spread, location: Location | None) -> None:
    facts = [T.implies(path.term, at(holds, thread)) for thread, path in state.group.paths.items()]
    machine.recorder.assume(T.all_of(facts))
    if location is not None:
        machine.recorder.assumptions[location] = None


def _assert(machine: "Machine", state: State, holds: Spread, location: Location | None) -> None:
    shown = _take_shown(state)
    machine.meetings.note_assertion(state)
    paths = state.group.paths
    # An assertion that plainly holds needs no check for each thread, only the note that it was reached.
    for thread in {path: thread for thread, path in paths.items()}.values() if holds is TRUE else paths:
        sides = [Typed(kind.name, at(values, thread)) for kind, values in shown]
        got, wanted = sides if len(sides) == 2 else (None, None)
        machine.recorder.assertion(paths[thread], at(holds, thread), thread, location=location, got=got, wanted=wanted)


def _is_set(flag: Term) -> Term:
    return T.ne(flag, const(WORD, 0))


def marker(operation: Operation) -> Step:
    name = operation.opcode.removeprefix("warpproof.")
    if name == "show":
        return _show(operation)
    if name == "divide":
        return _divide(operation)
    if name == "unreachable":
        return control.unreachable(operation)
    if name == "results":
        return _hand_back
    if name not in ("assume", "assert"):
        raise MalformedError("this version of warpproof does not know it")
    line, flag = expect(operation.operands, 2)
    read, record = reader(flag, WORD), _assume if name == "assume" else _assert

    def step(machine: "Machine", state: State) -> None:
        place = (state.location if machine.module.files else None) or machine.launch.location
        location = place and Location(place.file, _constant(line))
        record(machine, state, state.group.map(_is_set, read(machine, state)), location)

    return step
