"""Array kernels for Boolean, bit-vector and integer operations. A builder returns None where it has no fast way."""

from collections.abc import Callable

import numpy as np

from gpuspec.evaluator.storage import Array, Kernel, as_signed, narrowing, storage, wrapping
from gpuspec.terms import Op, Term

Builder = Callable[[Term], Kernel | None]


def _plain(kernel: Kernel) -> Builder:
    return lambda t: kernel


def _wrapped(kernel: Kernel) -> Builder:
    return lambda t: wrapping(t.sort, kernel)


def _native(builder: Builder) -> Builder:
    return lambda t: builder(t) if t.sort.width <= 64 else None


def _signed_binary(kernel: Kernel) -> Builder:
    def builder(t: Term) -> Kernel:
        signed = as_signed(t.args[0].sort)

        def run(a: Array, b: Array) -> Array:
            result: Array = kernel(signed(a), signed(b))
            return result

        return run if t.sort.kind == "bool" else narrowing(t.sort, run)

    return builder


def _select(t: Term) -> Kernel:
    if storage(t.sort).kind != "u":
        return np.where
    if {t.args[1].value, t.args[2].value} == {0, 1}:
        return lambda c, a, b: (c if t.args[1].value else ~c).astype(a.dtype)
    # Branch-free: np.where mispredicts on irregular conditions.
    return lambda c, a, b: b ^ ((a ^ b) * c)


def _divide(t: Term) -> Kernel:
    ones = np.array([t.sort.mask if t.op is Op.UDIV else 0], storage(t.sort))

    def run(a: Array, b: Array) -> Array:
        zero = b == 0
        divisor = np.where(zero, np.ones(1, b.dtype), b) if zero.any() else b
        result = a % divisor if t.op is Op.UREM else a // divisor
        return result if divisor is b else np.where(zero, a if t.op is Op.UREM else ones, result)

    return run


def _signed_divide(t: Term) -> Kernel:
    signed, mask = as_signed(t.sort), t.sort.mask
    negate = wrapping(t.sort, np.negative)

    def run(a: Array, b: Array) -> Array:
        a_negative, b_negative = signed(a) < 0, signed(b) < 0
        x, y = np.where(a_negative, negate(a), a), np.where(b_negative, negate(b), b)
        quotient = np.where(y == 0, mask, x // np.maximum(y, 1))
        quotient = np.where(a_negative != b_negative, negate(quotient), quotient)
        return quotient if t.op is Op.SDIV else (a - quotient * b) & mask

    return run


def _shift(t: Term) -> Kernel:
    width, signed = t.sort.width, as_signed(t.sort)
    if t.op is Op.ASHR:
        return narrowing(t.sort, lambda a, n: signed(a) >> signed(np.minimum(n, width - 1)))
    shift = np.left_shift if t.op is Op.SHL else np.right_shift
    # NumPy gives 0 for a count past the storage's width; Python's integers would grow without end.
    kernel: Kernel = shift if width <= 64 else lambda a, n: shift(a, np.minimum(n, width))
    return wrapping(t.sort, kernel) if t.op is Op.SHL else kernel


def _leading_zeros(t: Term) -> Kernel:
    def run(a: Array) -> Array:
        for step in (1, 2, 4, 8, 16, 32):
            if step < t.sort.width:
                a = a | a >> step
        result: Array = t.sort.width - np.bitwise_count(a).astype(a.dtype)
        return result

    return run


def _reverse(t: Term) -> Kernel:
    table = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
    spare = 8 * storage(t.sort).itemsize - t.sort.width
    return lambda a: table[a.byteswap().view(np.uint8)].view(a.dtype) >> spare


def _concatenate(t: Term) -> Kernel:
    dtype, seam = storage(t.sort), t.args[1].sort.width
    return lambda high, low: high.astype(dtype) << seam | low.astype(dtype, copy=False)


KERNELS: dict[Op, Builder] = {
    Op.TAGGED: _plain(lambda value, *_: value),
    Op.ITE: _select,
    Op.EQ: _plain(np.equal),
    Op.NOT: _wrapped(np.invert),
    Op.AND: _plain(np.bitwise_and),
    Op.OR: _plain(np.bitwise_or),
    Op.XOR: _plain(np.bitwise_xor),
    Op.ADD: _wrapped(np.add),
    Op.SUB: _wrapped(np.subtract),
    Op.MUL: _wrapped(np.multiply),
    Op.SLT: _signed_binary(np.less),
    Op.ULT: _plain(np.less),
    Op.UDIV: _divide,
    Op.UREM: _divide,
    Op.FLOORDIV: _divide,
    Op.SDIV: _native(_signed_divide),
    Op.SREM: _native(_signed_divide),
    Op.SHL: _shift,
    Op.LSHR: _shift,
    Op.ASHR: _shift,
    Op.UMIN: _plain(np.minimum),
    Op.UMAX: _plain(np.maximum),
    Op.SMIN: _signed_binary(np.minimum),
    Op.SMAX: _signed_binary(np.maximum),
    Op.CLZ: _native(_leading_zeros),
    Op.POPC: _native(lambda t: narrowing(t.sort, np.bitwise_count)),
    Op.BREV: _native(_reverse),
    Op.EXTRACT: lambda t: narrowing(t.sort, (lambda a: a >> t.param) if t.param else (lambda a: a)),
    Op.ZEXT: lambda t: lambda a: a.astype(storage(t.sort), copy=False),
    Op.SEXT: lambda t: narrowing(t.sort, as_signed(t.args[0].sort)),
    Op.CONCAT: _concatenate,
    Op.UNSIGNED_VALUE: _plain(lambda a: a.astype(object)),
    Op.SIGNED_VALUE: lambda t: narrowing(t.sort, as_signed(t.args[0].sort)),
    Op.WRAP: lambda t: narrowing(t.sort, lambda a: a),
    Op.MACRO: lambda t: narrowing(t.sort, lambda *operands: t.param.on_arrays(*np.broadcast_arrays(*operands))),
}
