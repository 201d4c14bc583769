"""The dividers that CUTLASS, PyTorch and llama.cpp use on indices, and where each stops being right."""

from gpuspec import boolean, dividers, implies, s32, trunc_div, trunc_rem, u32, u64
from warpproof import Finding, assume, check, claim


@claim(over={"host": (False, True)})
def cutlass_fast_divmod_is_exact(n: s32, d: s32, host: bool) -> boolean:
    """CUTLASS's FastDivmod is exact for every n >= 0 and d >= 1."""
    assume((n >= 0) & (d >= 1))
    q, r = dividers.cutlass_fast_divmod(dividers.cutlass_make_fast_divmod(d), n, host=host)
    return (q == trunc_div(n, d)) & (r == trunc_rem(n, d))


@claim(
    expect="refuted",
    over={"host": (False, True)},
    finding=Finding(
        kind="precondition",
        consequence="The operands are ints, but a negative dividend gets a wrong quotient and remainder.",
        repair="cutlass_fast_divmod_is_exact",
    ),
)
def cutlass_fast_divmod_takes_negative_dividends(n: s32, d: s32, host: bool) -> boolean:
    """FastDivmod divides every int as C does."""
    assume(d >= 1)
    q, _ = dividers.cutlass_fast_divmod(dividers.cutlass_make_fast_divmod(d), n, host=host)
    return q == trunc_div(n, d)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="A host test does not show what the device computes for a negative dividend.",
        repair="cutlass_fast_divmod_is_exact",
    ),
)
def cutlass_fast_divmod_host_matches_device(n: s32, d: s32) -> boolean:
    """FastDivmod's host and device branches give the same quotient."""
    assume(d >= 1)
    divider = dividers.cutlass_make_fast_divmod(d)
    return dividers.cutlass_fast_divmod(divider, n, host=True)[0] == dividers.cutlass_fast_divmod(divider, n)[0]


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="The constructor's assertion lets 0 through, and it then divides by zero.",
        repair="cutlass_fast_divmod_is_exact",
    ),
)
def cutlass_fast_divmod_takes_what_it_asserts(d: s32) -> None:
    """FastDivmod divides 0 by every divisor that passes its assertion."""
    assume(d >= 0)
    q, _ = dividers.cutlass_fast_divmod(dividers.cutlass_make_fast_divmod(d), 0)
    check(q == 0)


@claim
def pytorch_divmod_is_exact(n: u32, d: u32) -> boolean:
    """On the device, PyTorch's IntDivider is exact for n < 2^31 and 1 <= d < 2^31."""
    assume((n < 2**31) & (d >= 1) & (d < 2**31))
    q, r = dividers.pytorch_divmod(dividers.pytorch_make_int_divider(d), n)
    return (q == n // d) & (r == n % d)


@claim
def pytorch_divmod_is_exact_on_the_host(n: u32, d: u32) -> boolean:
    """With the host's 64-bit sum, IntDivider is exact for every 32-bit n."""
    assume((d >= 1) & (d < 2**31))
    q, r = dividers.pytorch_divmod(dividers.pytorch_make_int_divider(d), n, host=True)
    return (q == n // d) & (r == n % d)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="From 2^31 up the device's sum can wrap while the host's is exact; only a comment says so.",
        repair="pytorch_divmod_is_exact",
    ),
)
def pytorch_divmod_takes_every_dividend(n: u32, d: u32) -> boolean:
    """On the device, IntDivider is exact for every 32-bit n."""
    assume((d >= 1) & (d < 2**31))
    q, _ = dividers.pytorch_divmod(dividers.pytorch_make_int_divider(d), n)
    return q == n // d


@claim
def llama_fastdiv_is_exact(n: u32, d: u32) -> boolean:
    """llama.cpp's fastdiv is exact for n <= 2^31 and 1 <= d <= 2^31."""
    assume((n <= 2**31) & (d >= 1) & (d <= 2**31))
    q, r = dividers.llama_fast_div_modulo(n, dividers.llama_init_fastdiv_values(d))
    return (q == n // d) & (r == n % d)


@claim
def llama_fastdiv_is_wrong_exactly_when_its_sum_wraps(n: u32, d: u32) -> boolean:
    """For 1 <= d <= 2^31, the quotient is right if mulhi(n, magic) + n fits 32 bits, and else too small."""
    assume((d >= 1) & (d <= 2**31))
    values = dividers.llama_init_fastdiv_values(d)
    q, _ = dividers.llama_fast_div_modulo(n, values)
    fits = u64(n.mul_high(values.magic)) + u64(n) <= u32.max
    return implies(fits, q == n // d) & implies(~fits, q < n // d)


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="Nothing limits n, but above 2^31 the sum can wrap: 4294967295 / 7 gives 76695844.",
        repair="llama_fastdiv_is_exact",
    ),
)
def llama_fastdiv_takes_every_dividend(n: u32, d: u32) -> boolean:
    """fastdiv is exact for every 32-bit n."""
    assume((d >= 1) & (d <= 2**31))
    q, _ = dividers.llama_fast_div_modulo(n, dividers.llama_init_fastdiv_values(d))
    return q == n // d


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="The generator accepts divisors above 2^31, for which fastdiv shifts by 32: undefined in C++.",
        repair="llama_fastdiv_is_exact",
    ),
)
def llama_fastdiv_takes_every_divisor(n: u32, d: u32) -> boolean:
    """fastdiv is exact for every divisor that its generator accepts."""
    assume((n < 2**31) & (d >= 1))
    q, _ = dividers.llama_fast_div_modulo(n, dividers.llama_init_fastdiv_values(d))
    return q == n // d
