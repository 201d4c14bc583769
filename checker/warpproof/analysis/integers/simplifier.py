"""Terms under premises about integers: conditions are decided, and equal indices become one term."""

from collections.abc import Sequence

from gpuspec.terms import BOOL, INT, Op, Term, const, postorder, rebuild
from gpuspec.terms import build as T
from warpproof.analysis.integers.system import FALSITY, TRUTH, Leaf, Quotient
from warpproof.analysis.integers.terms import ZERO, poly_term
from warpproof.analysis.integers.translation import Translation
from warpproof.analysis.polynomials import Poly

_COMPARISONS = (Op.EQ, Op.ULT, Op.SLT)


class Simplifier:
    """What it gives is equal to what it is given, wherever the premises hold."""

    def __init__(self, premises: Sequence[Term]) -> None:
        self._translation = Translation(premises)
        self._translation.assume(premises)
        self._system = self._translation.system
        self._new: dict[Term, Term] = {}
        self._terms: dict[Poly, Term | None] = {}
        self._is_index: dict[Term, bool] = {}

    @property
    def is_contradictory(self) -> bool:
        return FALSITY in self._system.facts

    def _is_plain(self, poly: Poly) -> bool:
        """Whether `poly_term` is exact."""
        definitions = [self._system.definitions[atom] for atom in self._system.expanded(poly).atoms()]
        return all(
            isinstance(each, Leaf)
            or (isinstance(each, Quotient) and each.divisor.is_constant and self._is_plain(each.dividend))
            for each in definitions
        )

    def _term(self, poly: Poly) -> Term | None:
        """Its constant is added last, which shows that two neighbours differ."""
        if poly not in self._terms:
            whole = self._system.expanded(poly)
            varying = poly_term(self._system, whole - whole.constant) if self._is_plain(poly) else None
            self._terms[poly] = None if varying is None else T.add(varying, const(INT, whole.constant))
        return self._terms[poly]

    def number(self, term: Term) -> Term:
        """For a bit-vector."""
        poly = self._translation.residue(term)
        varying = self._term(poly - poly.constant)
        if varying is None:
            return term
        return T.add(T.wrap(varying, term.sort.width), const(term.sort, poly.constant))

    def _condition(self, term: Term) -> Term:
        formula = self._translation.formula(term)
        if formula is TRUTH or formula is FALSITY:
            return const(BOOL, formula is TRUTH)
        gap = self._term(formula.poly) if formula.kind == "nonnegative" and formula.poly is not None else None
        return term if gap is None else T.sle(ZERO, gap)

    def _step(self, term: Term) -> Term:
        is_index = term.op is not Op.ELEMENT and term.sort.kind != "float" and all(map(self._is_index.get, term.args))
        self._is_index[term] = is_index
        if is_index and term.op in _COMPARISONS and term.args[0].sort is not BOOL:
            return self._condition(term)
        if term.op is Op.ELEMENT and self._is_index[term.args[0]]:
            return rebuild(term, (self.number(term.args[0]),))
        return rebuild(term, tuple([self._new[arg] for arg in term.args]))

    def of(self, root: Term) -> Term:
        for term in postorder([root], self._new):
            self._new[term] = self._step(term)
        return self._new[root]
