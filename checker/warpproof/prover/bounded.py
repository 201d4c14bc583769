"""Unbounded integers become bit-vectors wide enough that nothing wraps, where their bounds are known."""

from collections.abc import Callable, Sequence

from gpuspec.terms import INT, Op, Term, bits, const, make, postorder, rebuild
from gpuspec.terms import build as T

Bounds = tuple[int, int]
_MAX_WIDTH = 1024


def _width(bounds: Bounds) -> int:
    return max(bounds[1].bit_length(), (~bounds[0]).bit_length()) + 1


def _product_bounds(term: Term, a: Bounds, b: Bounds) -> Bounds:
    corners = [x * y for x in a for y in b]
    return min(corners), max(corners)


def _quotient_bounds(term: Term, a: Bounds, b: Bounds) -> Bounds:
    magnitude = max(-a[0], a[1])
    return (0, a[1]) if a[0] >= 0 and b[0] >= 0 else (-magnitude, magnitude)


# For each operator that gives an integer: from the term, and the bounds of those operands that are integers.
_BOUNDS: dict[Op, Callable[..., Bounds]] = {
    Op.CONST: lambda t: (t.value, t.value),
    Op.UNSIGNED_VALUE: lambda t: (0, t.args[0].sort.mask),
    Op.SIGNED_VALUE: lambda t: (-(t.args[0].sort.mask >> 1) - 1, t.args[0].sort.mask >> 1),
    Op.TAGGED: lambda t, value, *details: value,
    Op.ITE: lambda t, a, b: (min(a[0], b[0]), max(a[1], b[1])),
    Op.ADD: lambda t, a, b: (a[0] + b[0], a[1] + b[1]),
    Op.SUB: lambda t, a, b: (a[0] - b[1], a[1] - b[0]),
    Op.MUL: _product_bounds,
    Op.FLOORDIV: _quotient_bounds,
}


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
            bounds[term] = _BOUNDS[term.op](term, *[bounds[arg] for arg in integers])
        elif not integers:
            new[term] = rebuild(term, tuple([new[arg] for arg in term.args]))
            continue
        width = max(_width(bounds[part]) for part in [term, *integers] if part.sort is INT)
        if width > _MAX_WIDTH:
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
            case Op.TAGGED | Op.ITE | Op.EQ | Op.SLT | Op.ADD | Op.SUB | Op.MUL:
                new[term] = make(term.op, bits(width) if term.sort is INT else term.sort, tuple(args), term.param)
            case _:
                raise NotImplementedError(f"{term.op.name} on integers has no translation to bit-vectors")
    return [new[root] for root in roots]
