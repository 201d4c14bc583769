"""From a model that a step found to a counterexample that is replayed, real and minimal."""

import contextlib
from dataclasses import replace
from typing import NamedTuple

from gpuspec.terms import Term, evaluate
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.core.results import Counterexample, Routing
from warpproof.prover.counterexamples import explain, routings
from warpproof.prover.driver import Driver
from warpproof.prover.nondeterminism import at_zero
from warpproof.prover.outcome import Model
from warpproof.prover.verdicts.certainty import certain_model, errors_of_first_guesses, overapproximated
from warpproof.prover.verdicts.failures import Failures, spurious
from warpproof.prover.verdicts.minimise import Shrinker
from warpproof.solvers.session import Session

_SECONDS_FOR_THE_LEAST = 3.5
_SECONDS_FOR_A_PLAINER_ONE = 1.0


class Refutation(NamedTuple):
    counterexample: Counterexample
    routings: list[Routing]
    method: str


def _signed_variables(failures: Failures) -> set[Term]:
    signed = [given for given in failures.obligation.inputs if given.type.startswith("s")]
    arrays = {given.array for given in signed}
    cells = {cell for cell, array in failures.memory.array_of.items() if array in arrays}
    return cells | {variable for given in signed for variable in given.variables}


class Refuter:
    """`fails` is when the claim has a real failure, or one of some kind."""

    def __init__(self, failures: Failures, driver: Driver, fails: Term) -> None:
        self._failures, self._driver = failures, driver
        self.fails = fails
        self._signed = _signed_variables(failures)
        self.uncertain = overapproximated(self.fails) | errors_of_first_guesses(self.fails)
        self._at_its_least: Term | None = None  # the one input, if the last model has its least failing value

    def _shrinker(self, wanted: Term, model: Model) -> Shrinker:
        shrinker = Shrinker(wanted, model.point, self._signed)
        shrinker.shrink()
        return shrinker

    def _minimal(self, wanted: Term, model: Model) -> Model:
        shrinker = self._shrinker(wanted, model)
        inputs = [variable for variable in shrinker.variables if variable.param.kind == "input"]
        self._at_its_least = None
        if wanted is self.fails and len(inputs) == 1 and inputs[0].sort.kind == "bits":
            brief = replace(self._driver.session.options, timeout=_SECONDS_FOR_THE_LEAST, recheck=False)
            if shrinker.descend(inputs[0], Driver(Session(brief))):
                self._at_its_least = inputs[0]
        return Model(shrinker.point, model.method)

    def shrunk(self, wanted: Term, model: Model) -> Model:
        return Model(self._shrinker(wanted, model).point, model.method)

    def refutation(self, wanted: Term, model: Model) -> Refutation:
        """From a model of `wanted`, which implies a failure."""
        return self.explained(certain_model("the failure", wanted, model, self.uncertain, self._driver, self._minimal))

    def explained(self, model: Model) -> Refutation:
        """From a model that fails whatever the uncertain values are."""
        memory, obligation = self._failures.memory, self._failures.obligation
        shrinker = Shrinker(self.fails, model.point, self._signed)
        point, needed = shrinker.point, set(shrinker.variables) - shrinker.irrelevant()
        elements = [(a, i) for a, held in memory.cells(point).items() for i, cell in held.items() if cell in needed]
        arrays = memory.arrays(point)
        example = explain(obligation, point, arrays, {*needed, *elements})
        if example is None:
            raise spurious(self._failures.each)
        least = self._at_its_least
        example = replace(example, first_failing=least is not None and least in needed and point[least] != 0)
        return Refutation(example, routings(obligation, point, arrays), model.method)


def refute(failures: Failures, model: Model, driver: Driver) -> Refutation:
    """A counterexample that needs no nondeterministic value is preferred, since it fails on a chip too."""
    refuter = Refuter(failures, driver, T.any_of(failures.real))
    refutation = refuter.refutation(refuter.fails, model)
    if not refutation.counterexample.choices:
        return refutation
    ((ordinarily_fails, affected),) = at_zero([refuter.fails])
    plainer = [T.and_(ordinarily_fails, T.not_(affected))]
    if any(int(value.bits, 16) for value in refutation.counterexample.choices):
        plainer.append(ordinarily_fails)
    with driver.log.about("a plainer counterexample"):
        for condition in plainer:
            other = driver.glance([condition], _SECONDS_FOR_A_PLAINER_ONE)
            wanted = T.and_(condition, refuter.fails)
            if other is not None and evaluate([wanted], other.point)[0]:
                with contextlib.suppress(LimitReached):
                    return refuter.refutation(wanted, other)
    return refutation
