"""The table of operators is true, and nothing that reads terms has left an operator out."""

import itertools

import pytest

from gpuspec.evaluator import Program
from gpuspec.ptx.dot_products import FusedDot
from gpuspec.terms import BOOL, F16, INT, OPERATORS, Op, Symbol, Trait, bits, evaluate, floating, postorder, substitute
from gpuspec.terms import build as T
from spec.terms.brute_force import on_every_input, raw
from spec.terms.random_terms import exact_float_operations, float_arithmetic, float_conversions, variable
from spec.terms.random_terms import whole_operations as operations
from warpproof.analysis.ranges import Narrowing
from warpproof.gpu.emitter import Emitter
from warpproof.prover.bounded import as_bit_vectors
from warpproof.prover.lifting.lifter import _LIFTS
from warpproof.prover.relevance import needed_bits
from warpproof.prover.steps.ordering import Ordering
from warpproof.solvers.smtlib import Script

HALF = variable("a", F16)
# The brute-force and solver tests of each reading draw on these too, so an operator that is here is also tested there.
EXAMPLES = [
    *operations(BOOL),
    *operations(bits(8)),
    *operations(INT),
    *exact_float_operations(F16),
    *float_arithmetic(F16, "rz"),
    *float_conversions(F16, "rz", widths=[8]),
    HALF,
    T.tagged("label", HALF),
    T.elementary("exp2", HALF),
    T.macro(FusedDot(F16, F16), *[variable(name, bits(16)) for name in "cab"]),
]
SMALL = {"bool": BOOL, "bits": bits(3), "float": floating(2, 3)}


def with_bounded_integers(term):
    bounded = {variable(name, INT): T.signed_value(variable(name, bits(4))) for name in "ab"}
    return substitute([term], bounded)[0]


def test_every_operator_has_a_row_and_an_example_for_each_kind_of_operand():
    assert set(OPERATORS) == set(Op)
    array_read = T.element(Symbol("x"), bits(8), variable("i", bits(64)))
    seen = {(t.op, t.args[1 if t.op is Op.ITE else 0].sort.kind) for t in [*EXAMPLES, array_read] if t.args}
    assert seen == {(op, kind) for op, row in OPERATORS.items() for kind in row.takes}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda term: term.op.name)
def test_every_reading_knows_the_operator(example):
    term = with_bounded_integers(example)
    fact = T.eq(term, with_bounded_integers(variable("b", term.sort)))
    (as_bits,) = as_bit_vectors([fact])
    assert all(part.sort is not INT for part in postorder([as_bits]))
    assert evaluate([fact], {}) == evaluate([as_bits], {}) == [Program([fact]).run({}, 1)[0][0]]
    assert "(assert" in Script([fact]).text
    assert "(assert" in Ordering([fact]).text
    assert _emitted(term)
    assert term in Narrowing([], [term]).known or term.op is Op.TAGGED
    assert set(needed_bits([fact])) <= set(Program([fact]).variables)
    assert term.op in _LIFTS or term.sort.kind in ("bool", "float")
    assert (Trait.ROUNDED in OPERATORS[term.op].traits) == (term.param == "rz")


def _emitted(term):
    emitter = Emitter()
    for each in Program([term]).variables:
        emitter.bind(each, "0")
    return emitter.name(term) in emitter.text()


BINARY = {(t.op, t.args[0].sort.kind): t for t in EXAMPLES if len(t.args) == 2 and t.args[0].sort is t.args[1].sort}


@pytest.mark.parametrize(("op", "kind"), [key for key in BINARY if key[1] in SMALL and key[0] is not Op.TAGGED])
def test_the_laws_in_the_table_hold_and_none_is_missing(op, kind):
    example, sort = BINARY[op, kind], SMALL[kind]
    a, b, c = (variable(name, sort) for name in "abc")
    closed = example.sort is example.args[0].sort and op is not Op.EQ
    result = sort if closed else BOOL if example.sort is BOOL else bits(2 * sort.width)

    def f(x, y):
        return raw(op, result, x, y, param=example.param)

    laws = {Trait.COMMUTATIVE: (f(a, b), f(b, a))}
    if closed:
        laws |= {Trait.ASSOCIATIVE: (f(f(a, b), c), f(a, f(b, c))), Trait.IDEMPOTENT: (f(a, a), a)}
    for trait, sides in laws.items():
        left, right = on_every_input(sides)
        assert (left == right).all() == (trait in OPERATORS[op].traits), trait


def test_a_builder_refuses_the_kinds_that_the_table_leaves_out():
    sorts = {**SMALL, "int": INT}
    for (op, build), kind in itertools.product({Op.ADD: T.add, Op.ULT: T.ult, Op.FMIN: T.fmin}.items(), sorts):
        if kind not in OPERATORS[op].takes:
            with pytest.raises(TypeError, match="does not take"):
                build(variable("a", sorts[kind]), variable("b", sorts[kind]))
