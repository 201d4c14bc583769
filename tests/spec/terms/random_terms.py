"""Seeded random terms over every operation and sort, and values that favour their edges."""

import itertools
import math
from dataclasses import dataclass
from functools import reduce
from random import Random

import numpy as np

from gpuspec.evaluator import storage
from gpuspec.terms import (
    BF16,
    BOOL,
    F16,
    F32,
    F64,
    INT,
    Op,
    Symbol,
    bits,
    const,
    evaluate,
    floating,
    postorder,
    softfloat,
)
from gpuspec.terms import build as T
from gpuspec.terms.products import DotProduct, ordered

ROUNDINGS = ("rn", "rna", "rz", "rm", "rp")
WIDTHS = (1, 2, 3, 7, 8, 13, 16, 31, 32, 33, 53, 54, 63, 64, 65, 128)
STANDARD_FLOATS = (F16, BF16, F32, F64)
OTHER_FLOATS = tuple(
    floating(*shape) for shape in [(2, 2), (2, 4), (3, 3), (4, 4), (5, 3), (8, 11), (9, 24), (11, 4), (11, 24), (4, 30)]
)


def variable(name, sort):
    if sort.kind == "float":
        return T.from_bits(sort, variable(name, bits(sort.width)))
    return T.var(Symbol(name), sort)


def random_pattern(random, sort):
    """A value of a Boolean, bit-vector or integer sort, or the bits of a float."""
    if sort is INT:
        return random.choice([-1, 1]) * random_pattern(random, bits(random.choice([2, 8, 70])))
    if sort.kind == "float":
        top, bias, places = (1 << sort.exponent_bits) - 1, sort.max_exponent, sort.precision - 1
        fields = [
            0,
            0,
            1,
            bias - 1,
            bias,
            bias,
            bias + 1,
            bias + random.randint(-30, 66),
            top - 1,
            top,
            random.randint(0, top),
        ]
        fraction = random_pattern(random, bits(places))
        return random.getrandbits(1) << sort.width - 1 | min(max(random.choice(fields), 0), top) << places | fraction
    width, noise = sort.width, random.getrandbits(sort.width)
    shift, step = random.randrange(width), random.randint(-1, 1)
    edges = [0, step, (1 << width - 1) + step, (1 << shift) + step, width + step, noise >> shift, noise << shift]
    return random.choice([*edges, -(noise >> shift), noise, noise]) & sort.mask


def random_constant(random, sort):
    pattern = random_pattern(random, sort)
    return const(sort, softfloat.decode(sort, pattern) if sort.kind == "float" else pattern)


def random_points(random, roots, count):
    """Points for the variables under the roots. A variable that is read as a float takes a float's edges."""
    terms = postorder(roots)
    sorts = {t: t.sort for t in terms if t.op is Op.VAR}
    sorts |= {t.args[0]: t.sort for t in terms if t.op is Op.FROM_BITS and t.args[0] in sorts}
    points = [{v: random_pattern(random, sort) for v, sort in sorts.items()} for _ in range(count)]
    fused = [
        t for t in terms if t.op is Op.FFMA and all(arg.op is Op.FROM_BITS and arg.args[0] in sorts for arg in t.args)
    ]
    for term, point in itertools.product(fused[:1], points[::3]):
        # An addend that nearly cancels the product, which is where fusing shows.
        (product,) = evaluate([T.fmul(*term.args[:2])], point)
        point[term.args[2].args[0]] = softfloat.encode(term.sort, -product) ^ random.getrandbits(2)
    return points


def as_columns(points):
    return {v: np.array([point[v] for point in points], storage(v.sort)) for v in points[0]}


def comparable(value):
    """Tells the zeros apart, and makes NaN equal to itself."""
    if isinstance(value, float):
        return "nan" if math.isnan(value) else value.hex()
    return int(value)


