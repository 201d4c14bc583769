// Conflicting accesses that are no race, each with its nearest twin that is one.
#include <warpproof.cuh>
#define ME threadIdx.x

// proved
WP_CLAIM_THREADS(every_lane_stores_the_warps_sum, 32, const unsigned* x, unsigned* out) {
  *out = __reduce_add_sync(~0u, x[ME]);
}

// proved
WP_CLAIM_THREADS(every_lane_stores_a_float_that_it_computed, 4, const float* x, float* out) {
  float sum = x[ME];
  for (int step = 2; step; step /= 2) sum += __shfl_xor_sync(0xf, sum, step);
  *out = rsqrtf(sum);
}

// refuted, race
WP_CLAIM_THREADS(lanes_store_sums_that_are_one_step_short, 4, const float* x, float* out) {
  *out = x[ME] + __shfl_xor_sync(0xf, x[ME], 1);
}

template <unsigned char kByte>
__device__ void store_a_word_and_its_third_byte(unsigned* out) {
  if (ME == 0) *out = 0x44332211;
  else reinterpret_cast<unsigned char*>(out)[2] = kByte;
}

// proved
WP_CLAIM_THREADS(byte_agrees_with_the_word, 2, unsigned* out) { store_a_word_and_its_third_byte<0x33>(out); }

// refuted, race
WP_CLAIM_THREADS(byte_differs_from_the_word, 2, unsigned* out) { store_a_word_and_its_third_byte<0x11>(out); }

// proved
WP_CLAIM_THREADS(repeated_indices_mark_their_place, 4, const unsigned char* where, bool* seen) { seen[where[ME]] = true; }

// refuted, race
WP_CLAIM_THREADS(every_thread_increments_one_counter, 2, unsigned* counter) { ++*counter; }

__device__ unsigned long long load_both(const unsigned* pair) {
  unsigned long long both;
  asm volatile("ld.u64 %0, [%1];" : "=l"(both) : "l"(pair) : "memory");
  return both;
}

template <int kWritten>
__device__ void keep_the_low_half(unsigned* out) {
  alignas(8) __shared__ unsigned pair[2];
  if (ME == 0) *out = unsigned(load_both(pair));
  else pair[kWritten] = 1;
}

// proved
WP_CLAIM_THREADS(wide_load_races_in_the_half_that_is_dropped, 2, unsigned* out) { keep_the_low_half<1>(out); }

// refuted, race: this read and thread 1's write
WP_CLAIM_THREADS(wide_load_races_in_the_half_that_is_kept, 2, unsigned* out) { keep_the_low_half<0>(out); }

__device__ __noinline__ int fetch(const int* place) { return *place; }

__device__ void load_early(int* cell, int* out, unsigned keeper) {
  if (ME == 0) *cell = 7;
  int early = fetch(cell);
  __syncthreads();
  if (ME == keeper && early > 3) *out = 1;
}

// proved
WP_CLAIM_THREADS(only_the_writer_keeps_what_it_loaded, 4, int* cell, int* out) { load_early(cell, out, 0); }

// refuted, race
WP_CLAIM_THREADS(input_picks_who_keeps_what_it_loaded, 4, int* cell, int* out, unsigned keeper) {
  load_early(cell, out, keeper);
}

// refuted, race
WP_CLAIM_THREADS(racing_load_gives_an_index, 2, unsigned char* index, const int* table, int* out) {
  if (ME == 0) *out = table[*index];
  else *index = 0;
}

// refuted, race
WP_CLAIM_THREADS(racing_load_is_shuffled_to_its_user, 2, int* cell, int* out) {
  int mine = 0;
  if (ME == 0) mine = *cell;
  else *cell = 1;
  int got = __shfl_sync(3, mine, 0);
  if (ME == 1) *out = got;
}

template <bool kWaits>
__device__ void add_through_volatile(const int* x) {
  __shared__ volatile int sums[2];
  sums[ME] = 0;
  __syncwarp(3);
  sums[ME] = x[ME];
  if (kWaits) __syncwarp(3);
  WP_ASSERT_EQ(sums[0] ^ sums[1], x[0] ^ x[1]);
}

// proved
WP_CLAIM_THREADS(volatile_with_a_syncwarp, 2, const int* x) { add_through_volatile<true>(x); }

// refuted, race
WP_CLAIM_THREADS(volatile_in_place_of_a_syncwarp, 2, const int* x) { add_through_volatile<false>(x); }

template <bool kFenced>
__device__ void hand_over(int x) {
  __shared__ int letter;
  __shared__ volatile bool posted;
  if (ME == 0) posted = false;
  __syncthreads();
  if (ME == 0) {
    letter = x;
    if (kFenced) __threadfence_block();
    posted = true;
  }
  asm volatile("" ::: "memory");
  if (ME == 1 && posted) {
    if (kFenced) __threadfence_block();
    WP_ASSERT_EQ(letter, x);
  }
}

// unsupported: the order of volatile accesses
WP_CLAIM_THREADS(fenced_hand_over, 2, int x) { hand_over<true>(x); }

// unsupported: the order of volatile accesses
WP_CLAIM_THREADS(last_volatile_store_wins, 2, volatile unsigned* cell) { *cell = ME; }

// unsupported: the order of atomic operations
WP_CLAIM_THREADS(plain_load_seeds_a_compare_and_swap, 2, unsigned* cell) { atomicCAS(cell, *cell, ME); }

template <unsigned kSelector>
__device__ void pick_bytes(unsigned* word, unsigned* out) {
  if (ME == 0) *out = __byte_perm(*word, 0, kSelector);
  else reinterpret_cast<unsigned char*>(word)[3] = 1;
}

// proved
WP_CLAIM_THREADS(permute_leaves_out_the_byte_that_races, 2, unsigned* word, unsigned* out) { pick_bytes<0x4012>(word, out); }

// refuted, race
WP_CLAIM_THREADS(permute_takes_the_byte_that_races, 2, unsigned* word, unsigned* out) { pick_bytes<0x4312>(word, out); }
