"""Which threads run next. It is always those earliest in the code, so that they catch up with the others."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.simt.groups import Group, PerThread, Position
from warpproof.simt.memory.regions import Region
from warpproof.simt.program import Destination, Variable
from warpproof.simt.states import Frame, State


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """A state that has come to a warp operation, with its operands."""

    state: State
    name: str  # the instruction's
    operands: list[PerThread]
    destinations: tuple[Destination, ...]
    needs: int  # a bit for each thread that surely must come too
    finish: Callable[[list["Arrival"]], None]  # executes it, for these arrivals together
    meets_elsewhere: bool  # whether the others may come to another instruction of the same name


@dataclass(frozen=True, kw_only=True, eq=False)
class Blocked:
    """A state that waits for what other threads do to memory."""

    state: State
    may_go_on: Callable[[], Term]  # TRUE if `go_on` would get some of its threads further
    go_on: Callable[[], None]
    # For when no thread surely can go on. It is told on which inputs another still might.
    give_up: Callable[[Term], None]
    must_wait: bool  # else it only lets the others go first


class Scheduler:
    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        self._order: list[Position] = []
        self._ready: dict[Position, list[State]] = {}
        self._waiting: dict[Position, Arrival] = {}  # at a warp operation
        self._parked: dict[Position, State] = {}  # at a barrier
        self._blocked: list[Blocked] = []
        self._aside: list[State] = []

    @property
    def is_idle(self) -> bool:
        """Whether the running state is the only one."""
        return not (self._ready or self._waiting or self._parked or self._blocked)

    def go(self, state: State, counter: int) -> bool:
        state.frame.counter = counter
        position = state.position
        if position not in self._ready:
            heapq.heappush(self._order, position)
        self._ready.setdefault(position, []).append(state)
        return True

    def next_states(self) -> list[State]:
        """Those at the earliest position; none if every thread has exited or is waiting."""
        return self._ready.pop(heapq.heappop(self._order)) if self._order else []

    def call_in_progress(self, prefix: Position) -> dict[Variable, Region] | None:
        """The variables of the call at this place, if other threads are still inside it."""
        others = [*self._parked.values(), *[arrival.state for arrival in self._waiting.values()]]
        others += [*self._aside, *[each.state for each in self._blocked]]
        others += [states[0] for position, states in self._ready.items() if position[: len(prefix)] == prefix]
        for state in others:
            frame: Frame | None = state.frame
            while frame is not None and len(frame.prefix) > len(prefix):
                frame = frame.caller
            if frame is not None and frame.prefix == prefix:
                return frame.variables
        return None

    def rejoins(self, state: State) -> bool:
        """If threads wait at this state's instruction, has both come to it again as one."""
        position = state.position
        others = [self._waiting.pop(position).state] if position in self._waiting else []
        others += [self._parked.pop(position)] if position in self._parked else []
        if self._blocked:
            others += [each.state for each in self._blocked if each.state.position == position]
            self._blocked = [each for each in self._blocked if each.state.position != position]
        for each in [*others, state] if others else ():
            self.go(each, state.frame.counter)
        return bool(others)

    @contextmanager
    def aside(self, state: State) -> Iterator[None]:
        """For a trial run from this state. Only what the trial starts is ready meanwhile, and is then forgotten."""
        order, ready, aside = self._order, self._ready, self._aside
        self._order, self._ready, self._aside = [], {}, [state, *[states[0] for states in ready.values()]]
        try:
            yield
        finally:
            self._order, self._ready, self._aside = order, ready, aside

    def block(self, blocked: Blocked) -> None:
        self._blocked.append(blocked)

    def wake(self) -> bool:
        """Lets the blocked states go on that surely can."""
        self._blocked = [each for each in self._blocked if each.state.group.living() is not None]
        woken = False
        for each in self._blocked.copy():
            if each.may_go_on() is TRUE:
                self._blocked.remove(each)
                each.go_on()
                woken = True
        return woken

    def held(self) -> list[Group]:
        """The threads that may yet come to a barrier, once `next_rendezvous` gives nothing."""
        return [each.state.group for each in self._blocked] + [each.state.group for each in self._waiting.values()]

    def give_up(self, *, barriers_are_held: bool) -> bool:
        """Once nothing else can move, one blocked state must. False if there is none."""
        if not self._blocked:
            return False
        hopes = {each: each.may_go_on() for each in self._blocked}
        first = min(self._blocked, key=lambda each: (each.must_wait, hopes[each] is FALSE, each.state.position))
        self._blocked.remove(first)
        moves = [hopes[each] for each in self._blocked]
        if barriers_are_held or self._waiting:  # on some inputs, those that they wait for are not blocked
            moves += [T.not_(each.state.group.anyone()) for each in self._blocked]
        first.give_up(T.any_of(moves))
        return True

    def park(self, state: State) -> None:
        self._parked[state.position] = state

    def take_parked(self) -> list[State]:
        """The earliest first."""
        return [self._parked.pop(position) for position in sorted(self._parked)]

    def waits(self, arrival: Arrival) -> bool:
        """Puts the arrival aside, if others may yet come."""
        missing = arrival.needs & ~arrival.state.group.mask
        ready = (state for states in self._ready.values() for state in states)
        is_held = any(arrival.needs & each.state.group.mask for each in self._blocked)
        if self._waiting or is_held or (missing and any(missing & state.group.mask for state in ready)):
            self._waiting[arrival.state.position] = arrival
            return True
        return False

    def next_rendezvous(self) -> list[Arrival]:
        """Once no state is ready: the smallest complete rendezvous, or else the earliest arrival, if there is any."""
        waiting = [self._waiting[position] for position in sorted(self._waiting)]
        blocked = reduce(or_, [each.state.group.mask for each in self._blocked], 0)
        chosen, held = _smallest_complete(waiting, blocked), 0
        if not chosen:
            firsts = {thread - thread % self._lanes for each in self._blocked for thread in each.state.group.paths}
            held = sum((1 << self._lanes) - 1 << first for first in firsts)
            waiting = [part for each in waiting if (part := _only(each, ~held)) is not None]
            chosen = _smallest_complete(waiting, 0) or waiting[:1]
        for arrival in chosen:
            position = arrival.state.position
            whole = self._waiting.pop(position)
            if whole is not arrival and (rest := _only(whole, held)) is not None:
                self._waiting[position] = rest
        return chosen


def _only(arrival: Arrival, warps: int) -> Arrival | None:
    """Its threads that are in this mask of whole warps."""
    group = arrival.state.group
    if not group.mask & ~warps:
        return arrival
    paths = {thread: path for thread, path in group.paths.items() if warps >> thread & 1}
    return replace(arrival, state=arrival.state.fork(Group(paths)), needs=arrival.needs & warps) if paths else None


def _smallest_complete(waiting: list[Arrival], blocked: int) -> list[Arrival]:
    complete = [arrivals for first in waiting if (arrivals := _rendezvous(first, waiting)) is not None]
    return min((some for some in complete if not any(each.needs & blocked for each in some)), key=len, default=[])


def _rendezvous(first: Arrival, waiting: list[Arrival]) -> list[Arrival] | None:
    """The arrivals that `first` must execute with, unless one that it needs waits for something else."""
    arrivals, here, needs = [first], first.state.group.mask, first.needs
    while other := next((each for each in waiting if each.state.group.mask & needs & ~here), None):
        if not first.meets_elsewhere or other.name != first.name or other.state.group.mask & here:
            return None
        arrivals.append(other)
        here, needs = here | other.state.group.mask, needs | other.needs
    return arrivals
