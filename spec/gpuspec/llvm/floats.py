"""Floats, with their fast-math flags.

Two flags are not LLVM's spelling. `inexact` stands for a looser accuracy, as !fpmath gives; `flush` for a function
whose denormal mode lets subnormals become zero.
"""

import math
from collections.abc import Callable
from functools import partial

from gpuspec.llvm.registry import Operation, poison, register_sort, syntax
from gpuspec.ptx import numbers
from gpuspec.ptx.floats import extreme
from gpuspec.ptx.fusion import Product, fusible, product_in
from gpuspec.terms import BOOL, FALSE, TRUE, Rounding, Sort, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic

FLAGS = "nnan ninf nsz arcp contract afn reassoc inexact flush"
_ROUNDINGS: dict[str, Rounding] = {
    "llvm.floor": "rm",
    "llvm.ceil": "rp",
    "llvm.trunc": "rz",
    "llvm.round": "rna",
    **dict.fromkeys(("llvm.rint", "llvm.nearbyint", "llvm.roundeven"), "rn"),
}
# Each result as IEEE 754 has it, with nothing fused.
_IEEE: dict[str, Callable[..., Term]] = {
    "fadd": T.fadd,
    "fsub": lambda x, y: T.fadd(x, T.fneg(y)),
    "fmul": T.fmul,
    "fdiv": T.fdiv,
    "llvm.sqrt": T.fsqrt,
    "llvm.fma": T.ffma,
    "llvm.fmuladd": lambda x, y, z: T.fadd(T.fmul(x, y), z),
}
_EXTREMES = "llvm.minnum llvm.maxnum llvm.minimum llvm.maximum llvm.minimumnum llvm.maximumnum"
_ORDERS: dict[str, Callable[[Term, Term], Term]] = {
    "eq": T.feq,
    "lt": T.flt,
    "le": T.fle,
    "gt": lambda x, y: T.flt(y, x),
    "ge": lambda x, y: T.fle(y, x),
    "ne": lambda x, y: T.or_(T.flt(x, y), T.flt(y, x)),
}
_PREDICATES = ["true", "false", "ord", "uno", *(prefix + order for prefix in "ou" for order in _ORDERS)]
_FCMP = " ".join(f"fcmp.{predicate}" for predicate in _PREDICATES)
_ALL = " ".join([*_IEEE, *_ROUNDINGS, _EXTREMES, _FCMP, "fneg llvm.fabs llvm.copysign flagged fpext fptrunc"])


def _is_infinite(x: Term) -> Term:
    return T.feq(T.fabs(x), const(x.sort, math.inf))


def _loosened(op: Operation, x: Term) -> Term:
    """An operand or a result, with what `flush` and `nsz` leave open."""
    if op.has("flush"):
        x = T.ite(nondeterministic("overapproximation", "whether a subnormal is flushed", BOOL), numbers.flush(x), x)
    if op.has("nsz") and op.result is not BOOL:
        flipped = nondeterministic("overapproximation", "the sign of a zero under fast math", BOOL)
        x = T.ite(T.and_(flipped, numbers.is_zero(x)), T.fneg(x), x)
    return x


def read(op: Operation, register: Term) -> Term:
    return _loosened(op, T.from_bits(op.sources[0], register))


def write(op: Operation, x: Term) -> Term:
    return numbers.encode(_loosened(op, x))


def unbounded(op: Operation) -> Term | None:
    """The result of a rounding operation whose flags put no bound on its error."""
    estimates = op.name in ("fdiv", "llvm.sqrt") and op.has("arcp")
    if estimates or op.has("reassoc", "afn", "inexact"):
        name = f"the result of {op.name} under fast math; icpx has it on unless given -fp-model=precise"
        return nondeterministic("overapproximation", name, register_sort(op.result))
    return None


def _product(op: Operation, register: Term) -> Product | None:
    product = product_in(register) if op.has("contract") else None
    return product if product is not None and product.a.sort is op.result else None


def _sum(op: Operation, a: Term, b: Term) -> Term:
    x, y, left, right = read(op, a), read(op, b), _product(op, a), _product(op, b)
    if op.name == "fsub":
        y, right = T.fneg(y), right and right._replace(a=T.fneg(right.a))
    total = T.fadd(x, y)
    for product, addend in ((right, x), (left, y)):
        if product is not None:
            fuses = T.and_(product.when, nondeterministic("fusion", f"whether an fmul fuses with this {op.name}", BOOL))
            total = T.ite(fuses, T.ffma(product.a, product.b, addend), total)
    return write(op, total)


@syntax("fadd fsub fmul fdiv", "F F -> F", flags=FLAGS)
@syntax("llvm.sqrt", "F -> F", flags=FLAGS)
@syntax("llvm.fma llvm.fmuladd", "F F F -> F", flags=FLAGS)
def arithmetic(op: Operation, *registers: Term) -> Term:
    if (result := unbounded(op)) is not None:
        return result
    if op.name in ("fadd", "fsub"):
        return _sum(op, *registers)
    operands = [read(op, register) for register in registers]
    x = _IEEE[op.name](*operands)
    if op.name == "llvm.fmuladd":
        apart = T.fadd(_loosened(op, T.fmul(operands[0], operands[1])), operands[2])
        fused = T.ffma(operands[0], operands[1], operands[2])
        x = T.ite(nondeterministic("fusion", "whether a product fuses with its sum", BOOL), fused, apart)
    if op.name == "fmul" and op.has("contract"):
        return fusible(write(op, x), Product(TRUE, *operands))
    return write(op, x)


