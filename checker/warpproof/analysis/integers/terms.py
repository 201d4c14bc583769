"""From polynomials back to terms over unbounded integers."""

from gpuspec.terms import INT, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.analysis.integers.system import Formula, Leaf, Quotient, Remainder, System
from warpproof.analysis.polynomials import Poly

ZERO, ONE = const(INT, 0), const(INT, 1)


def integer(term: Term, *, signed: bool) -> Term:
    if term.sort is INT:
        return term
    return T.signed_value(term) if signed else T.unsigned_value(term)


def _atom(system: System, atom: int) -> Term:
    definition = system.definitions[atom]
    if isinstance(definition, Leaf):
        return integer(definition.term, signed=definition.signed)
    if isinstance(definition, Quotient):
        return T.floordiv(poly_term(system, definition.dividend), poly_term(system, definition.divisor))
    if isinstance(definition, Remainder):
        return poly_term(system, definition.value)
    condition, yes, no = definition
    return T.ite(_condition(system, condition), poly_term(system, yes), poly_term(system, no))


def _condition(system: System, formula: Formula) -> Term:
    if formula.poly is not None:
        return (T.eq if formula.kind == "zero" else T.sle)(ZERO, poly_term(system, formula.poly))
    parts = [_condition(system, part) for part in formula.parts]
    if formula.kind == "not":
        return T.not_(parts[0])
    return T.all_of(parts) if parts else TRUE if formula.term is None else formula.term


def poly_term(system: System, poly: Poly) -> Term:
    """Equal to the polynomial wherever its divisors are positive."""
    products = [
        T.balanced(T.mul, [const(INT, factor), *[_atom(system, atom) for atom in monomial]], ONE)
        for monomial, factor in sorted(poly.terms.items())
    ]
    return T.balanced(T.add, products, ZERO)
