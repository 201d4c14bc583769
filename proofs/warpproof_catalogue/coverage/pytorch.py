"""PyTorch's DeviceUtils.cuh."""

from warpproof.reports import FoundByReading
from warpproof_catalogue.coverage.rows import Row

_HEADER = "ATen/cuda/DeviceUtils.cuh"


def _on_both(function: str, model: str) -> Row:
    return Row(header=_HEADER, function=function, models=(f"pytorch.{model}",), tied=("CUDA", "ROCm"))


ROWS = (
    _on_both("ACTIVE_MASK", "active_mask"),
    Row(header=_HEADER, function="WARP_SYNC", reason="A bare barrier on CUDA, and nothing on ROCm."),
    *(_on_both(name, name.lower()) for name in ("WARP_BALLOT", "WARP_SHFL_XOR", "WARP_SHFL", "WARP_SHFL_UP")),
    _on_both("WARP_SHFL_DOWN, WARP_SHFL_DOWN<int64_t>, WARP_SHFL_DOWN<c10::Half>", "warp_shfl_down"),
    _on_both("WARP_SHFL_DOWN(c10::complex<T>)", "warp_shfl_down_complex"),
    _on_both("doLdg", "do_ldg"),
)

FOUND_BY_READING = (
    FoundByReading(
        header=_HEADER,
        function="WARP_SYNC",
        kind="precondition",
        consequence="On ROCm it is empty, so it does not order memory between lanes as CUDA's __syncwarp does.",
    ),
    FoundByReading(
        header=_HEADER,
        function="WARP_BALLOT",
        kind="precondition",
        consequence="On ROCm it has 64 bits and takes no mask, so code that keeps it in an unsigned int loses lanes "
        "32 to 63, and code that passes a mask does not compile.",
    ),
)
