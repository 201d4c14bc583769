// Waves, for 64 lanes and for 32.
#ifndef __HIP_PLATFORM_AMD__
#error a build defines this before any header does
#endif
#include <hip/hip_runtime.h>
#include <warpproof.cuh>

constexpr unsigned kLanes = __AMDGCN_WAVEFRONT_SIZE;
constexpr unsigned long long kAll = ~0ull >> (64 - kLanes);

// proved
WP_CLAIM_THREADS(coordinates, (8, 4, 4)) {
  WP_ASSERT_EQ(__lane_id(), (threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z) % kLanes);
  WP_ASSERT(blockDim.x == 8 && blockDim.z == 4 && blockIdx.y < gridDim.y && warpSize == kLanes);
}

// proved
WP_CLAIM_THREADS(shuffles_stay_in_their_wave, 128, const long long* values) {
  const unsigned t = threadIdx.x;
  WP_ASSERT_EQ(__shfl_xor(values[t], kLanes - 1), values[t ^ (kLanes - 1)]);
  WP_ASSERT_EQ(__shfl_down(values[t], 3, 8), values[t % 8 < 5 ? t + 3 : t]);
}

// proved
WP_CLAIM_THREADS(inactive_lane_gives_zero, kLanes, const int* values) {
  if (threadIdx.x % 2) WP_ASSERT_EQ(__shfl_xor(values[threadIdx.x], 1), 0);
}

// proved
WP_CLAIM_THREADS(lanes_rejoin_after_a_branch, kLanes, int* out) {
  if (threadIdx.x < 3) out[threadIdx.x] = __ballot(1) == 7;
  WP_ASSERT_EQ(__ballot(1), kAll);
  WP_ASSERT(threadIdx.x >= 3 || out[threadIdx.x] == 1);
}

// proved
WP_CLAIM_THREADS(votes_of_lanes_that_the_input_picks, 4, const bool* goes, const int* values) {
  if (!goes[threadIdx.x]) return;
  const unsigned first = goes[0] ? 0 : goes[1] ? 1 : goes[2] ? 2 : 3;
  WP_ASSERT_EQ(__builtin_amdgcn_readfirstlane(values[threadIdx.x]), values[first]);
  WP_ASSERT_EQ(__ballot(1), goes[0] + 2ull * goes[1] + 4 * goes[2] + 8 * goes[3]);
  WP_ASSERT(__all(threadIdx.x >= first) && __any(threadIdx.x == first) && !__any(threadIdx.x < first));
}

// refuted, undefined: name different lanes
WP_CLAIM_THREADS(readlane_needs_one_lane, kLanes, int x) {
  WP_ASSERT_EQ(__builtin_amdgcn_readlane(x, threadIdx.x), x);
}

template <int kHow>
__device__ int from_neighbour(int value) {
  __shared__ int slots[128];
  slots[threadIdx.x] = value;
  if (kHow == 1) __syncthreads();
  if (kHow == 2) __builtin_amdgcn_s_barrier();
  if (kHow == 3) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }
  if (kHow == 4) {
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  }
  return slots[blockDim.x - 1 - threadIdx.x];
}

// proved
WP_CLAIM_THREADS(exchange_with_a_barrier, 128) { WP_ASSERT_EQ(from_neighbour<1>(threadIdx.x), 127 - int(threadIdx.x)); }

// refuted, race
WP_CLAIM_THREADS(barrier_without_fences, 128) { WP_ASSERT_EQ(from_neighbour<2>(threadIdx.x), 127 - int(threadIdx.x)); }

// refuted, race
WP_CLAIM_THREADS(fences_the_wrong_way_round, 66) { WP_ASSERT_EQ(from_neighbour<4>(threadIdx.x), 65 - int(threadIdx.x)); }

// proved
WP_CLAIM_THREADS(exchange_within_a_wave, 32) { WP_ASSERT_EQ(from_neighbour<3>(threadIdx.x), 31 - int(threadIdx.x)); }

// refuted, race
WP_CLAIM_THREADS(wave_barrier_across_waves, 128) { WP_ASSERT_EQ(from_neighbour<3>(threadIdx.x), 127 - int(threadIdx.x)); }

// proved
WP_CLAIM_THREADS(counting_with_atomics, 96, const bool* keep) {
  __shared__ unsigned kept;
  if (threadIdx.x == 0) kept = 0;
  __syncthreads();
  if (threadIdx.x < 4) atomicAdd(&kept, unsigned(keep[threadIdx.x]));
  const int counted = __syncthreads_count(threadIdx.x < 4 && keep[threadIdx.x]);
  __syncthreads();
  WP_ASSERT_EQ(int(kept), counted);
}

// refuted, bounds: slots
WP_CLAIM_THREADS(shared_array_too_short, 129) { WP_ASSERT(from_neighbour<1>(1) == 1); }

// refuted, assertion
WP_CLAIM(a_grid_may_be_longer_than_cudas) { WP_ASSERT(int(blockIdx.x) >= 0); }

using Global = __attribute__((address_space(1))) int;

// refuted, undefined: another address space
WP_CLAIM(shared_memory_is_not_global, int* out, bool is_shared) {
  __shared__ int cell;
  *(Global*)(is_shared ? &cell : out) = 1;
  WP_ASSERT(true);
}

// proved
WP_CLAIM(a_buffer_is_global, int* out) {
  *(Global*)out = 1;
  WP_ASSERT(*out == 1);
}

__constant__ int kFromTheHost;

// refuted, assertion
WP_CLAIM(constant_memory_is_the_hosts) { WP_ASSERT(kFromTheHost == 0); }

// proved
WP_CLAIM(device_library, unsigned a, unsigned b) {
  WP_ASSERT_EQ(__umulhi(a, b), unsigned((unsigned long long)a * b >> 32));
  WP_ASSERT_EQ(__umul24(a, b), (a & 0xffffff) * (b & 0xffffff));
  WP_ASSERT(__clz(0) == 32 && __ffs(a) <= 32 && __brev(__brev(a)) == a);
  WP_ASSERT_EQ(__builtin_amdgcn_perm(a, b, 0x0d0c0407), a >> 24 | (a & 0xff) << 8 | 0xff000000);
}

// refuted, assertion
WP_CLAIM(products_fuse_across_statements, float a, float b, float c) {
  WP_ASSUME(a > 1 && a < 2 && b > 1 && b < 2 && c > -4 && c < -1);
  const float product = a * b;
  WP_ASSERT_EQ(product + c, fmaf(a, b, c));
}

// unsupported: v_mov_b32
WP_CLAIM(gcn_assembly, int x) {
  int y;
  asm("v_mov_b32 %0, %1" : "=v"(y) : "v"(x));
  WP_ASSERT_EQ(y, x);
}

// unsupported: llvm.amdgcn.ds.swizzle
WP_CLAIM(intrinsic_without_a_model, int x) { WP_ASSERT_EQ(__builtin_amdgcn_ds_swizzle(x, 0), x); }
