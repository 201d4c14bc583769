"""XeTLA's `getNextPowerOf2`."""

from gpuspec import boolean, is_defined, u32, xetla
from warpproof import Finding, assume, check, claim


def _has_at_most_one_bit(k: u32) -> boolean:
    return k & (k - 1) == 0


@claim
def next_power_of_2_is_the_least(n: u32) -> boolean:
    """For every N in 1..2^31 the result is a power of two that is at least N, and half of it is not."""
    assume((n >= 1) & (n <= 2**31))
    power = xetla.next_power_of_2(n)
    return _has_at_most_one_bit(power) & (power >= n) & (power >> 1 < n)


@claim
def next_power_of_2_of_0_is_0() -> boolean:
    """The specialisation for 0 gives 0."""
    return xetla.next_power_of_2(u32(0)) == 0


@claim
def next_power_of_2_never_ends_above_2_to_the_31(n: u32, k: u32) -> None:
    """Above 2^31 the recursion has no end: K starts with one bit, never gains a second, and so never reaches N."""
    assume(n > 2**31)
    check(_has_at_most_one_bit(u32(1)), "the invariant does not hold at the start")
    assume(_has_at_most_one_bit(k))
    check(xetla.DOUBLING.condition(n, k), "the recursion stops")
    next_n, next_k = xetla.DOUBLING.advance((n, k))
    check((next_n == n) & _has_at_most_one_bit(u32(next_k)), "a step does not keep the invariant")


@claim
def next_power_of_2_domain(n: u32) -> boolean:
    """There is a result exactly when N is at most 2^31."""
    return is_defined(xetla.next_power_of_2(n)) == (n <= 2**31)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="Above 2^31, K wraps to 0 and the template recurses without end.",
        repair="next_power_of_2_is_the_least",
    ),
)
def next_power_of_2_takes_every_n(n: u32) -> boolean:
    """The result is at least N, for every N."""
    return xetla.next_power_of_2(n) >= n
