"""Rewrites applied to every new term. Each looks a bounded distance down, so making a term stays cheap."""

from gpuspec.terms import build as T
from gpuspec.terms.factory import FALSE, TRUE, const, make, rewrite
from gpuspec.terms.node import Op, Term
from gpuspec.terms.sorts import BOOL


def _is_ones(a: Term) -> bool:
    return a.sort.kind != "int" and bool(a.value == a.sort.mask)


def _complementary(a: Term, b: Term) -> bool:
    return (a.op is Op.NOT and a.args[0] is b) or (b.op is Op.NOT and b.args[0] is a)


@rewrite(Op.ADD, Op.SUB, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.ASHR, Op.UMAX)
def zero_is_neutral(t: Term, a: Term, b: Term) -> Term | None:
    return a if b.value == 0 else None


@rewrite(Op.MUL, Op.AND, Op.UMIN)
def zero_absorbs(t: Term, a: Term, b: Term) -> Term | None:
    return b if b.value == 0 else None


@rewrite(Op.MUL, Op.UDIV, Op.FLOORDIV)
def one_is_neutral(t: Term, a: Term, b: Term) -> Term | None:
    return a if b.value == 1 else None


@rewrite(Op.AND, Op.OR, Op.XOR)
def with_all_ones(t: Term, a: Term, b: Term) -> Term | None:
    if not _is_ones(b):
        return None
    return a if t.op is Op.AND else b if t.op is Op.OR else T.not_(a)


@rewrite(Op.AND, Op.OR, Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX, Op.FMIN, Op.FMAX)
def idempotent(t: Term, a: Term, b: Term) -> Term | None:
    return a if a is b else None


@rewrite(Op.SUB, Op.XOR, Op.ULT, Op.SLT, Op.FLT, Op.EQ)
def with_itself(t: Term, a: Term, b: Term) -> Term | None:
    return const(t.sort, t.op is Op.EQ) if a is b else None


@rewrite(Op.AND, Op.OR)
def with_complement(t: Term, a: Term, b: Term) -> Term | None:
    return const(t.sort, -(t.op is Op.OR)) if _complementary(a, b) else None


@rewrite(Op.OR)
def paths_rejoin(t: Term, a: Term, b: Term) -> Term | None:
    """(p & c) | (p & ~c) is p."""
    if a.op is Op.AND and b.op is Op.AND:
        for shared, left in (a.args, a.args[::-1]):
            for other, right in (b.args, b.args[::-1]):
                if shared is other and _complementary(left, right):
                    return shared
    return None


@rewrite(Op.NOT, Op.FNEG, Op.BREV)
def involution(t: Term, a: Term) -> Term | None:
    return a.args[0] if a.op is t.op else None


@rewrite(Op.SUB)
def subtract_constant(t: Term, a: Term, b: Term) -> Term | None:
    return None if b.value is None else T.add(a, const(t.sort, -b.value))


@rewrite(Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR)
def gather_constants(t: Term, a: Term, b: Term) -> Term | None:
    if b.value is not None and a.op is t.op and a.args[1].value is not None:
        return make(t.op, t.sort, (a.args[0], make(t.op, t.sort, (a.args[1], b))))
    return None


@rewrite(Op.SHL, Op.LSHR)
def shifted_out(t: Term, a: Term, count: Term) -> Term | None:
    return const(t.sort, 0) if a.value == 0 or (count.value is not None and count.value >= t.sort.width) else None


@rewrite(Op.ULT)
def beyond_the_range(t: Term, a: Term, b: Term) -> Term | None:
    return FALSE if b.value == 0 or _is_ones(a) else None


