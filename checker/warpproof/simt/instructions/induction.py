"""Loops and tail recursion under an invariant: one iteration runs, from any state in which the invariant holds.

Whatever an iteration changes is made arbitrary first. That is known only afterwards, so the block runs again until
its plans stay as they are. A path back to the start must keep the invariant and lower the measure, and ends there.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gpuspec.terms import BOOL, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import LimitReached
from warpproof.simt import program as ir
from warpproof.simt.aids import Aids, Invariant, Iteration, Place, Plan, Site, Summary
from warpproof.simt.groups import Position, at
from warpproof.simt.instructions.control import Control
from warpproof.simt.instructions.remarks import Remarks
from warpproof.simt.memory.contents import CELL, exact_span
from warpproof.simt.memory.offsets import base_and_constant
from warpproof.simt.memory.regions import AddressSpace, Region
from warpproof.simt.operands import Operands
from warpproof.simt.paths import Path
from warpproof.simt.recorder import Recorder
from warpproof.simt.scheduler import Scheduler
from warpproof.simt.states import Frame, State

_ITERATIONS_UNROLLED = 64  # of a loop that has an invariant, at most
_MAX_PLACES = 256


def _frames(frame: Frame | None) -> list[Frame]:
    """The outermost first."""
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.caller
    return frames[::-1]


def _site(frame: Frame | None) -> Site:
    return tuple((each.routine.name, each.counter) for each in _frames(frame))


def _path(state: State) -> Path:
    return state.group.paths[state.group.first]


def _cells(depth: int, variable: ir.Variable) -> list[Place]:
    size = variable.size or 0
    step = min(size & -size, CELL if size <= CELL else CELL // 2)
    return [Place(depth, variable, offset, step) for offset in range(0, size, step or 1)]


def _step(before: Term, after: Term) -> int | None:
    (x, c), (y, d) = base_and_constant(before), base_and_constant(after)
    return (d - c) & before.sort.mask if x is y and before.sort is not BOOL and before.sort.width <= 64 else None


@dataclass(kw_only=True)
class _Start:
    """Of a loop, or of a call that may recurse, in the scope of an invariant."""

    site: Site
    path: Path
    invariant: Invariant
    summary: Summary | None = None
    stores: dict[Region, int]  # how many each region had seen
    values: dict[Place, Term]  # of the registers or the parameters
    results: list[tuple[Term, list[Term]]]  # of the recursive calls, and when each is made


class Induction:
    """Stands in front of `Control`, for claims that have one thread."""

    def __init__(
        self,
        aids: Aids,
        control: Control,
        remarks: Remarks,
        operands: Operands,
        memory: AddressSpace,
        recorder: Recorder,
        scheduler: Scheduler,
    ) -> None:
        self.has_replanned = False
        self._aids, self._control, self._remarks = aids, control, remarks
        self._operands, self._memory, self._recorder, self._scheduler = operands, memory, recorder, scheduler
        self._loops: dict[tuple[Position, int], _Start] = {}
        self._calls: dict[Position, _Start] = {}  # by the callee's prefix
        self._cut_short: dict[tuple[Position, int], int] = {}  # with their iterations so far
        self._unrolled = 0

    # ---- Places

    def _region(self, place: Place, state: State) -> Region:
        assert place.variable is not None
        return self._operands.region_of(place.variable, State(state.group, _frames(state.frame)[place.number]))

    def _read(self, place: Place, state: State) -> Term:
        if place.variable is None:
            return at(state.frame.registers[place.number], state.group.first)
        span = exact_span(place.offset, place.size)
        return at(self._region(place, state).contents.read(span, state.group), state.group.first)

    def _write(self, place: Place, state: State, value: Term) -> None:
        if place.variable is None:
            state.frame.registers[place.number] = value
        else:
            self._region(place, state).contents.write(exact_span(place.offset, place.size), state.group, value)

    def _regions(self, state: State) -> dict[Region, tuple[int, ir.Variable] | None]:
        """All that the state can reach. A private one has the first frame and variable that name it."""
        found: dict[Region, tuple[int, ir.Variable] | None] = dict.fromkeys(self._memory.shared_regions())
        for depth, frame in enumerate(_frames(state.frame)):
            for variable, region in frame.variables.items():
                found.setdefault(region, (depth, variable))
        return found

    def _stored(self, start: _Start, state: State) -> Iterator[Place]:
        for region, owner in self._regions(state).items():
            for span in dict.fromkeys(region.contents.stores[start.stores.get(region, 0) :]):
                if owner is None or span.high - span.low > span.size * _MAX_PLACES:
                    raise LimitReached(f"the loop writes to {region.name}, which an invariant cannot follow")
                offsets = range(span.low - span.low % span.size, span.high + 1, span.size)
                yield from (Place(*owner, offset, span.size) for offset in offsets)

    # ---- The rule

    def _invariant_at(self, state: State) -> Invariant | None:
        """A loop inside the one that has taken an invariant is unrolled."""
        invariant = next(iter(self._remarks.invariants_at(state)), None)
        if invariant is None:
            return None
        prefix = state.frame.prefix
        around = [*self._loops.values(), *[start for own, start in self._calls.items() if prefix[: len(own)] == own]]
        return None if any(start.summary and start.invariant is invariant for start in around) else invariant

    def _start(self, site: Site, invariant: Invariant, state: State, places: list[Place]) -> _Start:
        summary = self._summarise(self._aids.plans[site], invariant, state) if site in self._aids.plans else None
        values = {place: self._read(place, state) for place in places} if summary else {}
        stores = {region: len(region.contents.stores) for region in self._regions(state)} if summary else {}
        path = _path(state)
        return _Start(
            site=site, path=path, invariant=invariant, summary=summary, stores=stores, values=values, results=[]
        )

    def _summarise(self, plan: Plan, invariant: Invariant, state: State) -> Summary:
        assert invariant.measure is not None
        recorder, reached = self._recorder, _path(state).term
        places = [place for place in plan.changes if place.variable or place.number in state.frame.registers]
        first = {place: self._read(place, state) for place in places}
        # The measure falls in each iteration, so their number fits its type. Beyond 64 bits it may wrap, as steps do.
        count = nondeterministic(
            "overapproximation", "the count of iterations", bits(min(invariant.measure.term.sort.width, 64))
        )
        current = {}
        for place, value in first.items():
            if (step := plan.changes[place]) is None:
                current[place] = nondeterministic("overapproximation", "a loop's variable", value.sort)
            else:
                current[place] = T.add(value, T.mul(T.resize(count, value.sort.width), const(value.sort, step)))
            self._write(place, state, current[place])
        summary = Summary(
            invariant=invariant,
            reached=reached,
            assumed=recorder.assumed,
            first=first,
            current=current,
            count=count,
            steps={place: step for place in places if (step := plan.changes[place]) is not None},
            starts=nondeterministic("overapproximation", "whether an invariant holds", BOOL),
            holds=nondeterministic("overapproximation", "whether an invariant holds", BOOL),
        )
        self._remarks.aided.summaries.append(summary)
        recorder.step(reached, summary.starts, "the invariant does not hold when the loop starts", invariant.location)
        recorder.suppose(T.implies(reached, summary.holds))
        return summary

    def _replan(self, plan: Plan, place: Place, before: Term | None, after: Term | None) -> None:
        """`before` is None for a place that changes, and was not made arbitrary."""
        step = plan.changes.get(place)
        if before is None or after is None:
            plan.changes[place] = None
        elif step is not None and after is not T.add(before, const(before.sort, step)):
            plan.changes[place] = None
            plan.irregular.add(place)
        elif step is None and place not in plan.irregular and (found := _step(before, after)) is not None:
            plan.changes[place] = found
        else:
            return
        self.has_replanned = True

    def _go_round(self, start: _Start, state: State, values: dict[Place, Term], stored: list[Place]) -> None:
        """`values` are those of the next iteration: all of `start.values` and of the summary's."""
        summary, plan = start.summary, self._aids.plans[start.site]
        assert summary is not None
        if not start.path.contains(_path(state)):
            raise LimitReached("the loop is also entered in its middle, which an invariant cannot follow")
        changed = [place for place, value in start.values.items() if values[place] is not value]
        for place in dict.fromkeys([*changed, *stored, *summary.current]):
            self._replan(plan, place, summary.current.get(place), values.get(place))
        keeps, decreases = (nondeterministic("overapproximation", "whether an invariant holds", BOOL) for _ in range(2))
        when, location = _path(state).term, start.invariant.location
        summary.iterations.append(
            Iteration(when, {place: values[place] for place in summary.current}, keeps, decreases)
        )
        self._recorder.step(when, keeps, "an iteration of the loop does not keep the invariant", location)
        self._recorder.step(when, decreases, "the measure does not decrease", location)

    def _needs_a_plan(self, start: _Start, state: State, count: int) -> bool:
        """A short loop whose end is known in advance needs no invariant."""
        if start.summary is not None or (_path(state) is start.path and count < _ITERATIONS_UNROLLED):
            return False
        self._aids.plans.setdefault(start.site, Plan())
        self.has_replanned = True
        self._recorder.discard(state.group)
        return True

    # ---- Loops

    def enter_loop(self, instruction: ir.EnterLoop, state: State) -> None:
        frame = state.frame
        key = frame.prefix, instruction.loop
        self._control.enter_loop(instruction, state)
        self._loops.pop(key, None)
        if self._aids.use is None and _site(frame) in self._aids.plans:
            self._cut_short[key] = 0
        elif (invariant := self._invariant_at(state)) is not None:
            header = frame.routine.code[frame.counter + 1]
            assert isinstance(header, ir.Jump)
            live = frame.routine.live[header.target]
            registers = [Place(number) for number in frame.registers if live >> number & 1]
            self._loops[key] = self._start(_site(frame), invariant, state, registers)

    def _iterate_for_examples(self, key: tuple[Position, int]) -> bool:
        """It never asks whether the loop can go on. Loops in loops share one allowance."""
        self._cut_short[key] = count = self._cut_short[key] + 1
        self._unrolled += 1
        if count > (_ITERATIONS_UNROLLED if self._unrolled <= 2 * _ITERATIONS_UNROLLED else 2):
            raise LimitReached(f"a loop may still be running after {count - 1} iterations", limit="iterations")
        return False

    def iterate(self, instruction: ir.Iterate, state: State) -> bool:
        key = state.frame.prefix, instruction.loop
        start, count = self._loops.get(key), state.frame.iterations.get(instruction.loop, (0, None))[0]
        if key in self._cut_short:
            return self._iterate_for_examples(key)
        if start is None or start.summary is None:
            is_cut = start is not None and self._needs_a_plan(start, state, count)
            return is_cut or self._control.iterate(instruction, state)
        del self._loops[key]
        stored = list(self._stored(start, state))
        values = {place: self._read(place, state) for place in [*start.values, *start.summary.current]}
        self._go_round(start, state, values, stored)
        self._recorder.leave_out(state.group)
        return True

    # ---- Recursion

    def call(self, instruction: ir.Call, state: State) -> bool:
        caller = state.frame
        if instruction.callee == caller.routine.name and self._calls:
            own = [frame for frame in _frames(caller) if frame.routine is caller.routine]
            start = self._calls.get(own[0].prefix)
            if start is not None and start.summary is not None and len(own) == 1:
                return self._recurse(instruction, state, start)
            if start is not None and self._needs_a_plan(start, state, len(own)):
                return True
            return self._control.call(instruction, state)
        invariant = self._invariant_at(state)
        site = _site(caller) if invariant is not None else ()
        self._control.call(instruction, state)
        if state.frame is not caller:
            self._calls.pop(state.frame.prefix, None)
            if invariant is not None:
                parameters = [p for each in state.frame.routine.parameters for p in _cells(len(site), each)]
                self._calls[state.frame.prefix] = self._start(site, invariant, state, parameters)
        return True

    def _recurse(self, instruction: ir.Call, state: State, start: _Start) -> bool:
        """The call gives an arbitrary result, which its caller must hand back as it is."""
        routine, depth = state.frame.routine, len(start.site)
        formal = (*routine.results, *routine.parameters)
        if [each.size for each in formal] != [each.size for each in instruction.arguments]:
            raise LimitReached(f"the call of {routine.name} does not pass what it declares")
        actual = dict(zip(formal, instruction.arguments, strict=True))

        def passed(place: Place) -> Place:
            assert place.variable is not None
            return place._replace(variable=actual[place.variable])

        self._go_round(start, state, {place: self._read(passed(place), state) for place in start.values}, [])
        results = []
        for place in [place for each in routine.results for place in _cells(depth, each)]:
            results.append(
                nondeterministic("overapproximation", "the result of a recursive call", bits(8 * place.size))
            )
            self._write(passed(place), state, results[-1])
        start.results.append((_path(state).term, results))
        self._refuse_other_stores(start, state)
        return self._scheduler.go(state, state.frame.counter + 1)

    def _refuse_other_stores(self, start: _Start, state: State) -> None:
        own = set(state.frame.variables.values())
        if any(self._region(place, state) not in own for place in self._stored(start, state)):
            raise LimitReached("the recursion writes to its caller's variables, which an invariant cannot follow")

    def return_(self, instruction: ir.Return, state: State) -> bool:
        start = self._calls.get(state.frame.prefix)
        if start is not None and start.results:
            self._refuse_other_stores(start, state)
            places = [place for each in state.frame.routine.results for place in _cells(len(start.site), each)]
            returned = [self._read(place, state) for place in places]
            for recursed, results in start.results:
                when = T.and_(_path(state).term, recursed)
                same = T.all_of(map(T.eq, returned, results))
                message = "the function changes the result of its recursive call, which an invariant cannot follow"
                self._recorder.step(when, same, message, start.invariant.location)
            recursed = T.any_of(when for when, _ in start.results)
            self._recorder.suppose(T.not_(T.and_(_path(state).term, recursed)))
        return self._control.return_(instruction, state)
