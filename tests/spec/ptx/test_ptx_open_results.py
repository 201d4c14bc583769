"""What the vendor leaves open: the outcomes are all that the manual allows, and no others."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest

import warpproof
from gpuspec import f32, implies, ptx, same_float
from gpuspec.terms import BOOL, Symbol, bits, const, evaluate, variables
from gpuspec.terms import build as T

FUNCTIONS = {
    "rcp": lambda x: 1 / x, "sqrt": np.sqrt, "rsqrt": lambda x: 1 / np.sqrt(x), "sin": np.sin, "cos": np.cos,
    "lg2": np.log2, "ex2": np.exp2, "tanh": np.tanh, "div": np.divide,
}  # fmt: skip
DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
APPROXIMATIONS = [form for form in ptx.forms(every=True) if {"approx", "full"} & set(form.opcode.split("."))]
BOUNDED = [form for form in APPROXIMATIONS if form.source_types[0] in DTYPES]


def raw(values):
    return values.view(f"u{values.itemsize}")


def f32_bits(x):
    return int(raw(np.array(x, np.float32)))


@pytest.mark.parametrize("form", BOUNDED, ids=lambda form: form.opcode)
def test_the_outcomes_of_an_approximation_are_those_within_its_bound(form):
    dtype, rng = DTYPES[form.source_types[0]], np.random.default_rng(0)
    sources = list(rng.uniform(0.1, 12, (len(form.sources), 4000)).astype(dtype))
    exact = FUNCTIONS[form.opcode.partition(".")[0]](*[x.astype(float) for x in sources])
    nearest = exact.astype(dtype)
    np.testing.assert_array_equal(ptx.evaluate(form.opcode, *map(raw, sources)), raw(nearest))

    steps = np.round(rng.choice([-1, 1], 4000) * 2 ** rng.uniform(-2, 14 if dtype is np.float32 else 3, 4000)).astype(
        int
    )
    candidate = (raw(nearest) + steps).astype(raw(nearest).dtype).view(dtype)
    error, inside = abs(candidate.astype(float) - exact), np.zeros(4000, bool)
    for kind, size, low, high in reversed(ptx.error_bound(form.opcode)):
        measured = {"ulp": abs(steps), "absolute": error, "relative": error / abs(exact)}[kind]
        inside = np.where((low <= sources[-1]) & (sources[-1] <= high), (measured <= size) | (steps == 0), inside)
    assert 0 < inside.sum() < 4000
    np.testing.assert_array_equal(ptx.allows(form.opcode, list(map(raw, sources)), [raw(candidate)]), inside)


@pytest.mark.parametrize("form", [form for form in BOUNDED if len(form.sources) == 1], ids=lambda form: form.opcode)
def test_special_operands_have_one_result(form):
    dtype = DTYPES[form.source_types[0]]
    x = np.array([0.0, -0.0, math.inf, -math.inf, math.nan])
    with np.errstate(all="ignore"):
        exact = FUNCTIONS[form.opcode.partition(".")[0]](x).astype(dtype)
    assert ptx.allows(form.opcode, [raw(x.astype(dtype))], [raw(exact)]).all()
    assert not ptx.allows(form.opcode, [raw(x.astype(dtype))], [np.where(exact == exact, raw(exact) ^ 1, 0)]).any()


@pytest.mark.parametrize("form", [form for form in BOUNDED if len(form.sources) == 1], ids=lambda form: form.opcode)
def test_the_ordinary_result_is_correctly_rounded_over_the_whole_range(form):
    dtype = DTYPES[form.source_types[0]]
    x = (
        (np.arange(1 << 16, dtype=np.uint32) << 16 * (dtype is np.float32))
        .astype(raw(np.zeros(1, dtype)).dtype)
        .view(dtype)
    )
    least = ml_dtypes.finfo(dtype).smallest_normal if "ftz" in form.opcode else 0
    with np.errstate(all="ignore"):
        wanted = FUNCTIONS[form.opcode.partition(".")[0]](np.where(abs(x) < least, x * 0, x).astype(float)).astype(
            dtype
        )
        got = ptx.evaluate(form.opcode, raw(x)).view(dtype)
        np.testing.assert_array_equal(got.astype(float), np.where(abs(wanted) < least, 0, wanted).astype(float))


def test_the_bounds_are_the_manuals():
    assert ptx.error_bound("rcp.approx.ftz.f32") == (ptx.ErrorBound("ulp", 1),)
    assert ptx.error_bound("ex2.approx.f16x2") == (ptx.ErrorBound("relative", 2**-9.9),)
    assert ptx.error_bound("div.rn.f32") == (ptx.ErrorBound("ulp", 0),)
    assert ptx.error_bound("rcp.approx.ftz.f64") == ()


@pytest.mark.parametrize(
    "opcode, statement, verdict",
    [
        ("ex2.approx.ftz.f32", lambda x, y: implies(x <= 0, (y >= 0) & (y <= 1 + 2**-22)), "proved"),
        ("lg2.approx.f32", lambda x, y: implies(x >= 2, y > 0.99), "proved"),
        ("sqrt.approx.f32", lambda x, y: implies(x > 0, y.bits - x.sqrt().bits + 2 <= 4), "proved"),
        ("sqrt.approx.f32", lambda x, y: same_float(y, x.sqrt()), "refuted"),
    ],
)
def test_claims_about_approximations(opcode, statement, verdict):
    @warpproof.claim
    def about_the_result(x: f32):
        return statement(x, f32.from_bits(ptx.evaluate(opcode, x)))

    assert warpproof.prove(about_the_result, timeout=120).verdict is warpproof.Verdict(verdict)


def test_where_no_bound_applies_any_result_may_come():
    assert ptx.allows("sin.approx.f32", [f32_bits(315.0)], [f32_bits(7.0)])
    assert not ptx.allows("sin.approx.f32", [f32_bits(314.0)], [f32_bits(7.0)])
    assert ptx.allows("div.approx.f32", [1, 1], [f32_bits(7.0)])
    assert ptx.allows(
        "rcp.approx.ftz.f64", [0x4000000000000000], [[0x3FDFFFFF00000000, 0x3FE0000000000001]]
    ).tolist() == [True, False]
    assert ptx.allows("div.u32", [1, [0, 1]], [77]).tolist() == [True, False]


def test_fast_division_by_a_huge_number_gives_zero():
    assert ptx.evaluate("div.approx.f32", f32_bits(-(2.0**127)), f32_bits(2.0**127)) == 0x80000000
    assert ptx.evaluate("div.approx.f32", f32_bits(math.inf), f32_bits(2.0**127)) == 0x7FFFFFFF
    assert ptx.evaluate("div.full.f32", f32_bits(2.0**127), f32_bits(2.0**127)) == f32_bits(1.0)


def test_a_computed_nan_is_any_nan_and_nothing_else():
    results = [0x7FFFFFFF, 0xFF800001, 0x7F800000, 0]
    assert ptx.allows("add.f32", [0x7FC00000, 0], [results]).tolist() == [True, True, False, False]
    assert ptx.allows("neg.f16x2", [0x7E003C00], [[0xFC01BC00, 0x7E007E00]]).tolist() == [True, False]
    assert ptx.allows("cvt.rna.tf32.f32", [0x7F800001], [[0x7F800000, 0x7FC00000, 0]]).tolist() == [True, True, False]


# (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, and rounding drops its last term.
X, SQUARE, LOST = f32_bits(1 + 2**-12), 1 + 2**-11, 2.0**-24
FACTOR, FLAG = T.var(Symbol("x"), bits(32)), T.var(Symbol("p"), BOOL)


def run(opcode, *sources):
    terms = [const(bits(32), f32_bits(x)) if isinstance(x, float) else x for x in sources]
    return ptx.instruction(opcode).apply(*terms)[0]


def outcomes(term, flag=True):
    fusions = [variable for variable in variables([term]) if variable.param.kind == "fusion"]
    points = [dict(zip(fusions, values, strict=True)) for values in itertools.product((0, 1), repeat=len(fusions))]
    results = [evaluate([term], {FACTOR: X, FLAG: flag} | point)[0] for point in points]
    return list(dict.fromkeys(np.array(results, np.uint32).view(np.float32).tolist()))


@pytest.fixture(params=["symbolic", "constant"])
def product(request):
    factor = FACTOR if request.param == "symbolic" else const(bits(32), X)
    return run("mul.f32", factor, factor)


def test_a_product_may_fuse_in_either_operand(product):
    assert outcomes(run("add.f32", product, -SQUARE)) == [0, LOST]
    assert outcomes(run("add.ftz.sat.f32", -SQUARE, product)) == [0, LOST]
    assert outcomes(run("sub.f32", SQUARE, product)) == [0, -LOST]
    assert sorted(outcomes(run("sub.f32", product, product))) == [-LOST, 0, LOST]


def test_a_product_may_fuse_through_signs_selects_and_packing(product):
    negated = run("neg.f32", run("selp.f32", product, SQUARE, FLAG))
    assert outcomes(run("add.f32", negated, SQUARE)) == [0, -LOST]
    assert outcomes(run("add.f32", negated, SQUARE), flag=False) == [0]
    assert outcomes(run("sub.f32", run("abs.f32", negated), SQUARE)) == [0, LOST]
    pair = T.ite(FLAG, T.concat(product, FACTOR), const(bits(64), 0))
    assert outcomes(T.extract(run("sub.f32x2", pair, const(bits(64), f32_bits(SQUARE) << 32)), 32, 32)) == [0, LOST]
    both = run("mul.f32x2", *[T.concat(FACTOR, FACTOR)] * 2)
    assert outcomes(run("sub.f32", T.extract(both, 0, 32), SQUARE)) == [0, LOST]


def test_a_product_is_found_under_any_number_of_selects(product):
    for turn in range(3000):
        product = T.ite(T.var(Symbol("skip", serial=turn), BOOL), FACTOR, product)
    assert outcomes(run("sub.f32", product, SQUARE)) == [0, LOST]
    assert outcomes(run("sub.f32", ptx.without_fusion(product), SQUARE)) == [0]


def test_what_cannot_fuse(product):
    assert outcomes(run("sub.rn.f32", product, SQUARE)) == [0]
    assert outcomes(run("sub.f32", run("mul.rn.f32", FACTOR, FACTOR), SQUARE)) == [0]
    shuffled, _ = ptx.warp.shfl("bfly", 0, {0: FACTOR, 1: product}, *[const(bits(32), x) for x in (1, 31, 3)])
    assert outcomes(run("sub.f32", shuffled, SQUARE)) == [0]
    assert run("mul.f32", 3.0, 0.5).value == f32_bits(1.5)
