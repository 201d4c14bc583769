"""From a Python claim to its problem."""

import inspect
import warnings
from functools import partial
from typing import Literal

from gpuspec import tracing
from gpuspec.terms import FALSE
from warpproof.core.errors import Stopped
from warpproof.core.obligation import Obligation, Problem, Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result, Verdict
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.source import definition_location, error_location, return_location, source_text
from warpproof.frontends.python.tracer import Tracer, activated

_WRONG_ASSUME = "this is Hypothesis's assume; in a claim, write `from warpproof import assume`"


def _from_hypothesis(error: BaseException) -> bool:
    frames = inspect.getinnerframes(error.__traceback__, 0) if error.__traceback__ else []
    return any(f.function == "assume" and f.frame.f_globals["__name__"].startswith("hypothesis") for f in frames)


def trace_claim(claim: Claim, options: CompileOptions, build: str, *, aided: bool) -> Tracer:
    """Run the body once, inside the current `gpuspec` trace."""
    tracer = Tracer(options, build, aided)
    try:
        with activated(tracer), warnings.catch_warnings():
            warnings.filterwarnings("error", message=".*`assume` outside")
            inputs = {name: tracer.declare(name, *shape) for name, shape in claim.parameters().items()}
            returned = claim.call(inputs)
            if returned is not None or not any(check.kind == "assertion" for check in tracer.checks):
                tracer.require(returned, "assertion", "", return_location(claim.function))
    except Stopped:
        raise
    except (Exception, SystemExit) as error:
        place = error_location(error, claim.function.__code__.co_filename) or definition_location(claim.function)
        raise Stopped(
            _WRONG_ASSUME if _from_hypothesis(error) else f"{type(error).__name__}: {error}", place
        ) from error
    return tracer


def build_problem(claim: Claim, options: CompileOptions, users: tuple[str, ...] = ()) -> Problem:
    if claim.name in users:
        raise Stopped(f"lemmas may not use each other in a circle: {' -> '.join([*users, claim.name])}")
    obligations, tracers, traces = [], [], []
    for build in ("optimised", "debug"):
        with tracing.tracing() as trace:
            plain = trace_claim(claim, options, build, aided=False)
        aided = None
        if plain.has_aids:
            with tracing.tracing():
                aided = trace_claim(claim, options, build, aided=True)
        asserts = any(check.kind == "assertion" for check in plain.checks)
        obligations.append(
            Obligation(
                inputs=tuple(plain.inputs.values()),
                checks=tuple(plain.checks),
                witness=plain.context if asserts else FALSE,
                build=build if plain.calls_compiled_code else "",
                routes=tuple(trace.routes),
                aided_checks=None if aided is None else tuple(aided.checks),
                unsettled=FALSE if aided is None else plain.unsettled,
            )
        )
        tracers += [plain] if aided is None else [plain, aided]
        traces.append(trace)
        if not (plain.calls_compiled_code and options.debug_build):
            break
    used = {name: lemma for tracer in tracers for name, lemma in tracer.lemmas.items()}
    lemmas = {name: build_problem(lemma, options, (*users, claim.name)) for name, lemma in used.items()}
    trusts = [note for trace in traces for note in trace.trusts] + [n for p in lemmas.values() for n in p.trusts]
    return Problem(
        obligations=tuple(obligations),
        lemmas=lemmas,
        assumptions=tuple(tracers[0].assumptions),
        trusts=tuple(dict.fromkeys(trusts)),
        models=tuple({name: None for trace in traces for name in trace.models}),
        caveats=tuple({caveat: None for tracer in tracers for caveat in tracer.caveats}),
        tools=tracers[0].tools,
        warnings=tuple(tracers[0].warnings),
    )


def claim_task(claim: Claim, options: CompileOptions, origin: Literal["catalogue", "python"] = "python") -> Task:
    draft = Result(
        name=claim.name,
        verdict=Verdict.UNKNOWN,
        expected=claim.expected,
        location=definition_location(claim.function),
        origin=origin,
        description=inspect.cleandoc(claim.function.__doc__ or ""),
        statement=source_text(claim.function),
        finding=claim.finding,
        compile_args=options.arguments(),
    )
    return Task(draft, partial(build_problem, claim, options))
