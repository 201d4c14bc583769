"""The traces of a claim and of its lemmas. A claim is traced late and often, and must have one meaning throughout."""

import inspect
import itertools
import warnings
from types import FunctionType
from typing import NamedTuple, cast

from gpuspec import tracing
from warpproof.core.errors import Stopped, Unsupported
from warpproof.core.options import CompileOptions
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.source import definition_location, error_location, return_location
from warpproof.frontends.python.state import Snapshot
from warpproof.frontends.python.tracer import Tracer, activated

_CHANGED = (
    "`{name}` changed after this claim was defined, so the claim has two meanings. "
    "Pass the value with @claim(over=...), or as an argument of a function that makes the claim"
)
_ITERATOR = "this claim can read an iterator through `{name}`, and the first trace would use it up; make it a list"
_UNREPEATABLE = (
    "this claim says something else each time that it is traced. "
    "It may not change, or draw random numbers for, what it reads; compute such values outside it"
)
_WRONG_ASSUME = "this is Hypothesis's assume; in a claim, write `from warpproof import assume`"


def _from_hypothesis(error: BaseException) -> bool:
    frames = inspect.getinnerframes(error.__traceback__, 0) if error.__traceback__ else []
    return any(f.function == "assume" and f.frame.f_globals["__name__"].startswith("hypothesis") for f in frames)


def _run_body(claim: Claim, tracer: Tracer) -> None:
    try:
        with activated(tracer), warnings.catch_warnings():
            warnings.filterwarnings("error", message=".*`assume` outside")
            inputs = {name: tracer.declare(name, *shape) for name, shape in claim.parameters().items()}
            returned = claim.call(inputs)
            if returned is not None or not tracer.says_something:
                tracer.require(returned, "assertion", "", return_location(claim.function))
    except Stopped:
        raise
    except (Exception, SystemExit) as error:
        place = error_location(error, claim.function.__code__.co_filename) or definition_location(claim.function)
        raise Stopped(
            _WRONG_ASSUME if _from_hypothesis(error) else f"{type(error).__name__}: {error}", place
        ) from error


def snapshot(claim: Claim) -> Snapshot:
    return Snapshot(cast(FunctionType, claim.function), claim.fixed)


def _refusal(claim: Claim, message: str) -> Unsupported:
    return Unsupported(message, definition_location(claim.function))


def is_same_claim(a: Claim, b: Claim) -> bool:
    return a.name == b.name and a.function is b.function and a.fixed == b.fixed


class Traced(NamedTuple):
    claim: Claim
    tracer: Tracer
    trace: tracing.Trace
    may_vary: bool = False  # it changed the state that it reads, or can draw random numbers


class Traces:
    def __init__(self, options: CompileOptions) -> None:
        self._options = options
        self._plain: list[Traced] = []

    def plain(self, claim: Claim, build: str) -> Traced:
        """The claim as stated. It is kept, so that the term that a lemma supplies is the very term that is proved."""
        for known in self._plain:
            if known.tracer.build == build and is_same_claim(known.claim, claim):
                return known
        if claim.definition is not None and (name := claim.definition.changed_variable()) is not None:
            raise _refusal(claim, _CHANGED.format(name=name))
        before = snapshot(claim)
        if before.iterators:
            raise _refusal(claim, _ITERATOR.format(name=before.iterators[0]))
        traced = self._trace(claim, build, aided=False)
        changes_state = next(before.changes_to(snapshot(claim)), None) is not None
        if changes_state:
            self.require_repeatable(traced)
        self._plain.append(traced._replace(may_vary=changes_state or before.is_unrepeatable))
        return self._plain[-1]

    def aided(self, plain: Traced) -> Traced:
        """The claim with its invariants and lemmas in effect."""
        aided = self._trace(plain.claim, plain.tracer.build, aided=True)
        if aided.tracer.inputs != plain.tracer.inputs:
            raise _refusal(plain.claim, _UNREPEATABLE)
        self.require_repeatable(plain)
        return aided

    def require_repeatable(self, plain: Traced) -> None:
        first, again = plain.tracer, self._trace(plain.claim, plain.tracer.build, aided=False).tracer
        if (again.inputs, again.checks, again.context) != (first.inputs, first.checks, first.context):
            raise _refusal(plain.claim, _UNREPEATABLE)

    def _trace(self, claim: Claim, build: str, *, aided: bool) -> Traced:
        tracer = Tracer(self._options, build, aided, statement_of=lambda lemma: self.plain(lemma, build).tracer)
        with tracing.tracing() as trace:
            trace.serials = itertools.count(1)  # also inside another trace, so that the same body gives the same terms
            _run_body(claim, tracer)
        return Traced(claim, tracer, trace)
