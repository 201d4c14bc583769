"""The chunks of shared memory that a wgmma reads, on a Hopper GPU."""

import numpy as np
import pytest

from gpuspec.terms import const
from warpproof.core.options import CompileOptions
from warpproof.frontends.ptx.decoding.warpgroups import chunk_of_factor
from warpproof.kernels.coordinates import U32

CHUNKS = 2048
# Block b puts NaNs in chunk b alone. The product has one if, and only if, it reads that chunk.
SOURCE = """
template <int kTransposed> __device__ void probe(unsigned* found, unsigned long long fields, int is_left) {
  __shared__ alignas(1024) uint4 chunks[2048 + 128];
  for (int i = threadIdx.x; i < 2048 + 128; i += 128) {
    unsigned word = i == blockIdx.x ? 0x7e007e00 : 0;
    chunks[i] = {word, word, word, word};
  }
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  unsigned long long base = (__cvta_generic_to_shared(chunks) & 0x3ffff) >> 4, own = base + fields, zeros = base + 2048;
  unsigned d[32] = {};
#define D4(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define D(i) D4(i), D4(i + 4)
  asm volatile("wgmma.fence.sync.aligned;"
      "wgmma.mma_async.sync.aligned.m64n128k16.f16.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, %32, %33, 1, 1, 1, %34, %34;"
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : D(0), D(8), D(16), D(24) : "l"(is_left ? own : zeros), "l"(is_left ? zeros : own), "n"(kTransposed) : "memory");
  for (unsigned each : d) if (each) found[blockIdx.x] = 1;
}
extern "C" __global__ void probe0(unsigned* f, unsigned long long d, int is_left) { probe<0>(f, d, is_left); }
extern "C" __global__ void probe1(unsigned* f, unsigned long long d, int is_left) { probe<1>(f, d, is_left); }
"""


def predicted(lines, transposed, descriptor):
    start = const(U32, descriptor & 0x3FFF)
    return {chunk_of_factor(lines, transposed, descriptor, start, const(U32, i)).value for i in range(2 * lines)}


def descriptors():
    for mode in range(4):
        for leading, stride in ((128, 64), (64, 96), (192, 72)):
            for start in (0, 2, 64):
                yield mode << 62 | stride << 32 | leading << 16 | start


def test_a_dense_factor_is_read_whole():
    assert predicted(64, False, 16 << 32 | 8 << 16) == set(range(128))
    assert predicted(64, True, 1 << 62 | 64 << 32) == set(range(128))
    steps = [predicted(64, False, 1 << 62 | 64 << 32 | start) for start in (0, 2, 4, 6)]
    assert sorted(chunk for step in steps for chunk in step) == list(range(512))


def test_the_chip_reads_the_predicted_chunks(gpu):
    if gpu.sm != 90:
        pytest.skip("needs a Hopper GPU")
    module, wrong = gpu.load(SOURCE, "probe.cu", CompileOptions(arch="sm_90a")), []
    for transposed in (0, 1):
        for is_left, lines in ((1, 64), (0, 128)):
            for descriptor in descriptors():
                given = np.zeros(CHUNKS, np.uint32), np.uint64(descriptor), np.int32(is_left)
                (found,) = module.launch(f"probe{transposed}", CHUNKS, (128,), *given)
                if set(np.flatnonzero(found).tolist()) != predicted(lines, transposed, descriptor):
                    wrong.append((transposed, lines, hex(descriptor)))
    assert not wrong
