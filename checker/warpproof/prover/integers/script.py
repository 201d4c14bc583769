"""A system as SMT-LIB. Only what its facts mention is written."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import prod

from gpuspec.terms import Op, Term
from warpproof.analysis.integers.system import Formula, Leaf, System
from warpproof.analysis.polynomials import Monomial, Poly
from warpproof.prover.integers.products import Lemma


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _name(monomial: Monomial) -> str:
    return "a" + "_".join(map(str, monomial))


class Script:
    def __init__(self, system: System, denied: Formula | None = None) -> None:
        self.comparisons: dict[Poly, None] = {}  # those that have a product
        self.equations: dict[Poly, None] = {}
        self.monomials: dict[Monomial, None] = {}
        self.conditions: dict[Term, str] = {}  # the opaque ones
        self._system = system
        self._lines: list[str] = []
        self._names: dict[Formula, str] = {}
        self._undefined: list[int] = []
        for fact in system.facts:
            self._lines.append(f"(assert {self._formula(fact)})")
        if denied is not None:
            self._lines.append(f"(assert (not {self._formula(denied)}))")
        for atom in sorted(system.bounded):  # a range may be all that is said of one
            if (atom,) not in self.monomials:
                self._declare((atom,))
        while self._undefined:
            for fact in system.defining(self._undefined.pop()):
                self._lines.append(f"(assert {self._formula(fact)})")

    def _declare(self, monomial: Monomial) -> None:
        self.monomials[monomial] = None
        name, (low, high) = _name(monomial), self._system.monomial_range(monomial)
        self._lines.append(f"(declare-const {name} Int)")
        if isinstance(low, int):
            self._lines.append(f"(assert (>= {name} {_number(low)}))")
        if isinstance(high, int):
            self._lines.append(f"(assert (<= {name} {_number(high)}))")
        if len(monomial) == 1:
            self._undefined.append(monomial[0])
        for atom in monomial:
            if (atom,) not in self.monomials:
                self._declare((atom,))

    def _compared(self, relation: str, poly: Poly) -> str:
        addends = []
        for monomial, factor in poly.terms.items():
            if monomial:
                if monomial not in self.monomials:
                    self._declare(monomial)
                addends.append(_name(monomial) if factor == 1 else f"(* {_number(factor)} {_name(monomial)})")
        total = f"(+ {' '.join(addends)})" if len(addends) > 1 else addends[0] if addends else "0"
        return f"({relation} {total} {_number(-poly.constant)})"

    def _formula(self, formula: Formula) -> str:
        if formula.poly is not None:
            if formula.poly.degree > 1:
                self.comparisons[formula.poly] = None
            if formula.kind == "zero":
                self.equations[formula.poly] = None
            return self._compared("=" if formula.kind == "zero" else ">=", formula.poly)
        if formula.kind == "true":
            return "true"
        if formula.kind == "not":
            return f"(not {self._formula(formula.parts[0])})"
        if formula not in self._names:
            parts = " ".join([self._formula(part) for part in formula.parts])
            name = self._names[formula] = f"b{len(self._names)}"
            if formula.term is None:
                self._lines.append(f"(define-fun {name} () Bool (and {parts} true))")
            else:
                self.conditions[formula.term] = name
                self._lines.append(f"(declare-const {name} Bool)")
        return self._names[formula]

    def add(self, lemma: Lemma) -> None:
        premises, conclusions = (" ".join([self._compared(">=", poly) for poly in side]) for side in lemma)
        self._lines.append(f"(assert (=> (and {premises} true true) (and {conclusions} true)))")

    @property
    def products(self) -> list[Monomial]:
        return [monomial for monomial in self.monomials if len(monomial) > 1]

    @property
    def linear(self) -> str:
        return "\n".join(self._lines)

    @property
    def nonlinear(self) -> str:
        exact = [f"(assert (= {_name(m)} (* {' '.join(_name((atom,)) for atom in m)})))" for m in self.products]
        return "\n".join([*self._lines, *exact])

    def with_fixed_factors(self, values: Mapping[Monomial, int]) -> str:
        """Exact and linear, but only a part of the question: each product keeps one factor that may vary."""
        fixed: set[int] = set()
        while open_products := [m for m in self.products if sum(atom not in fixed for atom in m) > 1]:
            counts = Counter(atom for monomial in open_products for atom in monomial if atom not in fixed)
            fixed.add(counts.most_common(1)[0][0])
        exact = [f"(assert (= {_name((atom,))} {_number(values[(atom,)])}))" for atom in sorted(fixed)]
        for monomial in self.products:
            factor = _number(prod(values[(atom,)] for atom in monomial if atom in fixed))
            free = next((_name((atom,)) for atom in monomial if atom not in fixed), "1")
            exact.append(f"(assert (= {_name(monomial)} (* {factor} {free})))")
        return "\n".join([*self._lines, *exact])

    @property
    def unknowns(self) -> tuple[str, ...]:
        return (*map(_name, self.monomials), *self.conditions.values())

    def point(self, values: Sequence[int]) -> dict[Term, int]:
        """The variables' values, given those of `unknowns`."""
        point = dict(zip(self.conditions, values[len(self.monomials) :], strict=True))
        for monomial, value in zip(self.monomials, values, strict=False):
            leaf = self._system.definitions[monomial[0]]
            if len(monomial) == 1 and isinstance(leaf, Leaf):
                point[leaf.term] = value if leaf.term.sort.kind == "int" else value & leaf.term.sort.mask
        return {term: value for term, value in point.items() if term.op is Op.VAR}
