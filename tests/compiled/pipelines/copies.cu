#include "instructions.cuh"

// refuted, race: asynchronous write
WP_CLAIM(one_thread_reads_its_copy_too_soon, const unsigned* x) {
  __shared__ unsigned staged;
  copy4(&staged, x);
  commit();
  WP_ASSERT_EQ(staged, x[0]);
}

// refuted, race: asynchronous write
WP_CLAIM(a_wait_passes_over_what_is_not_committed, const unsigned* x) {
  __shared__ unsigned staged;
  copy4(&staged, x);
  wait_group<0>();
  WP_ASSERT_EQ(staged, x[0]);
}

// refuted, race: asynchronous read
WP_CLAIM(the_source_is_overwritten_too_soon, unsigned* x) {
  __shared__ unsigned staged;
  copy4(&staged, x);
  x[0] = 1;
  wait_all();
}

// refuted, race: asynchronous write
WP_CLAIM_THREADS(the_barrier_comes_before_the_wait, 2, const unsigned* x) {
  __shared__ unsigned staged[2];
  copy4(&staged[threadIdx.x], &x[threadIdx.x]);
  __syncthreads();
  wait_all();
  WP_ASSERT_EQ(staged[threadIdx.x ^ 1], x[threadIdx.x ^ 1]);
}

// proved
WP_CLAIM(zeros_follow_what_is_read, const unsigned char* x, unsigned count, unsigned i) {
  __shared__ alignas(16) unsigned char staged[16];
  WP_ASSUME(count <= 16 && i < 16 && reinterpret_cast<unsigned long long>(x) % 16 == 0);
  WP_BUFFER(x, count);
  copy16(staged, x, count);
  wait_all();
  WP_ASSERT_EQ(unsigned(staged[i]), i < count ? x[i] : 0u);
}

// refuted, bounds: out of bounds
WP_CLAIM_THREADS(the_last_copy_is_not_masked, 4, const uint4* x, unsigned count) {
  __shared__ uint4 staged[4];
  WP_BUFFER(x, count);
  copy16(&staged[threadIdx.x], &x[threadIdx.x], threadIdx.x <= count ? 16 : 0);
  wait_all();
}

template <bool kAlwaysCommit>
INLINE void up_to_three_tiles(const unsigned* x, unsigned tiles) {
  __shared__ unsigned staged[2][2];
  const unsigned t = threadIdx.x;
  WP_ASSUME(tiles >= 1 && tiles <= 3);
  copy4(&staged[0][t], &x[t]);
  commit();
  for (unsigned tile = 0; tile < tiles; ++tile) {
    if (tile + 1 < tiles) copy4(&staged[(tile + 1) % 2][t], &x[(tile + 1) * 2 + t]);
    if (kAlwaysCommit || tile + 1 < tiles) commit();
    wait_group<1>();
    __syncthreads();
    WP_ASSERT_EQ(staged[tile % 2][t ^ 1], x[tile * 2 + (t ^ 1)]);
    __syncthreads();
  }
}

// proved
WP_CLAIM_THREADS(empty_groups_count, 2, const unsigned* x, unsigned tiles) { up_to_three_tiles<true>(x, tiles); }

// refuted, race: asynchronous write
WP_CLAIM_THREADS(the_last_tile_is_not_waited_for, 2, const unsigned* x, unsigned tiles) {
  up_to_three_tiles<false>(x, tiles);
}

enum Flaw { kNone, kNoFence, kNoWait, kOnlyReads, kOddSize };

template <Flaw kFlaw>
INLINE void store_in_bulk(uint4* y) {
  __shared__ uint4 staged[2];
  staged[threadIdx.x] = {threadIdx.x, 1, 2, 3};
  if (kFlaw != kNoFence) proxy_fence();
  __syncthreads();
  if (threadIdx.x == 0) {
    bulk_out(y, staged, kFlaw == kOddSize ? 24 : 32);
    if (kFlaw == kNoWait) return;
    kFlaw == kOnlyReads ? wait_for_bulk_reads() : wait_for_bulk();
    WP_ASSERT_EQ(y[1].x, 1u);
  }
}

// proved
WP_CLAIM_THREADS(bulk_store, 2, uint4* y) { store_in_bulk<kNone>(y); }

// refuted, race: no fence.proxy.async
WP_CLAIM_THREADS(bulk_store_without_a_fence, 2, uint4* y) { store_in_bulk<kNoFence>(y); }

// refuted, race: the block may end
WP_CLAIM_THREADS(bulk_store_without_a_wait, 2, uint4* y) { store_in_bulk<kNoWait>(y); }

// refuted, race: asynchronous write
WP_CLAIM_THREADS(bulk_store_is_only_read, 2, uint4* y) { store_in_bulk<kOnlyReads>(y); }

// refuted, alignment: no multiple of 16
WP_CLAIM_THREADS(bulk_store_of_an_odd_size, 2, uint4* y) { store_in_bulk<kOddSize>(y); }
