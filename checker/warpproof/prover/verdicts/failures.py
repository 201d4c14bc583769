"""An obligation's ways to fail."""

from collections.abc import Sequence

from gpuspec.terms import FALSE, Op, Term, evaluate, postorder
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.obligation import Check, Obligation
from warpproof.prover.memory import flatten
from warpproof.solvers.session import Point


def is_real(check: Check) -> bool:
    """Whether failing this check refutes the claim, as opposed to leaving it undecided."""
    return check.kind in ("assertion", "undefined")


def real_failures(checks: Sequence[Check], each: Sequence[Term]) -> list[Term]:
    """From when each check fails. What is computed after an unfinished loop or an unknown instruction means nothing."""
    real, derailed = [], FALSE
    for check, fails in zip(checks, each, strict=True):
        if is_real(check):
            real.append(T.and_(fails, T.not_(derailed)))
        else:
            derailed = T.or_(derailed, fails)
    return real


def spurious(terms: list[Term]) -> Stopped:
    """Why a model of these terms did not replay."""
    if any(term.op is Op.ELEMENTARY for term in postorder(terms)):
        message = "it depends on the values of exp2, log2 or the like, which solvers do not know"
        return LimitReached(message, limit="elementary function")
    return Stopped("an input that the prover found did not hold up when it was replayed; please report this claim")


class Failures:
    """As terms without arrays."""

    def __init__(self, obligation: Obligation) -> None:
        self.obligation = obligation
        self.locations = [check.location for check in obligation.checks]
        fails = [check.fails for check in obligation.checks]
        conditions = [condition for split in obligation.splits for condition in split.conditions]
        self.memory = flatten([obligation.witness, obligation.unsettled, *fails, *conditions])
        witness, self.unsettled, *self.each = self.memory.terms[: 2 + len(fails)]
        flat = iter(self.memory.terms[2 + len(fails) :])
        self.splits = [[next(flat) for _ in split.conditions] for split in obligation.splits]
        self.witness = T.and_(witness, T.not_(self.unsettled))
        self.real = real_failures(obligation.checks, self.each)

    def first_at(self, point: Point) -> Check:
        for check, fails in zip(self.obligation.checks, evaluate(self.each, point), strict=True):
            if fails:
                return check
        raise spurious(self.each)
