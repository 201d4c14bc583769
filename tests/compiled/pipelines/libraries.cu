#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <warpproof.cuh>

#pragma nv_diag_suppress static_var_with_dynamic_init

using Barrier = cuda::barrier<cuda::thread_scope_block>;

template <bool kWaits>
__device__ void with_a_barrier(const uint4* x) {
  __shared__ Barrier barrier;
  __shared__ uint4 staged[32];
  auto block = cooperative_groups::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, 32);
  block.sync();
  for (int tile = 0; tile < 2; ++tile) {
    cuda::memcpy_async(block, staged, x + 32 * tile, cuda::aligned_size_t<16>(sizeof staged), barrier);
    if (kWaits) barrier.arrive_and_wait();
    WP_ASSERT_EQ(staged[31 - threadIdx.x].w, x[32 * tile + 31 - threadIdx.x].w);
    block.sync();
  }
}

// proved
WP_CLAIM_THREADS(barrier_with_copies, 32, const uint4* x) { with_a_barrier<true>(x); }

// refuted, race: asynchronous write
WP_CLAIM_THREADS(barrier_without_a_wait, 32, const uint4* x) { with_a_barrier<false>(x); }

template <bool kWaits>
__device__ void with_a_pipeline(const int* x) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ int staged[2][32];
  auto block = cooperative_groups::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int tile = 0, fetched = 0; tile < 3; ++tile) {
    for (; fetched < 3 && fetched < tile + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, staged[fetched % 2], x + 32 * fetched, cuda::aligned_size_t<4>(128), pipeline);
      pipeline.producer_commit();
    }
    if (kWaits) pipeline.consumer_wait();
    WP_ASSERT_EQ(staged[tile % 2][31 - threadIdx.x], x[32 * tile + 31 - threadIdx.x]);
    pipeline.consumer_release();
  }
  block.sync();  // else only the order of atomics says that the destructor comes last
}

// proved
WP_CLAIM_THREADS(pipeline_of_a_block, 32, const int* x) { with_a_pipeline<true>(x); }

// refuted, race: asynchronous write
WP_CLAIM_THREADS(pipeline_without_a_wait, 32, const int* x) { with_a_pipeline<false>(x); }

// proved
WP_CLAIM_THREADS(pipeline_of_a_thread, 2, const int* x) {
  __shared__ int staged[2][2];
  auto pipeline = cuda::make_pipeline();
  for (int stage = 0; stage < 2; ++stage) {
    pipeline.producer_acquire();
    cuda::memcpy_async(&staged[stage][threadIdx.x], x + 2 * stage + threadIdx.x, sizeof(int), pipeline);
    pipeline.producer_commit();
  }
  cuda::pipeline_consumer_wait_prior<1>(pipeline);
  WP_ASSERT_EQ(staged[0][threadIdx.x], x[threadIdx.x]);
}

// proved
WP_CLAIM_THREADS(copy_of_a_group, 32, const int* x) {
  __shared__ int staged[32];
  auto block = cooperative_groups::this_thread_block();
  cooperative_groups::memcpy_async(block, staged, x, sizeof staged);
  cooperative_groups::wait(block);
  WP_ASSERT_EQ(staged[31 - threadIdx.x], x[31 - threadIdx.x]);
}

// proved
WP_CLAIM_THREADS(atomic_flag, 2, int x) {
  __shared__ int flag, data;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  cuda::atomic_ref<int, cuda::thread_scope_block> ready(flag);
  if (threadIdx.x == 1) data = x, ready.store(1, cuda::memory_order_release);
  while (!ready.load(cuda::memory_order_acquire)) continue;
  WP_ASSERT_EQ(data, x);
}
