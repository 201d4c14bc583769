"""Refuting polynomial inequalities with a linear solver. Each row means `polynomial >= 0`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from warpproof.analysis.polynomials import Monomial, Poly
from warpproof.solvers.protocol import Query, Reply
from warpproof.solvers.session import Session
from warpproof.solvers.smtlib import number

Shape = frozenset[tuple[Monomial, bool]]
_MAX_PRODUCTS = 3000
_MAX_FAILURES = 1  # of all products on one kind of guess; a branch that stays open is still tried with them all
_SECONDS = 3.0
_INTEGER_SECONDS = 0.4


def _shape(row: Poly) -> Shape:
    return frozenset((monomial, factor > 0) for monomial, factor in row.terms.items() if monomial)


def _name(monomial: Monomial) -> str:
    return "m" + "_".join(map(str, monomial))


def inequality(row: Poly) -> str:
    parts = [f"(* {number(factor)} {_name(monomial)})" for monomial, factor in row.terms.items() if monomial]
    return f"(>= (+ 0 {number(row.constant)} {' '.join(parts)}) 0)"


def _script(rows: Sequence[Poly], sort: str, switches: dict[int, str], mentioned: Sequence[Poly] = ()) -> str:
    monomials = {monomial: None for row in [*rows, *mentioned] for monomial in row.terms if monomial}
    lines = [f"(declare-const {_name(monomial)} {sort})" for monomial in monomials]
    lines += [f"(declare-const {switch} Bool)" for switch in switches.values()]
    for index, row in enumerate(rows):
        lines.append(
            f"(assert (=> {switches[index]} {inequality(row)}))" if index in switches else f"(assert {inequality(row)})"
        )
    return "\n".join(lines) + "\n"


class LinearProver:
    """Remembers which products each refutation needed: sibling cases mostly differ in their constants alone."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._useful: dict[Shape, set[tuple[Shape, Shape]]] = defaultdict(set)
        self._failures: Counter[tuple[frozenset[Shape], Shape]] = Counter()

    def _ask(self, rows: Sequence[Poly], switches: dict[int, str]) -> Reply:
        return self.session.ask(
            Query(_script(rows, "Real", switches), _SECONDS, "QF_LRA", (), tuple(switches.values()))
        )

    def refutes(self, facts: Sequence[Poly], supposed: Poly) -> bool:
        rows = [*facts, supposed]
        if all(row.degree <= 1 for row in rows):
            return self._ask(rows, {}).status == "unsat"
        shapes, pairs = list(map(_shape, rows)), _pairs(rows)
        useful = self._useful[shapes[-1]]
        familiar = [rows[i] * rows[j] for i, j in pairs if (shapes[i], shapes[j]) in useful] if useful else []
        if self._ask(rows + familiar, {}).status == "unsat":
            return True
        kind = frozenset(shapes), shapes[-1]
        if supposed.terms and self._failures[kind] >= _MAX_FAILURES:
            return False
        reply = self._ask(
            rows + [rows[i] * rows[j] for i, j in pairs], {len(rows) + k: f"p{k}" for k in range(len(pairs))}
        )
        for switch in reply.core:
            i, j = pairs[int(switch[1:])]
            useful |= {(shapes[i], shapes[j]), (shapes[j], shapes[i])}
        if reply.status != "unsat":
            self._failures[kind] += 1
        return reply.status == "unsat"

    def refutes_formula(self, rows: Sequence[Poly], formula: str, mentioned: Sequence[Poly]) -> bool:
        """With no products: `formula` is SMT-LIB text over the inequalities of the mentioned polynomials."""
        text = f"{_script(rows, 'Real', {}, mentioned)}(assert {formula})\n"
        return self.session.ask(Query(text, _SECONDS, "QF_LRA")).status == "unsat"

    def solve_in_integers(self, rows: Sequence[Poly], atoms: Sequence[int]) -> Reply:
        """Slower and stronger. A model ignores how monomials relate, so it is only a guess."""
        nonlinear = any(row.degree > 1 for row in rows)
        products = [rows[i] * rows[j] for i, j in _pairs(rows)] if nonlinear else []
        rows = [*rows, *[row for row in products if row.degree <= 2]]
        seconds = _INTEGER_SECONDS if nonlinear else _SECONDS
        names = tuple(_name((atom,)) for atom in atoms)
        return self.session.ask(Query(_script(rows, "Int", {}), seconds, "QF_LIA", names))


def _pairs(rows: Sequence[Poly]) -> list[tuple[int, int]]:
    """Each row with each linear row that mentions an atom of some product; a product of the rest helps nothing."""
    multiplied = {atom for row in rows for monomial in row.terms if len(monomial) > 1 for atom in monomial}
    factors = {j for j, row in enumerate(rows) if row.degree == 1 and not multiplied.isdisjoint(row.atoms())}
    return [(i, j) for j in sorted(factors, reverse=True) for i in range(len(rows)) if i not in factors or i <= j][
        :_MAX_PRODUCTS
    ]
