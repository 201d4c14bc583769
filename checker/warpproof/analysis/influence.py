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


def _affected_bits(term: Term, operands: list[int]) -> int:
    """The bits of a bit-vector that the sources may change, given those of each operand."""
    constant = term.args[-1].value
    match term.op:
        case Op.ITE if not operands[0]:
            return operands[1] | operands[2]
        case Op.AND if constant is not None:
            return operands[0] & int(constant)
        case Op.AND | Op.OR | Op.XOR | Op.NOT | Op.ZEXT:
            return operands[0] | operands[-1]
        case Op.CONCAT:
            return operands[0] << term.args[1].sort.width | operands[1]
        case Op.EXTRACT:
            return operands[0] >> int(term.param)
        case Op.LSHR if constant is not None:
            return operands[0] >> int(constant)
        case Op.SHL if constant is not None and constant < term.sort.width:
            return operands[0] << int(constant)
    return -1 if any(operands) else 0


def influence(terms: Sequence[Term], is_source: Callable[[Term], bool]) -> list[tuple[Term, Term]]:
    """Each term with its sources at zero, and a condition without which no other values of them change it."""
    plain: dict[Term, Term] = {}
    affected: dict[Term, Term] = {}
    bits: dict[Term, int] = {}
    for term in postorder(terms):
        if is_source(term):
            plain[term], affected[term] = const(term.sort, 0), TRUE
            bits[term] = term.sort.mask if term.sort.kind == "bits" else 1
        elif any(arg in affected for arg in term.args):
            operands = tuple([plain.get(arg, arg) for arg in term.args])
            plain[term] = rebuild(term, operands)
            masks = [bits.get(arg, 0) for arg in term.args]
            bits[term] = _affected_bits(term, masks) & term.sort.mask if term.sort.kind == "bits" else int(any(masks))
            whens = [affected.get(arg, FALSE) for arg in term.args]
            affected[term] = _when_affected(term, operands, whens) if bits[term] else FALSE
    return [(plain.get(term, term), affected.get(term, FALSE)) for term in terms]
