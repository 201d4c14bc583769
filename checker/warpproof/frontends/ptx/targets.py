"""NVIDIA's architectures, as `simt` needs to know them."""

import re

from gpuspec.ptx import without_fusion
from warpproof.simt.target import Target

# What one block may opt in to, by compute capability. Any other gets what every architecture allows.
_SHARED_KIB = {
    70: 96,
    72: 96,
    75: 64,
    **dict.fromkeys((80, 87), 163),
    **dict.fromkeys((86, 88, 89, 120, 121), 99),
    **dict.fromkeys((90, 100, 101, 103, 107, 110), 227),
}


def cuda_target(arch: str) -> Target:
    """For a name such as sm_90a."""
    capability = re.search(r"\d+", arch)
    kib = _SHARED_KIB.get(int(capability[0]) if capability else 0, 48)
    return Target(lanes=32, releases_within_a_block=True, max_shared_bytes=kib * 1024, seen_by_others=without_fusion)
