"""A device function, called from Python: `warpproof prove examples/midpoint.py`, or `python examples/midpoint.py`."""

import numpy as np

from gpuspec import integer, u32
from warpproof import claim, cuda_function

midpoint = cuda_function("midpoint.cuh", "midpoint")


@claim
def midpoint_never_overflows(a: u32, b: u32):
    return integer(midpoint(a, b)) == (integer(a) + integer(b)) // 2


if __name__ == "__main__":
    print(midpoint(np.array([1, 2**32 - 1], np.uint32), 2**32 - 3))
