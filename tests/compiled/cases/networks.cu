// Sorting and selection across a warp.
#include <warpproof.cuh>
constexpr unsigned kWarp = 0xffffffff;

// By transposition, which needs a round for each lane.
template <class T>
__device__ T sorted(T v, int rounds = 32) {
  const int lane = threadIdx.x;
  for (int round = 0; round < rounds; ++round) {
    const int partner = min(max((lane ^ round) & 1 ? lane - 1 : lane + 1, 0), 31);
    const T other = __shfl_sync(kWarp, v, partner);
    v = partner > lane ? min(v, other) : max(v, other);
  }
  return v;
}

template <class T>
__device__ void check_ascending(T v) {
  WP_ASSERT(__shfl_up_sync(kWarp, v, 1) <= v);
}

// proved
WP_CLAIM_THREADS(floats_are_sorted, 32, const float* x) {
  WP_ASSUME(!isnan(x[threadIdx.x]));
  check_ascending(sorted(x[threadIdx.x]));
}

// refuted, assertion
WP_CLAIM_THREADS(sorted_a_round_early, 32, const int* x) { check_ascending(sorted(x[threadIdx.x], 31)); }

// proved
WP_CLAIM_THREADS(sorting_keeps_each_value, 32, const int* x, int value) {
  const int v = x[threadIdx.x];
  WP_ASSERT_EQ(__popc(__ballot_sync(kWarp, sorted(v) == value)), __popc(__ballot_sync(kWarp, v == value)));
}

__device__ int argmin(float v, bool first_of_equals) {
  int index = threadIdx.x;
  for (int mask = 16; mask > 0; mask /= 2) {
    const float other = __shfl_xor_sync(kWarp, v, mask);
    const int theirs = __shfl_xor_sync(kWarp, index, mask);
    if (other < v || (first_of_equals && other == v && theirs < index)) v = other, index = theirs;
  }
  return index;
}

__device__ void check_argmin(const float* x, bool first_of_equals) {
  const float v = x[threadIdx.x];
  WP_ASSUME(!isnan(v));
  float least = v;
  for (int mask = 16; mask > 0; mask /= 2) least = fminf(least, __shfl_xor_sync(kWarp, least, mask));
  WP_ASSERT_EQ(argmin(v, first_of_equals), __ffs(__ballot_sync(kWarp, v == least)) - 1);
}

// proved
WP_CLAIM_THREADS(argmin_by_shuffles_and_by_ballot, 32, const float* x) { check_argmin(x, true); }

// refuted, assertion
WP_CLAIM_THREADS(argmin_that_ignores_ties, 32, const float* x) { check_argmin(x, false); }

// proved
WP_CLAIM_THREADS(element_at_the_argmin_is_least, 32, const float* x) {
  WP_ASSUME(!isnan(x[threadIdx.x]));
  const int index = argmin(x[threadIdx.x], true);
  if (threadIdx.x == 0) {
    for (int i = 0; i < 32; ++i) WP_ASSERT(x[index] <= x[i]);
  }
}
