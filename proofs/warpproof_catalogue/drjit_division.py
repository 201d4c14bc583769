"""Dr.Jit's `divisor`."""

from gpuspec import boolean, drjit, integer, u32
from warpproof import Finding, assume, check, claim


@claim
def div_rem_is_exact(n: u32, d: u32) -> boolean:
    """Dr.Jit's divider gives the quotient and remainder for every 32-bit n and every d >= 1."""
    assume(d != 0)
    q, r = drjit.div_rem(drjit.make_divisor(d), n)
    return (q == n // d) & (r == n % d)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="A divisor of 0 raises no error and divides as 1 does, so the mistake goes unnoticed.",
        repair="div_rem_is_exact",
    ),
)
def div_rem_accounts_for_the_dividend(n: u32, d: u32) -> boolean:
    """For every divisor that the generator accepts, q * d + r is n."""
    q, r = drjit.div_rem(drjit.make_divisor(d), n)
    return q * d + r == n


@claim
def div_rem_by_zero_divides_by_one(n: u32) -> None:
    """A divisor of 0 gives the quotient n and the remainder 0."""
    q, r = drjit.div_rem(drjit.make_divisor(0), n)
    check((q == n) & (r == 0))


@claim
def mulhi_is_the_upper_word(a: u32, b: u32) -> boolean:
    """mulhi is the exact product divided by 2^32."""
    return integer(drjit.mulhi(a, b)) == integer(a) * integer(b) // 2**32
