"""Rewrites applied to every new term. Each looks a bounded distance down, so making a term stays cheap.

A docstring shows the match and the result, for one of the operators that the rule is registered for.
"""

import math

from gpuspec.terms import build as T
from gpuspec.terms.factory import FALSE, TRUE, const, make, rewrite
from gpuspec.terms.node import Op, Term
from gpuspec.terms.operators import Trait, with_traits
from gpuspec.terms.sorts import BOOL


def _is_ones(a: Term) -> bool:
    return a.sort.kind != "int" and bool(a.value == a.sort.mask)


def _complementary(a: Term, b: Term) -> bool:
    return (a.op is Op.NOT and a.args[0] is b) or (b.op is Op.NOT and b.args[0] is a)


@rewrite(Op.ADD, Op.SUB, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.ASHR, Op.UMAX)
def zero_is_neutral(t: Term, a: Term, b: Term) -> Term | None:
    """a + 0 -> a"""
    return a if b.value == 0 else None


@rewrite(Op.MUL, Op.AND, Op.UMIN)
def zero_absorbs(t: Term, a: Term, b: Term) -> Term | None:
    """a * 0 -> 0"""
    return b if b.value == 0 else None


@rewrite(Op.MUL, Op.UDIV, Op.FLOORDIV)
def one_is_neutral(t: Term, a: Term, b: Term) -> Term | None:
    """a * 1 -> a"""
    return a if b.value == 1 else None


@rewrite(Op.AND, Op.OR, Op.XOR)
def with_all_ones(t: Term, a: Term, b: Term) -> Term | None:
    """a & ~0 -> a;  a | ~0 -> ~0;  a ^ ~0 -> ~a"""
    if not _is_ones(b):
        return None
    return a if t.op is Op.AND else b if t.op is Op.OR else T.not_(a)


@rewrite(*sorted(with_traits(Trait.IDEMPOTENT)))
def idempotent(t: Term, a: Term, b: Term) -> Term | None:
    """a & a -> a"""
    return a if a is b else None


@rewrite(Op.SUB, Op.XOR, Op.ULT, Op.SLT, Op.FLT, Op.EQ)
def with_itself(t: Term, a: Term, b: Term) -> Term | None:
    """a - a -> 0;  a < a -> false;  a == a -> true"""
    if a is not b:
        return None
    return TRUE if t.op is Op.EQ else const(t.sort, 0)


@rewrite(Op.AND, Op.OR)
def with_complement(t: Term, a: Term, b: Term) -> Term | None:
    """a & ~a -> 0;  a | ~a -> ~0"""
    if not _complementary(a, b):
        return None
    return const(t.sort, t.sort.mask if t.op is Op.OR else 0)


@rewrite(Op.OR)
def paths_rejoin(t: Term, a: Term, b: Term) -> Term | None:
    """(p & c) | (p & ~c) -> p"""
    if a.op is Op.AND and b.op is Op.AND:
        for shared, left in (a.args, a.args[::-1]):
            for other, right in (b.args, b.args[::-1]):
                if shared is other and _complementary(left, right):
                    return shared
    return None


@rewrite(Op.NOT, Op.FNEG, Op.BREV)
def involution(t: Term, a: Term) -> Term | None:
    """~~a -> a"""
    return a.args[0] if a.op is t.op else None


@rewrite(Op.SUB)
def subtract_constant(t: Term, a: Term, b: Term) -> Term | None:
    """a - 5 -> a + -5"""
    return None if b.value is None else T.add(a, const(t.sort, -b.value))


@rewrite(Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR)
def gather_constants(t: Term, a: Term, b: Term) -> Term | None:
    """(a + 2) + 3 -> a + 5"""
    if b.value is not None and a.op is t.op and a.args[1].value is not None:
        return make(t.op, t.sort, (a.args[0], make(t.op, t.sort, (a.args[1], b))))
    return None


@rewrite(Op.SHL, Op.LSHR)
def shifted_out(t: Term, a: Term, count: Term) -> Term | None:
    """0 << n -> 0;  a << width -> 0"""
    return const(t.sort, 0) if a.value == 0 or (count.value is not None and count.value >= t.sort.width) else None


@rewrite(Op.ULT)
def beyond_the_range(t: Term, a: Term, b: Term) -> Term | None:
    """a < 0 -> false;  ~0 < b -> false"""
    return FALSE if b.value == 0 or _is_ones(a) else None


