"""DeepGEMM's math.cuh."""

from warpproof.reports import FoundByReading
from warpproof_catalogue.coverage.rows import Row

_HEADER = "deep_gemm/common/math.cuh"
_HOST_AND_DEVICE = (
    "advance_ptr", "ceil_div", "constexpr_ceil_div", "align", "constexpr_align", "constexpr_gcd", "constexpr_min",
)  # fmt: skip
_DEVICE = (
    "swap", "fma2", "fast_rcp", "cast_into_bf16_and_pack", "fast_pow2", "fast_log2_ceil", "get_e4m3_sf_and_sf_inv",
    "warp_inclusive_sum", "warp_reduce", "warp_reduce_sum",
)  # fmt: skip
_MODELS = {name: name for name in (*_HOST_AND_DEVICE, *_DEVICE)}
_MODELS |= {f"Reduce{op.title()}": f"reduce_{op}" for op in ("sum", "max", "min", "and", "or")}

ROWS = tuple(
    Row(
        header=_HEADER,
        function=function,
        models=(f"deepgemm.{model}",),
        tied=("CUDA",),
        read=("host",) if function in _HOST_AND_DEVICE else (),
    )
    for function, model in _MODELS.items()
)

FOUND_BY_READING = (
    FoundByReading(
        header=_HEADER,
        function="fast_rcp",
        kind="precondition",
        consequence="It is declared for the host too, but its body is PTX, so only device code can call it.",
    ),
    FoundByReading(
        header=_HEADER,
        function="constexpr_gcd",
        kind="precondition",
        consequence="It does not compile for a type narrower than int, since its a % b is then an int.",
    ),
    FoundByReading(
        header=_HEADER,
        function="cast_into_bf16_and_pack",
        kind="precondition",
        consequence="It reads four bytes of each argument as a float, whatever its type: past the end of a half.",
    ),
)
