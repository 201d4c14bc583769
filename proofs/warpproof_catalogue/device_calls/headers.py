"""The models of the upstream headers, with the call of the real function, for the branches that compile as CUDA."""

from collections.abc import Iterator
from functools import partial

from gpuspec import bf16, cutlass, deepgemm, drjit, f16, f32, f64, pytorch, s32, s64, u32, u64
from warpproof.crosscheck import DevicePair
from warpproof_catalogue.device_calls.intrinsics import MASKS, SHUFFLE_VALUES

_INTEGER_TYPES = (u32, s32, u64, s64)


def _deepgemm() -> Iterator[DevicePair]:
    # The header names an sm_100 intrinsic in a template that an older chip never instantiates.
    source = "#include <cuda_bf16.h>\n#if __CUDA_ARCH__ < 1000\n__device__ float2 __fmul2_rn(float2, float2);\n#endif"
    source += "\nnamespace deep_gemm::math {}\nnamespace dg = deep_gemm::math;"
    pair = partial(DevicePair, header="deep_gemm/common/math.cuh", source=source)
    for name in ("fast_log2_ceil", "fast_pow2", "fast_rcp"):
        yield pair(getattr(deepgemm, name), f"dg::{name}(x)")
    yield pair(deepgemm.cast_into_bf16_and_pack, "dg::cast_into_bf16_and_pack(x, y)", sm=80)
    yield pair(deepgemm.fma2, "dg::fma2({a_x, a_y}, {b_x, b_y}, {c_x, c_y})")
    scales = (
        "float2 sf, inverse; dg::get_e4m3_sf_and_sf_inv({amax_x, amax_y}, sf, inverse); return wp_both(sf, inverse);"
    )
    yield pair(deepgemm.get_e4m3_sf_and_sf_inv, scales, sm=100)
    for name in ("ceil_div", "align", "constexpr_gcd", "constexpr_min"):
        yield from (pair(getattr(deepgemm, name), f"dg::{name}(a, b)", dtype=dtype) for dtype in _INTEGER_TYPES)
    yield pair(deepgemm.constexpr_min, "dg::constexpr_min(a, b)", dtype=f32)
    yield pair(
        deepgemm.warp_inclusive_sum, "dg::warp_inclusive_sum(values, threadIdx.x % 32)", fixed={"lane_idx": None}
    )
    yield pair(deepgemm.warp_inclusive_sum, "dg::warp_inclusive_sum(values, lane_idx)")
    operators = {"Sum": (u32, f32), "Max": (s32, f32), "Min": (u32, f32), "And": (u32,), "Or": (u32,)}
    for name, dtypes in operators.items():
        op = getattr(deepgemm, f"reduce_{name.lower()}")
        for dtype in dtypes:
            yield pair(op, f"dg::Reduce{name}<decltype(a)>()(a, b)", dtype=dtype)
        for size, across in ((32, False), (8, False), (4, True)):
            code = f"dg::warp_reduce<{size}, {int(across)}>(values, dg::Reduce{name}<decltype(values)>())"
            fixed = {"op": op, "lanes_per_group": size, "intergroup": across}
            yield pair(deepgemm.warp_reduce, code, dtype=dtypes[-1], fixed=fixed)


def _drjit() -> Iterator[DevicePair]:
    pair = partial(DevicePair, header="drjit/common.h")
    code = (
        "unsigned q, r; divisor{divisor_magic, divisor_shift, divisor_value}.div_rem(n, &q, &r); return wp_both(q, r);"
    )
    yield pair(drjit.div_rem, code, values={"divisor": [drjit.make_divisor(d) for d in _DIVISORS]})
    yield pair(drjit.mulhi, "divisor::mulhi(a, b)")
    for dtype in (f16, f32, f64):
        yield pair(drjit.fma_, "fma_(a, b, c)", dtype=dtype)
    for name in ("add_", "mul_", "sub_", "max_", "min_"):
        yield from (pair(getattr(drjit, name), f"{name}(a, b)", dtype=dtype) for dtype in (f16, f32, f64, u32))
        yield pair(getattr(drjit, name), f"{name}(int64_t(a), int64_t(b))", dtype=s64)
    for op in ("add", "mul", "max", "min"):
        for kind, name in ((f16, "half"), (f32, "float"), (s32, "int")):
            functor = f"reduction_{op}<{name}>()"
            yield pair(drjit.reduction_init, f"{functor}.init()", dtype=kind, fixed={"op": op})
            yield pair(drjit.reduction, f"{functor}(a, b)", dtype=kind, fixed={"op": op})


_DIVISORS = (0, 1, 2, 3, 5, 7, 10, 641, 1000, 2**16 + 1, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1)


def _cutlass() -> Iterator[DevicePair]:
    source = "#ifndef CUTLASS_HOST_DEVICE\n#define CUTLASS_HOST_DEVICE __device__ inline\n#endif\n"
    source += "#ifndef CUTLASS_DEVICE\n#define CUTLASS_DEVICE __device__ inline\n#endif"
    pair = partial(DevicePair, header="cutlass/gpu_generics.h", source=source)
    yield pair(cutlass.byte_perm, "byte_perm(x, y, s)")
    for name in ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync"):
        code = f"{name}(mask, var, {'lane_mask' if 'xor' in name else 'delta'}, width)"
        yield pair(getattr(cutlass, name), code, dtype=u32, values=SHUFFLE_VALUES)


def _pytorch() -> Iterator[DevicePair]:
    pair = partial(DevicePair, header="ATen/cuda/DeviceUtils.cuh", fixed={"active": None}, nans="bits")
    yield pair(pytorch.warp_ballot, "WARP_BALLOT(predicate, mask)", values=MASKS)
    shuffle = partial(pair, values=SHUFFLE_VALUES)
    for name, operand in (("", "src_lane"), ("_xor", "lane_mask"), ("_up", "delta"), ("_down", "delta")):
        code = f"WARP_SHFL{name.upper()}(value, {operand}, width, mask)"
        yield from (shuffle(getattr(pytorch, f"warp_shfl{name}"), code, dtype=dtype) for dtype in (u32, s64, bf16))
    half = "c10::Half(__half_as_ushort(value), c10::Half::from_bits_t{})"
    yield shuffle(pytorch.warp_shfl_down, f"WARP_SHFL_DOWN({half}, delta, width, mask)", dtype=f16)
    code = "WARP_SHFL_DOWN(c10::complex<float>(real, imag), delta, width, mask)"
    yield shuffle(pytorch.warp_shfl_down_complex, code, dtype=f32)


def header_pairs() -> list[DevicePair]:
    return [*_deepgemm(), *_drjit(), *_cutlass(), *_pytorch()]
