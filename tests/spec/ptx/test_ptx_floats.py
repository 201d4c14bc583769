"""Every exact float form against fractions, and NumPy's and ml_dtypes' reading of the bits."""

import bisect
import math
import operator
import random
from collections import defaultdict
from fractions import Fraction
from functools import cache

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuspec import ptx
from gpuspec.evaluator import storage
from gpuspec.ptx.opcodes import TYPES

DTYPES = {
    "f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2, "e2m1": ml_dtypes.float4_e2m1fn,
    "e2m3": ml_dtypes.float6_e2m3fn, "e3m2": ml_dtypes.float6_e3m2fn, "ue8m0": ml_dtypes.float8_e8m0fnu,
}  # fmt: skip
VALUES = [
    0.0,
    0.25,
    0.5,
    0.75,
    1.0,
    1.5,
    2.5,
    3.0,
    127.5,
    255.5,
    464.0,
    61440.0,
    65520.0,
    2.0**31,
    2.0**63,
    math.inf,
    math.nan,
]
VALUES += [2.0**power for power in (-10, -14, -24, -63, -126, -127, -149, -1022, 127)]
VALUES += [-x for x in VALUES]
POWERS = [Fraction(2) ** exponent for exponent in range(-2300, 2300)]
# Each operand is a value and a number of steps from it, or else random bits.
OPERANDS = st.tuples(
    st.sampled_from(VALUES) | st.none() | st.floats(-4, 4),
    st.integers(-2, 2),
    st.binary(min_size=8, max_size=8).map(int.from_bytes),
)


@cache
def value_of(element, code):
    if element == "tf32":
        return value_of("f32", code)
    if element not in DTYPES:
        width = TYPES[element].width
        return code - (code >> width - 1 << width) * TYPES[element].signed
    dtype = np.dtype(DTYPES[element])
    with np.errstate(invalid="ignore"):
        return float(np.array(code, f"u{dtype.itemsize}").view(dtype))


def element_code(element, value, steps, noise):
    if element not in ("f16", "bf16", "f32", "f64"):
        return noise >> noise % 64 & (0x3F if element in ("e2m3", "e3m2") else -1)
    dtype = np.dtype(DTYPES[element])
    with np.errstate(over="ignore"):
        return noise if value is None else int(np.array(value).astype(dtype).view(f"u{dtype.itemsize}")) + steps


def elements(kind, register):
    return [value_of(kind.element, register >> kind.width * i & (1 << kind.width) - 1) for i in range(kind.count)]


def negative(x):
    return math.copysign(1, x) < 0


@cache
def limits(element):
    info = ml_dtypes.finfo(DTYPES["f32" if element == "tf32" else element])
    precision = 11 if element == "tf32" else info.nmant + 1
    largest = (2 - 2.0**-10) * 2.0**127 if element == "tf32" else float(info.max)
    return precision, Fraction(float(info.smallest_normal)), largest


def rounded(exact, element, mode, ftz=False):
    """A fraction rounded to a format; a float is a zero, an infinity or a NaN, and stays."""
    if isinstance(exact, float):
        return exact
    precision, least_normal, largest = limits(element)
    size, sign = abs(exact), -1.0 if exact < 0 else 1.0
    binade = POWERS[bisect.bisect(POWERS, size) - 1]
    step = (binade if ftz else max(binade, least_normal)) / 2 ** (precision - 1)
    count, rest = divmod(size, step)
    outward = mode == ("rm" if exact < 0 else "rp")
    nearer_above = 2 * rest > step or (2 * rest == step and (mode == "rna" or count % 2))
    size = (count + bool(nearer_above if mode in ("rn", "rna") else outward and rest)) * step
    if size > largest:
        return sign * (math.inf if outward or mode in ("rn", "rna") else largest)
    return sign * (0.0 if ftz and size < least_normal else float(size))


def exactly(x):
    return Fraction(x) if math.isfinite(x) and x else float(x)


def product(a, b):
    return Fraction(a) * Fraction(b) if isinstance(exactly(a), Fraction) and isinstance(exactly(b), Fraction) else a * b


def total(a, b, mode):
    specials = [x for x in (a, b) if isinstance(x, float) and not math.isfinite(x)]
    if specials:
        return sum(specials)
    if a == b == 0 and negative(a) == negative(b):
        return a
    return Fraction(a) + Fraction(b) or (-0.0 if mode == "rm" else 0.0)


def quotient(a, b):
    if isinstance(exactly(a), Fraction) and isinstance(exactly(b), Fraction):
        return Fraction(a) / Fraction(b)
    with np.errstate(all="ignore"):
        return float(np.float64(a) / b)


