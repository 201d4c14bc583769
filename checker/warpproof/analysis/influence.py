"""When some of a term's leaves can have a say in its value."""

from collections.abc import Callable, Sequence

from gpuspec.terms import BOOL, FALSE, TRUE, Op, Term, const, postorder, rebuild
from gpuspec.terms import build as T


def _when_affected(term: Term, operands: tuple[Term, ...], affected: list[Term]) -> Term:
    """When the sources may change a term, given when they may change each operand."""
    if term.op is Op.ITE:
        return T.or_(affected[0], T.ite(operands[0], affected[1], affected[2]))
    if term.op is Op.TO_BITS:
        return T.or_(affected[0], T.and_(T.is_nan(operands[0]), affected[1]))
    if term.op in (Op.AND, Op.OR) and term.sort is BOOL:
        # An operand that decides the result, and is not affected itself, hides the other.
        decisive = [T.not_(operand) if term.op is Op.AND else operand for operand in operands]
        return T.and_(T.any_of(affected), T.all_of(map(T.implies, decisive, affected)))
    return T.any_of(affected)


def influence(terms: Sequence[Term], is_source: Callable[[Term], bool]) -> list[tuple[Term, Term]]:
    """Each term with its sources at zero, and a condition without which no other values of them change it."""
    plain: dict[Term, Term] = {}
    affected: dict[Term, Term] = {}
    for term in postorder(terms):
        if is_source(term):
            plain[term], affected[term] = const(term.sort, 0), TRUE
        elif any(arg in affected for arg in term.args):
            operands = tuple([plain.get(arg, arg) for arg in term.args])
            plain[term] = rebuild(term, operands)
            affected[term] = _when_affected(term, operands, [affected.get(arg, FALSE) for arg in term.args])
    return [(plain.get(term, term), affected.get(term, FALSE)) for term in terms]
