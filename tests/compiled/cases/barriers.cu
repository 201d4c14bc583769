// Barriers: threads that exit before one, and the numbers and counts of named ones.
#include <warpproof.cuh>
#define ME threadIdx.x
#define MEET(number, threads) asm volatile("bar.sync %0, %1; // line %2" ::"r"(number), "r"(threads), "n"(__LINE__) : "memory")

// proved
WP_CLAIM_THREADS(threads_past_the_end_return, 40, const short* x, unsigned char count) {
  __shared__ short staged[40];
  if (ME >= count) return;
  staged[ME] = x[ME];
  __syncthreads();
  WP_ASSERT_EQ(staged[0], x[0]);
}

// refuted, unset
WP_CLAIM_THREADS(slot_of_a_thread_that_returned, 40, const short* x, unsigned char count) {
  __shared__ short staged[40];
  if (ME >= count) return;
  staged[ME] = x[ME];
  __syncthreads();
  WP_ASSERT_EQ(staged[39], x[39]);
}

// proved
WP_CLAIM_THREADS(last_words_are_seen_after_the_barrier, 33, int x, bool leaves) {
  __shared__ int note;
  if (ME == 32) {
    if (leaves) { note = x; return; }
    note = ~x;
  }
  __syncthreads();
  WP_ASSERT_EQ(note, leaves ? x : ~x);
}

// proved
WP_CLAIM_THREADS(threads_drop_out_of_a_tree_sum, 8, const unsigned* x) {
  __shared__ unsigned sums[8];
  sums[ME] = x[ME];
  for (unsigned half = 4; half; half /= 2) {
    __syncthreads();
    if (ME >= half) { WP_ASSERT(ME != 0); return; }
    sums[ME] += sums[ME + half];
  }
  WP_ASSERT_EQ(sums[0], x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7]);
}

__device__ void shift_left(int* x, unsigned count) {
  if (ME >= count) return;
  int next = x[ME + 1];
  __syncthreads();
  x[ME] = next;
}

// proved
WP_CLAIM_THREADS(kernel_body_with_an_early_return, 4, int* x, unsigned count) {
  shift_left(x, count);
  WP_ASSERT(true);
}

// proved
WP_CLAIM_THREADS(barrier_votes_leave_out_those_that_returned, 36, unsigned char count) {
  if (ME >= count) return;
  WP_ASSERT_EQ(__syncthreads_count(true), min(count, 36));
  WP_ASSERT(__syncthreads_and(ME < count) && !__syncthreads_or(ME >= count));
}

// refuted, barrier: some wait at another
WP_CLAIM_THREADS(loop_with_a_barrier_ends_sooner_for_some, 4, unsigned char count, int* out) {
  WP_ASSUME(count < 8);
  for (unsigned i = ME; i < count; i += 4) { out[i] = 0; __syncthreads(); }
  asm volatile("bar.sync 0; // after the loop" ::: "memory");
}

// proved
WP_CLAIM_THREADS(counted_barrier_takes_a_warp_with_one_lane_left, 64, int x) {
  __shared__ int note;
  if (ME == 40) note = x;
  if (ME > 32) return;
  MEET(3, 64);
  WP_ASSERT_EQ(note, x);
}

// refuted, barrier: too few
WP_CLAIM_THREADS(counted_barrier_misses_a_warp_that_returned, 64, bool leaves) {
  if (ME >= 32 && leaves) return;
  MEET(3, 64);
}

// proved
WP_CLAIM_THREADS(barrier_fifteen, 64) { MEET(15, 64); }

// refuted, barrier: they end at 15
WP_CLAIM_THREADS(barrier_sixteen, 64) { MEET(15 + ME / 32, 32); }

// refuted, barrier: no multiple of 32
WP_CLAIM_THREADS(count_of_a_warp_and_a_half, 48) { MEET(1, 48 + ME / 64); }

// refuted, barrier: two aligned barriers
WP_CLAIM_THREADS(odd_and_even_lanes_at_two_aligned_barriers, 64) {
  if (ME & 1) MEET(2, 64);
  else MEET(2, 64);
}

// proved
WP_CLAIM_THREADS(odd_and_even_lanes_at_two_unaligned_barriers, 64, const int* x) {
  __shared__ int staged[64];
  staged[ME] = x[ME];
  if (ME & 1) asm volatile("barrier.sync 2, 64; // odd" ::: "memory");
  else asm volatile("barrier.sync 2, 64; // even" ::: "memory");
  WP_ASSERT_EQ(staged[63 - ME], x[63 - ME]);
}

// unsupported: more than 64 threads
WP_CLAIM_THREADS(four_warps_at_a_barrier_for_two, 128) { MEET(4, 64); }

// Warp 0 tells warp 1, which tells warp 2 on another number, which tells warp 3 on the first again.
template <int kLastNumber>
__device__ void relay(int x) {
  __shared__ int note;
  const unsigned warp = ME / 32;
  if (ME == 0) note = x;
  if (warp < 2) MEET(1, 64);
  if (warp == 1 || warp == 2) MEET(2, 64);
  if (warp == 2 || warp == 3) MEET(kLastNumber, 64);
  WP_ASSERT_EQ(note, x);
}

// proved
WP_CLAIM_THREADS(relay_on_three_numbers, 128, int x) { relay<3>(x); }

// unsupported: pair up in any way
WP_CLAIM_THREADS(relay_whose_last_warp_may_come_first, 128, int x) { relay<1>(x); }

// proved
WP_CLAIM_THREADS(one_pair_uses_its_number_again_and_again, 96, int x) {
  __shared__ int ball;
  if (ME >= 64) return;
  for (int turn = 0; turn < 4; ++turn) {
    if (ME == 32 * (turn & 1)) ball = x ^ turn;
    MEET(5, 64);
    WP_ASSERT_EQ(ball, x ^ turn);
    MEET(5, 64);
  }
}

// unsupported: may still be in use
WP_CLAIM_THREADS(pair_borrows_the_number_of_syncthreads, 96) {
  if (ME >= 32) MEET(0, 64);
  __syncthreads();
}

// refuted, barrier: does not take part
WP_CLAIM_THREADS(one_lane_is_at_a_barrier_while_the_rest_vote, 32, bool flag) {
  if (ME == 7) __syncthreads();
  WP_ASSERT_EQ(bool(__any_sync(~0u, flag)), flag);
}

// refuted, barrier: different member masks
WP_CLAIM_THREADS(three_lanes_wait_in_a_ring, 3) {
  if (ME == 0) asm volatile("bar.warp.sync 3;");
  else if (ME == 1) asm volatile("bar.warp.sync 6;");
  else asm volatile("bar.warp.sync 5;");
}

// proved
WP_CLAIM_THREADS(those_that_stay_loop_for_an_input_count, 8, unsigned* x, unsigned char count, unsigned char rounds) {
  __shared__ unsigned staged[8];
  WP_ASSUME(rounds <= 5);
  if (ME >= count) return;
  for (unsigned round = 0; round < rounds; ++round) {
    staged[ME] = round;
    __syncthreads();
    x[ME] += staged[0];
    __syncthreads();
  }
}
