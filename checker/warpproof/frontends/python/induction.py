"""Proving a loop by an invariant and a decreasing measure instead of unrolling it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gpuspec import Loop, Value, boolean, tracing
from gpuspec.terms import build as T
from gpuspec.values.integers import Whole
from warpproof.core.results import Location
from warpproof.frontends.python.source import located
from warpproof.frontends.python.tracer import Tracer, tracer_for

State = tuple[Value, ...]


def _any_state(like: State) -> State:
    return tuple(value.unspecified(f"loop variable {i}", "overapproximation") for i, value in enumerate(like))


class _Induction:
    def __init__(
        self, tracer: Tracer, holds: Callable[..., boolean], decreases: Callable[..., Whole], location: Location
    ) -> None:
        self.tracer, self.holds, self.decreases, self.location = tracer, holds, decreases, location

    def _require(self, condition: boolean, message: str) -> None:
        self.tracer.require(condition, "step", message, self.location)

    def _suppose(self, condition: boolean) -> None:
        self.tracer.context = T.and_(self.tracer.context, condition.term)

    def summarise(self, loop: Loop, entry: State) -> State:
        """Some state in which the invariant holds and the loop has ended."""
        for value in entry:
            self.tracer.require_defined(value, self.location)
        self._require(self.holds(*entry), "the invariant does not hold when the loop starts")
        outside = self.tracer.context
        before = _any_state(entry)
        self._suppose(self.holds(*before))
        running = loop.condition(*before)
        self.tracer.require_defined(running, self.location)
        self._suppose(running)
        after = loop.advance(before)
        for value in after:
            self.tracer.require_defined(value, self.location)
        self._require(self.holds(*after), "an iteration of the loop does not keep the invariant")
        measure = self.decreases(*after)
        if not isinstance(measure, Whole):
            raise TypeError("decreases must give an integer")
        self._require((measure >= 0) & (measure < self.decreases(*before)), "the measure does not decrease")
        self.tracer.context = outside
        final = _any_state(entry)
        self._suppose(self.holds(*final) & ~loop.condition(*final))
        return final


@contextmanager
def invariant(holds: Callable[..., boolean], *, decreases: Callable[..., Whole]) -> Iterator[None]:
    """Prove each `Loop` that runs in this block by induction. Both functions take the loop's state.

    `holds` must be true at the start and after each iteration; `decreases` must fall in each iteration and stay at or
    above zero. After the loop, only `holds` and the end of the loop's condition are known.
    """
    tracer, trace = tracer_for("invariant"), tracing.current()
    assert trace is not None
    tracer.has_aids = True
    induction = _Induction(tracer, holds, decreases, located(holds.__code__.co_filename, holds.__code__.co_firstlineno))

    def handle(loop: Loop, state: State) -> Any:
        trace.loop_handler = None  # a loop inside this one is unrolled
        try:
            return induction.summarise(loop, state)
        finally:
            trace.loop_handler = handle

    outer, trace.loop_handler = trace.loop_handler, handle if tracer.aided else None
    try:
        yield
    finally:
        trace.loop_handler = outer
