"""Whole commands as a user runs them: wall time, memory, and how both grow with the work."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

CATALOGUE = Path(__file__).parents[1] / "proofs" / "warpproof_catalogue"
HEADLINE = ["byte_permutes", "drjit_division", "deepgemm_exponents", "deepgemm_warp", "gcd", "next_power_of_2"]
BLOCK_SUM = """#include <warpproof.cuh>
__device__ unsigned warp_total(unsigned v) {
  for (int step = 1; step < 32; step *= 2) v += __shfl_xor_sync(~0u, v, step);
  return v;
}
WP_CLAIM_THREADS(block_sum, THREADS, const unsigned* x) {
  __shared__ unsigned totals[THREADS / 32];
  unsigned mine = warp_total(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = mine;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  unsigned total = warp_total(threadIdx.x < THREADS / 32 ? totals[threadIdx.x] : 0), wanted = 0;
  if (threadIdx.x != 0) return;
  for (int i = 0; i < THREADS; ++i) wanted += x[i];
  WP_ASSERT_EQ(total, wanted);
}
"""
MANY_CLAIMS = """from gpuspec import u32
from warpproof import claim

@claim(over={{"k": range(1, {count} + 1)}})
def splits(a: u32, k):
    return (a & k) + (a | k) == a + k
"""


def megabytes(process):
    with contextlib.suppress(psutil.Error):
        return process.memory_info().rss / 2**20
    return 0


def run(label, *command):
    """Prints a row with the wall time, the largest process and the largest sum of all, sampled every 50 ms."""
    start, largest, total = time.perf_counter(), 0, 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            sizes = [megabytes(member) for member in [process, *process.children(recursive=True)]]
            largest, total = max(largest, *sizes), max(total, sum(sizes))
            process.wait(0.05)
    seconds = time.perf_counter() - start
    if process.wait() != 0:
        sys.exit(f"{label}: exit status {process.wait()}")
    print(f"| {label} | {seconds:.2f} | {largest:.0f} | {total:.0f} |", flush=True)
    return seconds


def main():
    warpproof = [sys.executable, "-m", "warpproof"]
    prove = [*warpproof, "prove", "--jobs", 2]
    uncached = [*prove, "--no-cache"]
    print("| Command | Seconds | Largest process, MB | All processes, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["WARPPROOF_CACHE_DIR"] = name
        run("Python importing Typer, for comparison", sys.executable, "-c", "import typer")
        run("`--help`", *warpproof, "--help")
        run("`div_rem_is_exact`, Z3 alone", *uncached, "--solver", "z3", "-k", "div_rem_is_exact")
        run(
            "The five headline primitives, Z3 alone",
            *uncached,
            "--solver",
            "z3",
            *[CATALOGUE / f"{n}.py" for n in HEADLINE],
        )
        run("The catalogue, with an empty cache", *prove)
        run("The catalogue, cached", *prove)
        (folder / "sum.cu").write_text(BLOCK_SUM)
        blocks = [
            run(f"A block sum of {n} threads", *uncached, folder / "sum.cu", f"-DTHREADS={n}") for n in (96, 1024)
        ]
        families = []
        for count in (100, 1000):
            (folder / f"many_{count}.py").write_text(MANY_CLAIMS.format(count=count))
            families.append(run(f"{count} small claims", *uncached, folder / f"many_{count}.py"))
    print(f"\n1024 threads cost {blocks[1] / blocks[0]:.1f}x 96; 1000 claims cost {families[1] / families[0]:.1f}x 100")


if __name__ == "__main__":
    main()
