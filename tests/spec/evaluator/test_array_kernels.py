"""The NumPy evaluator against the scalar semantics."""

from random import Random

import numpy as np
import pytest

from gpuspec.evaluator import Program, storage
from gpuspec.terms import BOOL, F32, INT, Op, bits, const, evaluate, make, postorder
from gpuspec.terms import build as T
from gpuspec.terms.scalar import ELEMENTARY, SEMANTICS
from spec.terms.random_terms import (
    OTHER_FLOATS,
    ROUNDINGS,
    STANDARD_FLOATS,
    WIDTHS,
    Recipes,
    as_columns,
    comparable,
    exact_float_operations,
    float_arithmetic,
    float_conversions,
    random_points,
    variable,
    whole_operations,
    wrapping_dot,
)

FLOATS = STANDARD_FLOATS + OTHER_FLOATS


def assert_agree(terms, count):
    points = random_points(Random(0), terms, count)
    columns = Program(terms).run(as_columns(points), count)
    for index, point in enumerate(points):
        for term, column, wanted in zip(terms, columns, evaluate(terms, point), strict=True):
            assert comparable(column[index]) == comparable(wanted), (term, term.sort, point)


DOT = wrapping_dot(*[variable(name, bits(8)) for name in "aab"])


def test_a_macro_on_arrays_is_its_expansion():
    inputs = {each: np.arange(256, dtype=np.uint8)[::step] for each, step in zip(DOT.args[1:], (1, -1), strict=True)}
    got, wanted = Program([DOT, DOT.param.expand(*DOT.args)]).run(inputs, 256)
    assert got.tolist() == wanted.tolist()
    assert evaluate([DOT], dict(zip(DOT.args[1:], (200, 3), strict=True))) == [800 % 256]


def test_every_operation_has_a_sample_here():
    terms = [*whole_operations(INT), *whole_operations(bits(8)), *exact_float_operations(F32)]
    terms += [*float_arithmetic(F32, "rn"), *float_conversions(F32, "rn"), T.elementary("exp2", variable("a", F32))]
    terms.append(DOT)
    assert set(SEMANTICS) <= {term.op for term in postorder(terms)}
    assert set(Op) - set(SEMANTICS) == {Op.CONST, Op.VAR, Op.ELEMENT}


@pytest.mark.parametrize("sort", [BOOL, INT, *map(bits, WIDTHS)], ids=repr)
def test_whole_number_operations(sort):
    assert_agree(whole_operations(sort), 300)


@pytest.mark.parametrize("sort", FLOATS, ids=repr)
def test_float_operations_in_every_rounding(sort):
    assert_agree(exact_float_operations(sort), 300)
    assert_agree([term for rounding in ROUNDINGS for term in float_arithmetic(sort, rounding)], 200)


@pytest.mark.parametrize("sort", FLOATS, ids=repr)
def test_float_conversions_in_every_rounding(sort):
    assert_agree([t for mode in ROUNDINGS for t in float_conversions(sort, mode, widths=(1, 8, 32, 53, 54, 65))], 40)


@pytest.mark.parametrize("name", ELEMENTARY)
def test_elementary_functions(name):
    assert_agree([T.elementary(name, variable("a", F32))], 200)


@pytest.mark.parametrize("seed", range(20))
def test_random_terms(seed):
    """Here kernels also meet constants, which are arrays of one element, and each other's results."""
    random = Random(seed)
    floats = random.sample(FLOATS, 2)
    recipes = Recipes(seed, make, [*random.sample(WIDTHS, 3), floats[0].width], floats, integers=True)
    assert_agree([recipes.term(sort, 4) for sort in [BOOL, INT, *floats, *recipes.sorts] * 3], 25)


def test_long_arrays_single_values_and_missing_inputs():
    a, b, c = (variable(name, bits(32)) for name in "abc")
    values = np.arange(100_001, dtype=storage(a.sort))
    total, constant = Program([T.add(T.mul(a, b), c), const(BOOL, 1)]).run({a: values, b: values[3:4]}, len(values))
    assert (total == 3 * values).all()
    assert constant.all()


def test_a_term_far_deeper_than_the_stack():
    term = a = variable("a", bits(32))
    for _ in range(10_000):
        term = T.add(T.xor(term, a), const(a.sort, 1))
    assert_agree([term], 1)
