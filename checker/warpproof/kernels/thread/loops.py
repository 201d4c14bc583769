"""A short loop is unrolled. Any other is run once, for an arbitrary iteration."""

from collections.abc import Callable
from typing import NamedTuple

from gpuspec.terms import BOOL, INT, TRUE, Term, substitute, variables
from gpuspec.terms import build as T
from gpuspec.tracing import fresh_symbol, nondeterministic
from warpproof.analysis.integers.terms import ONE, ZERO
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.core.errors import LimitReached
from warpproof.kernels.linear import difference
from warpproof.kernels.pointers import Regions
from warpproof.kernels.summary import Access, Loop
from warpproof.kernels.thread.induction import Induction, Trial, depends_on_memory, starting
from warpproof.kernels.thread.phases import MAX_DEPTH, SpacedPhases
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import Slot, Slots, State
from warpproof.simt.paths import Path
from warpproof.simt.program import Instruction

Exits = list[tuple[int, State]]  # each with the place where it goes on
_MAX_UNROLLED = 66
_MAX_UNROLLED_ACCESSES = 40  # every two of them may have to be compared
_MAX_TRIALS = 8
_MAY_NOT_END = "it is not shown that a loop ends"


class Body(NamedTuple):
    run: Callable[[State], tuple[State | None, Exits]]  # one iteration: the state that starts the next, and the exits
    start: Instruction
    written: set[int]  # registers
    live: int  # at its start, a bit for each register that may yet be read


def _serial() -> int:
    return fresh_symbol("overapproximation", "").serial


