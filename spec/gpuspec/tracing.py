"""The record of one trace: its nondeterministic values, and the models and trust notes that it used."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from gpuspec.terms import Op, Sort, Symbol, SymbolKind, Term, make, rebuild, transform
from gpuspec.terms import build as T

Chooser = Callable[[SymbolKind, str, Sort], Term]


class Route(NamedTuple):
    """Where each output lane or byte of one shuffle or permute came from; reports draw it."""

    kind: Literal["lanes", "bytes"]
    label: str
    sources: tuple[Term, ...]


class ModelCall(NamedTuple):
    model: Any
    arguments: dict[str, Any]  # typed, with the defaults filled in


@dataclass
class Trace:
    serials: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    models: dict[str, None] = field(default_factory=dict)
    trusts: dict[str, None] = field(default_factory=dict)
    routes: list[Route] = field(default_factory=list)
    open_loops: int = 0
    loop_handler: Callable[..., Any] | None = None  # replaces unrolling while a claim gives an invariant


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)
_watched: ContextVar[list[ModelCall] | None] = ContextVar("watched", default=None)
_chooser: ContextVar["Chooser | None"] = ContextVar("chooser", default=None)
_serials_outside_traces = itertools.count(-1, -1)
_MAX_ROUTES = 16


def current() -> Trace | None:
    return _current.get()


@contextmanager
def tracing() -> Iterator[Trace]:
    """Nondeterministic values are numbered anew in each outermost trace, so a claim gives the same terms every time.

    A term kept from one trace must pass through `refreshed` before another uses it.
    """
    outer = current()
    trace = Trace() if outer is None else Trace(outer.serials)
    token = _current.set(trace)
    try:
        yield trace
    finally:
        _current.reset(token)


@contextmanager
def resumed(trace: Trace) -> Iterator[None]:
    token = _current.set(trace)
    try:
        yield
    finally:
        _current.reset(token)


def apart() -> AbstractContextManager[None]:
    """Nothing that happens here touches the current trace, not even its numbering."""
    return resumed(Trace())


def fresh_symbol(kind: SymbolKind, name: str) -> Symbol:
    trace = current()
    return Symbol(name, kind, next(_serials_outside_traces if trace is None else trace.serials))


def nondeterministic(kind: SymbolKind, name: str, sort: Sort) -> Term:
    """A nondeterministic value: one that the vendor leaves open, independent of every other.

    Counterexamples show `name`.
    """
    chooser = _chooser.get()
    return T.var(fresh_symbol(kind, name), sort) if chooser is None else chooser(kind, name, sort)


@contextmanager
def choosing(chooser: Chooser) -> Iterator[None]:
    """Has `choice` ask this function, which may give a value that it has given before."""
    token = _chooser.set(chooser)
    try:
        yield
    finally:
        _chooser.reset(token)


def refreshed(roots: Sequence[Term]) -> list[Term]:
    """The same terms with fresh nondeterministic values, as for another execution."""
    fresh: dict[Symbol, Symbol] = {}

    def step(term: Term, args: tuple[Term, ...]) -> Term:
        if term.op not in (Op.VAR, Op.ELEMENT) or term.param.kind == "input":
            return rebuild(term, args)
        if term.param not in fresh:
            fresh[term.param] = fresh_symbol(term.param.kind, term.param.name)
        return make(term.op, term.sort, args, fresh[term.param])

    return transform(roots, step)


def trust(note: str) -> None:
    """Have the result say that it rests on something unchecked, such as a model made from documents alone."""
    if (trace := current()) is not None:
        trace.trusts[note] = None


def record_route(kind: Literal["lanes", "bytes"], label: str, sources: Sequence[Term]) -> None:
    if (trace := current()) is not None and len(trace.routes) < _MAX_ROUTES:
        trace.routes.append(Route(kind, label, tuple(sources)))


@contextmanager
def watching() -> Iterator[list[ModelCall]]:
    """Collect the calls of models in any trace, callers first, so that real code can be run on the same arguments."""
    calls: list[ModelCall] = []
    token = _watched.set(calls)
    try:
        yield calls
    finally:
        _watched.reset(token)


def record_call(model: Any, arguments: dict[str, Any]) -> None:
    if (calls := _watched.get()) is not None:
        calls.append(ModelCall(model, arguments))


choice, refresh_choices = nondeterministic, refreshed  # the names that were released
