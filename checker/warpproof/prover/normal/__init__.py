"""Normalisation: terms that are equal for algebraic reasons become the same term.

Terms keep the shape that they were written in, which suits the solvers. Beside each stands a canonical form
(its wiring, its sum, its set of operands), and the first term seen with a form stands for all that share it.
"""

from collections.abc import Sequence

from gpuspec.terms import Op, Term, postorder, rebuild
from warpproof.prover.normal.folds import Folds
from warpproof.prover.normal.rules import RULES
from warpproof.prover.normal.sums import Sums
from warpproof.prover.normal.wiring import Wiring

_MAX_DEPTH = 40


class Normaliser:
    def __init__(self) -> None:
        self._normal: dict[Term, Term] = {}
        self._depth = 0
        self._wiring = Wiring()
        self._forms = (self._wiring.canonical, Sums(self._wiring, self.one).canonical, Folds().canonical)

    def all(self, roots: Sequence[Term]) -> list[Term]:
        normal = self._normal
        for old in postorder(roots, normal):
            if old not in normal:
                normal[old] = self._rewritten(rebuild(old, tuple([normal[arg] for arg in old.args])))
        return [normal[root] for root in roots]

    def one(self, term: Term) -> Term:
        if term in self._normal or self._depth >= _MAX_DEPTH:
            return self._normal.get(term, term)
        self._depth += 1
        try:
            return self.all([term])[0]
        finally:
            self._depth -= 1

    def _rewritten(self, term: Term) -> Term:
        if term in self._normal or not term.args:
            return self._normal.get(term, term)
        if term.op is Op.TAGGED:
            return self.one(term.args[0])
        # Until something better is found the term stands for itself, which also ends any cycle of rewrites.
        self._normal[term] = term
        for rule in RULES[term.op]:
            if (better := rule(term, *term.args)) is not None:
                break
        else:
            better = next((found for form in self._forms if (found := form(term)) is not term), term)
        self._normal[term] = self.one(better)
        return self._normal[term]


def normalise(roots: Sequence[Term]) -> list[Term]:
    return Normaliser().all(roots)
