"""A 2^32 sweep beside a kernel written for that one job, in the same run. Needs a GPU and warpproof[cupy]."""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.on_gpu.functions import FunctionComparison
from warpproof.crosscheck.on_gpu.swept import swept_comparison
from warpproof.gpu.device import open_device
from warpproof_catalogue.device_calls.sweeps import LOG2_CEIL

ROUNDS = 25
TARGET = 2.0
BLOCKS, THREADS, ITERATIONS = 1 << 14, 256, 1 << 10
DEDICATED = f"""
extern "C" __global__ void check(unsigned long long* mismatches) {{
  const unsigned first = (blockIdx.x * blockDim.x + threadIdx.x) * {ITERATIONS};
  unsigned wrong = 0;
#pragma unroll 8
  for (unsigned i = 0; i < {ITERATIONS}; ++i) {{
    const unsigned bits = first + i;
    if (bits - 0x800000 >= 0x7f000000) continue;  // only positive normals
    int e;
    const float m = frexpf(__uint_as_float(bits), &e);
    wrong += int(bits >> 23) - 127 + ((bits & 0x7fffff) != 0) != e - (m == 0.5f);
  }}
  if (wrong) atomicAdd(mismatches, wrong);
}}
"""


def milliseconds(run: Callable[[], int]) -> float:
    start = time.perf_counter()
    if run():
        raise SystemExit("fast_log2_ceil and frexpf differ")
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    device, options = open_device(), CompileOptions()
    sweep = swept_comparison(FunctionComparison(LOG2_CEIL, device, options)).sweep
    module = device.load(DEDICATED, "dedicated.cu", options)
    contestants: dict[str, Callable[[], int]] = {
        "warpproof's sweep": lambda: sweep.run().failed,
        "a dedicated kernel": lambda: int(module.launch("check", BLOCKS, [THREADS], np.zeros(1, np.uint64))[0][0]),
    }
    # Interleaved, so that both meet the same clocks.
    rounds = [[milliseconds(run) for run in contestants.values()] for _ in range(ROUNDS)]
    ours, theirs = medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(f"fast_log2_ceil beside frexpf, 2^32 patterns, median of {ROUNDS}, on {device.tools['gpu']}")
    for name, median in zip(contestants, medians, strict=True):
        print(f"  {name:20}{median:7.2f} ms")
    print(f"  ratio {ours / theirs:.2f}; the target is at most {TARGET}")


if __name__ == "__main__":
    try:
        main()
    except UsageError as error:
        sys.exit(str(error))
