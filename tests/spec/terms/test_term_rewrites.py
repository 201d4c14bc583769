"""Each rewrite that makes terms fires, is equivalent and leaves near misses alone; and so do all of them together."""

import math

import pytest

from gpuspec.terms import BOOL, FALSE, INT, TRUE, Op, bits, const, floating, transform
from gpuspec.terms import build as T
from gpuspec.terms.factory import REWRITES, make
from gpuspec.terms.node import intern
from spec.terms.brute_force import assert_equivalent, bits_of_input, raw
from spec.terms.random_terms import Recipes, variable
from spec.terms.rewrite_cases import SMALL_FLOAT, WORD, a, b, check_case, label, n, node, p, q, r, registered, x, y

pair, payload, value = T.concat(a, b), y.args[0], T.signed_value(a)


def operands(op):
    return (
        (x, y)
        if op in (Op.FMIN, Op.FMAX, Op.FLT, Op.FNEG)
        else (value, T.signed_value(b))
        if op is Op.FLOORDIV
        else (a, b)
    )


def field(term, low, width):
    return raw(Op.EXTRACT, bits(width), term, param=low)


def on_a_choice(op, choice):
    if op is Op.EXTRACT:
        return field(choice, 1, 2)
    return raw(op, bits(6), choice) if op in (Op.ZEXT, Op.SEXT) else node(op, choice, 2)


def extended(op, term, width=8):
    return raw(op, bits(width), term)


