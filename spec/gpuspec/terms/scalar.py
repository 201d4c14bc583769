"""What each operation computes, on Python's integers and floats. Constant folding and replay use this."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from gpuspec.terms import elementary, softfloat
from gpuspec.terms.node import Op, Term
from gpuspec.terms.sorts import Sort

# For arrays, and perhaps a few ulps of a double out. `elementary` has the exact values.
ELEMENTARY: dict[str, Callable[[Any], Any]] = {
    "exp2": np.exp2,
    "log2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def to_signed(value: int, width: int) -> int:
    return value - ((value >> (width - 1)) << width)


def _signed(term: Term, value: int) -> int:
    """An operand of `term`, read as signed."""
    sort = term.args[0].sort
    return value if sort.kind == "int" else to_signed(value, sort.width)


def _wrap(term: Term, value: int) -> int:
    return value if term.sort.kind == "int" else value & term.sort.mask


def _signed_divide(term: Term, a: int, b: int) -> int:
    a, b = _signed(term, a), _signed(term, b)
    magnitude = abs(a) // abs(b) if b else -1
    return _wrap(term, -magnitude if (a < 0) != (b < 0) else magnitude)


def _identical(term: Term, a: Any, b: Any) -> int:
    return int(a.hex() == b.hex() if term.args[0].sort.kind == "float" else a == b)


def _to_bits(term: Term, x: float, nan_bits: int) -> int:
    sort = term.args[0].sort
    return nan_bits if math.isnan(x) and is_nan_pattern(sort, nan_bits) else softfloat.encode(sort, x)


def is_nan_pattern(sort: Sort, pattern: int) -> bool:
    return pattern & (sort.mask >> 1) > sort.infinity_bits


def _float_to_signed(term: Term, x: float) -> int:
    high = term.sort.mask >> 1
    return _wrap(term, softfloat.to_integer(term.param, x, -high - 1, high))


# Each entry takes the term, for its sorts and parameter, and then its operands' values.
SEMANTICS: dict[Op, Callable[..., Any]] = {
    Op.TAGGED: lambda t, x, *_: x,
    Op.ITE: lambda t, c, a, b: a if c else b,
    Op.EQ: _identical,
    Op.NOT: lambda t, a: a ^ t.sort.mask,
    Op.AND: lambda t, a, b: a & b,
    Op.OR: lambda t, a, b: a | b,
    Op.XOR: lambda t, a, b: a ^ b,
    Op.ADD: lambda t, a, b: _wrap(t, a + b),
    Op.SUB: lambda t, a, b: _wrap(t, a - b),
    Op.MUL: lambda t, a, b: _wrap(t, a * b),
    Op.SLT: lambda t, a, b: int(_signed(t, a) < _signed(t, b)),
    Op.ULT: lambda t, a, b: int(a < b),
    Op.UDIV: lambda t, a, b: a // b if b else t.sort.mask,
    Op.UREM: lambda t, a, b: a % b if b else a,
    Op.SDIV: _signed_divide,
    Op.SREM: lambda t, a, b: _wrap(t, a - _signed_divide(t, a, b) * b),
    Op.SHL: lambda t, a, b: _wrap(t, a << min(b, t.sort.width)),
    Op.LSHR: lambda t, a, b: a >> min(b, t.sort.width),
    Op.ASHR: lambda t, a, b: _wrap(t, _signed(t, a) >> min(b, t.sort.width)),
    Op.UMIN: lambda t, a, b: min(a, b),
    Op.UMAX: lambda t, a, b: max(a, b),
    Op.SMIN: lambda t, a, b: a if _signed(t, a) < _signed(t, b) else b,
    Op.SMAX: lambda t, a, b: b if _signed(t, a) < _signed(t, b) else a,
    Op.CLZ: lambda t, a: t.sort.width - a.bit_length(),
    Op.POPC: lambda t, a: a.bit_count(),
    Op.BREV: lambda t, a: int(f"{a:0{t.sort.width}b}"[::-1], 2),
    Op.EXTRACT: lambda t, a: _wrap(t, a >> t.param),
    Op.ZEXT: lambda t, a: a,
    Op.SEXT: lambda t, a: _wrap(t, _signed(t, a)),
    Op.CONCAT: lambda t, high, low: high << t.args[1].sort.width | low,
    Op.FLOORDIV: lambda t, a, b: a // b if b else 0,
    Op.UNSIGNED_VALUE: lambda t, a: a,
    Op.SIGNED_VALUE: _signed,
    Op.WRAP: _wrap,
    Op.FROM_BITS: lambda t, a: softfloat.decode(t.sort, a),
    Op.TO_BITS: _to_bits,
    Op.FADD: lambda t, a, b: softfloat.fma(t.sort, t.param, a, 1.0, b),
    Op.FMUL: lambda t, a, b: softfloat.multiply(t.sort, t.param, a, b),
    Op.FDIV: lambda t, a, b: softfloat.divide(t.sort, t.param, a, b),
    Op.FFMA: lambda t, a, b, c: softfloat.fma(t.sort, t.param, a, b, c),
    Op.FSQRT: lambda t, a: softfloat.square_root(t.sort, t.param, a),
    Op.FROUND: lambda t, a: softfloat.round_to_integral(t.sort, t.param, a),
    Op.FCONVERT: lambda t, a: softfloat.convert(t.sort, t.param, a),
    Op.FNEG: lambda t, a: -a,
    Op.FABS: lambda t, a: abs(a),
    Op.FMIN: lambda t, a, b: softfloat.extreme(a, b, greatest=False),
    Op.FMAX: lambda t, a, b: softfloat.extreme(a, b, greatest=True),
    Op.FLT: lambda t, a, b: int(a < b),
    Op.FLE: lambda t, a, b: int(a <= b),
    Op.FEQ: lambda t, a, b: int(a == b),
    Op.IS_NAN: lambda t, a: int(math.isnan(a)),
    Op.UINT_TO_FLOAT: lambda t, a: softfloat.round_exact(t.sort, Fraction(a), t.param),
    Op.SINT_TO_FLOAT: lambda t, a: softfloat.round_exact(t.sort, Fraction(_signed(t, a)), t.param),
    Op.FLOAT_TO_UINT: lambda t, a: softfloat.to_integer(t.param, a, 0, t.sort.mask),
    Op.FLOAT_TO_SINT: _float_to_signed,
    Op.ELEMENTARY: lambda t, a: elementary.rounded(t.sort, t.param, a),
    Op.MACRO: lambda t, *values: int(t.param.on_arrays(*np.array(values, np.uint64)[:, None])[0]),
}
