"""Open choices seldom reach a result, yet each would multiply the inputs to enumerate by 2^32."""

from collections.abc import Sequence

from gpuspec.terms import BOOL, FALSE, TRUE, Op, Term, const, postorder, rebuild
from gpuspec.terms import build as T


def _swayed(term: Term, operands: tuple[Term, ...], swayed: list[Term]) -> Term:
    """When the choices may change a term, given when they may change each operand, and its operands without them."""
    if term.op is Op.ITE:
        return T.or_(swayed[0], T.ite(operands[0], swayed[1], swayed[2]))
    if term.op is Op.TO_BITS:
        return T.or_(swayed[0], T.and_(T.is_nan(operands[0]), swayed[1]))
    if term.op in (Op.AND, Op.OR) and term.sort is BOOL:
        decisive = [T.not_(operand) if term.op is Op.AND else operand for operand in operands]
        return T.and_(T.any_of(swayed), T.all_of(map(T.implies, decisive, swayed)))
    return T.any_of(swayed)


def without_choices(facts: Sequence[Term]) -> list[Term]:
    """Facts over the inputs alone, each true wherever some choices could make the original true."""
    plain: dict[Term, Term] = {}
    swayed: dict[Term, Term] = {}
    for term in postorder(facts):
        if term.op is Op.VAR and term.param.kind != "input":
            plain[term], swayed[term] = const(term.sort, 0), TRUE
        elif any(arg in swayed for arg in term.args):
            operands = tuple([plain.get(arg, arg) for arg in term.args])
            plain[term] = rebuild(term, operands)
            swayed[term] = _swayed(term, operands, [swayed.get(arg, FALSE) for arg in term.args])
    return [T.or_(plain[fact], swayed[fact]) if fact in swayed else fact for fact in facts]
