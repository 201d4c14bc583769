"""Unbounded integers become bit-vectors wide enough that nothing wraps, where their bounds are known."""

from collections.abc import Sequence

from gpuspec.terms import INT, Op, Term, bits, const, make, postorder, rebuild
from gpuspec.terms import build as T

Bounds = tuple[int, int]
_WIDEST = 1024


def _width(bounds: Bounds) -> int:
    return max(bounds[1].bit_length(), (~bounds[0]).bit_length()) + 1


def _bounds(term: Term, operands: list[Bounds]) -> Bounds:
    if term.op is Op.CONST:
        return term.value, term.value
    if term.op in (Op.UNSIGNED_VALUE, Op.SIGNED_VALUE):
        mask = term.args[0].sort.mask
        return (0, mask) if term.op is Op.UNSIGNED_VALUE else (~(mask >> 1), mask >> 1)
    (a, b), (c, d) = operands[0], operands[-1]
    match term.op:
        case Op.ADD:
            return a + c, b + d
        case Op.SUB:
            return a - d, b - c
        case Op.MUL:
            return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
        case Op.FLOORDIV:
            return (0, b) if a >= 0 and c >= 0 else (-max(-a, b), max(-a, b))
    return min(a, c), max(b, d)


def _floor_divided(a: Term, b: Term, *, signed: bool) -> Term:
    zero = const(a.sort, 0)
    if not signed:
        return T.ite(T.eq(b, zero), zero, T.udiv(a, b))
    remainder = T.srem(a, b)
    rounded_up = T.and_(T.ne(remainder, zero), T.xor(T.slt(remainder, zero), T.slt(b, zero)))
    return T.ite(T.eq(b, zero), zero, T.sub(T.sdiv(a, b), T.from_bool(rounded_up, a.sort)))


def as_bit_vectors(roots: Sequence[Term]) -> list[Term]:
    """Equal terms without integers; or the roots as they are, if an integer is an input or grows too wide."""
    bounds: dict[Term, Bounds] = {}
    new: dict[Term, Term] = {}
    for term in postorder(roots):
        integers = [arg for arg in term.args if arg.sort is INT]
        if term.sort is INT:
            if term.op is Op.VAR:
                return list(roots)
            bounds[term] = _bounds(term, [bounds[arg] for arg in integers])
        elif not integers:
            new[term] = rebuild(term, tuple([new[arg] for arg in term.args]))
            continue
        width = max(_width(bounds[part]) for part in [term, *integers] if part.sort is INT)
        if width > _WIDEST:
            return list(roots)
        args = [T.resize(new[arg], width, signed=True) if arg.sort is INT else new[arg] for arg in term.args]
        match term.op:
            case Op.CONST:
                new[term] = const(bits(width), term.value)
            case Op.UNSIGNED_VALUE | Op.SIGNED_VALUE:
                new[term] = T.resize(args[0], width, signed=term.op is Op.SIGNED_VALUE)
            case Op.WRAP:
                new[term] = T.resize(args[0], term.sort.width, signed=True)
            case Op.FLOORDIV:
                new[term] = _floor_divided(*args, signed=any(bounds[arg][0] < 0 for arg in integers))
            case _:
                new[term] = make(term.op, bits(width) if term.sort is INT else term.sort, tuple(args), term.param)
    return [new[root] for root in roots]
