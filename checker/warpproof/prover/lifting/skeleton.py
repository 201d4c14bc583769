"""A claim's logic over its lifted comparisons, left whole for the solver. Lemmas and invariants often need no more."""

from gpuspec.terms import BOOL, Op, Term, postorder
from warpproof.analysis.polynomials import Poly
from warpproof.prover.lifting.lifter import Lifter
from warpproof.prover.lifting.linear import inequality
from warpproof.solvers.smtlib import CONNECTIVES


def _is_connective(term: Term) -> bool:
    return term.op in CONNECTIVES and all(arg.sort is BOOL for arg in term.args)


class _Leaves:
    def __contains__(self, term: object) -> bool:
        return isinstance(term, Term) and not _is_connective(term)


class Skeleton:
    def __init__(self, root: Term) -> None:
        self._root = root
        self._connectives = postorder([root], _Leaves())
        leaves = [arg for term in self._connectives for arg in term.args if not _is_connective(arg)]
        self.comparisons = list(dict.fromkeys(leaves))

    def is_refuted(self, lifter: Lifter) -> bool:
        branch, mentioned = lifter.branch, list[Poly]()
        texts: dict[Term, str] = {}
        gaps = {}
        for term in self.comparisons:
            if term.op in (Op.EQ, Op.ULT, Op.SLT) and term.args[0].sort.kind != "float":
                gaps[term] = lifter.difference(term)
            else:
                texts[term] = "true" if lifter.truth(term) else "false"
        ties = []

        def at_least_zero(row: Poly) -> str:
            # Over the integers the opposite of row >= 0 is row <= -1.
            mentioned.append(row)
            ties.append(f"(or {inequality(row)} {inequality(-row - 1)})")
            return inequality(row)

        for term, gap in gaps.items():
            gap = branch.current(gap)
            equal = term.op is Op.EQ
            texts[term] = (
                f"(and {at_least_zero(gap)} {at_least_zero(-gap)})" if equal else f"(not {at_least_zero(gap)})"
            )
        bindings = []
        for index, term in enumerate(self._connectives):
            bindings.append(f"(let ((c{index} ({CONNECTIVES[term.op]} {' '.join(texts[arg] for arg in term.args)}))) ")
            texts[term] = f"c{index}"
        formula = f"{''.join(bindings)}(and true {' '.join(ties)} {texts[self._root]}){')' * len(bindings)}"
        return branch.prover.refutes_formula(branch.rows(), formula, mentioned)
