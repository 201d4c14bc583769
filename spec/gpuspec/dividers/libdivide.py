"""libdivide 5.3's generators and dividers. A fatal error in a generator is undefined here."""

from typing import Generic, NamedTuple, TypeVar

from gpuspec.dividers.magic import at_most_one_bit, divide_wide, doubled_quotient, floor_log2, halved_sum
from gpuspec.oracle import model
from gpuspec.values.base import boolean
from gpuspec.values.functions import where
from gpuspec.values.integers import Int, UInt, s8, s32, u8, u32, u64

T = TypeVar("T", bound=Int)
U = TypeVar("U", bound=UInt)

ADD_MARKER = 0x40
NEGATIVE_DIVISOR = 0x80


class Libdivide(NamedTuple, Generic[T]):
    magic: T
    more: u8  # the shift, ADD_MARKER and NEGATIVE_DIVISOR


def _fatal_if(condition: boolean, divider: Libdivide[T], reason: str) -> Libdivide[T]:
    return Libdivide(divider.magic.undefined_if(condition, reason), divider.more.undefined_if(condition, reason))


def _shift(divider: Libdivide[T]) -> u8:
    return divider.more & (divider.magic.width - 1)


def _magnitude_gen(d: U, *, spare_bits: int, branchfree: bool) -> Libdivide[U]:
    """For a d that is no power of two. A signed dividend has one bit to spare."""
    one, log = type(d)(1), floor_log2(d)
    quotient, remainder = divide_wide(one << (log - spare_bits), d)
    long = Libdivide(doubled_quotient(quotient, remainder, d) + 1, u8(log) | ADD_MARKER)
    if branchfree:
        return long
    return where(d - remainder < (one << log), Libdivide(quotient + 1, u8(log - spare_bits)), long)


def _unsigned_gen(d: U, *, branchfree: bool) -> Libdivide[U]:
    power = Libdivide(type(d)(0), u8(floor_log2(d) - int(branchfree)))
    divider = where(at_most_one_bit(d), power, _magnitude_gen(d, spare_bits=0, branchfree=branchfree))
    if branchfree:
        return _fatal_if(d <= 1, Libdivide(divider.magic, _shift(divider)), "a branch-free divider below 2")
    return _fatal_if(d < 1, divider, "a divider of 0")


def _unsigned_do(n: U, divider: Libdivide[U]) -> U:
    high = n.mul_high(divider.magic)
    adds = (divider.more & ADD_MARKER) != 0
    scaled = where(adds, halved_sum(n, high) >> _shift(divider), high >> divider.more)
    return where(boolean(divider.magic), scaled, n >> divider.more)


def _unsigned_branchfree_do(n: U, divider: Libdivide[U]) -> U:
    return halved_sum(n, n.mul_high(divider.magic)) >> divider.more


def _signed_gen(d: s32, *, branchfree: bool) -> Libdivide[s32]:
    size = where(d < 0, -u32(d), u32(d))
    power = Libdivide(u32(0), u8(floor_log2(size)))
    magic, more = where(at_most_one_bit(size), power, _magnitude_gen(size, spare_bits=1, branchfree=branchfree))
    negated = Libdivide(s32(magic if branchfree else -magic), more | NEGATIVE_DIVISOR)
    return _fatal_if(d == 0, where(d < 0, negated, Libdivide(s32(magic), more)), "a divider of 0")


def _with_divisor_sign(x: s32, divider: Libdivide[s32]) -> s32:
    sign = s32(s8(divider.more)) >> 7
    return (x ^ sign) - sign


@model
def libdivide_u32_gen(d: u32) -> Libdivide[u32]:
    return _unsigned_gen(d, branchfree=False)


@model
def libdivide_u32_do(n: u32, divider: Libdivide[u32]) -> u32:
    return _unsigned_do(n, divider)


@model
def libdivide_u32_branchfree_gen(d: u32) -> Libdivide[u32]:
    return _unsigned_gen(d, branchfree=True)


@model
def libdivide_u32_branchfree_do(n: u32, divider: Libdivide[u32]) -> u32:
    return _unsigned_branchfree_do(n, divider)


@model
def libdivide_u64_gen(d: u64) -> Libdivide[u64]:
    return _unsigned_gen(d, branchfree=False)


@model
def libdivide_u64_do(n: u64, divider: Libdivide[u64]) -> u64:
    return _unsigned_do(n, divider)


@model
def libdivide_s32_gen(d: s32) -> Libdivide[s32]:
    return _signed_gen(d, branchfree=False)


@model
def libdivide_s32_do(n: s32, divider: Libdivide[s32]) -> s32:
    shift = _shift(divider)
    toward_zero = (n >> 31) & s32((u32(1) << shift) - 1)
    by_power = _with_divisor_sign((n + toward_zero) >> shift, divider)
    high = n.mul_high(divider.magic)
    q = where((divider.more & ADD_MARKER) != 0, high + _with_divisor_sign(n, divider), high) >> shift
    return where(divider.magic == 0, by_power, q + (q < 0))


@model
def libdivide_s32_branchfree_gen(d: s32) -> Libdivide[s32]:
    return _signed_gen(d, branchfree=True)


@model
def libdivide_s32_branchfree_do(n: s32, divider: Libdivide[s32]) -> s32:
    shift = _shift(divider)
    q = n.mul_high(divider.magic) + n
    toward_zero = (q >> 31) & s32((u32(1) << shift) - (divider.magic == 0))
    q = (q + toward_zero) >> shift
    # Unlike the branching divider, this one negates in signed arithmetic.
    overflows = (q == s32.min) & (divider.more >= NEGATIVE_DIVISOR)
    return _with_divisor_sign(q, divider).undefined_if(overflows, "signed overflow")
