"""IEEE arithmetic on f16, bf16, f32, f64 and their packed forms."""

import math
from functools import reduce

from gpuspec.ptx import numbers
from gpuspec.ptx.fusion import Product, fusible, product_in
from gpuspec.ptx.numbers import read, write
from gpuspec.ptx.opcodes import Opcode
from gpuspec.ptx.registry import syntax
from gpuspec.terms import BOOL, F32, TRUE, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic

ROUNDINGS = "rn|rz|rm|rp"
_ANY_ROUNDING = f"{{.{ROUNDINGS}}}"


def _fused(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    rounding = op.rounding or "rn"
    if op.has("ftz"):
        return numbers.flush_rounded(lambda scale: T.ffma(scale(a), b, scale(c), rounding))
    return T.ffma(a, b, c, rounding)


def _sum(op: Opcode, x: Term, y: Term, products: tuple[Product | None, Product | None]) -> Term:
    """x + y or x - y, or with no rounding mode the fused form of either operand that is a product."""
    left, right = products
    if op.name == "sub":
        y, right = T.fneg(y), right and right._replace(a=T.fneg(right.a))
    d = T.fadd(x, y, op.rounding or "rn")
    if op.has("ftz"):
        d = numbers.flush(d)  # a subnormal sum is exact
    for product, addend in ((right, x), (left, y)):
        if product is not None and op.rounding is None:
            fuses = T.and_(product.when, nondeterministic("fusion", f"whether a mul fuses with this {op.name}", BOOL))
            d = T.ite(fuses, _fused(op, product.a, product.b, addend), d)
    return write(op, d)


def _product(op: Opcode, register: Term) -> Product | None:
    """The product in an operand that an add of this opcode could fuse with."""
    product = None if op.rounding else product_in(register)
    return product if product is not None and product.a.sort is op.target.format else None


@syntax(f"add|sub{_ANY_ROUNDING}{{.ftz}}{{.sat}}.f32", "T T -> T")
@syntax(f"add|sub{_ANY_ROUNDING}{{.ftz}}.f32x2", "T T -> T")
@syntax(f"add|sub{_ANY_ROUNDING}.f64", "T T -> T")
@syntax("add|sub{.rn}{.ftz}{.sat}.f16|f16x2", "T T -> T")
@syntax("add|sub{.rn}.bf16|bf16x2", "T T -> T", sm=90)
def add_or_subtract(op: Opcode, a: Term, b: Term) -> Term:
    return op.type.each(lambda x, y: _sum(op, read(op, x), read(op, y), (_product(op, x), _product(op, y))), a, b)


@syntax(f"mul{_ANY_ROUNDING}{{.ftz}}{{.sat}}.f32", "T T -> T")
@syntax(f"mul{_ANY_ROUNDING}{{.ftz}}.f32x2", "T T -> T")
@syntax(f"mul{_ANY_ROUNDING}.f64", "T T -> T")
@syntax("mul{.rn}{.ftz}{.sat}.f16|f16x2", "T T -> T")
@syntax("mul{.rn}.bf16|bf16x2", "T T -> T", sm=90)
def multiply(op: Opcode, a: Term, b: Term) -> Term:
    def element(a: Term, b: Term) -> Term:
        x, y, rounding = read(op, a), read(op, b), op.rounding or "rn"
        if op.has("ftz"):
            x, y = sorted((x, y), key=lambda factor: factor.order)  # so that a * b and b * a are one term
            d = write(op, numbers.flush_rounded(lambda scale: T.fmul(scale(x), y, rounding)))
        else:
            d = write(op, T.fmul(x, y, rounding))
        return d if op.rounding or op.has("sat") else fusible(d, Product(TRUE, x, y))

    return op.type.each(element, a, b)


@syntax(f"fma|mad.{ROUNDINGS}{{.ftz}}{{.sat}}.f32", "T T T -> T")
@syntax(f"fma.{ROUNDINGS}{{.ftz}}.f32x2", "T T T -> T")
@syntax(f"fma|mad.{ROUNDINGS}.f64", "T T T -> T")
@syntax("fma.rn{.ftz}{.sat|relu}.f16|f16x2", "T T T -> T")
@syntax("fma.rn{.relu}.bf16|bf16x2", "T T T -> T")
def fused_multiply_add(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    return op.type.each(lambda x, y, z: write(op, _fused(op, read(op, x), read(op, y), read(op, z))), a, b, c)


@syntax(f"add|sub{_ANY_ROUNDING}{{.sat}}.f32.f16|bf16", "T D -> D", sm=100)
def add_mixed(op: Opcode, a: Term, c: Term) -> Term:
    return _sum(op, T.fconvert(F32, read(op, a)), T.from_bits(F32, c), (None, _product(op, c)))


@syntax(f"fma.{ROUNDINGS}{{.sat}}.f32.f16|bf16", "T T D -> D", sm=100)
def fused_multiply_add_mixed(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    return write(op, _fused(op, T.fconvert(F32, read(op, a)), T.fconvert(F32, read(op, b)), T.from_bits(F32, c)))


def _quotient(op: Opcode, x: Term, y: Term) -> Term:
    rounding = op.rounding or "rn"
    if op.has("ftz"):
        return write(op, numbers.flush_rounded(lambda scale: T.fdiv(scale(x), y, rounding)))
    return write(op, T.fdiv(x, y, rounding))


@syntax(f"div.{ROUNDINGS}{{.ftz}}.f32", "T T -> T")
@syntax(f"div.{ROUNDINGS}.f64", "T T -> T")
def divide(op: Opcode, a: Term, b: Term) -> Term:
    return _quotient(op, read(op, a), read(op, b))


@syntax(f"rcp.{ROUNDINGS}{{.ftz}}.f32", "T -> T")
@syntax(f"rcp.{ROUNDINGS}.f64", "T -> T")
def reciprocal(op: Opcode, a: Term) -> Term:
    return _quotient(op, const(op.type.format, 1.0), read(op, a))


@syntax(f"sqrt.{ROUNDINGS}{{.ftz}}.f32", "T -> T")
@syntax(f"sqrt.{ROUNDINGS}.f64", "T -> T")
def square_root(op: Opcode, a: Term) -> Term:
    return write(op, T.fsqrt(read(op, a), op.rounding or "rn"))


@syntax("neg|abs{.ftz}.f32|f16|f16x2", "T -> T")
@syntax("neg|abs.f64|bf16|bf16x2", "T -> T")
def change_sign(op: Opcode, a: Term) -> Term:
    def element(x: Term) -> Term:
        d, product = write(op, (T.fneg if op.name == "neg" else T.fabs)(read(op, x))), product_in(x)
        if product is None:
            return d
        when, left, right = product
        factors = (T.fneg(left), right) if op.name == "neg" else (T.fabs(left), T.fabs(right))
        return fusible(d, Product(when, *factors))

    return op.type.each(element, a)


@syntax("copysign.f32|f64", "T T -> T")
def copy_sign(op: Opcode, a: Term, b: Term) -> Term:
    top = op.type.width - 1
    return T.concat(T.extract(a, top, 1), T.extract(b, 0, top))


def extreme(name: str, values: list[Term], *, keep_nan: bool) -> Term:
    d = reduce(T.fmin if name == "min" else T.fmax, values)
    return T.ite(T.any_of(map(T.is_nan, values)), const(d.sort, math.nan), d) if keep_nan else d


@syntax("min|max{.ftz}{.NaN}{.xorsign.abs}.f32", "T T -> T")
@syntax("min|max{.ftz}{.NaN}{.abs}.f32", "T T T -> T", sm=100)
@syntax("min|max.f64", "T T -> T")
@syntax("min|max{.ftz}{.NaN}{.xorsign.abs}.f16|f16x2", "T T -> T", sm=80)
@syntax("min|max{.NaN}{.xorsign.abs}.bf16|bf16x2", "T T -> T")
def least_or_greatest(op: Opcode, *sources: Term) -> Term:
    def element(*registers: Term) -> Term:
        values = [T.fabs(read(op, x)) if op.has("abs") else read(op, x) for x in registers]
        d = extreme(op.name, values, keep_nan=op.has("NaN"))
        if op.has("xorsign"):
            d = T.ite(T.bit(T.xor(*registers), op.type.width - 1), T.fneg(d), d)
        return write(op, d)

    return op.type.each(element, *sources)
