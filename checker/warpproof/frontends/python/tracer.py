"""Running a claim's body on symbolic values, and what the body may call: assume, check, arbitrary."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, overload

from gpuspec import Lanes, Value, boolean, tracing
from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.core.obligation import Check, CheckKind, Input, Obligation, Typed
from warpproof.core.options import CompileOptions
from warpproof.core.results import Location
from warpproof.frontends.python.source import caller_location

if TYPE_CHECKING:
    from warpproof.frontends.python.claim import Claim

V = TypeVar("V", bound=Value)
Condition = boolean | bool | Lanes[boolean] | tuple["Condition", ...] | list[boolean]


def _typed(value: Value | None) -> Typed | None:
    return None if value is None else Typed(type(value).__name__, value.term)


def conditions(condition: Any) -> Iterator[tuple[int | None, boolean]]:
    """The single conditions in a condition, lanes of them, or a sequence of either; each with its lane."""
    if isinstance(condition, tuple | list):
        for part in condition:
            yield from conditions(part)
    elif isinstance(condition, Lanes):
        yield from enumerate(map(boolean.coerce, condition))
    elif isinstance(condition, boolean | bool):
        yield None, boolean.coerce(condition)
    else:
        given = "nothing" if condition is None else f"a {type(condition).__name__}"
        raise TypeError(f"expected a condition, such as a == b, and got {given}")


@dataclass
class Tracer:
    compile: CompileOptions
    build: str = "optimised"  # the build of any compiled function that the claim calls
    aided: bool = False  # whether invariants and lemmas take effect
    statement_of: Callable[["Claim"], "Tracer"] = field(kw_only=True)  # a lemma, as stated for this build
    context: Term = TRUE  # all that is assumed so far
    unsettled: Term = FALSE  # as in `Obligation`
    inputs: dict[str, Input] = field(default_factory=dict)
    input_types: dict[str, type[Value]] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    assumptions: dict[str, None] = field(default_factory=dict)
    lemmas: dict[str, "Claim"] = field(default_factory=dict)
    tools: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)
    shared: dict[type, object] = field(default_factory=dict)  # what compiled functions keep from call to call
    caveats: dict[str, None] = field(default_factory=dict)
    archs: dict[str, None] = field(default_factory=dict)  # that its compiled functions are compiled for
    checked: dict[str, None] = field(default_factory=dict)  # as in `Result`
    # Set by a buffer or a launch: from the claim's own checks to those of its launches too.
    completes: Callable[[Obligation], Obligation] | None = None
    has_launch: bool = False  # so it needs no assertion
    needs_debug_build: bool = False  # even if the run does not ask for one
    other_builds: dict[str, None] = field(default_factory=dict)  # of its kernels, which it is traced for too
    has_aids: bool = False
    calls_compiled_code: bool = False  # set by compiled functions; the claim is then traced for each build

    @property
    def says_something(self) -> bool:
        return self.has_launch or any(check.kind == "assertion" for check in self.checks)

    def require_defined(self, value: Value, location: Location | None, thread: int | None = None) -> None:
        # Undefined behaviour comes last: it is only real where the rest of the value has a meaning.
        for fault, when in sorted(value.faults.items(), key=lambda item: item[0].kind == "undefined"):
            self.add(
                T.not_(when), fault.kind, fault.reason, location, thread=thread, cause=fault.cause, limit=fault.limit
            )

    def add(self, holds: Term, kind: CheckKind, message: str, location: Location | None, **details: Any) -> None:
        check = Check(reached=self.context, holds=holds, kind=kind, message=message, location=location, **details)
        self.checks.append(check)

    def require(self, condition: Any, kind: CheckKind, message: str, location: Location | None) -> None:
        for lane, whole in conditions(condition):
            self.require_defined(whole, location, lane)
            pending = [whole]
            while pending:
                part = pending.pop()
                if hasattr(part, "parts"):
                    pending += reversed(part.parts)
                    continue
                got, relation, wanted = getattr(part, "sides", (None, "==", None))
                said = (
                    message if relation == "==" else "; ".join(filter(None, [message, f"needs got {relation} wanted"]))
                )
                self.add(part.term, kind, said, location, thread=lane, got=_typed(got), wanted=_typed(wanted))

    def assume(self, condition: Any, location: Location) -> None:
        for lane, part in conditions(condition):
            self.require_defined(part, location, lane)
            cut_short = T.any_of(when for fault, when in part.faults.items() if fault.kind != "undefined")
            self.unsettled = T.or_(self.unsettled, T.and_(self.context, cut_short))
            self.context = T.and_(self.context, part.term)
        self.assumptions[location.text] = None

    def declare(self, name: str, kind: type[Value], lanes: int | None) -> Any:
        if name in self.inputs:
            raise ValueError(f"the claim has two inputs named {name}")
        if not (isinstance(kind, type) and issubclass(kind, Value) and hasattr(kind, "sort")):
            raise TypeError(f"{name} needs a type such as u32, f32 or Lanes[u32], not {kind!r}")
        values = [kind.variable(name)] if lanes is None else [kind.variable(f"{name}[{i}]") for i in range(lanes)]
        terms = tuple(value.term for value in values)
        self.inputs[name] = Input(name=name, type=kind.__name__, variables=terms, lanes=lanes is not None)
        self.input_types[name] = kind
        return values[0] if lanes is None else Lanes(values)


_current: ContextVar[Tracer | None] = ContextVar("tracer", default=None)


def active_tracer() -> Tracer | None:
    return _current.get()


def tracer_for(caller: str) -> Tracer:
    tracer = active_tracer()
    if tracer is None:
        raise RuntimeError(f"warpproof.{caller} works only inside a @claim, while it is being proved")
    return tracer


@contextmanager
def activated(tracer: Tracer) -> Iterator[None]:
    token = _current.set(tracer)
    try:
        yield
    finally:
        _current.reset(token)


def outside_loops(caller: str) -> Tracer:
    """A loop's functions also run for iterations that never happen, where no assumption or assertion belongs."""
    tracer, trace = tracer_for(caller), tracing.current()
    if trace is not None and trace.open_loops:
        raise RuntimeError(f"{caller} cannot stand inside a Loop; carry a boolean in its state, and use that after it")
    return tracer


def assume(condition: Condition) -> None:
    """Leave out, from here on, the inputs for which the condition is false."""
    outside_loops("assume").assume(condition, caller_location())


def check(condition: Condition, message: str = "") -> None:
    """Assert a condition here, as `return` does at the end."""
    if not isinstance(message, str):
        raise TypeError("check takes one condition and then a message; join two conditions with &, or check each")
    outside_loops("check").require(condition, "assertion", message, caller_location())


@overload
def arbitrary(kind: type[V], name: str) -> V: ...
@overload
def arbitrary(kind: type[V], name: str, *, lanes: int) -> Lanes[V]: ...
def arbitrary(kind: type[V], name: str, *, lanes: int | None = None) -> Any:
    """One more input, for when its type or its number of lanes is computed."""
    return tracer_for("arbitrary").declare(name, kind, lanes)
