#include "instructions.cuh"

template <bool kWaitsUntilEmpty>
INLINE void one_slot(const unsigned* x) {
  __shared__ unsigned slot[32];
  const unsigned lane = threadIdx.x % 32;
  for (int round = 0; round < 3; ++round) {
    if (threadIdx.x < 32) {
      if (kWaitsUntilEmpty && round) sync_at(2);
      slot[lane] = x[round * 32 + lane];
      arrive_at(1);
    } else {
      sync_at(1);
      WP_ASSERT_EQ(slot[31 - lane], x[round * 32 + 31 - lane]);
      if (kWaitsUntilEmpty) arrive_at(2);
    }
  }
}

// proved
WP_CLAIM_THREADS(full_and_empty_named_barriers, 64, const unsigned* x) { one_slot<true>(x); }

// refuted, barrier: may come to it again
WP_CLAIM_THREADS(arriving_twice, 64) {
  for (int round = 0; round < 2; ++round) threadIdx.x < 32 ? arrive_at(1) : sync_at(1);
}

// refuted, race: a race on
WP_CLAIM_THREADS(arriving_acquires_nothing, 64) {
  __shared__ unsigned value;
  if (threadIdx.x == 32) value = 1;
  threadIdx.x < 32 ? arrive_at(1) : sync_at(1);
  if (threadIdx.x == 0) WP_ASSERT_EQ(value, 1u);
}

enum Flaw { kNone, kSameParity, kNeverEmpty, kManyBytes, kFewBytes, kEarlyRelease, kNoSync };

// An elected lane of the second warp fills two slots, which the first warp empties.
template <Flaw kFlaw, bool kElects = true>
INLINE void ring(const uint4* x, unsigned tiles) {
  __shared__ Barrier full[2], empty[2];
  __shared__ uint4 slots[2][2];
  if (threadIdx.x == 0)
    for (int s = 0; s < 2; ++s) init(&full[s], 1), init(&empty[s], 32);
  if (kFlaw != kNoSync) __syncthreads();
  if (threadIdx.x >= 32) {
    if (kElects ? elected() : threadIdx.x == 32)
      for (unsigned tile = 0; tile < tiles; ++tile) {
        wait(&empty[tile % 2], tile / 2 % 2 ^ 1);
        arrive_expecting(&full[tile % 2], kFlaw == kManyBytes ? 48 : kFlaw == kFewBytes ? 16 : 32);
        bulk_in(slots[tile % 2], &x[2 * tile], 32, &full[tile % 2]);
      }
  } else {
    for (unsigned tile = 0; tile < tiles; ++tile) {
      wait(&full[tile % 2], kFlaw == kSameParity ? 0 : tile / 2 % 2);
      if (kFlaw == kEarlyRelease) arrive(&empty[tile % 2]);
      WP_ASSERT_EQ(slots[tile % 2][threadIdx.x % 2].y, x[2 * tile + threadIdx.x % 2].y);
      if (kFlaw != kNeverEmpty && kFlaw != kEarlyRelease) arrive(&empty[tile % 2]);
    }
  }
}

// proved
WP_CLAIM_THREADS(ring_of_bulk_copies, 64, const uint4* x) { ring<kNone>(x, 5); }

// proved
WP_CLAIM_THREADS(ring_of_any_length, 64, const uint4* x, unsigned tiles) {
  WP_ASSUME(tiles <= 3);
  ring<kNone, false>(x, tiles);
}

// refuted, race: asynchronous write
WP_CLAIM_THREADS(parity_is_not_flipped, 64, const uint4* x) { ring<kSameParity>(x, 3); }

// refuted, barrier: can never end: it lacks
WP_CLAIM_THREADS(slots_are_not_given_back, 64, const uint4* x) { ring<kNeverEmpty>(x, 3); }

// refuted, barrier: expects more bytes
WP_CLAIM_THREADS(too_many_bytes_are_expected, 64, const uint4* x) { ring<kManyBytes>(x, 1); }

// refuted, race: expects fewer bytes
WP_CLAIM_THREADS(too_few_bytes_are_expected, 64, const uint4* x) { ring<kFewBytes>(x, 1); }

