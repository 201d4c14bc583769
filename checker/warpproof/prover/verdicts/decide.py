"""From a problem to its verdict."""

from dataclasses import replace

from gpuspec.terms import FALSE, TRUE, evaluate, substitute, variables
from warpproof.core.errors import LimitReached, Stopped, Unsupported
from warpproof.core.obligation import Check, Obligation, Problem
from warpproof.core.results import Result, Routing, Verdict
from warpproof.prover.counterexamples import routings
from warpproof.prover.driver import Driver
from warpproof.prover.nondeterminism import numbered_like
from warpproof.prover.outcome import Model
from warpproof.prover.schedule import STEPS
from warpproof.prover.steps.normalisation import REWRITING
from warpproof.prover.verdicts import recheck
from warpproof.prover.verdicts.abstract import abstract_refutation
from warpproof.prover.verdicts.cases import find_by_cases, find_or_diagnose
from warpproof.prover.verdicts.certainty import certain_model, overapproximated
from warpproof.prover.verdicts.explore import explore
from warpproof.prover.verdicts.failures import Failures, is_real, spurious
from warpproof.prover.verdicts.refutation import Refutation, refute
from warpproof.prover.verdicts.same_input import with_its_cause
from warpproof.prover.verdicts.stops import Vacuous, stopped_result
from warpproof.prover.verdicts.valid_domain import valid_domain
from warpproof.solvers.session import Session

_LAST_LOOK = 3.0  # seconds to look for a real failure, once a proof is out of reach


def _undecided(check: Check) -> Stopped:
    if check.kind == "unsupported":
        return Unsupported(check.message, check.location)
    return LimitReached(check.message, check.location, limit="invariant" if check.kind == "step" else check.limit)


def _settle(failures: Failures, model: Model, driver: Driver) -> Refutation:
    """A failure was found: a refutation if there is a real one, else the reason that stops the claim."""
    check = failures.first_at(model.point)
    if not is_real(check):
        real = driver.glance(failures.real, _LAST_LOOK)
        if real is None:
            raise _undecided(check)
        model = real
        failures.first_at(model.point)
    return refute(failures, model, driver)


def _lemma_gap(name: str, lemma: Problem, driver: Driver) -> Stopped | None:
    try:
        with driver.log.about(f"lemma {name}"):
            refutation, _ = _decide(lemma, driver)
    except Stopped as stop:
        message = f"its lemma {name} is not proved: {stop}"
        if stop.verdict is Verdict.ERROR:
            return Stopped(message, stop.location)
        if not isinstance(stop, LimitReached):
            return LimitReached(message, stop.location, limit="lemma")
        stop.args = (message,)
        return stop
    return None if refutation is None else LimitReached(f"its lemma {name} is refuted", limit="lemma")


def _aided_gap(problem: Problem, obligation: Obligation, driver: Driver) -> tuple[Stopped, Model | None] | None:
    """Why the claim's invariants and lemmas do not prove it, and perhaps where; or None if they do."""
    for name, lemma in problem.lemmas.items():
        if (gap := _lemma_gap(name, lemma, driver)) is not None:
            return gap, None
    if any(given.array is not None for given in obligation.inputs):
        # The witness is only a hint here, and each read in its unrolled loops would have to be told from the others.
        obligation = replace(obligation, witness=TRUE, unsettled=FALSE)
    aided = Failures(replace(obligation, checks=obligation.aided_checks or ()))
    model = find_by_cases(aided, driver)
    if model is None:
        driver.used["induction"] = "warpproof's rules for invariants and lemmas"
        return None
    check = aided.first_at(model.point)
    if is_real(check):
        message = "the invariants and lemmas given do not imply this"
        if check.kind == "undefined":
            message = f"the invariants and lemmas given do not rule this out: {check.message}"
        return LimitReached(message, check.location, limit="invariant"), model
    return _undecided(check), model


def _find_failure(failures: Failures, first: Failures, driver: Driver) -> Model | None:
    """Two builds often differ only in how their nondeterministic values are numbered. One proof then serves both."""
    if failures.splits:
        return find_by_cases(failures, driver)
    terms = [failures.witness, *failures.each]
    names = {} if failures is first else numbered_like(terms, [first.witness, *first.each])
    witness, *each = substitute(terms, names) if names else terms
    model = find_or_diagnose(driver, each, witness, failures)
    if model is None or not names:
        return model
    return Model({v: model.point.get(names.get(v, v), 0) for v in variables(terms)}, model.method)


