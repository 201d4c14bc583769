"""From a model that a step found to a counterexample that is replayed, real and minimal."""

from dataclasses import replace
from typing import NamedTuple

from gpuspec.terms import Term, variables
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.core.results import Counterexample, Routing
from warpproof.prover.counterexamples import explain, routings
from warpproof.prover.driver import Driver
from warpproof.prover.outcome import Model
from warpproof.prover.verdicts.failures import Failures, spurious
from warpproof.prover.verdicts.minimise import Shrinker, fix
from warpproof.solvers.session import Point, Session

_SECONDS_FOR_THE_LEAST = 3.5


class Refutation(NamedTuple):
    counterexample: Counterexample
    routings: list[Routing]
    method: str


def refute(failures: Failures, model: Model, driver: Driver) -> Refutation:
    fails = T.any_of(failures.real)
    inputs = failures.obligation.inputs
    signed = {v for given in inputs if given.type.startswith("s") for v in given.variables}
    signed_arrays = {given.array for given in inputs if given.type.startswith("s")}
    signed |= {cell for cell, array in failures.memory.array_of.items() if array in signed_arrays}
    shrinker = Shrinker(fails, model.point, signed)
    shrinker.shrink()
    free = [variable for variable in shrinker.variables if variable.param.kind == "input"]
    least = False
    if len(free) == 1 and free[0].sort.kind == "bits":
        brief = replace(driver.session.options, timeout=_SECONDS_FOR_THE_LEAST, recheck=False)
        least = shrinker.descend(free[0], Driver(Session(brief)))
    point = shrinker.point
    _reject_if_overapproximated(fails, point, driver)
    needed = set(shrinker.variables) - shrinker.irrelevant()
    cells = failures.memory.cells(point)
    matters = {*needed, *[(a, i) for a, held in cells.items() for i, cell in held.items() if cell in needed]}
    arrays = failures.memory.arrays(point)
    counterexample = explain(failures.obligation, point, arrays, matters)
    if counterexample is None:
        raise spurious(failures.each)
    counterexample = replace(counterexample, first_failing=least and free[0] in needed and point[free[0]] != 0)
    return Refutation(counterexample, routings(failures.obligation, point, arrays), model.method)


def _reject_if_overapproximated(fails: Term, point: Point, driver: Driver) -> None:
    """The input must fail whatever the over-approximated values really are."""
    exact = {variable: value for variable, value in point.items() if variable.param.kind != "overapproximation"}
    if len(exact) < len(point):
        passes = T.not_(fix([fails], exact)[0])
        if driver.find([passes]) is not None:
            names = dict.fromkeys(variable.param.name for variable in variables([passes]))
            message = f"the failure rests on an over-approximation: {', '.join(list(names)[:3])}"
            raise LimitReached(message, limit="over-approximation")
