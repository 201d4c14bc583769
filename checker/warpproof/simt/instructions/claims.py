"""Assumptions, assertions, and the values that they show."""

from collections.abc import Callable
from functools import cache, partial

from gpuspec.terms import TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.core.obligation import Typed
from warpproof.core.results import Location
from warpproof.simt.groups import at
from warpproof.simt.launch import HandedBack, Launch, Shown
from warpproof.simt.operands import Operands
from warpproof.simt.program import Assert, Assume, Output, Program, Require, Show, ValueType
from warpproof.simt.recorder import Recorder
from warpproof.simt.rendezvous import Attendance
from warpproof.simt.states import Piece, State


def _assembled(kind: ValueType, *pieces: Term) -> Term:
    whole = T.concat(*reversed(pieces))
    return T.ne(whole, const(whole.sort, 0)) if kind.name == "boolean" else whole


def take_shown(state: State) -> list[Shown]:
    """The values that have been handed over in pieces since the last assertion."""
    shown, pending = [], []
    for kind, values in state.pieces:
        pending.append(values)
        if sum(at(piece, state.group.first).sort.width for piece in pending) >= 8 * kind.size:
            shown.append(Shown(kind.name, state.group.map(partial(_assembled, kind), *pending)))
            pending = []
    state.pieces = ()
    return shown


class Claims:
    def __init__(
        self,
        program: Program,
        launch: Launch,
        operands: Operands,
        recorder: Recorder,
        attendance: Attendance,
        text_at: Callable[[Term], str],
    ) -> None:
        self._text_at = cache(text_at)
        self.caveats: dict[str, None] = {}
        self.outputs: list[HandedBack] = []
        self._has_line_table, self._claim_location = program.has_line_table, launch.location
        self._operands, self._recorder, self._attendance = operands, recorder, attendance

    def location(self, line: int, state: State) -> Location | None:
        place = (state.location if self._has_line_table else None) or self._claim_location
        return place and Location(place.file, line)

    def show(self, instruction: Show, state: State) -> None:
        state.pieces += (Piece(instruction.type, self._operands.read(instruction.bits, state)),)

    def output(self, _: Output, state: State) -> None:
        self.outputs.append(HandedBack(state.group, take_shown(state)))

    def require(self, instruction: Require, state: State) -> None:
        holds = self._operands.read(instruction.condition, state)
        if holds is not TRUE or not instruction.is_routine:
            self._recorder.note_check(state.group)
        self._recorder.require_each(state.group, holds, instruction.otherwise, instruction.message, state.location)

    def assume(self, instruction: Assume, state: State) -> None:
        holds = self._operands.read(instruction.condition, state)
        facts = [T.implies(path.term, at(holds, thread)) for thread, path in state.group.paths.items()]
        self._recorder.assume(T.all_of(facts))
        if (location := self.location(instruction.line, state)) is not None:
            self._recorder.assumptions[location] = None

    def assert_(self, instruction: Assert, state: State) -> None:
        holds, shown = self._operands.read(instruction.condition, state), take_shown(state)
        self._attendance.note_assertion(state)
        if instruction.caveat:
            self.caveats[instruction.caveat] = None
        paths = state.group.paths
        location = self.location(instruction.line, state)
        texts = None if instruction.text is None else self._operands.read(instruction.text, state)
        # An assertion that plainly holds needs no check for each thread, only the note that it was reached.
        one_for_each_path = {path: thread for thread, path in paths.items()}.values()
        for thread in one_for_each_path if holds is TRUE else paths:
            sides = [Typed(kind, at(values, thread)) for kind, values in shown]
            got, wanted = sides if len(sides) == 2 else (None, None)
            message = instruction.message if texts is None else self._text_at(at(texts, thread))
            self._recorder.assertion(
                paths[thread], at(holds, thread), thread, got=got, wanted=wanted, location=location, message=message
            )
