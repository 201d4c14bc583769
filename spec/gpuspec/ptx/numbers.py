"""What the float instructions share: reading and writing registers, and the modifiers .ftz, .sat and .relu."""

import math
from collections.abc import Callable

from gpuspec.ptx.opcodes import Opcode
from gpuspec.terms import Sort, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic


def least_normal(sort: Sort) -> float:
    return math.ldexp(1.0, sort.min_exponent)


def magnitude_below(x: Term, bound: float) -> Term:
    return T.flt(T.fabs(x), const(x.sort, bound))


def is_zero(x: Term) -> Term:
    return T.feq(x, const(x.sort, 0.0))


def zero_like(x: Term) -> Term:
    """The zero with the sign of x, which is no NaN."""
    negative_zero = const(x.sort, -0.0)
    return T.ite(T.or_(T.flt(x, negative_zero), T.eq(x, negative_zero)), negative_zero, const(x.sort, 0.0))


def flush(x: Term) -> Term:
    return T.ite(magnitude_below(x, least_normal(x.sort)), zero_like(x), x)


def read(op: Opcode, register: Term) -> Term:
    """One element of a source, as a float."""
    x = T.from_bits(op.type.format, register)
    return flush(x) if op.has("ftz") else x


def encode(x: Term) -> Term:
    return T.to_bits(x, nondeterministic("nan", "the bits of a computed NaN", bits(x.sort.width)))


def write(op: Opcode, x: Term) -> Term:
    """One element of a result, as bits, after .sat or .relu."""
    zero, one = const(x.sort, 0.0), const(x.sort, 1.0)
    if op.has("sat"):
        x = T.ite(T.flt(zero, x), T.fmin(x, one), zero)
    if op.has("relu"):
        x = T.ite(T.fle(x, zero), zero, x)
    return encode(x)


def flush_rounded(compute: Callable[[Callable[[Term], Term]], Term]) -> Term:
    """A rounded result under .ftz. `compute(scale)` gives the result with its operands scaled by `scale`.

    The chip rounds as if the exponent had no floor and then flushes, so it flushes some values that IEEE rounds up
    to the least normal. Twice such a value is normal, and so shows how it rounds without the floor.
    """
    x = compute(lambda operand: operand)
    doubled = compute(lambda operand: T.fadd(operand, operand))
    least = least_normal(x.sort)
    rounded_up = T.and_(T.feq(T.fabs(x), const(x.sort, least)), magnitude_below(doubled, 2 * least))
    return T.ite(T.or_(magnitude_below(x, least), rounded_up), zero_like(x), x)
