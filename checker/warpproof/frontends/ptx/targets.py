"""NVIDIA's architectures, as `simt` needs to know them."""

from gpuspec.ptx import without_fusion
from warpproof.simt.target import Target


def cuda_target(arch: str) -> Target:
    return Target(lanes=32, max_shared_bytes=227 * 1024, seen_by_others=without_fusion)
