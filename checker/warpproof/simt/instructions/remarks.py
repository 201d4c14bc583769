"""What a claim says beside its code: values to show, lemmas to use, cases to take apart, and invariants."""

from collections.abc import Callable
from dataclasses import dataclass

from gpuspec.terms import BOOL, TRUE, Term, bits, const, substitute, variables
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.obligation import CaseSplit, Note, Typed
from warpproof.core.results import Location
from warpproof.simt.aids import Aided, Aids, Invariant
from warpproof.simt.groups import at
from warpproof.simt.instructions.claims import Claims, take_shown
from warpproof.simt.launch import Launch
from warpproof.simt.operands import Operands, write
from warpproof.simt.paths import Path
from warpproof.simt.program import Remark
from warpproof.simt.recorder import Recorder
from warpproof.simt.states import State

_WORD = bits(64)
_MAX_VALUES = 1024


@dataclass
class _Scope:
    invariant: Invariant
    line: int
    began: Path
    ended: Path | None = None


def _each_value(value: Typed, first: Typed, last: Typed, location: Location | None) -> list[Term]:
    ends, sort = [first.term.value, last.term.value], value.term.sort
    if None in ends:
        raise Stopped("the first and last values of WP_EACH_VALUE must be constants", location)
    low, high = (to_signed(end, sort.width) if value.type.startswith("s") else end for end in ends)
    if not 0 <= high - low < _MAX_VALUES:
        raise Stopped(f"WP_EACH_VALUE takes 1 to {_MAX_VALUES} values, not those from {low} to {high}", location)
    return [T.eq(value.term, const(sort, number)) for number in range(low, high + 1)]


class Remarks:
    def __init__(
        self, launch: Launch, operands: Operands, recorder: Recorder, claims: Claims, text_at: Callable[[Term], str]
    ) -> None:
        self.aided = Aided()
        self._aids, self._threads = launch.aids or Aids(), launch.threads
        self._operands, self._recorder, self._claims, self._text_at = operands, recorder, claims, text_at
        self._scopes: list[_Scope] = []

    def invariants_at(self, state: State) -> list[Invariant]:
        """Those in whose scope the state is, the innermost first."""
        path = state.group.paths[state.group.first]
        inside = [s for s in self._scopes if s.began.contains(path) and not (s.ended and s.ended.contains(path))]
        return [scope.invariant for scope in reversed(inside) if scope.invariant.holds is not None]

    def remark(self, instruction: Remark, state: State) -> bool:
        answer, kind = const(_WORD, 0), instruction.kind
        self.aided.needs_induction |= kind in ("use", "scope")
        if kind == "note":
            self._note(instruction, state)
        elif self._aids.use is None:
            pass
        elif kind == "resume":
            self._recorder.discard(state.group)
            return True
        elif kind == "aside":
            self.aided.asides.append(nondeterministic("overapproximation", "whether an aside is taken", BOOL))
            answer = T.from_bool(self.aided.asides[-1], _WORD)
        elif kind == "variable":
            place, width = divmod(instruction.number, 256)
            fresh = nondeterministic("overapproximation", "a variable of an invariant", bits(width))
            answer = T.resize(self._scopes[-1].invariant.variables.setdefault(place, fresh), _WORD.width)
        elif kind in ("scope", "end of scope"):
            self._scope(instruction, state)
        else:
            self._state(instruction, state)
        write(instruction.destination, state, answer)
        return False

    def _text(self, instruction: Remark, state: State) -> str:
        return self._text_at(at(self._operands.read(instruction.text, state), state.group.first))

    def _note(self, instruction: Remark, state: State) -> None:
        text = self._text(instruction, state)
        for kind, values in take_shown(state):
            for thread, path in state.group.paths.items():
                self._recorder.notes.append(Note(text, Typed(kind, at(values, thread)), path.term, thread))

    def _scope(self, instruction: Remark, state: State) -> None:
        if self._threads > 1:
            raise LimitReached("WP_INVARIANT is for claims that have one thread")
        path, line = state.group.paths[state.group.first], instruction.number
        if instruction.kind == "scope":
            self._scopes.append(_Scope(Invariant(self._claims.location(line, state)), line, path))
        elif scope := next((scope for scope in reversed(self._scopes) if scope.line == line), None):
            scope.ended = path if scope.ended is None else scope.ended.join(path)

    def _as_in_the_aside(self, term: Term) -> Term:
        return substitute([term], dict.fromkeys(self.aided.asides, TRUE))[0]

    def _state(self, instruction: Remark, state: State) -> None:
        location, shown = self._claims.location(instruction.number, state), take_shown(state)
        rows = state.group.rows(values for _, values in shown)
        first, *others = [
            [Typed(kind, self._as_in_the_aside(term)) for (kind, _), term in zip(shown, row, strict=True)]
            for row in dict.fromkeys(rows)
        ]
        if instruction.kind == "use":
            assert self._aids.use is not None
            for arguments in (first, *others):
                self._use(self._aids.use(self._text(instruction, state), arguments, location))
        elif instruction.kind == "invariant":
            self._invariant(self._as_in_the_aside(state.group.anyone()), first[0], first[1])
        else:
            conditions = [each.term for each in first] if instruction.kind == "cases" else None
            split = CaseSplit(tuple(conditions or _each_value(first[0], first[1], first[2], location)), location)
            self.aided.splits += [split] * (split not in self.aided.splits)

    def _use(self, fact: Term) -> None:
        invariant = self._scopes[-1].invariant if self._scopes else None
        if invariant is not None and not set(invariant.variables.values()).isdisjoint(variables([fact])):
            invariant.lemmas.append(fact)
        else:
            self._recorder.suppose(fact)

    def _invariant(self, when: Term, holds: Typed, measure: Typed) -> None:
        """The optimiser may have copied the marker into several branches."""
        invariant = self._scopes[-1].invariant
        if invariant.holds is None or invariant.measure is None:
            invariant.holds, invariant.measure = holds.term, measure
        else:
            invariant.holds = T.ite(when, holds.term, invariant.holds)
            invariant.measure = measure._replace(term=T.ite(when, measure.term, invariant.measure.term))
