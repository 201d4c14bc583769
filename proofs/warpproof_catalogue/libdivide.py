"""libdivide's dividers, for every dividend and every divisor that their generators accept."""

from gpuspec import boolean, dividers, s32, trunc_div, u32, u64
from warpproof import assume, claim


@claim
def libdivide_u32_is_exact(n: u32, d: u32) -> boolean:
    """The branching u32 divider is exact for every n and every d >= 1."""
    assume(d != 0)
    return dividers.libdivide_u32_do(n, dividers.libdivide_u32_gen(d)) == n // d


@claim
def libdivide_u32_branchfree_is_exact(n: u32, d: u32) -> boolean:
    """The branch-free u32 divider is exact for every n and every d >= 2."""
    assume(d >= 2)
    return dividers.libdivide_u32_branchfree_do(n, dividers.libdivide_u32_branchfree_gen(d)) == n // d


@claim
def libdivide_s32_is_exact(n: s32, d: s32) -> boolean:
    """The branching s32 divider truncates as C does for every n and d != 0, and INT_MIN / -1 wraps."""
    assume(d != 0)
    return dividers.libdivide_s32_do(n, dividers.libdivide_s32_gen(d)) == trunc_div(n, d)


@claim
def libdivide_s32_branchfree_is_exact(n: s32, d: s32) -> boolean:
    """The branch-free s32 divider truncates as C does, wherever C's own division is defined."""
    assume((d != 0) & ((n != s32.min) | (d != -1)))
    return dividers.libdivide_s32_branchfree_do(n, dividers.libdivide_s32_branchfree_gen(d)) == trunc_div(n, d)


@claim
def libdivide_u64_is_exact(n: u64, d: u64) -> boolean:
    """The branching u64 divider is exact for every 64-bit n and every d >= 1."""
    assume(d != 0)
    return dividers.libdivide_u64_do(n, dividers.libdivide_u64_gen(d)) == n // d
