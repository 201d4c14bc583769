"""Each of the prover's local rules fires, is equivalent and leaves near misses alone."""

import math

import pytest

from gpuspec.terms import Op, const, floating
from gpuspec.terms import build as T
from spec.terms.brute_force import raw
from spec.terms.random_terms import variable, wrapping_dot
from spec.terms.rewrite_cases import SMALL_FLOAT, WORD, a, b, check_case, label, n, node, p, registered, x, y
from warpproof.prover.normal.rules import RULES

TINY = floating(2, 2)
u, v = variable("u", TINY), variable("v", TINY)
u_bits, v_bits = T.to_bits(u, a), T.to_bits(v, b)
DIVISIONS = (T.udiv, T.sdiv)


def wide(term, signed=False):
    return T.resize(term, 8, signed=signed)


def converted(sort, term):
    return raw(Op.FCONVERT, sort, term, param="rp")


def low_half(term, low=0):
    return raw(Op.EXTRACT, WORD, term, param=low)


def short_cut(op, short, long, guard=None, limit=4):
    """With a guard, a division by that number gives something else."""

    def divided(divide, dividend, divisor):
        plain, other = divide(dividend, divisor), T.resize(n, divisor.sort.width)
        return plain if guard is None else T.ite(T.eq(divisor, const(divisor.sort, guard)), other, plain)

    both_short = T.and_(T.ult(a, const(WORD, limit)), T.ult(b, const(WORD, limit)))
    quick = T.resize(divided(short, T.resize(a, 2), T.resize(b, 2)), WORD.width)
    return node(op, both_short, quick, divided(long, a, b))


def folded(op):
    return (x, y, 1.5, -0.0) if op in (Op.FMIN, Op.FMAX) else (a, b, 9, 3)


def with_a_start(op):
    first, second, start, other = folded(op)
    inner = node(op, first, start)
    return [node(op, inner, second), node(op, second, inner), node(op, inner, other)], [
        node(op, node(op, first, second), start)
    ]


