"""DeepGEMM's integer helpers. Each `constexpr_` variant has the same model as its plain function."""

from typing import TypeVar

from gpuspec import (
    Int,
    Value,
    boolean,
    deepgemm,
    f32,
    integer,
    is_defined,
    reference,
    s32,
    s64,
    same_bits,
    trunc_div,
    trunc_rem,
    u32,
    u64,
)
from warpproof import Finding, assume, claim

T = TypeVar("T", bound=Int)
V = TypeVar("V", bound=Value)
UNSIGNED, SIGNED = (u32, u64), (s32, s64)


def is_ceiling(q: Int, a: Int, b: Int) -> boolean:
    return integer(q) == integer(reference.ceil_div(integer(a), integer(b)))


def round_up(a: Int, b: Int) -> integer:
    return integer(reference.round_up(integer(a), integer(b)))


def sum_fits(a: Int, b: Int) -> boolean:
    """An unsigned a + b may wrap to 0, since subtracting 1 wraps it back."""
    return integer(a) + integer(b) - int(not a.signed) <= a.max


@claim(over={"T": UNSIGNED + SIGNED})
def ceil_div_rounds_up(a: T, b: T) -> boolean:
    """ceil_div is the ceiling of a / b when a >= 0, b >= 1 and its sum fits."""
    assume((a >= 0) & (b >= 1) & sum_fits(a, b))
    return is_ceiling(deepgemm.ceil_div(a, b), a, b)


@claim(over={"T": UNSIGNED})
def ceil_div_is_zero_once_its_sum_wraps(a: T, b: T) -> boolean:
    """For every other unsigned a and b >= 1, ceil_div and align give 0, which is wrong."""
    assume((b >= 1) & ~sum_fits(a, b))
    return (integer(deepgemm.ceil_div(a, b)) == 0) & (integer(deepgemm.align(a, b)) == 0) & (a > 0)


@claim(over={"T": SIGNED})
def ceil_div_is_defined_while_its_sum_fits(a: T, b: T) -> boolean:
    """For a signed a and b >= 1, ceil_div is undefined if and only if a + b overflows."""
    assume(b >= 1)
    return is_defined(deepgemm.ceil_div(a, b)) == sum_fits(a, b)


@claim(over={"T": SIGNED})
def ceil_div_of_negatives_exact_domain(a: T, b: T) -> boolean:
    """For a < 0 and b >= 1, ceil_div is the ceiling if and only if a > -b or b divides a - 1."""
    assume((a < 0) & (b >= 1))
    right = (integer(a) > -integer(b)) | ((integer(a) - 1) % integer(b) == 0)
    return is_ceiling(deepgemm.ceil_div(a, b), a, b) == right


@claim(
    expect="refuted",
    over={"T": UNSIGNED + SIGNED},
    finding=Finding(
        kind="precondition",
        consequence="Near the type's maximum a + b overflows: an unsigned result is 0 and a signed one is undefined.",
        repair="ceil_div_by_remainder_never_overflows",
    ),
)
def ceil_div_takes_large_values(a: T, b: T) -> boolean:
    """ceil_div is the ceiling for every a >= 0 and b >= 1."""
    assume((a >= 0) & (b >= 1))
    return is_ceiling(deepgemm.ceil_div(a, b), a, b)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="C's division already rounds a negative quotient up, so most results are one too large.",
        repair="ceil_div_by_remainder_never_overflows",
    ),
)
def ceil_div_takes_negatives(a: s32, b: s32) -> boolean:
    """ceil_div is the ceiling for a < 0 and b >= 1."""
    assume((a < 0) & (b >= 1))
    return is_ceiling(deepgemm.ceil_div(a, b), a, b)


@claim(over={"T": UNSIGNED + SIGNED})
def ceil_div_by_remainder_never_overflows(a: T, b: T) -> boolean:
    """a / b + (a % b > 0) is the ceiling for every a and every b >= 1."""
    assume(b >= 1)
    return is_ceiling(trunc_div(a, b) + (trunc_rem(a, b) > 0), a, b)


@claim(over={"T": UNSIGNED + SIGNED})
def align_rounds_up(a: T, b: T) -> boolean:
    """align is the least multiple of b at or above a when a >= 0, b >= 1 and its sum fits."""
    assume((a >= 0) & (b >= 1) & sum_fits(a, b))
    return integer(deepgemm.align(a, b)) == round_up(a, b)


@claim(
    expect="refuted",
    over={"T": (u32, s32)},
    finding=Finding(
        kind="precondition",
        consequence="The sum can overflow although the aligned value fits, as in align(4294967295u, 3u), which is 0.",
        repair="align_rounds_up",
    ),
)
def align_takes_whatever_fits(a: T, b: T) -> boolean:
    """align is right whenever its true result fits the type."""
    assume((a >= 0) & (b >= 1))
    assume(round_up(a, b) <= a.max)
    return integer(deepgemm.align(a, b)) == round_up(a, b)


@claim(over={"T": UNSIGNED + SIGNED})
def align_without_ceiling_rounds_toward_zero(a: T, b: T) -> boolean:
    """For every a and b >= 1, the other form of align rounds toward zero, which is up for a negative a."""
    assume(b >= 1)
    return integer(deepgemm.align(a, b, ceil=False)) == trunc_div(integer(a), integer(b)) * integer(b)


@claim(over={"T": (u32, s32)})
def constexpr_forms_match(a: T, b: T) -> boolean:
    """constexpr_ceil_div and constexpr_align give what ceil_div and align give."""
    assume((a >= 0) & (b >= 1) & sum_fits(a, b))
    same_quotient = deepgemm.constexpr_ceil_div(a, b) == deepgemm.ceil_div(a, b)
    return same_quotient & (deepgemm.constexpr_align(a, b) == deepgemm.align(a, b))


@claim
def advance_ptr_adds_bytes(ptr: u64, first: u64, second: u64) -> boolean:
    """Inside the address space, steps count bytes and add up."""
    end = integer(ptr) + integer(first) + integer(second)
    assume(end <= u64.max)
    return integer(deepgemm.advance_ptr(deepgemm.advance_ptr(ptr, first), second)) == end


@claim(over={"T": UNSIGNED + SIGNED})
def constexpr_min_is_the_lesser(a: T, b: T) -> boolean:
    """On integers, constexpr_min is an operand that exceeds neither."""
    least = deepgemm.constexpr_min(a, b)
    return ((least == a) | (least == b)) & (least <= a) & (least <= b)


@claim
def constexpr_min_of_unordered_floats(a: f32, b: f32) -> boolean:
    """With a NaN on either side, or two zeros, constexpr_min is its second operand."""
    assume(a.is_nan() | b.is_nan() | (a == b))
    return same_bits(deepgemm.constexpr_min(a, b), b)


@claim(over={"V": (u64, f32)})
def swap_exchanges_bits(a: V, b: V) -> boolean:
    """swap exchanges two values bit for bit."""
    new_a, new_b = deepgemm.swap(a, b)
    return same_bits(new_a, b) & same_bits(new_b, a)
