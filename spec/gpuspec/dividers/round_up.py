"""The dividers of CUTLASS, PyTorch and llama.cpp, which round the reciprocal up and take 31-bit dividends."""

from typing import NamedTuple

from gpuspec._overflow import c_mul, c_sub
from gpuspec.dividers.magic import ceil_log2
from gpuspec.oracle import model
from gpuspec.values.functions import where
from gpuspec.values.integers import s32, s64, u32, u64


class FastDivmod(NamedTuple):
    divisor: s32
    multiplier: u32
    shift_right: u32


class IntDivider(NamedTuple):
    """PyTorch's struct, and llama.cpp's three values."""

    divisor: u32
    magic: u32
    shift: u32


@model
def cutlass_make_fast_divmod(d: s32) -> FastDivmod:
    size = u64(u32(d))
    p = 31 + ceil_log2(u32(d))
    multiplier = u32(((u64(1) << p) + size - 1) // size).undefined_if(d < 0, "FastDivmod asserts divisor >= 0")
    return where(d != 1, FastDivmod(d, multiplier, p - 32), FastDivmod(d, u32(0), u32(0)))


@model
def cutlass_fast_divmod(divider: FastDivmod, n: s32, *, host: bool = False) -> tuple[s32, s32]:
    """The device multiplies the dividend as unsigned, the host as signed."""
    if host:
        scaled = s32((s64(n) * s64(divider.multiplier)) >> 32) >> divider.shift_right
    else:
        scaled = s32(u32(n).mul_high(divider.multiplier) >> divider.shift_right)
    q = where(divider.divisor != 1, scaled, n)
    return q, c_sub(n, c_mul(q, divider.divisor))


def _int_divider(d: u32) -> IntDivider:
    shift = ceil_log2(d)
    magic = ((u64(1) << 32) * ((u64(1) << shift) - u64(d))) // u64(d) + 1
    return IntDivider(d, u32(magic), shift)


@model
def pytorch_make_int_divider(d: u32) -> IntDivider:
    divider = _int_divider(d)
    rejected = (d < 1) | (d > s32.max)
    return divider._replace(magic=divider.magic.undefined_if(rejected, "IntDivider asserts 1 <= divisor <= INT32_MAX"))


@model
def pytorch_divmod(divider: IntDivider, n: u32, *, host: bool = False) -> tuple[u32, u32]:
    """The sum has 32 bits on the device and 64 on the host."""
    high = n.mul_high(divider.magic)
    q = u32((u64(high) + u64(n)) >> divider.shift) if host else (high + n) >> divider.shift
    return q, n - q * divider.divisor


@model
def llama_init_fastdiv_values(d: u32) -> IntDivider:
    return _int_divider(d)


@model
def llama_fast_div_modulo(n: u32, values: IntDivider) -> tuple[u32, u32]:
    q = (n.mul_high(values.magic) + n) >> values.shift
    q = q.undefined_if(values.shift >= 32, "a shift of a 32-bit value by 32")
    return q, n - q * values.divisor