CASES = {
    "selection_is_an_extreme": lambda op: (
        [node(op, less(a, b), *arms) for less in (T.ult, T.slt) for arms in ((a, b), (b, a))],
        [node(op, T.ult(a, b), a, n), node(op, T.flt(x, y), x, y), node(op, T.eq(a, b), a, b)],
    ),
    "update_inside_a_branch": lambda op: (
        [
            node(op, T.and_(p, T.ult(a, b)), T.sub(a, b), T.ite(p, a, n)),
            node(op, T.and_(T.not_(p), T.ult(a, b)), T.sub(a, b), T.ite(p, n, a)),
        ],
        [
            node(op, T.or_(p, T.ult(a, b)), T.sub(a, b), T.ite(p, a, n)),
            node(op, T.and_(p, T.ult(a, b)), T.sub(a, b), T.ite(p, n, a)),
        ],
    ),
    "short_cut_of_a_division": lambda op: (
        [
            short_cut(op, short, long, guard)
            for short, long in ((T.udiv, T.udiv), (T.urem, T.urem), (T.udiv, T.sdiv), (T.urem, T.srem))
            for guard in (None, 0)
        ],
        [short_cut(op, T.urem, T.udiv), short_cut(op, T.udiv, T.udiv, 1), short_cut(op, T.udiv, T.udiv, limit=5)],
    ),
    "words_compared_together": lambda op: (
        [node(op, T.or_(T.xor(a, b), rest), 0) for rest in (n, T.xor(a, n))],
        [node(op, T.or_(T.xor(a, b), n), 1), node(op, T.and_(T.xor(a, b), n), 0), node(op, T.or_(a, n), 0)],
    ),
    "flags_are_conditions": lambda op: (
        [node(op, T.from_bool(p, WORD), T.from_bool(test, WORD)) for test in (T.ult(a, b), T.ule(a, b))],
        [node(op, T.from_bool(p, WORD), T.ite(T.ult(a, b), const(WORD, 2), const(WORD, 0))), node(op, p, T.ult(a, b))],
    ),
    "selection_between_floats": lambda op: (
        [node(op, p, u_bits, v_bits), node(op, p, u_bits, n), node(op, p, 15, u_bits)],
        [node(op, p, a, b), node(op, p, T.to_bits(x, y.args[0]), T.to_bits(variable("z", floating(2, 4)), y.args[0]))],
    ),
    "same_float_bits": lambda op: (
        [node(op, u_bits, T.to_bits(u, b))],
        [node(op, u_bits, v_bits), node(op, u_bits, a)],
    ),
    "only_nan_is_unordered": lambda op: (
        [node(op, x, x), node(Op.FLE, x, math.inf)],
        [node(op, x, y), node(Op.FEQ, x, math.inf), node(op, math.inf, x), node(op, x, -math.inf)],
    ),
    "nan_passes_through": lambda op: (
        [node(op, inner) for inner in (T.fabs(x), T.fneg(x), converted(TINY, x))],
        [node(op, inner) for inner in (T.fsqrt(x), T.fmin(x, y))],
    ),
    "an_integer_is_no_nan": lambda op: (
        [node(op, raw(kind, TINY, a, param="rn")) for kind in (Op.SINT_TO_FLOAT, Op.UINT_TO_FLOAT)],
        [node(op, x)],
    ),
    "products_in_any_order": lambda op: (
        [wrapping_dot(n, *sorted((a, b), key=lambda factor: -factor.order))],
        [wrapping_dot(n, *sorted((a, b), key=lambda factor: factor.order))],
    ),
    "widening_is_exact": lambda op: (
        [
            converted(target, converted(between, x))
            for target in (TINY, SMALL_FLOAT)
            for between in (floating(4, 3), floating(3, 5))
        ],
        [converted(SMALL_FLOAT, converted(between, x)) for between in (floating(2, 6), floating(5, 2))],
    ),
    "compare_before_extending": lambda op: (
        [node(op, wide(a, s), wide(b, s)) for s in (False, True)]
        + [node(op, wide(a), 15), node(op, -8, wide(a, True))],
        [node(op, wide(a), wide(b, True)), node(op, wide(a), 16), node(op, wide(a, True), 8), node(op, wide(a), -1)],
    ),
    "constant_on_the_right": lambda op: ([node(op, k, a) for k in range(16)], [node(op, a, 5), node(op, b, a)]),
    "below_one_or_the_sign_bit": lambda op: ([node(op, a, 1), node(op, a, 8)], [node(op, a, 7), node(op, 1, a)]),
    "test_of_one_bit": lambda op: (
        [node(op, T.extract(a, 1, 1), 0), node(op, T.extract(a, 3, 1), 1)],
        [node(op, T.extract(a, 2, 1), 1), node(op, T.extract(a, 2, 2), 0)],
    ),
    "both_are_short": lambda op: (
        [node(op, node(Op.AND, T.or_(a, b), mask), 0) for mask in (8, 12, 14)],
        [node(op, node(Op.AND, T.or_(a, b), mask), k) for mask, k in ((6, 0), (13, 0), (12, 4))],
    ),
    "sign_of_bitwise": lambda op: (
        [node(op, T.xor(a, b), 0), node(op, T.or_(a, b), 0)],
        [node(op, T.xor(a, b), 1), node(op, T.add(a, b), 0)],
    ),
    "flipped_bits_compared": lambda op: (
        [node(op, node(Op.XOR, a, 5), k) for k in (0, 1, 5)],
        [node(op, T.xor(a, b), 1), node(op, node(Op.XOR, a, 5), b), node(op, node(Op.OR, a, 5), 5)],
    ),
    "divide_by_a_power_of_two": lambda op: ([node(op, a, k) for k in (1, 2, 8)], [node(op, a, k) for k in (0, 6, b)]),
    "remainder_from_quotient": lambda op: (
        [node(op, a, T.mul(divide(a, b), b)) for divide in DIVISIONS],
        [node(op, a, T.mul(T.udiv(a, b), n)), node(op, n, T.mul(T.udiv(a, b), b)), node(op, a, T.mul(T.udiv(b, a), b))],
    ),
    "truncate_a_product": lambda op: (
        [low_half(T.mul(wide(a), wide(b, True))), low_half(node(Op.MUL, wide(a), 0x93))],
        [low_half(T.mul(wide(a), wide(b)), 1), low_half(T.udiv(wide(a), wide(b)))],
    ),
    "extreme_with_a_limit": lambda op: (
        [node(op, a, k) for k in ((7, 8) if op in (Op.SMIN, Op.SMAX) else (0, 15))],
        [node(op, a, k) for k in ((0, 15) if op in (Op.SMIN, Op.SMAX) else (7, 8))],
    ),
    "starting_value_goes_last": with_a_start,
    "extreme_skips_nan": lambda op: ([node(op, x, math.nan)], [node(op, x, math.inf), node(op, x, -math.inf)]),
}


@pytest.mark.parametrize(("rule", "op"), registered(RULES), ids=label)
def test_rule(rule, op):
    check_case(rule, op, CASES)