CASES = {
    "zero_is_neutral": lambda op: ([node(op, a, 0)], [node(op, a, 1), node(op, 0, a)]),
    "zero_absorbs": lambda op: ([node(op, a, 0)], [node(op, a, 1)]),
    "one_is_neutral": lambda op: (
        [node(op, operands(op)[0], 1)],
        [node(op, operands(op)[0], -1), node(op, 1, operands(op)[0])],
    ),
    "with_all_ones": lambda op: ([node(op, a, 15), node(op, p, 1)], [node(op, a, 7), node(op, p, 0)]),
    "idempotent": lambda op: ([node(op, *operands(op)[:1] * 2)], [node(op, *operands(op))]),
    "with_itself": lambda op: ([node(op, *operands(op)[:1] * 2), node(Op.EQ, x, x)], [node(op, *operands(op))]),
    "with_complement": lambda op: ([node(op, a, T.not_(a)), node(op, T.not_(p), p)], [node(op, a, T.not_(b))]),
    "paths_rejoin": lambda op: (
        [node(op, T.and_(p, q), T.and_(T.not_(q), p)), node(op, T.and_(a, T.not_(b)), T.and_(a, b))],
        [node(op, T.and_(p, q), T.and_(T.not_(q), r)), node(op, T.and_(p, q), T.and_(p, r))],
    ),
    "involution": lambda op: (
        [node(op, node(op, operands(op)[0]))],
        [node(op, T.fabs(x) if op is Op.FNEG else T.clz(a))],
    ),
    "subtract_constant": lambda op: ([node(op, a, 3), node(op, a, 8), node(op, value, 3)], [node(op, 3, a)]),
    "gather_constants": lambda op: (
        [node(op, node(op, a, 13), 7)],
        [node(op, node(Op.SHL, a, 1), 7), node(op, node(op, a, b), 7)],
    ),
    "shifted_out": lambda op: ([node(op, a, 4), node(op, a, 15), node(op, 0, a)], [node(op, a, 3)]),
    "beyond_the_range": lambda op: (
        [node(op, a, 0), node(op, 15, a)],
        [node(op, 0, a), node(op, a, 15), node(op, 7, a)],
    ),
    "decided_selection": lambda op: (
        [node(op, TRUE, a, b), node(op, FALSE, a, b), node(op, p, x, x)],
        [node(op, p, 0, a), node(op, p, const(SMALL_FLOAT, 0.0), -0.0)],
    ),
    "negated_condition": lambda op: ([node(op, T.not_(p), a, b)], [node(op, p, T.not_(a), b)]),
    "repeated_condition": lambda op: (
        [node(op, p, T.ite(p, a, b), n), node(op, p, n, T.ite(p, a, b))],
        [node(op, p, T.ite(q, a, b), n)],
    ),
    "boolean_selection": lambda op: (
        [node(op, p, *arms) for known in (0, 1) for arms in ((q, known), (known, q))],
        [node(op, p, q, r), node(op, p, a, 1)],
    ),
    "equal_to_truth": lambda op: ([node(op, p, 0), node(op, p, 1)], [node(op, field(a, 0, 1), 1), node(op, p, q)]),
    "over_two_constants": lambda op: (
        [on_a_choice(op, node(Op.ITE, p, 2, 13))],
        [on_a_choice(op, node(Op.ITE, p, 2, a))],
    ),
    "extract_from_parts": lambda op: (
        [
            field(a, 0, 4),
            field(field(a, 1, 3), 1, 2),
            field(pair, 1, 3),
            field(pair, 4, 4),
            field(extended(Op.ZEXT, a), 4, 2),
        ]
        + [field(extended(kind, a), low, width) for kind in (Op.ZEXT, Op.SEXT) for low, width in ((1, 3), (0, 6))],
        [
            field(a, 0, 3),
            field(pair, 3, 2),
            field(pair, 0, 5),
            field(extended(Op.SEXT, a), 4, 2),
            field(extended(Op.ZEXT, a), 3, 2),
        ],
    ),
    "extend_twice": lambda op: (
        [extended(op, extended(op, a, 5)), extended(op, extended(Op.ZEXT, a, 5))],
        [extended(Op.ZEXT, extended(Op.SEXT, a, 5)), extended(op, a)],
    ),
    "adjacent_extracts": lambda op: (
        [raw(op, bits(3), field(a, 2, 2), field(a, 1, 1))],
        [raw(op, bits(3), field(a, 2, 2), low) for low in (field(a, 0, 1), field(b, 1, 1))],
    ),
    "leading_zeros": lambda op: ([raw(op, bits(8), const(WORD, 0), a)], [raw(op, bits(8), a, const(WORD, 0))]),
    "wrap_of_value": lambda op: (
        [raw(op, bits(width), read(a)) for width in (3, 4, 6) for read in (T.signed_value, T.unsigned_value)],
        [raw(op, WORD, node(Op.ADD, value, 1))],
    ),
    "float_through_bits": lambda op: (
        [raw(op, SMALL_FLOAT, inner) for inner in (T.to_bits(x, payload), T.tagged("label", payload, a))],
        [raw(op, floating(2, 4), T.to_bits(x, payload))],
    ),
    "number_has_no_payload": lambda op: (
        [raw(op, payload.sort, const(SMALL_FLOAT, number), payload) for number in (-0.0, math.inf)],
        [raw(op, payload.sort, number, payload) for number in (x, const(SMALL_FLOAT, math.nan))],
    ),
    "convert_to_itself": lambda op: ([raw(op, SMALL_FLOAT, x, param="rz")], [raw(op, floating(2, 4), x, param="rz")]),
}


@pytest.mark.parametrize(("rule", "op"), registered(REWRITES), ids=label)
def test_rewrite(rule, op):
    check_case(rule, op, CASES)


@pytest.mark.parametrize("seed", range(0, 1000, 100))
def test_rewriting_keeps_the_meaning_of_random_terms(seed):
    for serial in range(seed, seed + 100):
        floats = [floating(2, 2)] * (serial % 2)
        recipes = Recipes(serial, intern, (1, 2, 4), floats, integers=serial % 3 == 0)
        written = [recipes.term(sort, 4) for sort in [BOOL, INT, *floats, *recipes.sorts]]
        rewritten = transform(written, lambda t, args: make(t.op, t.sort, args, t.param) if args else t)
        assert bits_of_input(rewritten) <= bits_of_input(written)
        assert_equivalent(written, rewritten)


def test_a_field_is_found_under_any_depth_of_packing():
    word = first = variable("word", bits(32))
    byte = variable("byte", bits(8))
    for _ in range(2000):
        word = T.extract(T.concat(byte, T.extract(T.concat(T.resize(word, 40, signed=True), byte), 4, 44)), 4, 44)
    assert T.extract(word, 8, 8) is T.extract(first, 8, 8)