@syntax(" ".join(_ROUNDINGS), "F -> F", flags=FLAGS)
def to_integral(op: Operation, a: Term) -> Term:
    return write(op, T.fround(read(op, a), _ROUNDINGS[op.name]))


def _signless_zero(op: Operation, register: Term) -> Term:
    if not op.has("nsz"):
        return register
    flipped = nondeterministic("overapproximation", "the sign of a zero under fast math", BOOL)
    is_zero = numbers.is_zero(T.from_bits(op.result, register))
    return T.ite(T.and_(flipped, is_zero), T.xor(register, _sign(register)), register)


def _sign(register: Term) -> Term:
    return const(register.sort, 1 << register.sort.width - 1)


@syntax("fneg llvm.fabs", "F -> F", flags=FLAGS)
def change_sign(op: Operation, a: Term) -> Term:
    """Only the sign bit changes, even of a NaN."""
    negates = op.name == "fneg"
    result = _signless_zero(op, T.xor(a, _sign(a)) if negates else T.and_(a, T.not_(_sign(a))))
    if (product := product_in(a)) is None:
        return result
    when, left, right = product
    return fusible(result, Product(when, *((T.fneg(left), right) if negates else (T.fabs(left), T.fabs(right)))))


@syntax("llvm.copysign", "F F -> F", flags=FLAGS)
def copy_sign(op: Operation, a: Term, b: Term) -> Term:
    top = a.sort.width - 1
    return _signless_zero(op, T.concat(T.extract(_signless_zero(op, b), top, 1), T.extract(a, 0, top)))


@syntax("flagged", "F -> F", flags=FLAGS)
def flagged(op: Operation, a: Term) -> Term:
    """What the flags of a phi, a select or a call make of its result."""
    return _signless_zero(op, a)


def _is_signalling(kind: Sort, register: Term) -> Term:
    return T.and_(T.is_nan(T.from_bits(kind, register)), T.not_(T.bit(register, kind.precision - 2)))


@syntax(_EXTREMES, "F F -> F", flags=FLAGS)
def least_or_greatest(op: Operation, a: Term, b: Term) -> Term:
    x, y, name = read(op, a), read(op, b), op.name.removeprefix("llvm.")
    result = extreme(name[:3], [x, y], keep_nan=name in ("minimum", "maximum"))
    if name in ("minnum", "maxnum"):
        either = T.ite(nondeterministic("unspecified", f"which of two zeros {name} gives", BOOL), y, x)
        result = T.ite(T.and_(numbers.is_zero(x), numbers.is_zero(y)), either, result)
        signals = T.or_(_is_signalling(op.result, a), _is_signalling(op.result, b))
        kept = nondeterministic("unspecified", f"whether {name} passes a signalling NaN on", BOOL)
        result = T.ite(T.and_(signals, kept), const(op.result, math.nan), result)
    return write(op, result)


@syntax(_FCMP, "F F -> B", flags=FLAGS)
def compare(op: Operation, a: Term, b: Term) -> Term:
    x, y, predicate = read(op, a), read(op, b), op.name.removeprefix("fcmp.")
    unordered = T.or_(T.is_nan(x), T.is_nan(y))
    plain = {"true": TRUE, "false": FALSE, "ord": T.not_(unordered), "uno": unordered, "une": T.not_(T.feq(x, y))}
    if predicate in plain:
        return plain[predicate]
    ordered = _ORDERS[predicate[1:]](x, y)
    return T.or_(unordered, ordered) if predicate[0] == "u" else ordered


def has_class(kind: Sort, register: Term, classes: int) -> Term:
    """`classes` has a bit for each of: signalling and quiet NaN; then -inf, -normal, -subnormal, -0, +0 and up."""
    magnitude, top = T.extract(register, 0, kind.width - 1), T.bit(register, kind.width - 1)
    least_normal, infinity = (const(magnitude.sort, each) for each in (1 << kind.precision - 1, kind.infinity_bits))
    zero, signalling = const(magnitude.sort, 0), _is_signalling(kind, register)
    sizes = [
        T.eq(magnitude, zero),
        T.and_(T.ne(magnitude, zero), T.ult(magnitude, least_normal)),
        T.and_(T.ule(least_normal, magnitude), T.ult(magnitude, infinity)),
        T.eq(magnitude, infinity),
    ]
    is_nan = T.is_nan(T.from_bits(kind, register))
    found = [is_nan if classes & 3 == 3 else [FALSE, signalling, T.and_(is_nan, T.not_(signalling))][classes & 3]]
    for place, size in enumerate(sizes):
        negative, positive = (const(BOOL, classes >> bit & 1) for bit in (5 - place, 6 + place))
        found.append(T.and_(size, T.ite(top, negative, positive)))
    return T.any_of(found)


def _meets(test: Callable[[Term], Term], op: Operation, *registers: Term) -> Term:
    """Whether an operand passes the test, or the IEEE result does."""
    values = [T.from_bits(op.sources[0], register) for register in registers]
    if op.name in _IEEE:
        values.append(_IEEE[op.name](*values))
    if op.name == "fptrunc":
        values.append(T.fconvert(op.result, values[0]))
    return T.any_of(map(test, values))


poison(_ALL, "fast math meets a NaN or an infinity", "nnan")(partial(_meets, T.is_nan))
poison(_ALL, "fast math meets a NaN or an infinity", "ninf")(partial(_meets, _is_infinite))
