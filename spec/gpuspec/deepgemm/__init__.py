"""DeepGEMM's `common/math.cuh`."""

from gpuspec.deepgemm.floats import (
    Float2,
    cast_into_bf16_and_pack,
    fast_log2_ceil,
    fast_pow2,
    fast_rcp,
    fma2,
    get_e4m3_sf_and_sf_inv,
)
from gpuspec.deepgemm.integers import (
    advance_ptr,
    align,
    ceil_div,
    constexpr_align,
    constexpr_ceil_div,
    constexpr_gcd,
    constexpr_min,
    swap,
)
from gpuspec.deepgemm.warp import (
    reduce_and,
    reduce_max,
    reduce_min,
    reduce_or,
    reduce_sum,
    warp_inclusive_sum,
    warp_reduce,
    warp_reduce_sum,
)

__all__ = [
    "Float2", "advance_ptr", "align", "cast_into_bf16_and_pack", "ceil_div", "constexpr_align", "constexpr_ceil_div",
    "constexpr_gcd", "constexpr_min", "fast_log2_ceil", "fast_pow2", "fast_rcp", "fma2", "get_e4m3_sf_and_sf_inv",
    "reduce_and", "reduce_max", "reduce_min", "reduce_or", "reduce_sum", "swap", "warp_inclusive_sum", "warp_reduce",
    "warp_reduce_sum",
]  # fmt: skip