def _refutation(problem: Problem, failures: Failures, first: Failures, driver: Driver) -> Refutation | None:
    """None proves that no check fails."""
    if failures.obligation.aided_checks is None:
        model = _find_failure(failures, first, driver)
        return None if model is None else _settle(failures, model, driver)
    model = driver.sample(failures.real)
    if model is None:
        gap = _aided_gap(problem, failures.obligation, driver)
        if gap is None:
            return None
        why, model = gap
        if model is None or not any(evaluate(failures.real, model.point)):
            model = driver.glance(failures.real, _LAST_LOOK)
        if model is None:
            raise why
    return _settle(failures, model, driver)


def _witness_model(failures: Failures, driver: Driver) -> Model:
    witness = failures.witness
    model = driver.sample([witness], 0.0005) or driver.find([witness])
    if model is None:
        if driver.find([failures.unsettled]) is not None:
            raise LimitReached("they use a loop that needs more iterations", limit="iterations")
        raise Vacuous("no input meets the assumptions and reaches an assertion")
    if not evaluate([witness], model.point)[0]:
        raise spurious([witness])
    return certain_model("the one that was found", witness, model, overapproximated(witness), driver)


def _witness(failures: Failures, driver: Driver) -> list[Routing]:
    """Shows that the claim says something. Returns its shuffles and permutes at an input that it covers."""
    try:
        point = _witness_model(failures, driver).point
    except LimitReached as stop:
        message = f"no failure exists, but it is open whether any input meets the assumptions: {stop}"
        raise LimitReached(message, limit=stop.limit) from None
    return routings(failures.obligation, point, failures.memory.arrays(point))


def _build_name(obligation: Obligation) -> str:
    return f"{obligation.build} build" if obligation.build else ""


def _decide(problem: Problem, driver: Driver) -> tuple[Refutation | None, list[Routing]]:
    if not problem.obligations:
        raise Stopped("the claim has nothing to prove")
    builds: list[Failures] = []
    stopped = None
    for place, obligation in enumerate(problem.obligations):
        try:
            with driver.log.about(_build_name(obligation)):
                if obligation.abstraction is None:
                    builds.append(Failures(obligation))
                    refutation = _refutation(problem, builds[-1], builds[0], driver)
                else:
                    refutation = abstract_refutation(obligation, obligation.abstraction, driver)
        except (LimitReached, Unsupported) as stop:
            if isinstance(stop, LimitReached) and obligation.build and (stop.stall or stop.limit == "invariant"):
                stop.within(f"the {_build_name(obligation)}")
            stopped = stopped or stop
            continue
        if refutation is not None:
            later = problem.obligations[place + 1 :]
            with driver.log.about("the cause"):
                example = with_its_cause(refutation.counterexample, later, driver)
            return refutation._replace(counterexample=example), refutation.routings
    if stopped is not None:
        raise stopped
    with driver.log.about("the assumptions"):
        routes = [_witness(failures, driver) for failures in builds]
    return None, routes[0] if routes else []


def _verdict(draft: Result, problem: Problem, driver: Driver) -> Result:
    refutation, routes = _decide(problem, driver)
    if refutation is not None:
        example, method = refutation.counterexample, refutation.method
        return replace(draft, verdict=Verdict.REFUTED, counterexample=example, method=method, routings=routes)
    method = " + ".join(step for step in driver.used if step != REWRITING.name) or REWRITING.name
    confirmed = driver.session.options.recheck and recheck.confirmed_as_stated(problem, driver.session, driver.log)
    trusts = [*draft.trusts, *([recheck.TRUSTS] if confirmed else driver.trusts)]
    trusts = list(dict.fromkeys(trusts))  # a front end may have asked the prover too
    return replace(
        draft, verdict=Verdict.PROVED, method=method, trusts=trusts, routings=routes, checked=list(problem.checked)
    )


def decide(draft: Result, problem: Problem, session: Session, steps: frozenset[str] = STEPS) -> Result:
    """The draft, with the verdict and all that goes with it."""
    driver = Driver(session, steps)
    draft = replace(
        draft,
        assumptions=list(problem.assumptions),
        lemmas=list(problem.lemmas),
        models=list(problem.models),
        trusts=list(problem.trusts),
        caveats=list(problem.caveats),
        warnings=[*draft.warnings, *problem.warnings],
    )
    try:
        result = _verdict(draft, problem, driver)
    except Stopped as stop:
        result = stopped_result(draft, stop, session)
    if problem.domain_inputs and result.counterexample is not None:
        result = replace(result, domain=valid_domain(problem, session, steps))
    if session.options.explore and result.counterexample is not None:
        result = replace(result, exploration=explore(problem, session, steps))
    return replace(result, tools=problem.tools | session.tools, steps=driver.log.entries())
