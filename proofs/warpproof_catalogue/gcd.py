"""Euclid's algorithm in DeepGEMM and XeTLA, by induction.

g is the greatest common divisor of a and b exactly when its divisors are their common divisors. So each claim takes
one more input, k, and shows that k divides g if and only if it divides both; k = g shows that g divides both.
"""

from collections.abc import Callable
from typing import TypeVar

from gpuspec import Int, boolean, deepgemm, implies, integer, s32, u32, u64, xetla
from warpproof import Finding, assume, check, claim, invariant, use

T = TypeVar("T", bound=Int)


def divides(k: Int | integer, x: Int | integer) -> boolean:
    return integer(x) % integer(k) == 0


@claim
def multiple_leaves_no_remainder(x: integer, k: integer, factor: integer) -> boolean:
    """Every k >= 1 divides its multiples."""
    assume((k >= 1) & (x == k * factor))
    return divides(k, x)


@claim
def euclid_step_keeps_common_divisors(x: integer, y: integer, k: integer) -> boolean:
    """A divisor of y divides x if and only if it divides x mod y."""
    assume((k >= 1) & (y >= 1) & divides(k, y))
    remainder, multiples = x % y, (x // y) * (y // k)
    use(multiple_leaves_no_remainder, remainder, k, x // k - multiples, when=divides(k, x))
    use(multiple_leaves_no_remainder, x, k, remainder // k + multiples, when=divides(k, remainder))
    return divides(k, x) == divides(k, remainder)


def check_gcd(gcd: Callable[..., Int], a: Int, b: Int, k: Int) -> None:
    assume((a >= 0) & (b >= 0) & (k >= 1))
    common = divides(k, a) & divides(k, b)

    def keeps_common_divisors(x: Int, y: Int) -> boolean:
        use(euclid_step_keeps_common_divisors, integer(x), integer(y), integer(k), when=(y >= 1) & divides(k, y))
        same_zeros = ((x == 0) & (y == 0)) == ((a == 0) & (b == 0))
        return (x >= 0) & (y >= 0) & same_zeros & ((divides(k, x) & divides(k, y)) == common)

    with invariant(keeps_common_divisors, decreases=lambda x, y: y):
        g = gcd(a, b)
    check(divides(k, g) == common, "the divisors of the result are not the common divisors")
    check((g >= 0) & ((g == 0) == ((a == 0) & (b == 0))), "the result is not positive")
    check(implies(common & (g != 0), k <= g), "a common divisor is greater")


@claim(over={"T": (u32, u64)})
def constexpr_gcd_is_the_gcd(a: T, b: T, k: T) -> None:
    """DeepGEMM's constexpr_gcd ends, and gives the greatest common divisor of every unsigned pair."""
    check_gcd(deepgemm.constexpr_gcd, a, b, k)


@claim
def constexpr_gcd_is_the_gcd_of_nonnegative_ints(a: s32, b: s32, k: s32) -> None:
    """constexpr_gcd ends, and gives the greatest common divisor of every pair of ints that are not negative."""
    check_gcd(deepgemm.constexpr_gcd, a, b, k)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="With a negative operand the result can be negative, and INT_MIN with -1 is undefined.",
        repair="constexpr_gcd_is_the_gcd_of_nonnegative_ints",
    ),
)
def constexpr_gcd_takes_negatives(a: s32, b: s32) -> boolean:
    """The result for two nonzero ints is at least their common divisor 1."""
    assume((a != 0) & (b != 0))
    return deepgemm.constexpr_gcd(a, b) >= 1


@claim
def xetla_gcd_is_the_gcd(a: u32, b: u32, k: u32) -> None:
    """XeTLA's gcd ends, and gives the greatest common divisor of every unsigned 32-bit pair."""
    check_gcd(xetla.gcd, a, b, k)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="The parameters are uint32_t, so a negative value that is cast to them stands for 2^32 more.",
        repair="xetla_gcd_is_the_gcd",
    ),
)
def xetla_gcd_takes_negatives(a: s32, b: s32) -> boolean:
    """The result for two ints, of which the second is positive, divides the first."""
    assume(b >= 1)
    return divides(xetla.gcd(u32(a), u32(b)), a)
