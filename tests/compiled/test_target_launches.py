"""Launches of HIP kernels, and --check-ub for launches."""

import pytest

from gpuspec import f32, integer, s32, u32
from warpproof import assume, buffer, claim, kernel, prove

HIP = """
#include <hip/hip_runtime.h>
struct Job { char tag; unsigned* out; short extra[1]; };
__global__ void tagged(bool flag, Job job) { job.out[job.tag + flag] = 1; }

template <int kHow> __global__ void reversed(unsigned* out) {
  __shared__ unsigned slots[128];
  slots[threadIdx.x] = threadIdx.x;
  if (kHow) __syncthreads(); else __builtin_amdgcn_s_barrier();
  out[128 * blockIdx.x + threadIdx.x] = slots[127 - threadIdx.x];
}

__global__ void leaders(unsigned* out) {
  if (__shfl(int(threadIdx.x), 0) == threadIdx.x) out[(128 * blockIdx.x + threadIdx.x) / 64] = threadIdx.x;
}

// Odd lanes come in the first iteration, and even ones in the second.
__global__ void alternating(unsigned* out) {
  for (int i = 0; i < 2; ++i)
    if ((threadIdx.x + i) % 2) out[__popcll(__ballot(1)) - 32 + 64 * i + threadIdx.x] = 1;
}

template <int kScope> __global__ void flagging(unsigned* out) {
  __hip_atomic_store(out, blockIdx.x, __ATOMIC_RELAXED, kScope);
}

__global__ void dangling(unsigned* out) {
  unsigned outer, *place = &outer;
  { unsigned inner; if (threadIdx.x == 3) place = &inner; }
  *place = 1;
}

__global__ void doubling(unsigned* out) {
  for (unsigned old = *out, seen; (seen = atomicCAS(out, old, 2 * old)) != old;) old = seen;
}

__global__ void idle(unsigned*) {}
__global__ __attribute__((amdgpu_flat_work_group_size(256, 256))) void large(unsigned*) {}
"""
CUDA = """
struct Row { float cells[4], total; };
static __global__ void set(Row* row, int column) { row->cells[column] = 1; }
__global__ void flagging(unsigned* out) { asm volatile("st.relaxed.cta.u32 [%0], %1;" ::"l"(out), "r"(blockIdx.x)); }
"""
# Each kernel's threads, its elements for each block, its greatest grid, and the cause of its failure.
LAUNCHES = {
    "reversed<1>": (128, 128, 1000, None),
    "reversed<0>": (128, 128, 1000, "race"),
    "leaders": (128, 2, 1000, None),
    "alternating": (64, 126, 1, "bounds"),
    "flagging<__HIP_MEMORY_SCOPE_AGENT>": (1, 1, 1000, None),
    "flagging<__HIP_MEMORY_SCOPE_WORKGROUP>": (1, 1, 1000, "race"),
    "dangling": (64, 1, 1, "bounds"),
    "doubling": (64, 1, 1000, None),
    "idle": (1024, 1, 1 << 22, "launch"),
    "large": (64, 1, 1, "launch"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "a.hip").write_text(HIP)
    (folder / "a.cu").write_text(CUDA)
    return folder


@pytest.fixture(scope="module")
def hip_kernels(folder):
    return {name: kernel(folder / "a.hip", name, arch="gfx90a") for name in [*LAUNCHES, "tagged"]}


def cause_of(result):
    assert result.verdict in ("proved", "refuted"), result.message
    return result.counterexample and result.counterexample.cause


@pytest.mark.parametrize("name", LAUNCHES)
def test_hip_launch(compiler_for, hip_kernels, name):
    compiler_for("gfx90a")
    threads, elements, max_blocks, cause = LAUNCHES[name]
    launched = hip_kernels[name]

    @claim
    def is_safe(blocks: u32):
        assume((blocks >= 1) & (blocks <= max_blocks))
        launched[blocks, threads](buffer(u32, integer(blocks) * elements))

    assert cause_of(prove(is_safe, timeout=300)) == cause


@pytest.mark.parametrize(("count", "cause"), [(4, None), (3, "bounds")])
def test_a_struct_is_passed_to_a_hip_kernel(compiler_for, hip_kernels, count, cause):
    compiler_for("gfx90a")
    tagged = hip_kernels["tagged"]

    @claim
    def is_safe():
        tagged[1, 1](True, (2, buffer(u32, count), (5,)))

    assert cause_of(prove(is_safe, timeout=300)) == cause


def test_sycl_has_no_kernel_to_name(folder):
    idle = kernel(folder / "a.hip", "idle", arch="sycl16")

    @claim
    def is_safe():
        idle[1, 1](None)

    assert "use cuda_function" in prove(is_safe).message


def test_a_store_for_one_block_races_with_another_blocks(nvrtc, folder):
    flagging = kernel(folder / "a.cu", "flagging")

    @claim
    def is_safe():
        flagging[2, 1](buffer(u32, 1))

    assert cause_of(prove(is_safe, timeout=300)) == "race"


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["sm_90", "gfx90a"])
def test_check_ub_reaches_a_kernel(compiler_for, tmp_path, arch):
    compiler_for(arch, check_ub=True)
    (tmp_path / "a.cu").write_text(CUDA.partition("__global__ void flagging")[0])
    set_cell = kernel(tmp_path / "a.cu", "set", arch=arch)

    @claim
    def is_safe(column: s32):
        assume((column >= 0) & (column <= 4))
        set_cell[1, 1](buffer(f32, 5), column)

    assert cause_of(prove(is_safe, timeout=300)) is None
    assert cause_of(prove(is_safe, timeout=300, check_ub=True)) == "undefined"
