"""Loops and tail recursion whose number of iterations depends on the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from gpuspec.values.base import Fault, Value, boolean, guard_faults, merge_faults
from gpuspec.values.functions import where


@dataclass(frozen=True, kw_only=True)
class Loop:
    """`while condition(*state): state = step(*state)`.

    It is unrolled `max_turns` times, and still running then is a fault, never an assumption.
    Inside `with warpproof.invariant(...)` it is proved by induction instead.
    """

    condition: Callable[..., boolean]
    step: Callable[..., tuple[Value, ...]]
    max_turns: int

    def run(self, *state: Value) -> tuple[Any, ...]:
        trace = tracing.current() or tracing.Trace()
        trace.open_loops += 1
        try:
            return self._unrolled(state) if trace.loop_handler is None else tuple(trace.loop_handler(self, state))
        finally:
            trace.open_loops -= 1

    def _unrolled(self, state: tuple[Value, ...]) -> tuple[Value, ...]:
        for _ in range(self.max_turns):
            running = self.condition(*state)
            if running.term is FALSE:
                break
            state = where(running, self.advance(state), state)
        running = self.condition(*state)
        stuck = FALSE if running.term is FALSE else self._repeats(state)
        endings = {
            Fault("undefined", "a loop that never ends"): T.and_(running.term, stuck),
            Fault("limit", f"a loop of more than {self.max_turns} turns", limit="iterations"): T.and_(
                running.term, T.not_(stuck)
            ),
        }
        faults = merge_faults(running.faults, guard_faults(endings, TRUE))
        return tuple(value.with_faults(faults) for value in state)

    def advance(self, state: tuple[Value, ...]) -> tuple[Value, ...]:
        """One iteration, checked to keep the state's types."""
        after = self.step(*state)
        if not isinstance(after, tuple) or len(after) != len(state):
            raise TypeError(f"a loop's step must return a tuple of {len(state)} values")
        return tuple(old.coerce(new) for old, new in zip(state, after, strict=True))

    def _repeats(self, state: tuple[Value, ...]) -> Term:
        """Whether one more iteration changes nothing. One with a fault has no known result."""
        after = self.advance(state)
        faulty = T.any_of(when for value in after for when in value.faults.values())
        return T.and_(T.not_(faulty), T.all_of(T.eq(old.term, new.term) for old, new in zip(state, after, strict=True)))
