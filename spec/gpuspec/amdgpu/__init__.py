"""AMD's intrinsics, on untyped terms. All are modelled from documents; none has met a chip."""

from gpuspec.amdgpu.scalar import count_lower_lanes, multiply_24, permute_bytes
from gpuspec.amdgpu.wave import backward_permute, ballot, first_lane, permute_source, read_lane

__all__ = [
    "backward_permute", "ballot", "count_lower_lanes", "first_lane", "multiply_24", "permute_bytes", "permute_source",
    "read_lane",
]  # fmt: skip
