"""Running a random claim through some of the prover's steps, and holding the answer against the judge's."""

from contextlib import contextmanager
from dataclasses import replace
from random import Random
from typing import NamedTuple
from unittest import mock

import numpy as np

from gpuspec.evaluator import Program
from gpuspec.terms import build as T
from prover.structured_claims import random_claim
from warpproof.analysis.ranges import conjuncts
from warpproof.core.errors import LimitReached
from warpproof.core.options import CompileOptions, Options
from warpproof.frontends.python.translate import claim_task
from warpproof.prover import Failures, decide, sampling
from warpproof.prover.driver import Driver
from warpproof.prover.goal import Case, Goal
from warpproof.prover.lifting import LinearProver
from warpproof.prover.lifting.leaves import refute_leaf
from warpproof.prover.outcome import Found, GaveUp, Model, Proved, Simplified
from warpproof.prover.schedule import STEPS
from warpproof.prover.steps import compiled_enumeration, float_bounds, integers, splitting, thresholds, trichotomy
from warpproof.prover.steps.ordering import Ordering
from warpproof.solvers.protocol import Query
from warpproof.solvers.session import Session

# Ways that must reach a verdict go through `decide`; the rest only say whether a failure exists.
VERDICTS = {
    "bit-blasting": {"bit-blasting"},
    "normalised bit-blasting": {"normalisation", "bit-blasting"},
    "normalised enumeration": {"normalisation", "enumeration"},
    "all but enumeration": STEPS - {"enumeration"},
}
SEARCHES = {
    "normalisation": {"normalisation"},
    "abstraction": {"normalisation", "abstraction"},
    "permuting": {"normalisation", "permuting"},
    "lifting": {"lifting"},
    "long division": {"normalisation", "long division", "bit-blasting"},
    "cut points": {"normalisation", "cut points", "lifting"},
    "bit sums": {"normalisation", "bit sums"},
    "normalised lifting": {"normalisation", "lifting"},
}
# A step that makes subgoals runs by itself, whether or not the schedule would pick it; these settle the subgoals.
SPLITS = {"splitting": splitting.SPLITTING, "trichotomy": trichotomy.TRICHOTOMY}
_AFTER_A_SPLIT = {"normalisation", "enumeration"}
# These run by themselves too, on one check at a time.
ALONE = {
    "float ranges": float_bounds.FLOAT_RANGES,
    "bisected float ranges": float_bounds.BISECTED_RANGES,
    "error bounds": float_bounds.ERROR_BOUNDS,
    "bisected error bounds": float_bounds.BISECTED_ERRORS,
    "thresholds": thresholds.THRESHOLDS,
    "integer arithmetic": integers.INTEGERS,
    "compiled enumeration": compiled_enumeration.COMPILED_ENUMERATION,
}
_WORK_ALONE = 0.1  # in nominal seconds
# How often each kind of claim takes each way.
_LIFTED = {"lifted leaf": 8, "lifting": 2, "normalised lifting": 3, "integer arithmetic": 5}
_DECIDED = {"bit-blasting": 2, "normalised bit-blasting": 3, "normalised enumeration": 6, "all but enumeration": 1}
_WAYS = {
    "integers": _LIFTED | _DECIDED | {"ordering": 1, "compiled enumeration": 1, "integer arithmetic": 5},
    "lanes": _DECIDED | {"lifted leaf": 1, "ordering": 4, "thresholds": 3},
    "floats": _DECIDED | {"abstraction": 2, "ordering": 5, "bisected float ranges": 3, "compiled enumeration": 2},
    "planted": _LIFTED | {"normalised bit-blasting": 1, "all but enumeration": 1, "integer arithmetic": 4},
    "ranges": {"float ranges": 3, "bisected float ranges": 2, "float narrowing": 3, "normalised enumeration": 1},
    "tolerances": {"error bounds": 5, "bisected error bounds": 2, "normalised enumeration": 1},
    "networks": {"thresholds": 4, "permuting": 2, "normalised enumeration": 1},
    "loops": _DECIDED,
    "lemmas": _DECIDED,
    "arrays": _DECIDED,
    "divisions": {"long division": 4, "all but enumeration": 1},
    "chains": {"cut points": 1},
    "fields": {"bit sums": 3, "all but enumeration": 2},
    "selections": {"splitting": 1},
    "indices": {"trichotomy": 3, "integer arithmetic": 3, "all but enumeration": 1},
}
_SAMPLES = 64
_LEAST_WORK = {"chains": 0.6}  # with less, the step never finishes
_PATIENCE = 600  # seconds; the limit that counts is one of work, so a busy machine gives the same answers


class Outcome(NamedTuple):
    kind: str
    way: str
    truth: str
    answer: str  # a verdict; from a search, "proved" also covers a vacuous claim
    wrong: str  # empty, or what is wrong with the answer


@contextmanager
def misleading_samples(failure):
    """No sample shows the failure, so every guess favours the claim, and only sound reasoning can refuse it."""
    draw, program = sampling.draw, Program([failure])

    def draw_passing(roots, count, **options):
        samples = draw(roots, count, **options)
        passing = np.flatnonzero(~program.run(samples, count)[0])
        kept = np.resize(passing, count) if len(passing) else np.arange(count)
        return {variable: values[kept] for variable, values in samples.items()}

    with mock.patch.object(sampling, "draw", draw_passing):
        yield


