"""From a problem to its verdict."""

import contextlib
from dataclasses import replace

from warpproof.core.errors import LimitReached, Stopped, Unsupported
from warpproof.core.obligation import Check, Obligation, Problem
from warpproof.core.results import Result, Routing, Verdict
from warpproof.prover.counterexamples import routings
from warpproof.prover.outcome import Found
from warpproof.prover.refutation import Failures, Refutation, is_real
from warpproof.prover.search import STEPS, Search
from warpproof.solvers.session import Session

_LAST_LOOK = 3.0
# The prover's own steps that no solver checks.
_TRUSTED = {
    "normalisation": "warpproof's rewriting, normal forms and interval analysis",
    "enumeration": "warpproof's NumPy evaluator, which tried every input",
    "lifting": "warpproof's case splits and its translation from bit-vectors to integer inequalities",
    "splitting": "warpproof's split on the values of one input",
    "ordering": "warpproof's reading of comparisons and selections over the real numbers",
    "induction": "warpproof's rules for invariants and lemmas",
}


class _Vacuous(Stopped):
    verdict = Verdict.VACUOUS


def _undecided(check: Check) -> Stopped:
    return (Unsupported if check.kind == "unsupported" else LimitReached)(check.message, check.location)


def _last_look(failures: Failures, search: Search) -> Found | None:
    """A short search for a real failure, once a proof is out of reach."""
    with search.session.at_most(_LAST_LOOK), contextlib.suppress(LimitReached):
        return search.find(failures.real)
    return None


def _settle(failures: Failures, found: Found, search: Search) -> Refutation:
    """A failure was found: a refutation if there is a real one, else the reason that stops the claim."""
    check = failures.first_at(found.point)
    if not is_real(check):
        real = _last_look(failures, search)
        if real is None:
            raise _undecided(check)
        found = real
        failures.first_at(found.point)
    return failures.refute(found, search)


def _aided_gap(problem: Problem, obligation: Obligation, search: Search) -> Stopped | None:
    """Why the claim's invariants and lemmas do not prove it, or None if they do."""
    for name, lemma in problem.lemmas.items():
        try:
            if _decide(lemma, search)[0] is not None:
                return LimitReached(f"its lemma {name} is refuted")
        except Stopped as stop:
            kind = Stopped if stop.verdict is Verdict.ERROR else LimitReached
            return kind(f"its lemma {name} is not proved: {stop}", stop.location)
    aided = Failures(replace(obligation, checks=obligation.aided_checks or ()))
    found = search.find(aided.each, aided.witness)
    if found is None:
        search.used["induction"] = None
        return None
    check = aided.first_at(found.point)
    weak = "the invariants and lemmas given do not imply this"
    return LimitReached(weak, check.location) if is_real(check) else _undecided(check)


def _refutation(problem: Problem, failures: Failures, search: Search) -> Refutation | None:
    if failures.obligation.aided_checks is None:
        found = search.find(failures.each, failures.witness)
        return None if found is None else _settle(failures, found, search)
    found = search.sample(failures.real)
    if found is None:
        gap = _aided_gap(problem, failures.obligation, search)
        if gap is None:
            return None
        found = _last_look(failures, search)
        if found is None:
            raise gap
    return _settle(failures, found, search)


def _witness(failures: Failures, search: Search) -> list[Routing]:
    """Shows that the claim says something. Returns its shuffles and permutes at an input that it covers."""
    try:
        found = search.sample([failures.witness], 0.0005) or search.find([failures.witness])
        if found is None and search.find([failures.unsettled]) is not None:
            raise LimitReached("they use a loop that needs more turns")
    except LimitReached as limit:
        raise LimitReached(
            f"no failure exists, but it is open whether any input meets the assumptions: {limit}"
        ) from None
    if found is None:
        raise _Vacuous("no input meets the assumptions and reaches an assertion")
    failures.confirm_witness(found.point)
    return routings(failures.obligation, found.point, failures.memory.arrays(found.point))


def _decide(problem: Problem, search: Search) -> tuple[Refutation | None, list[Routing]]:
    builds = [Failures(obligation) for obligation in problem.obligations]
    if not builds:
        raise Stopped("the claim has nothing to prove")
    stopped = None
    for failures in builds:
        try:
            refutation = _refutation(problem, failures, search)
        except (LimitReached, Unsupported) as stop:
            stopped = stopped or stop
            continue
        if refutation is not None:
            if stopped is not None and refutation.counterexample.build == "debug":
                # Only a failure in the debug build alone shows undefined behaviour.
                refutation = refutation._replace(counterexample=replace(refutation.counterexample, build=""))
            return refutation, refutation.routings
    if stopped is not None:
        raise stopped
    routes = [_witness(failures, search) for failures in builds]
    return None, routes[0]


def _hint(stop: Stopped, session: Session) -> str:
    text = str(stop)
    if isinstance(stop, _Vacuous):
        return "Look for assumptions that contradict each other, or an assertion that is never reached."
    if "out of time" in text:
        faster = "" if session.uses_bitwuzla() else " This may need Bitwuzla: pip install bitwuzla."
        return f"Raise --timeout, narrow the inputs with an assumption, or split the claim.{faster}"
    if "out of memory" in text:
        return "Raise --memory, or split the claim."
    if "turns" in text:
        return "Bound the loop with an assumption, allow it more turns, or give an invariant."
    return ""


def stopped_result(draft: Result, stop: Stopped, session: Session) -> Result:
    hint = _hint(stop, session)
    return replace(draft, verdict=stop.verdict, message=str(stop), message_location=stop.location, hint=hint)


def decide(draft: Result, problem: Problem, session: Session, steps: frozenset[str] = STEPS) -> Result:
    """The draft, with the verdict and all that goes with it."""
    search = Search(session, steps)
    draft = replace(
        draft,
        assumptions=list(problem.assumptions),
        lemmas=list(problem.lemmas),
        models=list(problem.models),
        trusts=list(problem.trusts),
        caveats=list(problem.caveats),
    )
    try:
        refutation, routes = _decide(problem, search)
    except Stopped as stop:
        result = stopped_result(draft, stop, session)
    else:
        if refutation is None:
            own = [_TRUSTED[step] for step in dict.fromkeys(["normalisation", *search.used]) if step in _TRUSTED]
            method = " + ".join(step for step in search.used if step != "normalisation") or "normalisation"
            result = replace(draft, verdict=Verdict.PROVED, method=method, trusts=draft.trusts + own, routings=routes)
        else:
            result = replace(
                draft,
                verdict=Verdict.REFUTED,
                routings=routes,
                counterexample=refutation.counterexample,
                method=refutation.method,
            )
    return replace(result, tools=problem.tools | session.tools)
