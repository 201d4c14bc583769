"""Writing the summary: where the thread is, and what happens there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.core.limits import Limit
from warpproof.core.results import Location
from warpproof.kernels.summary import Event, Failure, Loop, Requirement, Summary, Use
from warpproof.kernels.thread.state import State

E = TypeVar("E", bound=Event)


class Record:
    def __init__(self, summary: Summary, valid: Term, rules_out: Callable[[Term], bool]) -> None:
        self.summary = summary
        self.location: Location | None = None
        self.loops: tuple[Loop, ...] = ()
        self.exited = FALSE  # when the thread has left the kernel
        self.last_exit = 0  # how many events came before the last way out
        self._outer = valid  # the guard at the root of the current tree of paths
        self._rules_out = rules_out

    def guard(self, state: State) -> Term:
        return T.and_(self._outer, state.path.widened().term)

    def add(self, event_type: type[E], state: State, when: Term = TRUE, **fields: Any) -> E:
        events, guard = self.summary.events, T.and_(self.guard(state), when)
        event = event_type(order=len(events), guard=guard, loops=self.loops, location=self.location, **fields)
        events.append(event)
        return event

    def require(self, state: State, holds: Term, failure: Failure, message: str, limit: Limit | None = None) -> None:
        if holds is not TRUE:
            self.add(Requirement, state, holds=holds, failure=failure, message=message, limit=limit)

    def dead_end(self, state: State, failure: Failure, message: str, limit: Limit | None = None) -> None:
        """No thread may get here, so what follows is as if none did."""
        self.require(state, FALSE, failure, message, limit)
        state.path.kill()

    def use(self, state: State, value: Term, purpose: str) -> None:
        if value.value is None:
            self.add(Use, state, value=value, purpose=purpose)

    def never(self, state: State, condition: Term) -> bool:
        """Whether the condition is shown to be false here. If so that is required too, so the proof includes it."""
        if not self._rules_out(T.and_(self.guard(state), condition)):
            return False
        self.require(state, T.not_(condition), "limit", "a step of the proof does not hold", "invariant")
        return True

    def leave(self, state: State) -> None:
        """The thread will do nothing more."""
        self.exited, self.last_exit = T.or_(self.exited, self.guard(state)), len(self.summary.events)

    @contextmanager
    def inside(self, guard: Term, loop: Loop | None = None) -> Iterator[None]:
        """For a new tree of paths."""
        before = self._outer, self.loops
        self._outer, self.loops = guard, self.loops if loop is None else (*self.loops, loop)
        try:
            yield
        finally:
            self._outer, self.loops = before

    def checkpoint(self) -> Callable[[], None]:
        """Gives a function that forgets what has been recorded since."""
        length, exited, caveats = len(self.summary.events), self.exited, self.summary.caveats.copy()

        def restore() -> None:
            del self.summary.events[length:]
            self.exited, self.summary.caveats = exited, caveats.copy()

        return restore
