#include <cutlass/arch/barrier.h>
#include <cutlass/arch/memory_sm80.h>
#include <cute/arch/cluster_sm90.hpp>
#include <warpproof.cuh>

template <bool kWaits>
__device__ void staged_by_one_warp(const uint4* x, bool is_valid) {
  using namespace cutlass::arch;
  __shared__ ClusterTransactionBarrier::ValueType full;
  __shared__ uint4 staged[32], sent;
  if (threadIdx.x < 32 && cute::elect_one_sync()) {
    ClusterTransactionBarrier::init(&full, 1);
    fence_barrier_init();
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    cp_async_zfill<16, CacheOperation::Global>(&staged[threadIdx.x], &x[threadIdx.x], is_valid);
    cp_async_fence();
    cp_async_wait<0>();
    NamedBarrier::arrive(64, 1);
    if (cute::elect_one_sync()) sent = x[0], ClusterBarrier::arrive(&full);
  } else {
    NamedBarrier::sync(64, 1);
    WP_ASSERT_EQ(staged[63 - threadIdx.x].y, is_valid ? x[63 - threadIdx.x].y : 0u);
    if (!ClusterBarrier::try_wait(&full, 0) && kWaits) ClusterBarrier::wait(&full, 0);
    WP_ASSERT_EQ(sent.x, x[0].x);
  }
}

// proved
WP_CLAIM_THREADS(cutlass_wrappers, 64, const uint4* x, bool is_valid) { staged_by_one_warp<true>(x, is_valid); }

// refuted, race: a race on
WP_CLAIM_THREADS(cutlass_without_a_wait, 64, const uint4* x, bool is_valid) { staged_by_one_warp<false>(x, is_valid); }
