// Warps, barriers, races and atomics.
#include <warpproof.cuh>
constexpr unsigned kWarp = ~0u;
#define ME threadIdx.x

// proved
WP_CLAIM_THREADS(transpose_in_two_dimensions, (8, 8), const int* x) {
  __shared__ int tile[8][9];
  tile[threadIdx.y][ME] = x[8 * threadIdx.y + ME];
  __syncthreads();
  WP_ASSERT_EQ(tile[ME][threadIdx.y], x[8 * ME + threadIdx.y]);
}

// proved
WP_CLAIM_THREADS(warps_follow_the_linear_index, (4, 4, 4)) {
  unsigned linear = ME + 4 * threadIdx.y + 16 * threadIdx.z;
  WP_ASSERT_EQ(__shfl_sync(kWarp, linear, 0), linear & 32);
}

// proved
WP_CLAIM_THREADS(tree_sum_in_shared_memory, 64, const unsigned* x) {
  __shared__ unsigned s[64];
  s[ME] = x[ME];
  for (unsigned half = 32; half; half /= 2) {
    __syncthreads();
    if (ME < half) s[ME] += s[ME + half];
  }
  unsigned want = 0;
  for (int i = 0; i < 64; ++i) want += x[i];
  if (ME == 0) WP_ASSERT_EQ(s[0], want);
}

template <class Between>
__device__ void pass_on(const int* x, unsigned distance, Between between) {
  __shared__ int s[64];
  s[ME] = x[ME];
  between();
  WP_ASSERT_EQ(s[ME ^ distance], x[ME ^ distance]);
}

// proved
WP_CLAIM_THREADS(syncwarp_orders_its_warp, 64, const int* x) { pass_on(x, 1, [] { __syncwarp(); }); }

// refuted, race
WP_CLAIM_THREADS(syncwarp_orders_no_other_warp, 64, const int* x) { pass_on(x, 32, [] { __syncwarp(); }); }

// refuted, race
WP_CLAIM_THREADS(syncwarp_orders_only_its_members, 32, const int* x) {
  pass_on(x, 16, [] { __syncwarp(0xffffu << (ME & 16)); });
}

// refuted, race
WP_CLAIM_THREADS(shuffle_orders_nothing, 32, const int* x) { pass_on(x, 1, [] { __shfl_xor_sync(kWarp, 0, 1); }); }

// refuted, race
WP_CLAIM_THREADS(fence_is_no_barrier, 32, const int* x) { pass_on(x, 1, [] { __threadfence_block(); }); }

// refuted, race
WP_CLAIM_THREADS(barrier_on_some_inputs, 64, const int* x, bool wait) {
  pass_on(x, 32, [=] { if (wait) __syncthreads(); });
}

// proved
WP_CLAIM_THREADS(barrier_on_either_path, 64, const int* x, int n) {
  pass_on(x, 32, [=] { if (n > 3) __syncthreads(); else asm volatile("bar.sync 1;" ::: "memory"); });
}

// proved
WP_CLAIM_THREADS(syncwarp_in_both_arms, 32, const int* x) {
  pass_on(x, 1, [] { if (ME & 1) asm volatile("bar.warp.sync -1; // odd" ::: "memory"); else __syncwarp(); });
}

// proved
WP_CLAIM_THREADS(named_barriers_for_pairs_of_warps, 128, const int* x) {
  __shared__ int s[128];
  s[ME] = x[ME];
  asm volatile("bar.sync %0, 64;" ::"r"(1 + ME / 64) : "memory");
  WP_ASSERT_EQ(s[ME ^ 32], x[ME ^ 32]);
}

// refuted, race
WP_CLAIM_THREADS(overwrite_before_the_others_have_read, 64, const int* x) {
  __shared__ int s[64];
  s[ME] = x[ME];
  __syncthreads();
  int got = s[63 - ME];
  s[ME] = 0;
  WP_ASSERT_EQ(got, x[63 - ME]);
}

// refuted, race
WP_CLAIM_THREADS(scatter_with_repeated_indices, 4, const unsigned char* where, int* out) {
  out[where[ME]] = ME;
  WP_ASSERT(true);
}

// proved
WP_CLAIM_THREADS(each_block_has_its_own_elements, 32, int* out) {
  unsigned i = blockIdx.x * 32 + ME;
  out[i] = ME;
  __syncthreads();
  WP_ASSERT_EQ(out[blockIdx.x * 32 + 31 - ME], 31 - ME);
}

// proved
WP_CLAIM_THREADS(compaction_by_ballot, 8, const int* x) {
  __shared__ int kept[8];
  unsigned votes = __ballot_sync(0xff, x[ME] > 0);
  if (x[ME] > 0) kept[__popc(votes & ((1u << ME) - 1))] = x[ME];
  __syncthreads();
  if (ME < __popc(votes)) WP_ASSERT(kept[ME] > 0);
}

// refuted, barrier: barrier is not reached
WP_CLAIM_THREADS(barrier_in_a_branch, 64) {
  if (ME < 32) __syncthreads();
  WP_ASSERT(true);
}

// proved
WP_CLAIM_THREADS(barrier_after_an_early_return, 64, const int* x) {
  if (x[ME] == 1000) return;
  __syncthreads();
  WP_ASSERT(true);
}

// proved
WP_CLAIM_THREADS(barrier_reductions, 40, const int* x) {
  int count = __syncthreads_count(x[ME] < 0), want = 0;
  for (int i = 0; i < 40; ++i) want += x[i] < 0;
  WP_ASSERT_EQ(count, want);
  WP_ASSERT(__syncthreads_or(ME == 39) && !__syncthreads_and(ME != 39));
}