class Loops:
    def __init__(self, record: Record, slots: Slots, regions: Regions) -> None:
        self._record, self._slots, self._regions = record, slots, regions
        self._long: set[Instruction] = set()  # an outer loop's trials would try to unroll these again and again

    def run(self, body: Body, state: State) -> Exits:
        state.slots = {s: v for s, v in state.slots.items() if not isinstance(s, int) or body.live >> s & 1}
        location = self._record.location
        exits = None if body.start in self._long else self._unrolled(body, state, short=True)
        if exits is None:
            trials, goes_on, induction = self._guess(body, state)
            is_read = self._record.summary.loaded.__contains__
            if not induction.is_counted and not depends_on_memory(goes_on, is_read):
                exits = self._unrolled(body, state, short=False)
            self._record.location = location
            if exits is None:
                return self._summarised(body, state, trials, induction)
        return _reattached(state.path, [(target, own.path.widened().term, own.slots) for target, own in exits])

    def _unrolled(self, body: Body, entry: State, *, short: bool) -> Exits | None:
        """None if the loop does not end soon; or, with `short`, if when it ends depends on the input."""
        record, restore = self._record, self._record.checkpoint()
        first, exits = len(record.summary.events), list[tuple[int, State]]()
        state: State | None = entry.on(Path())
        with record.inside(record.guard(entry)):
            for _ in range(_MAX_UNROLLED):
                assert state is not None
                state, left = body.run(state)
                exits += left
                if state is None or (left and not short and record.never(state, TRUE)):
                    return [each for each in exits if not each[1].path.widened().dead]
                accesses = sum(isinstance(event, Access) for event in record.summary.events[first:])
                if short and (left or accesses > _MAX_UNROLLED_ACCESSES):
                    break
        if short and not exits:
            self._long.add(body.start)
        restore()
        return None

    def _guess(self, body: Body, entry: State) -> tuple[dict[Slot, Trial], Term, Induction]:
        record = self._record
        changing: set[Slot] = {slot for slot in entry.slots if slot in body.written}
        for _ in range(_MAX_TRIALS):
            restore, first = record.checkpoint(), _serial()
            symbols = {
                s: nondeterministic("overapproximation", "a change", v.sort)
                for s, v in entry.slots.items()
                if s in changing
            }
            start = State(Path(), entry.slots | {slot: starting(entry.slots[slot], s) for slot, s in symbols.items()})
            with record.inside(record.guard(entry)):
                end = body.run(start.on(start.path))[0] or start
            restore()
            shapes = {slot: value.sort for slot, value in entry.slots.items()}
            self._slots.align(entry, end)
            changed = {slot for slot, value in start.slots.items() if end.slots.get(slot) is not value}
            if changed <= changing and shapes == {slot: value.sort for slot, value in entry.slots.items()}:
                trials = {
                    slot: Trial(entry.slots[slot], symbols[slot], end.slots[slot])
                    for slot in symbols
                    if slot in changed
                }
                fixed = {
                    s: entry.slots[slot] if s.sort is BOOL else T.sub(s, s)
                    for slot, s in symbols.items()
                    if slot not in changed
                }
                goes_on, *ends = substitute([end.path.widened().term, *[t.next for t in trials.values()]], fixed)
                trials = {
                    slot: trial._replace(next=new) for (slot, trial), new in zip(trials.items(), ends, strict=True)
                }
                return trials, goes_on, Induction(list(trials.values()), goes_on, lambda v, n=first: v.param.serial > n)  # type: ignore[misc]
            changing |= changed
        raise LimitReached("it is not clear which local variables a loop changes", limit="invariant")

    def _in_iteration(self, trial: Trial, induction: Induction, iteration: Term) -> Term | None:
        """None for a variable that may hold anything."""
        if induction.knows(trial.symbol):
            return induction.at(trial.start, iteration)
        if trial.symbol in induction.lagging:
            return T.ite(T.eq(iteration, ZERO), trial.entry, induction.at(trial.next, T.sub(iteration, ONE)))
        return None

    def _require_induction(self, start: State, end: State, guessed: dict[Slot, Term], steps: dict[Slot, Term]) -> None:
        """Each variable with a value in closed form has the next one's at the end of the iteration."""
        self._slots.align(start, end)
        for slot, wanted in guessed.items():
            got = end.slots.get(slot)
            if got is None or got.sort is not wanted.sort:
                raise LimitReached("it is not clear which local variables a loop changes", limit="invariant")
            if slot in steps and difference(got, T.add(start.slots[slot], steps[slot])).is_zero:
                continue
            self._record.require(end, T.eq(got, wanted), "limit", "a loop's variable follows no pattern", "invariant")

    def _summarised(self, body: Body, entry: State, trials: dict[Slot, Trial], induction: Induction) -> Exits:
        record, summary = self._record, self._record.summary
        iteration, outside = nondeterministic("overapproximation", "an iteration", INT), record.guard(entry)
        is_guarded = induction.is_counted and induction.is_convex
        is_guarded = is_guarded and record.never(entry, T.not_(induction.went_on(T.neg(ONE))))
        reached, following = induction.reached(iteration, is_guarded=is_guarded), T.add(iteration, ONE)
        loop = Loop(iteration, record.location, T.and_(outside, reached))
        start, guessed, arbitrary = entry.on(Path()), entry.slots.copy(), {}
        for slot, trial in trials.items():
            value = self._in_iteration(trial, induction, iteration)
            if value is None:
                arbitrary[slot] = nondeterministic("overapproximation", "a loop's variable", trial.entry.sort)
                is_pointer = self._regions.mentioned(trial.entry)
                value = T.add(trial.entry, arbitrary[slot]) if is_pointer else arbitrary[slot]
                # The first iteration is known. A value that is overwritten in each has its origin in no later one.
                keeps = trial.symbol in variables([trial.next])
                start.slots[slot] = value if keeps else T.ite(T.eq(iteration, ZERO), trial.entry, value)
                if keeps:
                    summary.carried[arbitrary[slot]] = trial.entry
                del guessed[slot]
            else:
                start.slots[slot] = value
                lagging = trial.symbol in induction.lagging
                guessed[slot] = induction.at(trial.next, iteration) if lagging else induction.at(trial.start, following)
        spaced = None
        if "phase" in arbitrary and len(record.loops) < MAX_DEPTH:
            spaced = SpacedPhases(record, loop, entry.slots["phase"], arbitrary["phase"])
            start.slots["phase"] = spaced.start
        steps = {
            slot: induction.steps[trial.symbol] for slot, trial in trials.items() if trial.symbol in induction.steps
        }
        with record.inside(loop.header, loop):
            exited = record.exited
            end, exits = body.run(start.on(start.path))
            if record.exited is not exited:  # all of the body may have come before, in an earlier iteration
                record.last_exit = len(summary.events)
            record.location = loop.location
            goes_on = [] if end is None else ordered_conjuncts(end.path.widened().term)
            if end is not None:
                loop.goes_on = record.guard(end)
                self._require_induction(start, end, guessed, steps)
                if spaced is not None:
                    spaced.settle(end, [each for _, each in exits])
                expected = induction.conditions(iteration)
                holds = T.all_of([*[part for part in expected if part not in goes_on], induction.no_wrap(iteration)])
                record.require(end, holds, "limit", "a loop's counter may wrap, or stand still", "invariant")
                loop.is_exact = induction.is_convex and set(goes_on) <= {*expected, TRUE}
                for slot, symbol in arbitrary.items():
                    summary.derived[symbol] = [entry.slots[slot], end.slots[slot]]
                    stand_in = nondeterministic("overapproximation", "a value that is set", symbol.sort)
                    (added,) = substitute([end.slots[slot]], {symbol: stand_in})
                    record.use(end, added if symbol in summary.carried else end.slots[slot], "a loop's variable")
        if not induction.is_counted:
            line = f" at {loop.location.file}:{loop.location.line}" if loop.location else ""
            summary.caveats[f"{_MAY_NOT_END}{line}"] = None
        return self._after(loop, entry, induction, reached, [each for each in exits if not each[1].path.widened().dead])

    def _after(self, loop: Loop, entry: State, induction: Induction, reached: Term, exits: Exits) -> Exits:
        """A thread that gets past the loop has left it in some iteration, by one of the exits."""
        record, summary = self._record, self._record.summary
        outside, conditions = record.guard(entry), [state.path.widened().term for _, state in exits]
        last = induction.last_iteration if loop.is_exact else None
        if last is None:
            last = nondeterministic("overapproximation", "a last iteration", INT)
            leaves = T.all_of([T.eq(last, loop.iteration), reached, T.any_of(conditions)])
            summary.facts[last] = T.implies(outside, leaves)
            summary.derived[last] = [outside, *conditions]
        else:
            with record.inside(T.and_(loop.header, T.any_of(conditions)), loop):
                message = "a loop may end early"
                record.require(entry.on(Path()), T.eq(loop.iteration, last), "limit", message, "invariant")
        loop.last, ends = last, []
        for variable in variables([*conditions, *[value for _, state in exits for value in state.slots.values()]]):
            if variable.param.serial > loop.iteration.param.serial:
                summary.lasts.setdefault(variable, []).append(last)
        for (target, state), condition in zip(exits, conditions, strict=True):
            condition, *values = substitute([condition, *state.slots.values()], {loop.iteration: last})
            ends.append((target, condition, dict(zip(state.slots, values, strict=True))))
        return _reattached(entry.path, ends)


def _reattached(path: Path | None, exits: list[tuple[int, Term, dict[Slot, Term]]]) -> Exits:
    """The exits as branches of the path outside. Exactly one is taken, so the last needs no condition."""
    states = []
    for place, (target, condition, slots) in enumerate(exits):
        if path is not None:
            own, path = path.branch(TRUE if place == len(exits) - 1 else condition)
            states += [] if own is None else [(target, State(own, slots))]
    return states
