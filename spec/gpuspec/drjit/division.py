"""`divisor`, with the generator that Dr.Jit runs on the host."""

from typing import NamedTuple

from gpuspec.dividers.magic import at_most_one_bit, divide_wide, doubled_quotient, floor_log2, halved_sum
from gpuspec.oracle import model
from gpuspec.values.functions import where
from gpuspec.values.integers import u32


class Divisor(NamedTuple):
    magic: u32
    shift: u32
    value: u32


@model
def make_divisor(d: u32) -> Divisor:
    """0 is accepted, and divides as 1 does."""
    shift = where(d == 0, 0, floor_log2(d))
    quotient, remainder = divide_wide(u32(1) << shift, d)
    magic = where(at_most_one_bit(d), 0, doubled_quotient(quotient, remainder, d) + 1)
    return Divisor(magic, shift, d)


@model
def mulhi(a: u32, b: u32) -> u32:
    return a.mul_high(b)


@model
def div_rem(divisor: Divisor, n: u32) -> tuple[u32, u32]:
    magic, shift, value = divisor
    shift = shift.undefined_if(shift >= 32, "a shift of a 32-bit value by 32 or more")
    by_shift = n >> shift
    by_magic = halved_sum(n, mulhi(n, magic)) >> shift
    return where(magic == 0, (by_shift, n - (by_shift << shift)), (by_magic, n - by_magic * value))
