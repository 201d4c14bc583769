"""Models beside independent CUDA, on domains small enough to try whole."""

from gpuspec import bf16, cuda, deepgemm, drjit, f16, f32, formats, model, s32, u32
from warpproof.crosscheck import DevicePair

_DIVISORS = (1, 3, 7, 10, 641, 1_000_000_007, 2**31 - 1, 2**31 + 1, 2**32 - 1)
# Through assembly the compiler cannot put a magic number of its own in the place of the division.
_DIVIDE = 'unsigned q; asm volatile("div.u32 %0, %1, %2;" : "=r"(q) : "r"(n), "r"(d)); return wp_both(q, n - q * d);'


@model
def fast_log2_ceil_of_normals(x: f32) -> s32:
    return deepgemm.fast_log2_ceil(x).undefined_if(~(x.is_normal() & (x > 0)), "outside the valid domain")


@model
def fast_pow2_of_normals(x: s32) -> f32:
    return deepgemm.fast_pow2(x).undefined_if((x < -126) | (x > 127), "outside the valid domain")


@model
def div_rem_by(n: u32, d: u32) -> tuple[u32, u32]:
    return drjit.div_rem(drjit.make_divisor(d), n)


for _wrapper, _wrapped in (
    (fast_log2_ceil_of_normals, "deepgemm"),
    (fast_pow2_of_normals, "deepgemm"),
    (div_rem_by, "drjit"),
):
    _wrapper.name = f"{_wrapped}.{_wrapper.__name__}"

LOG2_CEIL = DevicePair(fast_log2_ceil_of_normals, "int e; float m = frexpf(x, &e); return e - (m == 0.5f);")


def _narrow_formats() -> list[DevicePair]:
    pairs = []
    for kind in (formats.e4m3, formats.e5m2):
        name, source = f"__NV_{kind.__name__.upper()}", "#include <cuda_fp8.h>"
        for saturate, mode in ((True, "__NV_SATFINITE"), (False, "__NV_NOSAT")):
            fixed = {"format": kind, "rounding": "rn", "saturate": saturate}
            code = f"__nv_cvt_float_to_fp8(x, {mode}, {name})"
            pairs.append(DevicePair(formats.encode, code, fixed=fixed, source=source))
        code = f"__half2float(__nv_cvt_fp8_to_halfraw(code, {name}))"
        pairs.append(DevicePair(formats.decode, code, dtype=kind, source=source))
    return pairs


def sweep_pairs() -> list[DevicePair]:
    return [
        LOG2_CEIL,
        DevicePair(fast_pow2_of_normals, "ldexpf(1.0f, x)"),
        *[DevicePair(div_rem_by, _DIVIDE, fixed={"d": d}) for d in _DIVISORS],
        *_narrow_formats(),
        # Three halves have 2^48 values, so one is held: at one, at the least subnormal, and at a value that overflows.
        *[
            DevicePair(cuda.hfma, "__hfma(a, b, c)", dtype=kind, fixed={"c": c}, sm=80)
            for kind, least in ((f16, 2.0**-24), (bf16, 2.0**-133))
            for c in (1.0, -least, kind.max)
        ],
    ]
