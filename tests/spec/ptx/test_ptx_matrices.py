"""Tensor cores: each reading of the definitions against the others, exact fractions, and rows from a chip."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from gpuspec import ptx, tracing
from gpuspec.evaluator import Program, storage
from gpuspec.ptx import matrices
from gpuspec.ptx.dot_products import TF32, BoundedDot, FusedDot, values_of
from gpuspec.terms import BF16, F16, F32, F64, Symbol, bits, const, evaluate, softfloat, without_macros
from gpuspec.terms import build as T
from gpuspec.terms.products import SameProducts
from warpproof.gpu import recorded
from warpproof.gpu.matrices import matrix_forms

HALVES = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
FORMATS = [(F16, F32), (F16, F16), (BF16, F32), (TF32, F32)]
COUNT = 3000


def patterns(random, sort, centres):
    """Near one exponent for each column, with some zeros, short fractions, infinities and NaNs."""
    top, fraction = (1 << sort.exponent_bits) - 1, sort.precision - 1
    fields = np.clip(centres + sort.max_exponent + random.integers(-6, 7, COUNT), 0, top).astype(np.uint64)
    fractions = random.integers(0, 1 << fraction, COUNT, np.uint64) * (random.random(COUNT) < 0.6)
    magnitudes = (fields << fraction | fractions) * (random.random(COUNT) < 0.9)
    return (magnitudes | random.integers(0, 2, COUNT, np.uint64) << sort.width - 1).astype(storage(bits(sort.width)))


def operands(factors, addend):
    random = np.random.default_rng(0)
    centres = random.choice([0, 3, addend.min_exponent // 2 - 4, addend.max_exponent // 2, factors.max_exponent], COUNT)
    return [patterns(random, addend, 2 * centres), *[patterns(random, factors, centres) for _ in range(8)]]


def both_readings(macro, widths, columns):
    given = [T.var(Symbol("x", serial=n), bits(width)) for n, width in enumerate(widths)]
    term = T.macro(macro, *given)
    return Program([term, *without_macros([term])]).run(dict(zip(given, columns, strict=True)), len(columns[0]))


@pytest.mark.parametrize(("factors", "addend"), FORMATS)
def test_solvers_and_arrays_get_the_same_step(factors, addend):
    fast, spelt = both_readings(
        FusedDot(factors, addend), [addend.width] + [factors.width] * 8, operands(factors, addend)
    )
    assert (fast == spelt).all()
    values = abs(values_of(addend, fast & (addend.mask >> 1)))
    assert all(test(values).any() for test in (np.isnan, np.isinf, lambda x: (x > 0) & (x < 2.0**addend.min_exponent)))


@pytest.mark.parametrize(("factors", "addend"), [*FORMATS, (F64, F64)])
def test_solvers_and_arrays_get_the_same_bound(factors, addend):
    errors = np.random.default_rng(1).integers(-40, 40, COUNT).astype(storage(bits(addend.width)))
    widths, dot = [addend.width, *[factors.width] * 8, addend.width], BoundedDot(factors, addend, addend.precision)
    fast, spelt = both_readings(dot, widths, [*operands(factors, addend), errors])
    assert (fast == spelt).all()
    assert 0.1 < (fast == dot.on_arrays(*operands(factors, addend), 0 * errors)).mean() < 0.9


@pytest.mark.parametrize(("factors", "addend"), FORMATS)
def test_hopper_is_within_the_bound_for_other_chips(factors, addend):
    given, dot = operands(factors, addend), BoundedDot(factors, addend, addend.precision)
    hopper = FusedDot(factors, addend).on_arrays(*given)
    nearest = dot.on_arrays(*given, 0 * hopper)
    assert (dot.on_arrays(*given, hopper - nearest) == hopper).all()


@pytest.mark.parametrize(("factors", "addend"), FORMATS)
def test_a_step_in_fractions(factors, addend):
    def exact(sort, pattern):
        value = softfloat.decode(sort, int(pattern))
        return Fraction(value), max(math.frexp(value)[1] - 1, sort.min_exponent)

    given = [column[:400] for column in operands(factors, addend)]
    tried = 0
    for result, c, *row in zip(FusedDot(factors, addend).on_arrays(*given), *given, strict=True):
        numbers = [softfloat.decode(addend, int(c)), *[softfloat.decode(factors, int(x)) for x in row]]
        if all(map(math.isfinite, [*numbers, softfloat.decode(addend, int(result))])):
            parts = [exact(factors, x) for x in row]
            terms = [
                exact(addend, c),
                *[(a * b, e + f) for (a, e), (b, f) in zip(parts[::2], parts[1::2], strict=True)],
            ]
            unit = Fraction(2) ** (max([-133 if addend is F32 else -21, *[e for x, e in terms if x]]) - 25)
            total = sum(math.trunc(x / unit) for x, _ in terms) * unit
            assert softfloat.decode(addend, int(result)) == softfloat.round_exact(
                addend, total, "rz" if addend is F32 else "rn"
            )
            tried += 1
    assert tried > 100


def test_same_products_compares_pairs_in_any_order():
    numbers = np.array([0.0, 1.0, -1.0, 2.0, np.inf])
    columns = np.random.default_rng(0).choice(numbers, (6, COUNT))
    fast, spelt = both_readings(SameProducts(2), [64] * 6, list(columns.view(np.uint64)))

    def kept(pairs):
        keys = [(*sorted([abs(a), abs(b)]), np.signbit(a) != np.signbit(b)) for a, b in pairs]
        return sorted(key for key in keys if key[0] or key[1] == np.inf)

    wanted = [kept([x[:2], x[2:4]]) == kept([x[4:]]) for x in columns.T]
    assert fast.tolist() == spelt.tolist() == wanted
    assert 50 < sum(wanted) < COUNT - 50


PRODUCTS = {form.types[0] + form.opcode[:4]: form for form in matrices.products() if form.shape[2] <= 128}


@pytest.mark.parametrize("form", PRODUCTS.values(), ids=lambda form: form.opcode)
def test_the_executors_reading_gives_a_recorded_tile(form):
    sort = form.fragments[3].sort
    given, results = (
        np.array([column[0] for column in side], np.uint32).view(storage(sort)).reshape(32, -1)
        for side in recorded.read().columns(f"ptx.{form.opcode}")
    )
    with tracing.tracing():
        got = form.apply([{lane: const(sort, word) for lane, word in enumerate(column)} for column in given.T])
    words = np.array([evaluate(got[lane], {}) for lane in range(32)], storage(sort))
    if form.types[0] == "f64":
        np.testing.assert_array_equal(words.view(np.float64), results.view(np.float64))
    else:
        assert (words == results).all()


def test_every_form_is_recorded():
    assert recorded.unchecked(f"ptx.{form.name}" for form in matrix_forms()) == []


def test_tiles_of_any_size_accumulate_one_instruction_after_another():
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in ((2, 5, 32), (32, 3)))
    whole = ptx.mma(HALVES, a, b)
    assert (whole.dtype, whole.shape) == (np.float32, (2, 5, 3))
    assert (whole == ptx.mma(HALVES, a[..., 16:], b[16:], ptx.mma(HALVES, a[..., :16], b[:16]))).all()
    np.testing.assert_allclose(whole, a.astype(float) @ b.astype(float), atol=1e-5)


@pytest.mark.parametrize(
    ("opcode", "dtype", "low", "high"),
    [
        ("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", np.int8, -128, 128),
        ("mma.sync.aligned.m16n8k64.row.col.s32.s4.s4.s32", np.int8, -8, 8),
        ("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.and.popc", bool, 0, 2),
        ("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32", ml_dtypes.float8_e4m3fn, -8, 8),
        ("wmma.mma.sync.aligned.row.col.m16n16k16.f32.bf16.bf16.f32", ml_dtypes.bfloat16, -99, 99),
        ("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", np.float32, -99, 99),
    ],
)
def test_small_integers_give_numpys_product(opcode, dtype, low, high):
    a, b = np.random.default_rng(0).integers(low, high, (2, 4, 128))
    assert (ptx.mma(opcode, a.astype(dtype), b.T.astype(dtype)) == a @ b.T).all()


@pytest.mark.parametrize(
    ("opcode", "a", "b", "error", "message"),
    [
        (HALVES, np.ones((2, 16), np.float32), np.ones((16, 2), np.float16), TypeError, "a must be float16"),
        (HALVES, np.ones((2, 8), np.float16), np.ones((8, 2), np.float16), ValueError, "a multiple of 16"),
        (HALVES, np.ones((2, 16), np.float16), np.ones((2, 16), np.float16), ValueError, "must be k by n"),
        (HALVES.replace("k16", "k32"), None, None, ptx.UnknownInstruction, "no model"),
    ],
)
def test_what_the_oracle_refuses(opcode, a, b, error, message):
    with pytest.raises(error, match=message):
        ptx.mma(opcode, a, b)