def root(a):
    if a < 0 or isinstance(exactly(a), float):
        return math.nan if a < 0 else a
    square = int(Fraction(a) * 4**600)
    return Fraction(2 * math.isqrt(square) + (math.isqrt(square) ** 2 < square), 2**601)


def extreme(name, words, *values):
    numbers = [abs(x) if "abs" in words else x for x in values if not math.isnan(x)]
    if not numbers or ("NaN" in words and len(numbers) < len(values)):
        return math.nan
    d = sorted(numbers, key=lambda x: (x, not negative(x)))[0 if name == "min" else -1]
    return -d if "xorsign" in words and negative(values[0]) != negative(values[1]) else d


def compare(words, a, b, c=None):
    relation = words[0]
    if math.isnan(a) or math.isnan(b):
        truth = relation == "nan" or relation.endswith("u")
    else:
        truth = relation == "num" or (relation != "nan" and getattr(operator, relation[:2])(a, b))
    return truth if c is None else {"and": truth and c, "or": truth or c, "xor": truth != c}[words[1]]


def convert(words, target, source, mode, x):
    integral = next((word for word in words if word in ("rni", "rzi", "rmi", "rpi")), None)
    if integral and math.isfinite(x):
        whole = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}[integral](x)
        x = math.copysign(whole, x)
    if target.element not in (*DTYPES, "tf32"):
        low = -(1 << target.width - 1) * target.signed
        if math.isnan(x):
            return value_of(target.element, (source.element == "f64" or target.width == 64) << target.width - 1)
        return int(min(max(x, low), low + (1 << target.width) - 1))
    if target.element == "ue8m0":
        powers = [2.0**e for e in range(-127, 128)] + [2.0**127 if "satfinite" in words else math.nan]
        down = 255 if math.isinf(x) else max(bisect.bisect(powers, abs(x), hi=255) - 1, 0)
        return x if math.isnan(x) else powers[bisect.bisect_left(powers, abs(x), hi=255) if mode == "rp" else down]
    d = rounded(exactly(x), target.element, mode, ftz="ftz" in words and target.element == "f32")
    largest = limits(target.element)[2]
    if math.isnan(d):
        return largest if target.element in ("e2m1", "e2m3", "e3m2") else d
    return min(max(d, -largest), largest) if "satfinite" in words else d


def one_element(form, name, words, *x):
    source, target = TYPES[form.source_types[-1 if name == "slct" else 0]], TYPES[form.result_types[0]]
    mode = next((word for word in words if word in ("rn", "rna", "rz", "rm", "rp")), "rn")
    if "ftz" in words and source.is_float and (name != "cvt" or (source.element == "f32" and target.element != "f16")):
        x = [math.copysign(0, v) if type(v) is float and abs(v) < limits(source.element)[1] else v for v in x]
    arithmetic = {
        "add": lambda a, b: total(a, b, mode),
        "sub": lambda a, b: total(a, -b, mode),
        "fma": lambda a, b, c: total(product(a, b), c, mode),
        "mad": lambda a, b, c: total(product(a, b), c, mode),
        "rcp": lambda a: quotient(1.0, a),
        "mul": product, "div": quotient, "sqrt": root,
    }  # fmt: skip
    if name in arithmetic:
        d = rounded(arithmetic[name](*x), target.element, mode, ftz="ftz" in words)
    elif name in ("set", "setp"):
        return compare(words, *x)
    elif name == "cvt":
        d = convert(words, target, source, mode, *x)
    elif name in ("min", "max"):
        d = extreme(name, words, *x)
    elif name == "testp":
        tiny, finite = 0 < abs(x[0]) < limits(source.element)[1], math.isfinite(x[0])
        tests = {"finite": finite, "infinite": math.isinf(x[0]), "normal": finite and not tiny, "subnormal": tiny}
        return (tests | {"number": x[0] == x[0], "notanumber": x[0] != x[0]})[words[0]]
    else:
        d = {"neg": operator.neg, "abs": abs, "copysign": lambda a, b: math.copysign(b, a)}[name](*x)
    if "sat" in words and target.is_float:
        return min(d, 1.0) if d > 0 else 0.0
    return 0.0 if "relu" in words and d <= 0 else d


