"""The dividers of CCCL and CUTLASS, compiled from their own headers: `pip install nvidia-cuda-cccl nvidia-cutlass`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpuspec import boolean, s32, trunc_div, u8, u16, u32, u64
from warpproof import Finding, arbitrary, assume, check, claim, cuda_function


def _cutlass_from_pypi() -> list[Path]:
    package = find_spec("cutlass_library")
    return [Path(folder, "source/include") for folder in (package and package.submodule_search_locations) or ()]


# These claims are about the divider that is built on the second, and so are skipped before CUDA 13.2.
_CCCL = ("cuda/cmath", "cuda/__cmath/mul_hi.h")
_fast_mod_div = {
    (n, d): cuda_function(_CCCL, "n / cuda::fast_mod_div<decltype(d)>(d)", {"n": n, "d": d}, quotient)
    for n, d, quotient in [(u32, u32, u32), (s32, s32, s32), (u16, u16, u16), (u8, u16, s32)]
}
_fast_divmod_u64 = cuda_function(
    "cutlass/fast_math.h",
    "const cutlass::FastDivmodU64 by(d); uint64_t quotient, rest; by(quotient, rest, n); q = quotient; r = rest;",
    {"n": u64, "d": u64},
    outputs={"q": u64, "r": u64},
    include_dirs=_cutlass_from_pypi(),
)


@claim(over={"kind": (u32, s32)})
def cccl_fast_mod_div_is_exact(kind: Any) -> None:
    """cuda::fast_mod_div is exact for every n >= 0 and d >= 1 of one type."""
    n, d = arbitrary(kind, "n"), arbitrary(kind, "d")
    assume((n >= 0) & (d >= 1))
    check(_fast_mod_div[kind, kind](n, d) == (trunc_div(n, d) if kind.signed else n // d))


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="When the two types of `cuda::fast_mod_div` differ and are both narrower than `int`, it takes the "
        "upper half of a 32-bit product with a 16-bit multiplier: `uint8_t(200) / fast_mod_div<uint16_t>(7)` gives 0, "
        "in CCCL 13.3.",
        repair="cccl_fast_mod_div_is_exact_on_a_converted_dividend",
    ),
)
def cccl_fast_mod_div_takes_a_narrower_dividend(n: u8, d: u16) -> boolean:
    """A uint8_t can be divided by a fast_mod_div of uint16_t."""
    assume(d >= 1)
    return boolean(_fast_mod_div[u8, u16](n, d) == s32(u16(n) // d))


@claim
def cccl_fast_mod_div_is_exact_on_a_converted_dividend(n: u8, d: u16) -> boolean:
    """Converted to the divisor's type first, every uint8_t is divided exactly."""
    assume(d >= 1)
    return boolean(_fast_mod_div[u16, u16](u16(n), d) == u16(n) // d)


@claim
def cutlass_fast_divmod_u64_is_exact(n: u64, d: u64) -> None:
    """On the device, FastDivmodU64 is exact for every d >= 1 and every n but the greatest, which may wrap."""
    assume((n != u64.max) & (d >= 1))
    q, r = _fast_divmod_u64(n, d)
    check(q == n // d)
    check(r == n % d)
