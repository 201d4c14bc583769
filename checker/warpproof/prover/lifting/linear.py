"""Refuting polynomial inequalities with a linear solver. Each row means `polynomial >= 0`."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

from warpproof.analysis.polynomials import Monomial, Poly, Shape
from warpproof.prover.lifting.products import Factors, all_products, likely_products
from warpproof.prover.lifting.simplex import contradiction
from warpproof.solvers.protocol import Query, Reply
from warpproof.solvers.session import Session
from warpproof.solvers.smtlib import number

Recipe = frozenset[tuple[Shape, ...]]  # the factors of a refutation, by shape
_MAX_LIKELY_PRODUCTS = 150
_MAX_RECIPES = 4  # tried for one guess
_PATIENCE = 2  # attempts with fresh products at one kind of guess
_CREDIT = 2  # guesses that may fail with all products: at first, and for each that succeeds
_WORK_OF_AN_ELIMINATION = 1e-5
_SECONDS = 3.0
_INTEGER_SECONDS = 0.4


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


class _System:
    """Rows, and their products."""

    def __init__(self, rows: Sequence[Poly]) -> None:
        self.rows = rows
        self.by_shape: dict[Shape, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            self.by_shape[row.shape()].append(index)

    def product(self, factors: Factors) -> Poly:
        return self.rows[factors[0]] * (self.rows[factors[1]] if len(factors) > 1 else 1)

    def matching(self, shapes: tuple[Shape, ...]) -> list[Factors]:
        return list(itertools.product(*[self.by_shape.get(shape, ()) for shape in shapes]))

    def shapes(self, factors: Factors) -> tuple[Shape, ...]:
        return tuple(self.rows[index].shape() for index in factors)


class LinearProver:
    """Remembers which rows and products each refutation needed: sibling cases mostly differ in constants alone."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._recipes: dict[Shape, list[Recipe]] = defaultdict(list)  # by what was supposed, the latest first
        self._failures: Counter[tuple[frozenset[Shape], Shape]] = Counter()
        self._credit = _CREDIT

    def _by_simplex(self, system: _System, chosen: list[Factors]) -> list[Factors]:
        rows = list(map(system.product, chosen))
        core, eliminations = contradiction(rows)
        self.session.check_time(eliminations * _WORK_OF_AN_ELIMINATION)
        if core and self.session.audits_proofs:
            query = Query(_script([rows[index] for index in core], "Real", {}), _SECONDS, "QF_LRA")
            if self.session.ask(query).status != "unsat":
                return []
        return [chosen[index] for index in core]

    def _by_solver(self, system: _System) -> list[Factors] | None:
        """The products that it needs; None if all of them are not enough."""
        pairs, count = all_products(system.rows), len(system.rows)
        switches = {count + index: f"p{index}" for index in range(len(pairs))}
        text = _script([*system.rows, *map(system.product, pairs)], "Real", switches)
        reply = self.session.ask(Query(text, _SECONDS, "QF_LRA", (), tuple(switches.values())))
        return [pairs[int(switch[1:])] for switch in reply.core] if reply.status == "unsat" else None

    def _as_before(self, system: _System, guess: Shape) -> bool:
        recipes = self._recipes[guess]
        fitting = (recipe for recipe in recipes if all(s in system.by_shape for shapes in recipe for s in shapes))
        for recipe in itertools.islice(fitting, _MAX_RECIPES):
            if self._by_simplex(system, sorted(factors for shapes in recipe for factors in system.matching(shapes))):
                recipes.remove(recipe)
                recipes.insert(0, recipe)
                return True
        return False

    def _with_products(self, system: _System, guess: Shape, products: list[Factors]) -> bool:
        core = self._by_simplex(system, [*[(index,) for index in range(len(system.rows))], *products])
        if core:
            self._recipes[guess].insert(0, frozenset(map(system.shapes, core)))
        return bool(core)

    def refutes(self, facts: Sequence[Poly], supposed: Poly) -> bool:
        """With the likely products; and with all of them for as long as that tends to help."""
        system, guess = _System([*facts, supposed]), supposed.shape()
        if self._as_before(system, guess) or self._with_products(system, guess, []):
            return True
        if all(row.degree <= 1 for row in system.rows):
            return False
        kind = frozenset(system.by_shape), guess
        if self._failures[kind] >= _PATIENCE:
            return False
        likely = likely_products(system.rows)
        if 0 < len(likely) <= _MAX_LIKELY_PRODUCTS and self._with_products(system, guess, likely):
            return True
        if supposed.terms and self._credit > 0:
            if self._with_all_products(system, guess):
                return True
            self._credit -= 1
        self._failures[kind] += 1
        return False

    def _with_all_products(self, system: _System, guess: Shape) -> bool:
        products = self._by_solver(system)
        if products is not None:
            self._credit += _CREDIT
            self._with_products(system, guess, products)
        return products is not None

    def refutes_thoroughly(self, rows: Sequence[Poly]) -> bool:
        """For a branch that nothing else has closed."""
        if any(row.degree > 1 for row in rows) and self._with_all_products(_System(rows), frozenset()):
            return True
        self._failures.clear()
        self._credit = _CREDIT
        return False

    def refutes_formula(self, rows: Sequence[Poly], formula: str, mentioned: Sequence[Poly]) -> bool:
        """With no products: `formula` is SMT-LIB text over the inequalities of the mentioned polynomials."""
        text = f"{_script(rows, 'Real', {}, mentioned)}(assert {formula})\n"
        return self.session.ask(Query(text, _SECONDS, "QF_LRA")).status == "unsat"

    def solve_in_integers(self, rows: Sequence[Poly], atoms: Sequence[int]) -> Reply:
        """Slower and stronger. A model ignores how monomials relate, so it is only a guess."""
        nonlinear = any(row.degree > 1 for row in rows)
        products = [rows[i] * rows[j] for i, j in all_products(rows)] if nonlinear else []
        rows = [*rows, *[row for row in products if row.degree <= 2]]
        seconds = _INTEGER_SECONDS if nonlinear else _SECONDS
        names = tuple(_name((atom,)) for atom in atoms)
        return self.session.ask(Query(_script(rows, "Int", {}), seconds, "QF_LIA", names))
