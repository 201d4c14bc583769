"""The constants that each divider's generator makes, and exactly which arguments are defined.

Other constants can give the same quotients, so the theorems about quotients do not fix these.
"""

from gpuspec import boolean, dividers, drjit, is_defined, s32, u32, u64, where
from warpproof import assume, check, claim

_ADD_MARKER = 0x40


def _floor_log2(d: u32) -> u32:
    return 31 - d.leading_zeros()


def _ceil_log2(d: u32) -> u32:
    return 32 - (d - 1).leading_zeros()


@claim
def divider_generators_exact_domains(d: u32) -> None:
    """Each generator is defined exactly for the divisors that its assertions and its own division let through."""
    domains = {
        "libdivide u32": (dividers.libdivide_u32_gen(d).magic, d >= 1),
        "libdivide u32, branch-free": (dividers.libdivide_u32_branchfree_gen(d).magic, d >= 2),
        "libdivide s32": (dividers.libdivide_s32_gen(s32(d)).magic, d != 0),
        "libdivide s32, branch-free": (dividers.libdivide_s32_branchfree_gen(s32(d)).magic, d != 0),
        "CUTLASS": (dividers.cutlass_make_fast_divmod(s32(d)).multiplier, s32(d) >= 1),
        "PyTorch": (dividers.pytorch_make_int_divider(d).magic, (d >= 1) & (d < 2**31)),
        "llama.cpp": (dividers.llama_init_fastdiv_values(d).magic, d >= 1),
    }
    for name, (magic, domain) in domains.items():
        check(is_defined(magic) == domain, name)


@claim
def div_rem_is_defined_exactly_for_shifts_below_32(magic: u32, shift: u32, value: u32, n: u32) -> boolean:
    """Whoever made the divisor, Dr.Jit's div_rem is defined exactly when its shift is below 32."""
    return is_defined(drjit.div_rem(drjit.Divisor(magic, shift, value), n)[0]) == (shift < 32)


@claim
def libdivide_s32_branchfree_by_minus_one_exact_domain(n: s32) -> boolean:
    """The branch-free s32 divider by -1 is undefined exactly for INT_MIN, as C's division is."""
    quotient = dividers.libdivide_s32_branchfree_do(n, dividers.libdivide_s32_branchfree_gen(s32(-1)))
    return is_defined(quotient) == (n != s32.min)


@claim
def libdivide_u32_adds_exactly_when_32_bits_are_too_few(d: u32) -> boolean:
    """For a d that is no power of two, the slower add step is used exactly when rounding up errs by 2^lg(d) or more."""
    assume(d & (d - 1) != 0)
    dividend = u64(u32(1) << _floor_log2(d)) << 32
    remainder = u32(dividend - u64(u32(dividend // u64(d))) * u64(d))
    adds = dividers.libdivide_u32_gen(d).more & _ADD_MARKER != 0
    return adds == (d - remainder >= u32(1) << _floor_log2(d))


@claim
def cutlass_fast_divmod_rounds_its_reciprocal_up(d: u32) -> boolean:
    """With L = ceil(log2 d), FastDivmod keeps ceil(2^(31+L) / d) and shifts by L - 1; for d = 1 both are 0."""
    assume((d >= 1) & (d < 2**31))
    _, multiplier, shift = dividers.cutlass_make_fast_divmod(s32(d))
    rounded_up = u32(((u64(1) << (31 + _ceil_log2(d))) + u64(d) - 1) // u64(d))
    return (multiplier == where(d == 1, 0, rounded_up)) & (shift == where(d == 1, 0, _ceil_log2(d) - 1))


@claim
def llama_fastdiv_drops_the_top_bit_of_its_reciprocal(d: u32) -> boolean:
    """With L = ceil(log2 d), llama.cpp keeps floor(2^32 (2^L - d) / d) + 1 and shifts by L, for every d >= 1."""
    assume(d >= 1)
    _, magic, shift = dividers.llama_init_fastdiv_values(d)
    excess = (u64(1) << _ceil_log2(d)) - u64(d)
    return (shift == _ceil_log2(d)) & (u64(magic) == (excess << 32) // u64(d) + 1)
