"""What each solver makes of the printed form of each operation, against the scalar semantics."""

from random import Random

import pytest

from gpuspec.terms import BF16, BOOL, F16, F32, F64, INT, Op, bits, const, floating, make, postorder
from gpuspec.terms import build as T
from spec.terms.random_terms import (
    ROUNDINGS,
    STANDARD_FLOATS,
    Recipes,
    exact_float_operations,
    float_arithmetic,
    float_conversions,
    random_points,
    variable,
    whole_operations,
)
from spec.terms.solver_checks import ask, disagreement, folding_disagreement
from warpproof.core.options import Options
from warpproof.solvers import smtlib
from warpproof.solvers.process import installed
from warpproof.solvers.session import Session


@pytest.fixture(params=["z3", "bitwuzla", "cvc5"])
def solver(request):
    if not installed(request.param):
        pytest.skip(f"{request.param} is not installed")
    return request.param


def assert_agree(solver, terms, count, check):
    random = Random(0)
    for term in terms:
        takes_it = solver != "bitwuzla" or all(part.sort is not INT for part in postorder([term]))
        points = random_points(random, [term], count)
        if takes_it and points[0]:
            assert check(solver, term, points) is None


@pytest.mark.parametrize("sort", [BOOL, INT, *map(bits, (1, 2, 3, 13, 65))], ids=repr)
def test_whole_number_operations(solver, sort):
    assert_agree(solver, whole_operations(sort), 8, folding_disagreement)


@pytest.mark.parametrize("sort", STANDARD_FLOATS, ids=repr)
def test_exact_float_operations(solver, sort):
    assert_agree(solver, exact_float_operations(sort), 32, folding_disagreement if solver == "cvc5" else disagreement)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("sort", [F16, BF16], ids=repr)
@pytest.mark.parametrize("solver", ["z3", "bitwuzla"], indirect=True)
def test_circuits_for_half_precision(solver, sort, rounding):
    terms = float_arithmetic(sort, rounding) + float_conversions(sort, rounding, others=[F32], widths=[32])
    assert_agree(solver, terms, 16, disagreement)


@pytest.mark.parametrize("sort", [F16, BF16, F32, F64], ids=repr)
def test_rounded_operations_on_constants(solver, sort):
    terms = [
        t for mode in ROUNDINGS for t in float_arithmetic(sort, mode) + float_conversions(sort, mode, widths=[8, 64])
    ]
    assert_agree(solver, Random(1).sample(terms, 30), 6, folding_disagreement)


def test_random_terms(solver):
    recipes = Recipes(0, make, (1, 5, 16, 33), (F16, BF16), integers=solver != "bitwuzla")
    terms = [recipes.term(sort, 4) for sort in [BOOL, F16, *recipes.sorts] * 6]
    assert_agree(solver, terms, 4, folding_disagreement)


def test_the_check_itself_notices_a_misprinted_operation(monkeypatch):
    monkeypatch.setitem(smtlib._ROUNDING, "rm", "RTZ")
    term = T.fadd(variable("a", F16), variable("b", F16), "rm")
    points = random_points(Random(0), [term], 32)
    assert " at {" in disagreement("z3", term, points)
    assert ": sat" in folding_disagreement("z3", term, points)


def test_the_bits_of_two_equal_nans_may_differ(solver):
    nan = T.fdiv(const(F32, 0.0), T.fmul(variable("a", F32), const(F32, 0.0)))
    first, second = (T.to_bits(nan, variable(name, bits(32))) for name in "pq")
    assert ask(solver, [T.ne(first, second)])[0].status == "sat"


def test_an_opaque_operation_forgets_its_meaning_but_not_its_rounding():
    a, b = variable("a", F32), variable("b", F32)
    session = Session(Options())
    assert session.solve([T.ne(T.fmul(a, const(F32, 1.0)), a)], 30, opaque={Op.FMUL}).status == "sat"
    assert session.solve([T.ne(T.fmul(a, b, "rz"), T.fmul(a, b, "rp"))], 30, opaque={Op.FMUL}).status == "sat"


def test_no_solver_is_asked_about_an_untested_float_format():
    """Z3 5.5 gives wrong products, roots and conversions for the subnormals of this format."""
    sort = floating(4, 30)
    answer = Session(Options()).solve([T.is_nan(T.fmul(variable("a", sort), variable("b", sort)))], 30)
    assert (answer.status, "not with float(4, 30)" in answer.reason) == ("unknown", True)
    assert "float(4, 30)" in answer.reason