// refuted, barrier: own member mask
WP_CLAIM_THREADS(caller_outside_its_mask, 32, int v) {
  __shfl_sync(0xffff, v, 0);
  WP_ASSERT(true);
}

// refuted, barrier: different member masks
WP_CLAIM_THREADS(masks_disagree, 32) { WP_ASSERT(__any_sync(ME < 16 ? 0xffff : kWarp, true)); }

// refuted, barrier: does not take part
WP_CLAIM_THREADS(member_skips_the_shuffle, 32, int v) {
  if (ME < 16) v = __shfl_xor_sync(kWarp, v, 1);
  WP_ASSERT_EQ(v, v);
}

// refuted, barrier: does not take part
WP_CLAIM_THREADS(member_skips_the_vote_on_some_inputs, 4, const int* x) {
  bool any = true;
  if (x[ME] != 7) any = __any_sync(0xf, true);
  WP_ASSERT(any);
}

// proved
WP_CLAIM_THREADS(members_that_exit_need_not_come, 32, const int* x) {
  if (ME >= 16) return;
  WP_ASSERT_EQ(__shfl_xor_sync(kWarp, x[ME], 1), x[ME ^ 1]);
}

// refuted, assertion
WP_CLAIM_THREADS(read_from_a_lane_that_exited, 32, int v) {
  if (ME >= 16) return;
  WP_ASSERT_EQ(__shfl_xor_sync(kWarp, v, 16), v);
}

// proved
WP_CLAIM_THREADS(shuffles_in_both_arms_meet, 32, const int* x) {
  int got;
  if (ME & 1) asm volatile("shfl.sync.bfly.b32 %0, %1, 1, 31, -1; // odd" : "=r"(got) : "r"(x[ME]));
  else got = __shfl_xor_sync(kWarp, x[ME], 1);
  WP_ASSERT_EQ(got, x[ME ^ 1]);
}

// proved
WP_CLAIM_THREADS(mask_from_a_ballot, 8, const int* x) {
  unsigned members = __ballot_sync(0xff, x[ME] > 0);
  if (x[ME] > 0) WP_ASSERT(__shfl_sync(members, x[ME], __ffs(members) - 1) > 0);
}

// proved
WP_CLAIM_THREADS(warp_rejoins_after_data_dependent_branches, 32, const int* x) {
  int v = x[ME];
  if (v < 0) { if (v < -9) v = 9; else v = -v; }
  WP_ASSERT(__all_sync(kWarp, v >= 0));
}

// proved
WP_CLAIM_THREADS(match_and_redux, 4, const unsigned* x) {
  WP_ASSERT(__match_any_sync(0xf, x[ME]) >> ME & 1);
  WP_ASSERT_EQ(__reduce_add_sync(0xf, x[ME]), x[0] + x[1] + x[2] + x[3]);
}

// proved
WP_CLAIM_THREADS(one_lane_is_elected, 32) {
  unsigned chosen;
  asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(chosen));
  WP_ASSERT_EQ(__popc(__ballot_sync(kWarp, chosen)), 1);
}

// proved
WP_CLAIM_THREADS(active_mask_before_any_branch, 40) { WP_ASSERT_EQ(__activemask(), ME < 32 ? kWarp : 0xffu); }

// refuted, assertion
WP_CLAIM_THREADS(active_mask_after_a_branch, 32) {
  if (ME < 8) WP_ASSERT_EQ(__activemask(), 0xffu);
}

// refuted, assertion
WP_CLAIM_THREADS(each_thread_makes_its_own_choice, 2, unsigned a, unsigned b) {
  unsigned q = a / b;
  WP_ASSERT_EQ(q, __shfl_xor_sync(3, q, 1));
}

// proved
WP_CLAIM_THREADS(atomic_sum_in_any_order, 48, const unsigned* x) {
  __shared__ unsigned total;
  if (ME == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, x[ME]);
  __syncthreads();
  unsigned want = 0;
  for (int i = 0; i < 48; ++i) want += x[i];
  WP_ASSERT_EQ(total, want);
}

// unknown: over-approximation
WP_CLAIM_THREADS(atomic_tickets_come_in_no_fixed_order, 4, unsigned* counter) {
  WP_ASSUME(*counter == 0);
  __syncthreads();
  unsigned ticket = atomicAdd(counter, 1u);
  if (ME == 0) WP_ASSERT_EQ(ticket, 0u);
}

// proved
WP_CLAIM_THREADS(atomic_without_a_rival, 4, int* x) {
  int before = x[ME];
  WP_ASSERT_EQ(atomicCAS(x + ME, before, 3), before);
  WP_ASSERT_EQ(x[ME], 3);
}

// unsupported: order of atomic
WP_CLAIM_THREADS(float_atomics_depend_on_their_order, 4, const float* x, float* total) {
  atomicAdd(total, x[ME]);
  WP_ASSERT(true);
}

// refuted, race
WP_CLAIM_THREADS(atomic_against_a_plain_write, 4, unsigned* total) {
  if (ME == 0) *total = 0;
  atomicAdd(total, 1u);
  WP_ASSERT(true);
}

// proved
WP_CLAIM_THREADS(product_from_another_thread_is_rounded, 2, float a, float b, float c) {
  __shared__ float product;
  if (ME == 0) asm("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
  __syncthreads();
  float sum;
  asm("add.f32 %0, %1, %2;" : "=f"(sum) : "f"(product), "f"(c));
  if (ME == 1) WP_ASSERT(sum != sum || sum == __fadd_rn(__fmul_rn(a, b), c));
}