// refuted, race: asynchronous write
WP_CLAIM_THREADS(a_slot_is_given_back_too_soon, 64, const uint4* x) { ring<kEarlyRelease, false>(x, 3); }

// refuted, race: a race on
WP_CLAIM_THREADS(used_before_it_is_initialised, 64, const uint4* x) { ring<kNoSync>(x, 1); }

#define BARRIER_FOR(count)               \
  __shared__ Barrier b;                  \
  __shared__ unsigned value;             \
  if (threadIdx.x == 0) init(&b, count); \
  __syncthreads()

// proved
WP_CLAIM_THREADS(copies_are_tracked, 2, const unsigned* x) {
  BARRIER_FOR(2);
  if (threadIdx.x == 0) copy4(&value, x), track_copies(&b);
  wait_for_state(&b, arrive(&b));
  WP_ASSERT_EQ(value, x[0]);
}

// refuted, race: asynchronous write
WP_CLAIM_THREADS(an_arrival_does_not_wait_for_copies, 2, const unsigned* x) {
  BARRIER_FOR(2);
  if (threadIdx.x == 0) copy4(&value, x);
  wait_for_state(&b, arrive(&b));
  WP_ASSERT_EQ(value, x[0]);
}

// refuted, barrier: precedes none of the arrivals
WP_CLAIM_THREADS(copies_are_tracked_too_late, 2, const unsigned* x) {
  BARRIER_FOR(1);
  if (threadIdx.x == 0) copy4(&value, x), arrive(&b), track_copies(&b);
  wait(&b, 0);
  WP_ASSERT_EQ(value, x[0]);
}

// refuted, barrier: more arrivals than its count
WP_CLAIM_THREADS(the_count_is_too_small, 3) {
  BARRIER_FOR(2);
  arrive(&b);
  wait(&b, 0);
}

// refuted, barrier: next phase may end before this wait
WP_CLAIM_THREADS(a_waiter_is_overtaken, 2) {
  BARRIER_FOR(1);
  if (threadIdx.x == 0) arrive(&b);
  wait(&b, 0);
  if (threadIdx.x == 0) arrive(&b);
}

// proved
WP_CLAIM_THREADS(a_thread_drops_out, 3) {
  BARRIER_FOR(3);
  if (threadIdx.x == 0) {
    value = 7;
    return arrive_and_drop(&b);
  }
  for (int phase = 0; phase < 2; ++phase) wait_for_state(&b, arrive(&b));
  WP_ASSERT_EQ(value, 7u);
}

// refuted, race: a race on
WP_CLAIM_THREADS(a_relaxed_arrival_releases_nothing, 2) {
  BARRIER_FOR(1);
  if (threadIdx.x == 0) value = 7, arrive_relaxed(&b);
  wait(&b, 0);
  WP_ASSERT_EQ(value, 7u);
}

// proved
WP_CLAIM_THREADS(a_fence_makes_it_release, 2) {
  BARRIER_FOR(1);
  if (threadIdx.x == 0) value = 7, __threadfence_block(), arrive_relaxed(&b);
  wait(&b, 0);
  WP_ASSERT_EQ(value, 7u);
}

// proved
WP_CLAIM_THREADS(one_try_and_then_a_wait, 2) {
  BARRIER_FOR(1);
  if (threadIdx.x == 0) value = 7, arrive(&b);
  if (!try_wait(&b, 0)) wait(&b, 0);
  WP_ASSERT_EQ(value, 7u);
}

// refuted, race: a race on
WP_CLAIM_THREADS(one_try_is_no_wait, 2) {
  BARRIER_FOR(1);
  if (threadIdx.x == 0) value = 7, arrive(&b);
  try_wait(&b, 0);
  WP_ASSERT_EQ(value, 7u);
}

// unknown: what a waiting loop has changed
WP_CLAIM_THREADS(tries_are_not_counted, 2) {
  BARRIER_FOR(1);
  unsigned tries = 0;
  if (threadIdx.x == 0) arrive(&b);
#pragma unroll 1
  while (!try_wait(&b, 0)) ++tries;
  WP_ASSERT(tries < 5);
}

