"""Conversions between scalar types."""

from gpuspec.llvm.floats import FLAGS, read, unbounded, write
from gpuspec.llvm.integers import is_negative
from gpuspec.llvm.registry import Operation, poison, syntax
from gpuspec.ptx import numbers
from gpuspec.ptx.fusion import Product, fusible, product_in
from gpuspec.terms import BOOL, F64, Term, const
from gpuspec.terms import build as T


@syntax("trunc", "I -> J", flags="nsw nuw")
def truncate(op: Operation, a: Term) -> Term:
    return T.extract(a, 0, op.result.width)


@poison("trunc", "a truncation that must keep the value does not", "nuw")
def _drops_bits(op: Operation, a: Term) -> Term:
    return T.ne(T.resize(truncate(op, a), a.sort.width), a)


@poison("trunc", "a truncation that must keep the signed value does not", "nsw")
def _drops_sign(op: Operation, a: Term) -> Term:
    return T.ne(T.resize(truncate(op, a), a.sort.width, signed=True), a)


@syntax("zext", "I -> J", flags="nneg", booleans=True)
@syntax("sext", "I -> J", booleans=True)
def extend(op: Operation, a: Term) -> Term:
    signed = op.name == "sext"
    if a.sort is BOOL:
        return T.ite(a, const(op.result, -1 if signed else 1), const(op.result, 0))
    return T.resize(a, op.result.width, signed=signed)


@poison("zext uitofp", "a number that must not be negative is", "nneg")
def _negative(op: Operation, a: Term) -> Term:
    return is_negative(a)


@syntax("uitofp", "I -> F", flags="nneg")
@syntax("sitofp", "I -> F")
def to_float(op: Operation, a: Term) -> Term:
    return numbers.encode(T.int_to_float(op.result, a, signed=op.name == "sitofp"))


@syntax("fptoui fptosi llvm.fptoui.sat llvm.fptosi.sat", "F -> I")
def to_integer(op: Operation, a: Term) -> Term:
    return T.float_to_int(op.result.width, T.from_bits(op.sources[0], a), "rz", signed="fptosi" in op.name)


@poison("fptoui fptosi", "a float is NaN or out of the range of the integer that it is converted to")
def _out_of_range(op: Operation, a: Term) -> Term:
    kind, width = op.sources[0], op.result.width
    whole, magnitude = T.fround(T.from_bits(kind, a), "rz"), width - (op.name == "fptosi")
    if magnitude > kind.max_exponent:  # every finite value is small enough
        high = T.flt(whole, const(kind, float("inf")))
        low = T.flt(const(kind, float("-inf")), whole)
    else:
        high, low = T.flt(whole, const(kind, 2.0**magnitude)), T.fle(const(kind, -(2.0**magnitude)), whole)
    return T.not_(T.and_(high, low if op.name == "fptosi" else T.fle(const(kind, 0.0), whole)))


@syntax("fptrunc", "F -> G", flags=FLAGS)
def narrow(op: Operation, a: Term) -> Term:
    result = unbounded(op)
    return write(op, T.fconvert(op.result, read(op, a))) if result is None else result


@syntax("fpext", "F -> G", flags=FLAGS)
def widen(op: Operation, a: Term) -> Term:
    """A product stays fusible, for chips that multiply narrow floats and add a wider one."""
    result = write(op, T.fconvert(op.result, read(op, a)))
    if (product := product_in(a)) is None or op.result is F64:
        return result
    return fusible(result, Product(product.when, T.fconvert(op.result, product.a), T.fconvert(op.result, product.b)))