def expected(form, registers):
    name, *words = form.opcode.split(".")
    operands = [elements(TYPES[kind], register) for kind, register in zip(form.source_types, registers, strict=True)]
    if name == "cvt":
        operands = [[x for operand in reversed(operands) for x in operand]]
    count = max(map(len, operands))
    operands = [operand * (count // len(operand)) for operand in operands]
    results = [one_element(form, name, words, *x) for x in zip(*operands, strict=True)]
    target = TYPES[form.result_types[0]]
    if name == "set" and not target.is_float:
        width = target.width // count
        return [value_of(target.element, sum(bool(t) * ((1 << width) - 1) << width * i for i, t in enumerate(results)))]
    return [float(x) if target.is_float else int(x) if target.element == "pred" else x for x in results]


def observed(form, results):
    target = TYPES[form.result_types[0]]
    if target.element == "pred":
        return [int(p) for p in results[: TYPES[form.source_types[0]].count]]
    return elements(target, int(results[0]))


FORMS = defaultdict(list)
for form in ptx.forms():
    name, *words = form.opcode.split(".")
    floating = any(TYPES[kind].element in DTYPES for kind in form.source_types + form.result_types * (name == "cvt"))
    if floating and name not in ("selp", "slct") and not {"approx", "full"} & set(words):
        FORMS[name].append(form)


def register_for(kind, operands):
    codes = [element_code(kind.element, *operands[i]) & (1 << kind.width) - 1 for i in range(kind.count)]
    return sum(code << kind.width * i for i, code in enumerate(codes))


def check(form, row, results):
    want = expected(form, row)
    # Rounding a NaN to tf32 with .rna is among the edges below.
    if not (form.opcode.startswith("cvt.rna") and math.isnan(want[0])):
        assert repr(observed(form, results)) == repr(want), (form.opcode, *map(hex, row))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", FORMS)
def test_arrays_against_fractions(name):
    rng = random.Random(name)

    def operand():
        return (
            rng.choice([rng.choice(VALUES), rng.choice(VALUES), rng.uniform(-4, 4), None]),
            rng.choice([-1, 0, 0, 1]),
            rng.getrandbits(64),
        )

    for form in FORMS[name]:
        rows = [
            [register_for(TYPES[kind], [operand(), operand()]) for kind in form.source_types]
            for _ in range(40 + 1500 // len(FORMS[name]))
        ]
        arrays = [
            np.array(column, storage(sort)) for column, sort in zip(zip(*rows, strict=True), form.sources, strict=True)
        ]
        for row, *results in zip(rows, *as_tuple(ptx.evaluate(form.opcode, *arrays)), strict=True):
            check(form, row, results)


@settings(max_examples=500)
@given(st.sampled_from(list(FORMS)).flatmap(lambda name: st.sampled_from(FORMS[name])), st.tuples(*[OPERANDS] * 4))
def test_constants_against_fractions(form, operands):
    row = [register_for(TYPES[kind], operands[i:]) for i, kind in enumerate(form.source_types)]
    check(form, row, as_tuple(ptx.evaluate(form.opcode, *row)))


@pytest.mark.parametrize(
    "opcode, sources, result",
    [
        # 2^-126 * (1 - 2^-24) rounds up to the least normal in IEEE, and is flushed on the chip.
        ("mul.rn.f32", (0x00800000, 0x3F7FFFFF), 0x00800000),
        ("mul.rn.ftz.f32", (0x00800000, 0x3F7FFFFF), 0),
        ("fma.rn.ftz.f32", (0x80800000, 0x3F7FFFFF, 0), 0x80000000),
        ("div.rn.ftz.f32", (0x00FFFFFF, 0x40000000), 0),
        ("cvt.rn.ftz.f32.f64", (0x380FFFFFE0000000,), 0),
        ("cvt.rn.ftz.f32.f64", (0x380FFFFFF0000000,), 0x00800000),
        ("fma.rn.ftz.f32", (0x7F7FFFFF, 0, 0x00800000), 0x00800000),
        ("cvt.rna.tf32.f32", (0x7F800001,), 0x7F800000),
        ("cvt.rna.satfinite.tf32.f32", (0x7F800001,), 0x7F7FE000),
        ("cvt.rna.satfinite.tf32.f32", (0xFF802000,), 0xFF800000),
        ("cvt.rp.ftz.f16.f32", (1,), 1),
        ("cvt.rn.tf32.f32", (0x7F800001,), 0x7FFFE000),
        ("cvt.rn.satfinite.e5m2x2.f32", (0xFFC00000, 0xFF800000), 0x7FFB),
        ("slct.b32.f32", (1, 2, 0x80000000), 1),
        ("slct.b32.f32", (1, 2, 0x80000001), 2),
        ("slct.ftz.b32.f32", (1, 2, 0x80000001), 1),
        ("slct.b32.f32", (1, 2, 0x7FC00000), 2),
        ("selp.f32", (0xFF800001, 0, 1), 0xFF800001),
        ("set.lt.f16.s32", (0xFFFFFFFF, 0), 0x3C00),
        ("setp.ltu.f32", (0x7FC00000, 0), (True, False)),
    ],
)
def test_edges(opcode, sources, result):
    assert ptx.evaluate(opcode, *sources) == result