// refuted, barrier: can never end
WP_CLAIM_THREADS(the_input_decides_who_arrives, 4, unsigned count) {
  BARRIER_FOR(4);
  if (threadIdx.x < count) arrive(&b);
  wait(&b, 0);
}

// refuted, unset: not initialised
WP_CLAIM(a_store_ends_a_barrier) {
  BARRIER_FOR(1);
  *(volatile Barrier*)&b = 0;
  arrive(&b);
}

// proved
WP_CLAIM_THREADS(a_warp_waits_for_its_lane, 96) {
  BARRIER_FOR(1);
  if (threadIdx.x == 0) wait(&b, 0);
  __syncwarp();
  if (threadIdx.x >= 32) sync_at(1);
  if (threadIdx.x == 64) value = 7, arrive(&b);
  if (threadIdx.x < 32) WP_ASSERT_EQ(value, 7u);
}

#define FLAG                          \
  __shared__ unsigned flag, data[4];  \
  if (threadIdx.x == 0) flag = 0;     \
  __syncthreads()

template <bool kReleases, bool kAcquires>
INLINE void hand_over() {
  FLAG;
  if (threadIdx.x == 1) {
    data[0] = 7;
    kReleases ? store_release(&flag, 1) : store_relaxed(&flag, 1);
  } else {
    while (!(kAcquires ? load_acquire(&flag) : load_relaxed(&flag))) continue;
    WP_ASSERT_EQ(data[0], 7u);
  }
}

// proved
WP_CLAIM_THREADS(release_and_acquire, 3) { hand_over<true, true>(); }

// refuted, race: a race on
WP_CLAIM_THREADS(no_release, 3) { hand_over<false, true>(); }

// refuted, race: a race on
WP_CLAIM_THREADS(no_acquire, 3) { hand_over<true, false>(); }

// proved
WP_CLAIM_THREADS(a_volatile_flag_between_fences, 2) {
  FLAG;
  volatile unsigned* signal = &flag;
  if (threadIdx.x == 1) data[0] = 7, __threadfence_block(), *signal = 1;
  while (!*signal) continue;
  __threadfence_block();
  WP_ASSERT_EQ(data[0], 7u);
}

// proved
WP_CLAIM_THREADS(one_look_at_a_flag, 2) {
  FLAG;
  if (threadIdx.x == 1) data[0] = 7, store_release(&flag, 1);
  else if (load_acquire(&flag)) WP_ASSERT_EQ(data[0], 7u);
}

// refuted, assertion
WP_CLAIM_THREADS(a_flag_may_not_be_set_yet, 2) {
  FLAG;
  if (threadIdx.x == 1) store_release(&flag, 1);
  else WP_ASSERT_EQ(load_acquire(&flag), 1u);
}

template <unsigned kAwaited>
INLINE void count_to() {
  FLAG;
  data[threadIdx.x] = threadIdx.x;
  count_release(&flag);
  while (load_acquire(&flag) < kAwaited) continue;
  WP_ASSERT_EQ(data[threadIdx.x ^ 1], threadIdx.x ^ 1);
}

// proved
WP_CLAIM_THREADS(a_counter_as_a_barrier, 4) { count_to<4>(); }

// unknown: how many writes an atomic load misses
WP_CLAIM_THREADS(the_counter_stops_short, 4) { count_to<3>(); }

// refuted, barrier: may wait for ever
WP_CLAIM_THREADS(the_counter_never_gets_there, 4) { count_to<5>(); }

// The waiting thread may see its own store, which tells it nothing of the other's equal one.
// unsupported: may matter
WP_CLAIM_THREADS(a_flag_that_is_also_set_plainly, 64, unsigned x) {
  __shared__ unsigned flag, data;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) data = x, store_release(&flag, 1);
  __syncwarp();
  if (threadIdx.x == 32) {
    flag = 1;
    while (load_acquire(&flag) != 1) {}
    WP_ASSERT_EQ(data, x);
  }
}
