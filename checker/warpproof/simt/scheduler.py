"""Which threads run next. It is always those earliest in the code, so that they catch up with the others."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

from warpproof.simt.groups import PerThread, Position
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


class Scheduler:
    def __init__(self) -> None:
        self._order: list[Position] = []
        self._ready: dict[Position, list[State]] = {}
        self._waiting: dict[Position, Arrival] = {}  # at a warp operation
        self._parked: dict[Position, State] = {}  # at a barrier

    @property
    def is_idle(self) -> bool:
        """Whether the running state is the only one."""
        return not (self._ready or self._waiting or self._parked)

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
        other = self._waiting.pop(position).state if position in self._waiting else self._parked.pop(position, None)
        return other is not None and self.go(other, state.frame.counter) and self.go(state, state.frame.counter)

    def park(self, state: State) -> None:
        self._parked[state.position] = state

    def take_parked(self) -> list[State]:
        """The earliest first."""
        return [self._parked.pop(position) for position in sorted(self._parked)]

    def waits(self, arrival: Arrival) -> bool:
        """Puts the arrival aside, if others may yet come."""
        missing = arrival.needs & ~arrival.state.group.mask
        ready = (state for states in self._ready.values() for state in states)
        if self._waiting or (missing and any(missing & state.group.mask for state in ready)):
            self._waiting[arrival.state.position] = arrival
            return True
        return False

    def next_rendezvous(self) -> list[Arrival]:
        """Once no state is ready: the smallest complete rendezvous, or else the earliest arrival, if there is any."""
        waiting = [self._waiting[position] for position in sorted(self._waiting)]
        complete = [arrivals for first in waiting if (arrivals := _rendezvous(first, waiting)) is not None]
        chosen = min(complete, key=len, default=waiting[:1])
        for arrival in chosen:
            del self._waiting[arrival.state.position]
        return chosen


def _rendezvous(first: Arrival, waiting: list[Arrival]) -> list[Arrival] | None:
    """The arrivals that `first` must execute with, unless one that it needs waits for something else."""
    arrivals, here, needs = [first], first.state.group.mask, first.needs
    while other := next((each for each in waiting if each.state.group.mask & needs & ~here), None):
        if not first.meets_elsewhere or other.name != first.name or other.state.group.mask & here:
            return None
        arrivals.append(other)
        here, needs = here | other.state.group.mask, needs | other.needs
    return arrivals
