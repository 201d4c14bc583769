"""From an input that a search found to a counterexample that is replayed, real and minimal."""

from dataclasses import replace
from typing import NamedTuple

from gpuspec.terms import FALSE, Op, Term, evaluate, postorder, variables
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.obligation import Check, Obligation
from warpproof.core.results import Counterexample, Routing
from warpproof.prover.counterexamples import explain, routings
from warpproof.prover.memory import flatten
from warpproof.prover.minimise import Shrinker, fix
from warpproof.prover.outcome import Found
from warpproof.prover.search import Search
from warpproof.solvers.session import Point, Session

_SECONDS_FOR_THE_LEAST = 3.5


class Refutation(NamedTuple):
    counterexample: Counterexample
    routings: list[Routing]
    method: str


def is_real(check: Check) -> bool:
    """Whether failing this check refutes the claim, as opposed to leaving it undecided."""
    return check.kind in ("assertion", "undefined")


def _spurious(terms: list[Term]) -> Stopped:
    if any(term.op is Op.ELEMENTARY for term in postorder(terms)):
        return LimitReached("it depends on the values of exp2, log2 or the like, which solvers do not know")
    return Stopped("an input that the prover found did not hold up when it was replayed; please report this claim")


class Failures:
    """An obligation's ways to fail, as terms without arrays."""

    def __init__(self, obligation: Obligation) -> None:
        self.obligation = obligation
        self.memory = flatten([obligation.witness, obligation.unsettled, *[c.fails for c in obligation.checks]])
        witness, self.unsettled, *self.each = self.memory.terms
        self.witness = T.and_(witness, T.not_(self.unsettled))
        # What is computed after an unfinished loop or an unsupported instruction means nothing.
        self.real: list[Term] = []
        derailed = FALSE
        for check, fails in zip(obligation.checks, self.each, strict=True):
            if is_real(check):
                self.real.append(T.and_(fails, T.not_(derailed)))
            else:
                derailed = T.or_(derailed, fails)

    def first_at(self, point: Point) -> Check:
        for check, fails in zip(self.obligation.checks, evaluate(self.each, point), strict=True):
            if fails:
                return check
        raise _spurious(self.each)

    def confirm_witness(self, point: Point) -> None:
        if not evaluate([self.witness], point)[0]:
            raise _spurious([self.witness])

    def refute(self, found: Found, search: Search) -> Refutation:
        fails = T.any_of(self.real)
        inputs = self.obligation.inputs
        signed = {v for given in inputs if given.type.startswith("s") for v in given.variables}
        signed_arrays = {given.array for given in inputs if given.type.startswith("s")}
        signed |= {cell for cell, array in self.memory.array_of.items() if array in signed_arrays}
        shrinker = Shrinker(fails, found.point, signed)
        shrinker.shrink()
        free = [variable for variable in shrinker.variables if variable.param.kind == "input"]
        least = False
        if len(free) == 1 and free[0].sort.kind == "bits":
            brief = replace(search.session.options, timeout=_SECONDS_FOR_THE_LEAST, recheck=False)
            least = shrinker.descend(free[0], Search(Session(brief)))
        point = shrinker.point
        _reject_if_overapproximated(fails, point, search)
        needed = set(shrinker.variables) - shrinker.irrelevant()
        cells = self.memory.cells(point)
        matters = {*needed, *[(a, i) for a, held in cells.items() for i, cell in held.items() if cell in needed]}
        arrays = self.memory.arrays(point)
        counterexample = explain(self.obligation, point, arrays, matters)
        if counterexample is None:
            raise _spurious(self.each)
        counterexample = replace(counterexample, first_failing=least and free[0] in needed and point[free[0]] != 0)
        return Refutation(counterexample, routings(self.obligation, point, arrays), found.method)


def _reject_if_overapproximated(fails: Term, point: Point, search: Search) -> None:
    """The input must fail whatever the over-approximated values really are."""
    exact = {variable: value for variable, value in point.items() if variable.param.kind != "overapproximation"}
    if len(exact) < len(point):
        passes = T.not_(fix([fails], exact)[0])
        if search.find([passes]) is not None:
            names = dict.fromkeys(variable.param.name for variable in variables([passes]))
            raise LimitReached(f"the failure rests on an over-approximation: {', '.join(list(names)[:3])}")