@rewrite(Op.ITE)
def decided_choice(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    return a if condition is TRUE or a is b else b if condition is FALSE else None


@rewrite(Op.ITE)
def negated_condition(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    return T.ite(condition.args[0], b, a) if condition.op is Op.NOT else None


@rewrite(Op.ITE)
def repeated_condition(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    if a.op is Op.ITE and a.args[0] is condition:
        return T.ite(condition, a.args[1], b)
    if b.op is Op.ITE and b.args[0] is condition:
        return T.ite(condition, a, b.args[2])
    return None


@rewrite(Op.ITE)
def boolean_choice(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    if t.sort is not BOOL:
        return None
    if a.value is not None:
        return T.or_(condition, b) if a.value else T.and_(T.not_(condition), b)
    if b.value is not None:
        return T.implies(condition, a) if b.value else T.and_(condition, a)
    return None


@rewrite(Op.EQ)
def equal_to_truth(t: Term, a: Term, b: Term) -> Term | None:
    return a if b is TRUE else T.not_(a) if b is FALSE else None


@rewrite(Op.EQ, Op.ULT, Op.SLT, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.EXTRACT, Op.ZEXT, Op.SEXT)
def over_two_constants(t: Term, *args: Term) -> Term | None:
    """f(c ? 1 : 0, 5) is c ? f(1, 5) : f(0, 5), which turns a predicate kept in a register back into one."""
    unknown = [arg for arg in args if arg.value is None]
    choice = unknown[0]
    if len(unknown) > 1 or choice.op is not Op.ITE or choice.args[1].value is None or choice.args[2].value is None:
        return None
    a, b = (make(t.op, t.sort, tuple(arm if x is choice else x for x in args), t.param) for arm in choice.args[1:])
    return T.ite(choice.args[0], a, b)


@rewrite(Op.EXTRACT)
def extract_from_parts(t: Term, a: Term) -> Term | None:
    low, width = t.param, t.sort.width
    # A loop, since packing and unpacking may alternate to any depth.
    whole = a
    while width < a.sort.width and a.op in (Op.EXTRACT, Op.CONCAT, Op.ZEXT, Op.SEXT):
        seam = a.args[-1].sort.width
        if a.op is Op.EXTRACT:
            a, low = a.args[0], low + a.param
        elif low + width <= seam:
            a = a.args[-1]
        elif low >= seam and a.op is Op.CONCAT:
            a, low = a.args[0], low - seam
        elif low >= seam and a.op is Op.ZEXT:
            return const(t.sort, 0)
        elif low == 0 and a.op is not Op.CONCAT:
            return T.resize(a.args[0], width, signed=a.op is Op.SEXT)
        else:
            break
    return a if width == a.sort.width else None if a is whole else T.extract(a, low, width)


@rewrite(Op.ZEXT, Op.SEXT)
def extend_twice(t: Term, a: Term) -> Term | None:
    return make(a.op, t.sort, a.args) if a.op is Op.ZEXT or a.op is t.op else None


@rewrite(Op.CONCAT)
def adjacent_extracts(t: Term, high: Term, low: Term) -> Term | None:
    both = high.op is Op.EXTRACT and low.op is Op.EXTRACT and high.args[0] is low.args[0]
    if both and high.param == low.param + low.sort.width:
        return T.extract(low.args[0], low.param, t.sort.width)
    return None


@rewrite(Op.CONCAT)
def leading_zeros(t: Term, high: Term, low: Term) -> Term | None:
    return T.resize(low, t.sort.width) if high.value == 0 else None


@rewrite(Op.WRAP)
def wrap_of_value(t: Term, a: Term) -> Term | None:
    if a.op in (Op.UNSIGNED_VALUE, Op.SIGNED_VALUE):
        return T.resize(a.args[0], t.sort.width, signed=a.op is Op.SIGNED_VALUE)
    return None


@rewrite(Op.FROM_BITS)
def float_through_bits(t: Term, a: Term) -> Term | None:
    """A float stays itself across its bits, whatever a NaN's payload was."""
    if a.op is Op.TAGGED:
        return T.from_bits(t.sort, a.args[0])
    return a.args[0] if a.op is Op.TO_BITS and a.args[0].sort is t.sort else None


@rewrite(Op.TO_BITS)
def number_has_no_payload(t: Term, a: Term, nan_bits: Term) -> Term | None:
    return T.to_bits(a, const(t.sort, 0)) if a.value is not None and a.value == a.value else None


@rewrite(Op.FCONVERT)
def convert_to_itself(t: Term, a: Term) -> Term | None:
    return a if a.sort is t.sort else None