@rewrite(Op.ITE)
def decided_selection(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    """true ? a : b -> a;  false ? a : b -> b;  c ? a : a -> a"""
    if condition is TRUE or a is b:
        return a
    return b if condition is FALSE else None


@rewrite(Op.ITE)
def negated_condition(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    """~c ? a : b -> c ? b : a"""
    return T.ite(condition.args[0], b, a) if condition.op is Op.NOT else None


@rewrite(Op.ITE)
def repeated_condition(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    """c ? (c ? x : y) : b -> c ? x : b;  c ? a : (c ? x : y) -> c ? a : y"""
    if a.op is Op.ITE and a.args[0] is condition:
        return T.ite(condition, a.args[1], b)
    if b.op is Op.ITE and b.args[0] is condition:
        return T.ite(condition, a, b.args[2])
    return None


@rewrite(Op.ITE)
def boolean_selection(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    """c ? true : b -> c | b, and likewise for any constant arm"""
    if t.sort is not BOOL:
        return None
    if a.value is not None:
        return T.or_(condition, b) if a.value else T.and_(T.not_(condition), b)
    if b.value is not None:
        return T.implies(condition, a) if b.value else T.and_(condition, a)
    return None


@rewrite(Op.EQ)
def equal_to_truth(t: Term, a: Term, b: Term) -> Term | None:
    """a == true -> a;  a == false -> ~a"""
    return a if b is TRUE else T.not_(a) if b is FALSE else None


@rewrite(Op.EQ, Op.ULT, Op.SLT, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.LSHR, Op.EXTRACT, Op.ZEXT, Op.SEXT)
def over_two_constants(t: Term, *args: Term) -> Term | None:
    """f(c ? 1 : 0, 5) -> c ? f(1, 5) : f(0, 5)

    This turns a predicate that was kept in a register back into one.
    """
    if args[0].value is None and args[0].op is not Op.ITE:
        return None
    unknown = [arg for arg in args if arg.value is None]
    selection = unknown[0]
    if len(unknown) > 1 or selection.op is not Op.ITE or any(arm.value is None for arm in selection.args[1:]):
        return None
    condition, *arms = selection.args
    a, b = (make(t.op, t.sort, tuple(arm if x is selection else x for x in args), t.param) for arm in arms)
    return T.ite(condition, a, b)


@rewrite(Op.EXTRACT)
def extract_from_parts(t: Term, a: Term) -> Term | None:
    """extract(concat(high, low)) -> extract(low), if the bits lie in one part; likewise through an extension"""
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
    if width == a.sort.width:
        return a
    return None if a is whole else T.extract(a, low, width)


@rewrite(Op.ZEXT, Op.SEXT)
def extend_twice(t: Term, a: Term) -> Term | None:
    """zext(zext(a)) -> zext(a);  sext(sext(a)) -> sext(a);  sext(zext(a)) -> zext(a)"""
    return make(a.op, t.sort, a.args) if a.op is Op.ZEXT or a.op is t.op else None


@rewrite(Op.CONCAT)
def adjacent_extracts(t: Term, high: Term, low: Term) -> Term | None:
    """concat(a[15:8], a[7:4]) -> a[15:4]"""
    both = high.op is Op.EXTRACT and low.op is Op.EXTRACT and high.args[0] is low.args[0]
    if both and high.param == low.param + low.sort.width:
        return T.extract(low.args[0], low.param, t.sort.width)
    return None


@rewrite(Op.CONCAT)
def leading_zeros(t: Term, high: Term, low: Term) -> Term | None:
    """concat(0, a) -> zext(a)"""
    return T.resize(low, t.sort.width) if high.value == 0 else None


@rewrite(Op.WRAP)
def wrap_of_value(t: Term, a: Term) -> Term | None:
    """wrap(unsigned_value(a)) -> a, cut or extended"""
    if a.op in (Op.UNSIGNED_VALUE, Op.SIGNED_VALUE):
        return T.resize(a.args[0], t.sort.width, signed=a.op is Op.SIGNED_VALUE)
    return None


@rewrite(Op.FROM_BITS)
def float_through_bits(t: Term, a: Term) -> Term | None:
    """from_bits(to_bits(x, payload)) -> x"""
    if a.op is Op.TAGGED:
        return T.from_bits(t.sort, a.args[0])
    return a.args[0] if a.op is Op.TO_BITS and a.args[0].sort is t.sort else None


@rewrite(Op.TO_BITS)
def number_has_no_payload(t: Term, a: Term, nan_bits: Term) -> Term | None:
    """to_bits(1.5, payload) -> to_bits(1.5, 0)"""
    return T.to_bits(a, const(t.sort, 0)) if a.value is not None and not math.isnan(a.value) else None


@rewrite(Op.FCONVERT)
def convert_to_itself(t: Term, a: Term) -> Term | None:
    """convert(a) -> a, if it has that format"""
    return a if a.sort is t.sort else None