def whole_operations(sort):
    """One term for each operation on this sort, on variables."""
    a, b, c = variable("a", sort), variable("b", sort), variable("c", BOOL)
    builds = [T.eq]
    if sort is not INT:
        builds += [T.and_, T.or_, T.xor, lambda a, b: T.not_(a)]
    if sort is not BOOL:
        builds += [
            T.add,
            T.sub,
            T.mul,
            T.slt,
            lambda a, b: T.from_bool(c, sort),
            lambda a, b: T.from_bool(T.not_(c), sort),
        ]
    terms = [build(a, b) for build in builds] + [T.ite(c, a, b), T.tagged("label", a, b)]
    if sort is INT:
        return [*terms, T.floordiv(a, b), *[T.wrap(a, width) for width in (1, 8, 33, 64, 65)]]
    if sort is BOOL:
        return terms
    width = sort.width
    binary = (T.ult, T.udiv, T.urem, T.sdiv, T.srem, T.shl, T.lshr, T.ashr, T.umin, T.umax, T.smin, T.smax, T.concat)
    terms += [build(a, b) for build in binary]
    terms += [build(a) for build in (T.clz, T.popc, T.brev, T.unsigned_value, T.signed_value)]
    terms += [T.resize(a, width + more, signed=signed) for more in (1, width, 70) for signed in (False, True)]
    fields = {
        (0, (width + 1) // 2),
        (width // 2, (width + 1) // 2),
        (width - 1, 1),
        (width // 3, min(8, (width + 1) // 2)),
    }
    return terms + [T.extract(a, low, size) for low, size in sorted(fields)]


def exact_float_operations(sort):
    a, b = variable("a", sort), variable("b", sort)
    terms = [build(a, b) for build in (T.eq, T.fmin, T.fmax, T.flt, T.fle, T.feq)]
    terms += [T.fneg(a), T.fabs(a), T.is_nan(a), T.ite(variable("c", BOOL), a, b)]
    return [*terms, T.to_bits(a, b.args[0])]


def float_arithmetic(sort, rounding):
    a, b, c = (variable(name, sort) for name in "abc")
    terms = [build(a, b, rounding) for build in (T.fadd, T.fmul, T.fdiv)]
    return [*terms, T.ffma(a, b, c, rounding), T.fsqrt(a, rounding), T.fround(a, rounding)]


def float_conversions(sort, rounding, others=STANDARD_FLOATS, widths=(1, 8, 16, 32, 64)):
    a = variable("a", sort)
    terms = [T.fconvert(other, a, rounding) for other in others if other is not sort]
    terms += [T.fconvert(sort, variable("a", other), rounding) for other in others if other is not sort]
    for width in widths:
        for signed in (False, True):
            terms.append(T.float_to_int(width, a, rounding, signed=signed))
            terms.append(T.int_to_float(sort, variable("n", bits(width)), rounding, signed=signed))
    return terms


class Recipes:
    """Random terms, made by `make` (which rewrites) or by any function of the same arguments (which need not)."""

    def __init__(self, seed, make, widths=(1, 2, 3, 4, 8), floats=(), integers=False, names="ab"):
        self.random, self.make, self.names = Random(seed), make, names
        self.sorts = [*map(bits, widths)]
        self.floats, self.integers = floats, integers
        self._made = {}

    def leaf(self, sort):
        r = self.random
        if sort is INT and r.random() < 0.7:
            return self.make(r.choice([Op.UNSIGNED_VALUE, Op.SIGNED_VALUE]), INT, (self.leaf(r.choice(self.sorts)),))
        if sort is INT or r.random() < 0.3:
            return random_constant(r, sort)
        widest = max(self.sorts, key=lambda known: known.width)
        if sort.kind == "bits" and sort not in self.sorts:  # part of a concatenation; the inputs must stay few
            return self.make(Op.EXTRACT, sort, (variable(r.choice(self.names), widest),), 0)
        return variable(r.choice(self.names), sort)

    def term(self, sort, depth):
        """Often one that was made before, since rewrites look for repeated operands."""
        r, made = self.random, self._made.setdefault(sort, [])
        if made and r.random() < 0.25:
            return r.choice(made[-4:])
        if depth <= 0:
            made.append(self.leaf(sort))
        else:
            op, sorts, param = r.choice(self._shapes(sort))
            made.append(self.make(op, sort, tuple(self.term(s, depth - r.randint(1, 2)) for s in sorts), param))
        return made[-1]

    def _shapes(self, sort):
        r = self.random
        other, real, rounding = r.choice(self.sorts), r.choice(self.floats or [None]), r.choice(ROUNDINGS)

        def each(names, *sorts, param=None):
            return [(Op[name], sorts, param) for name in names.split()]

        shapes = each("ITE ITE", BOOL, sort, sort)
        if sort is BOOL:
            shapes += each("AND OR XOR EQ", BOOL, BOOL) + each("NOT", BOOL) + each("EQ ULT SLT", other, other) * 3
            shapes += each("EQ SLT", INT, INT) * self.integers
            return shapes + (each("EQ FLT FLE FEQ", real, real) + each("IS_NAN", real)) * bool(real)
        if sort is INT:
            return shapes + each("ADD SUB MUL FLOORDIV", INT, INT) + each("UNSIGNED_VALUE SIGNED_VALUE", other)
        if sort.kind == "float":
            shapes += each("FADD FMUL FDIV", sort, sort, param=rounding) + each("FMIN FMAX", sort, sort) * 2
            shapes += each("FFMA", sort, sort, sort, param=rounding) + each("FSQRT FROUND", sort, param=rounding)
            shapes += each("FNEG FABS", sort) + each("FROM_BITS", bits(sort.width)) * 2
            return (
                shapes
                + each("FCONVERT", real, param=rounding) * 3
                + each("UINT_TO_FLOAT SINT_TO_FLOAT", other, param=rounding)
            )
        shapes += each("ADD SUB MUL AND OR XOR SHL LSHR", sort, sort) * 2 + each("NOT CLZ POPC BREV", sort)
        shapes += (
            each("UDIV UREM SDIV SREM ASHR UMIN UMAX SMIN SMAX", sort, sort) + each("WRAP", INT) * 3 * self.integers
        )
        if other.width >= sort.width:
            shapes += each("EXTRACT", other, param=r.choice([0, r.randint(0, other.width - sort.width)])) * 8
        else:
            shapes += each("ZEXT SEXT", other) * 3 + each("CONCAT", bits(sort.width - other.width), other) * 4
        if real:
            shapes += each("FLOAT_TO_UINT FLOAT_TO_SINT", real, param=rounding)
            shapes += each("TO_BITS", real, sort) * 12 * (real.width == sort.width)
        return shapes


def random_facts(recipes):
    """Mostly comparisons with constants, which are what narrowing learns from."""
    random = recipes.random
    for _ in range(random.randint(1, 4)):
        sort = recipes.sorts[-1]
        sides = [recipes.term(sort, random.choice([0, 0, 1, 2])), random_constant(random, sort)]
        fact = random.choice([T.ult, T.slt, T.ule, T.sle, T.ne, T.ne, T.eq])(*random.sample(sides, 2))
        yield fact if random.random() < 0.85 else recipes.term(BOOL, 2)


@dataclass(frozen=True)
class WrappingDot(DotProduct):
    """A macro that is small enough for brute force: c + a0 * b0 + a1 * b1 + ..., modulo the width."""

    def expand(self, *operands):
        addend, products = self.parts(operands)
        return reduce(T.add, [T.mul(*pair) for pair in products], addend)

    def on_arrays(self, *operands):
        addend, products = self.parts(operands)
        return sum((a * b for a, b in products), addend) & self.sort.mask

    def in_order(self, operands):
        addend, products = self.parts(operands)
        return (addend, *[factor for pair in ordered(products) for factor in pair])


def wrapping_dot(*operands):
    return T.macro(WrappingDot(operands[0].sort, operands[0].sort), *operands)
