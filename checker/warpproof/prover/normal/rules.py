"""Local rewrites that only the prover needs. A docstring shows the match and the result."""

import math
from collections import defaultdict
from collections.abc import Callable

from gpuspec.terms import BOOL, FALSE, TRUE, Op, Term, const, in_family, make
from gpuspec.terms import build as T
from gpuspec.terms.factory import R, Rewrite
from gpuspec.terms.products import DotProduct, SameProducts, same_products
from gpuspec.terms.scalar import to_signed

RULES: dict[Op, list[Rewrite]] = defaultdict(list)


def rule(*ops: Op) -> Callable[[R], R]:
    def register(function: R) -> R:
        for op in ops:
            RULES[op].append(function)
        return function

    return register


def is_negative(a: Term) -> Term:
    return T.slt(a, const(a.sort, 0))


@rule(Op.ITE)
def selection_is_an_extreme(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    """a < b ? a : b -> min(a, b);  a < b ? b : a -> max(a, b)"""
    if condition.op not in (Op.ULT, Op.SLT) or t.sort.kind != "bits" or set(condition.args) != {a, b}:
        return None
    least, greatest = (T.umin, T.umax) if condition.op is Op.ULT else (T.smin, T.smax)
    return (least if condition.args[0] is a else greatest)(a, b)


def _without_casts(term: Term) -> Term:
    while term.op in (Op.ZEXT, Op.SEXT) or (term.op is Op.EXTRACT and not term.param):
        term = term.args[0]
    return term


@rule(Op.ITE)
def update_inside_a_branch(t: Term, condition: Term, a: Term, rest: Term) -> Term | None:
    """p & q ? b - d : (p ? b : c) -> p ? (q ? b - d : b) : c, so that a loop's body looks the same where it may end"""
    update = _without_casts(a)
    if condition.op is not Op.AND or rest.op is not Op.ITE or update.op not in (Op.ADD, Op.SUB, Op.OR):
        return None
    for outer, inner in (condition.args, condition.args[::-1]):
        test, b, c = rest.args
        if outer is T.not_(test):
            test, b, c = outer, c, b
        if test is outer and _without_casts(b) in map(_without_casts, update.args):
            return T.ite(outer, T.ite(inner, a, b), c)
    return None


_SHORT_DIVISIONS = {Op.UDIV: Op.UDIV, Op.SDIV: Op.UDIV, Op.UREM: Op.UREM, Op.SREM: Op.UREM}


@rule(Op.ITE)
def short_cut_of_a_division(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    """x < 2^32 & y < 2^32 ? zext(low(x) / low(y)) : x / y -> x / y, but for y = 0. Compilers divide 64 bits so."""
    if a.op is not Op.ZEXT or condition.op not in (Op.AND, Op.ULT):
        return None
    short, long = (each.args[2] if each.op is Op.ITE else each for each in (a.args[0], b))
    if _SHORT_DIVISIONS.get(long.op) is not short.op:
        return None
    (x, y), width = long.args, short.sort.width
    tests = {TRUE, condition, *(condition.args if condition.op is Op.AND else ())}
    if short.args != (T.resize(x, width), T.resize(y, width)):
        return None
    if not tests.issuperset(T.ult(each, const(t.sort, 1 << width)) for each in (x, y)):
        return None
    for guarded, division in ((a.args[0], short), (b, long)):
        if guarded is not division and guarded.args[0] is not T.eq(division.args[1], const(division.sort, 0)):
            return None
    by_zero = const(short.sort, -1) if short.op is Op.UDIV else short.args[0]
    by_zero = by_zero if a.args[0] is short else a.args[0].args[1]
    return T.ite(T.and_(condition, T.eq(y, const(t.sort, 0))), T.resize(by_zero, t.sort.width), b)


@rule(Op.AND, Op.OR, Op.XOR)
def flags_are_conditions(t: Term, a: Term, b: Term) -> Term | None:
    """(p ? 1 : 0) & (q ? 1 : 0) -> p & q ? 1 : 0, as unoptimised code computes `&` on two bools"""
    if t.sort is BOOL or any(x.op is not Op.ITE or {x.args[1].value, x.args[2].value} != {0, 1} for x in (a, b)):
        return None
    return T.from_bool(make(t.op, BOOL, (T.bit(a, 0), T.bit(b, 0))), t.sort)


@rule(Op.ITE)
def selection_between_floats(t: Term, condition: Term, a: Term, b: Term) -> Term | None:
    """c ? to_bits(x, p) : to_bits(y, q) -> to_bits(c ? x : y, c ? p : q)

    The payload of a NaN then drops out of later arithmetic.
    """
    sorts = {arm.args[0].sort for arm in (a, b) if arm.op is Op.TO_BITS}
    if len(sorts) != 1:
        return None
    sort = sorts.pop()
    (x, p), (y, q) = (arm.args if arm.op is Op.TO_BITS else (T.from_bits(sort, arm), arm) for arm in (a, b))
    return T.to_bits(T.ite(condition, x, y), T.ite(condition, p, q))


@rule(Op.EQ)
def same_float_bits(t: Term, a: Term, b: Term) -> Term | None:
    """to_bits(x, p) == to_bits(x, q) -> ~is_nan(x) | to_bits(NaN, p) == to_bits(NaN, q)"""
    if a.op is not Op.TO_BITS or b.op is not Op.TO_BITS or a.args[0] is not b.args[0] or a.args[0].value is not None:
        return None
    nan = const(a.args[0].sort, math.nan)
    return T.implies(T.is_nan(a.args[0]), T.eq(T.to_bits(nan, a.args[1]), T.to_bits(nan, b.args[1])))


@rule(Op.FEQ, Op.FLE)
def only_nan_is_unordered(t: Term, a: Term, b: Term) -> Term | None:
    """x == x, x <= x and x <= infinity -> ~is_nan(x)"""
    return T.not_(T.is_nan(a)) if a is b or (t.op is Op.FLE and b.value == math.inf) else None


def _widens(a: Term) -> bool:
    source = a.args[0].sort if a.op is Op.FCONVERT else None
    return source is not None and a.sort.precision >= source.precision and a.sort.exponent_bits >= source.exponent_bits


@rule(Op.IS_NAN)
def nan_passes_through(t: Term, a: Term) -> Term | None:
    """is_nan(-x) -> is_nan(x); likewise for abs and a conversion"""
    return T.is_nan(a.args[0]) if a.op in (Op.FABS, Op.FNEG, Op.FCONVERT) else None


@rule(Op.FCONVERT)
def widening_is_exact(t: Term, a: Term) -> Term | None:
    """convert(widen(x)) -> convert(x)"""
    return T.fconvert(t.sort, a.args[0], t.param) if _widens(a) else None


@rule(Op.EQ, Op.ULT, Op.SLT)
def compare_before_extending(t: Term, a: Term, b: Term) -> Term | None:
    """zext(a) < zext(b) -> a < b, also against a constant that fits"""
    extended = a if a.value is None else b
    if extended.op not in (Op.ZEXT, Op.SEXT):
        return None
    width, signed = extended.args[0].sort.width, extended.op is Op.SEXT
    narrow = tuple(T.extract(side, 0, width) for side in (a, b))
    if any(T.resize(part, a.sort.width, signed=signed) is not side for part, side in zip(narrow, (a, b), strict=True)):
        return None
    return make(Op.ULT if t.op is Op.SLT and not signed else t.op, BOOL, narrow)


@rule(Op.SLT, Op.ULT)
def constant_on_the_right(t: Term, a: Term, b: Term) -> Term | None:
    """5 < x -> ~(x < 6)

    Each test against a constant then has one spelling.
    """
    if a.value is None or a.sort.kind != "bits":
        return None
    greatest = a.sort.mask >> 1 if t.op is Op.SLT else a.sort.mask
    if a.value == greatest:
        return FALSE
    return T.not_(make(t.op, BOOL, (b, const(a.sort, a.value + 1))))


@rule(Op.ULT)
def below_one_or_the_sign_bit(t: Term, a: Term, b: Term) -> Term | None:
    """a < 1 -> a == 0;  a < sign bit -> ~negative(a)"""
    if b.value == 1:
        return T.eq(a, const(a.sort, 0))
    return T.not_(is_negative(a)) if b.value == 1 << (a.sort.width - 1) else None


@rule(Op.EQ)
def test_of_one_bit(t: Term, a: Term, b: Term) -> Term | None:
    """bit == 0 -> ~(bit == 1);  top bit of a == 1 -> negative(a)"""
    if a.sort.kind != "bits" or a.sort.width != 1 or b.value is None:
        return None
    if b.value == 0:
        return T.not_(T.bit(a, 0))
    return is_negative(a.args[0]) if a.op is Op.EXTRACT and a.param == a.args[0].sort.width - 1 else None


@rule(Op.EQ)
def both_are_short(t: Term, a: Term, b: Term) -> Term | None:
    """(x | y) & -2^k == 0 -> x < 2^k & y < 2^k

    Compilers test this before they divide in fewer bits.
    """
    if b.value != 0 or a.op is not Op.AND or a.args[0].op is not Op.OR or a.args[1].value is None:
        return None
    bound = -a.args[1].value & a.sort.mask
    return T.all_of(T.ult(x, const(a.sort, bound)) for x in a.args[0].args) if bound.bit_count() == 1 else None


@rule(Op.EQ)
def words_compared_together(t: Term, a: Term, b: Term) -> Term | None:
    """(x ^ y) | z == 0 -> x == y & z == 0, as compilers compare numbers of two words"""
    if b.value != 0 or a.op is not Op.OR or a.sort is BOOL or all(part.op is not Op.XOR for part in a.args):
        return None
    return T.all_of(T.eq(*part.args) if part.op is Op.XOR else T.eq(part, b) for part in a.args)


@rule(Op.SLT)
def sign_of_bitwise(t: Term, a: Term, b: Term) -> Term | None:
    """negative(a ^ b) -> negative(a) ^ negative(b), and the same for |"""
    if a.sort.kind == "bits" and b.value == 0 and a.op in (Op.XOR, Op.OR):
        return make(a.op, BOOL, tuple(map(is_negative, a.args)))
    return None


@rule(Op.EQ)
def flipped_bits_compared(t: Term, a: Term, b: Term) -> Term | None:
    """(a ^ 5) == 1 -> a == 4"""
    if a.op is Op.XOR and a.args[1].value is not None and b.value is not None:
        return T.eq(a.args[0], T.xor(a.args[1], b))
    return None


@rule(Op.UDIV, Op.UREM)
def divide_by_a_power_of_two(t: Term, a: Term, b: Term) -> Term | None:
    """a / 2^k -> a >> k;  a % 2^k -> a & (2^k - 1)"""
    if b.value is None or b.value.bit_count() != 1:
        return None
    if t.op is Op.UREM:
        return T.and_(a, const(t.sort, b.value - 1))
    return T.lshr(a, const(t.sort, b.value.bit_length() - 1))


@rule(Op.SUB)
def remainder_from_quotient(t: Term, a: Term, b: Term) -> Term | None:
    """a - a / d * d -> a % d

    Compilers write the remainder so when they have the quotient.
    """
    if b.op is Op.MUL:
        for quotient, divisor in (b.args, b.args[::-1]):
            if quotient.op in (Op.UDIV, Op.SDIV) and quotient.args == (a, divisor):
                return (T.urem if quotient.op is Op.UDIV else T.srem)(a, divisor)
    return None


@rule(Op.EXTRACT)
def truncate_a_product(t: Term, a: Term) -> Term | None:
    """low half of zext(a) * zext(b) -> a * b"""
    if t.param or a.op is not Op.MUL:
        return None
    narrow = [T.extract(factor, 0, t.sort.width) for factor in a.args]
    return None if any(factor.op is Op.EXTRACT for factor in narrow) else T.mul(*narrow)


@rule(Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX)
def extreme_with_a_limit(t: Term, a: Term, b: Term) -> Term | None:
    """min(a, greatest) -> a;  min(a, least) -> least; likewise for max"""
    if b.value is None:
        return None
    signed = t.op in (Op.SMIN, Op.SMAX)
    value, top = (to_signed(b.value, t.sort.width), t.sort.mask >> 1) if signed else (b.value, t.sort.mask)
    if value not in (top, top - t.sort.mask):
        return None
    neutral = top if t.op in (Op.UMIN, Op.SMIN) else top - t.sort.mask
    return a if value == neutral else b


@rule(*sorted(in_family("extreme")))
def starting_value_goes_last(t: Term, a: Term, b: Term) -> Term | None:
    """max(max(a, 5), b) -> max(max(a, b), 5)

    A loop that starts from a constant then shares its other terms with a tree that has none.
    """
    for inner, other in ((a, b), (b, a)):
        if inner.op is t.op and inner.args[1].value is not None:
            rest, start = inner.args
            if other.value is not None:
                return make(t.op, t.sort, (rest, make(t.op, t.sort, (start, other))))
            return make(t.op, t.sort, (make(t.op, t.sort, (rest, other)), start))
    return None


@rule(Op.FMIN, Op.FMAX)
def extreme_skips_nan(t: Term, a: Term, b: Term) -> Term | None:
    """max(x, NaN) -> x"""
    return a if b.value is not None and math.isnan(b.value) else None


@rule(Op.IS_NAN)
def an_integer_is_no_nan(t: Term, a: Term) -> Term | None:
    """is_nan(float(n)) -> false"""
    return FALSE if a.op in (Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT) else None


@rule(Op.MACRO)
def products_in_any_order(t: Term, *operands: Term) -> Term | None:
    """dot(c, b1, a1, a0, b0) -> dot(c, a0, b0, a1, b1), if their order does not matter;  same(pq, qr) -> same(p, r)"""
    better = t
    if isinstance(t.param, DotProduct):
        better = make(t.op, t.sort, t.param.in_order(operands), t.param)
    elif isinstance(t.param, SameProducts):
        better = same_products(*t.param.sides(operands))
    return None if better is t else better