def _split(step, checks, session):
    driver = Driver(session, frozenset({step.name, *_AFTER_A_SPLIT}))
    for check in checks:
        goal = Goal(facts=tuple(conjuncts([check.reached])), cases=(Case(T.not_(check.holds)),))
        with mock.patch.object(splitting, "_MIN_SELECTIONS", 1):
            outcome = driver.run(step, replace(goal, narrowed=tuple(conjuncts(goal.stated))), session.remaining)
            if isinstance(outcome, GaveUp) and outcome.limit is None and check is not checks[-1]:
                outcome = driver.find([check.fails]) or Proved()  # a check of definedness, with nothing to split
        if isinstance(outcome, Model):
            raise Found(outcome.point, outcome.method)
        if not isinstance(outcome, Proved):
            return False
    return True


def _alone(step, checks, session):
    driver = Driver(session, frozenset({step.name}))
    seconds = 60 if step is compiled_enumeration.COMPILED_ENUMERATION else _WORK_ALONE
    for check in checks:
        outcome = driver.run(step, Goal(facts=(check.reached,), cases=(Case(T.not_(check.holds)),)), seconds)
        if isinstance(outcome, Model):
            raise Found(outcome.point, outcome.method)
        if not isinstance(outcome, Proved):
            return False
    return True


def _narrowed_and_enumerated(checks, session):
    driver = Driver(session, frozenset({"float ranges", "enumeration"}))
    for check in checks:
        goal = Goal(facts=(check.reached,), cases=(Case(T.not_(check.holds)),))
        outcome = driver.run(float_bounds.FLOAT_NARROWING, goal, _WORK_ALONE)
        left = outcome.goal if isinstance(outcome, Simplified) else goal
        if not isinstance(outcome, Proved) and (found := driver.find([T.all_of(left.stated)])):
            raise Found(found.point, found.method)
    return True


def _search(way, checks, session):
    if way in ALONE:
        return _alone(ALONE[way], checks, session)
    if way == "float narrowing":
        return _narrowed_and_enumerated(checks, session)
    if way in SPLITS:
        return _split(SPLITS[way], checks, session)
    if way in SEARCHES:
        found = Driver(session, frozenset(SEARCHES[way])).find([check.fails for check in checks])
        if found is not None:
            raise Found(found.point, found.method)
        return True
    if way == "ordering":
        text = Ordering([T.any_of(check.fails for check in checks)]).text
        return session.ask(Query(text, session.remaining, "QF_LRA")).status == "unsat"
    for check in checks:
        facts, failure = conjuncts([check.reached]), T.not_(check.holds)
        samples = sampling.draw([failure], 4 * _SAMPLES, facts=facts)
        meets = Program([check.reached]).run(samples, 4 * _SAMPLES)[0]
        kept = np.argsort(~meets, kind="stable")[: min(int(meets.sum()) or _SAMPLES, _SAMPLES)]
        samples = {variable: values[kept] for variable, values in samples.items()}
        if not refute_leaf(LinearProver(session), facts, [failure], samples, len(kept)):
            return False
    return True


def _patterns(inputs):
    for name, stored in inputs.items():
        if isinstance(stored, str):
            yield name, int(stored, 16)
        else:
            yield from ((f"{name}[{index}]", int(bits, 16)) for index, bits in enumerate(stored))


def _answer(way, task, problem, options):
    """The verdict, and a counterexample's bits by name."""
    session = Session(options)
    session.deadline += _PATIENCE
    with session.at_most(options.timeout):
        return _answer_in(session, way, task, problem)


def _answer_in(session, way, task, problem):
    if way in VERDICTS:
        result = decide(task.draft, problem, session, frozenset(VERDICTS[way]))
        inputs = result.counterexample.inputs if result.counterexample else {}
        return str(result.verdict), dict(_patterns(inputs))
    try:
        return "proved" if _search(way, problem.obligations[0].checks, session) else "unknown", {}
    except Found as found:
        return "refuted", {variable.param.name: value for variable, value in found.model.point.items()}
    except LimitReached:
        return "unknown", {}


def try_claim(claim, ways, options):
    task = claim_task(claim.as_claim(), CompileOptions())
    problem = task.build()
    with misleading_samples(T.any_of(Failures(problem.obligations[0]).each)):
        for way in ways:
            answer, inputs = _answer(way, task, problem, options)
            truth = "proved" if claim.truth == "vacuous" and way not in VERDICTS else claim.truth
            wrong = "" if answer in (truth, "unknown") else f"{answer}, but it should be {truth}"
            if answer == "refuted" and not claim.fails_at(inputs):
                wrong = f"refuted at {inputs}, where it holds"
            yield Outcome(claim.kind, way, claim.truth, answer, wrong and f"{way}: {wrong}: {claim}")


def try_seed(seed, seconds):
    """One way, with either choice of solvers; and normalisation alone, if that way leaves it out."""
    claim, random = random_claim(seed), Random(f"way {seed}")
    seconds = max(seconds, _LEAST_WORK.get(claim.kind, 0))
    options = Options(timeout=seconds, solver=random.choice(["auto", "auto", "auto", "z3"]))
    (way,) = random.choices(list(_WAYS[claim.kind]), list(_WAYS[claim.kind].values()))
    normalises = "normalisation" in (VERDICTS | SEARCHES).get(way, ())
    normalises |= claim.kind in ("loops", "lemmas", "arrays")  # only `decide` knows their limits, aids and arrays
    return list(try_claim(claim, [way] if normalises else [way, "normalisation"], options))
