"""From a Python claim to its problem."""

import inspect
from functools import partial
from typing import Literal

from gpuspec import tracing
from gpuspec.terms import FALSE
from warpproof.core.errors import Stopped, Unsupported
from warpproof.core.obligation import Obligation, Problem, Task, unless_the_host_differs
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result, Verdict
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.source import definition_location, source_text
from warpproof.frontends.python.traces import Traced, Traces, is_same_claim


def _obligation(stated: Traced, aided: Traced | None) -> Obligation:
    plain = stated.tracer
    own = Obligation(
        inputs=tuple(plain.inputs.values()),
        checks=tuple(plain.checks),
        witness=plain.context if plain.says_something else FALSE,
        build=plain.build if plain.calls_compiled_code else "",
        routes=tuple(stated.trace.routes),
        aided_checks=None if aided is None else tuple(aided.tracer.checks),
        unsettled=FALSE if aided is None else plain.unsettled,
    )
    if plain.completes is None:
        return own
    if aided is not None:
        raise Unsupported(
            "a claim with buffers takes no lemma or invariant", definition_location(stated.claim.function)
        )
    with tracing.resumed(stated.trace):
        return plain.completes(own)


def _lemmas_used(aided: list[Traced]) -> dict[str, Claim]:
    """A lemma that is defined inside the claim is a new one in each build."""
    used: dict[str, Claim] = {}
    for traced in aided:
        for name, lemma in traced.tracer.lemmas.items():
            if not is_same_claim(used.setdefault(name, lemma), lemma):
                used[f"{name} ({traced.tracer.build} build)"] = lemma
    return used


def _problem(claim: Claim, options: CompileOptions, traces: Traces, users: tuple[str, ...]) -> Problem:
    if claim.name in users:
        raise Stopped(f"lemmas may not use each other in a circle: {' -> '.join([*users, claim.name])}")
    stated = [traces.plain(claim, "optimised")]
    if stated[0].tracer.calls_compiled_code and (options.debug_build or stated[0].tracer.needs_debug_build):
        stated.append(traces.plain(claim, "debug"))
    stated += [traces.plain(claim, build) for build in stated[0].tracer.other_builds]
    if len(stated) > 1 and any(each.may_vary for each in stated):
        traces.require_repeatable(stated[0])
    aids = [traces.aided(each) if each.tracer.has_aids else None for each in stated]
    aided = [each for each in aids if each is not None]
    lemmas = {
        name: _problem(lemma, options, traces, (*users, claim.name)) for name, lemma in _lemmas_used(aided).items()
    }
    obligations = unless_the_host_differs(list(map(_obligation, stated, aids)))
    trusts = [note for each in stated for note in each.trace.trusts] + [n for p in lemmas.values() for n in p.trusts]
    caveats = [caveat for each in [*stated, *aided] for caveat in each.tracer.caveats]
    return Problem(
        obligations=obligations,
        lemmas=lemmas,
        assumptions=tuple(stated[0].tracer.assumptions),
        trusts=tuple(dict.fromkeys(trusts)),
        models=tuple({name: None for each in stated for name in each.trace.models}),
        caveats=tuple(dict.fromkeys([*caveats, *(caveat for lemma in lemmas.values() for caveat in lemma.caveats)])),
        checked=tuple(stated[0].tracer.checked),
        tools=stated[0].tracer.tools,
        archs=tuple(stated[0].tracer.archs),
        warnings=tuple(stated[0].tracer.warnings),
    )


def build_problem(claim: Claim, options: CompileOptions) -> Problem:
    return _problem(claim, options, Traces(options), ())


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
