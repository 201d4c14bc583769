// Faults that the compiler warns of and then folds away. Each touches only the claims that reach it.
#include <warpproof.cuh>

__device__ __forceinline__ unsigned checksum(unsigned byte) {
  unsigned sum;
  return sum * 31 + byte;
}

// unsupported: "sum" is used before its value is set
WP_CLAIM(unset_in_an_inlined_function, unsigned byte) { WP_ASSERT(checksum(byte) | 1); }

// proved
WP_CLAIM(unset_where_no_input_goes, unsigned byte) {
  WP_ASSUME(byte < 256);
  if (byte >= 256) byte = checksum(byte);
  WP_ASSERT(byte < 256);
}

// unsupported: "seen" is used before its value is set
WP_CLAIM(unset_in_a_condition, unsigned x) {
  bool seen;
  if (seen) WP_ASSERT(x == 0);
  WP_ASSERT(true);
}

__device__ __forceinline__ int sign(int x) {
  if (x > 0) return 1;
  if (x < 0) return -1;
}

// refuted, unset
WP_CLAIM(missing_return_is_reached, int x) { WP_ASSERT(sign(x) != 0); }

// proved
WP_CLAIM(missing_return_is_not_reached, int x) {
  WP_ASSUME(x != 0);
  WP_ASSERT(sign(x) != 0);
}

// unsupported: shift count is too large
WP_CLAIM(constant_shift_out_of_range, unsigned x) {
  const unsigned high = (x << 32) * 2;
  WP_ASSERT_EQ(high & 1, 0);
}

// proved
WP_CLAIM(harmless_warning, unsigned x) {
  int unused;
  WP_ASSERT(x >= 0u);
}

// unsupported: "total" is used before its value is set
WP_CLAIM(only_the_first_use_is_warned_of, unsigned x) {
  unsigned total;
  WP_ASSUME(x != 7);
  if (x == 7)
    x = total;
  WP_ASSERT_EQ(total * 10 + x, x);
}

struct Pair { int first, second; };

// refuted, unset
WP_CLAIM(optimiser_folds_a_comparison_with_an_unset_field, int x) {
  Pair pair;
  pair.first = x;
  WP_ASSERT_EQ(pair.second, 0);
}

// refuted, unset
WP_CLAIM(optimiser_folds_a_comparison_that_it_warns_of) {
  int never_set;
  WP_ASSERT_EQ(never_set, 0);
}

// refuted, assertion
WP_CLAIM(failure_beside_an_unset_field, int x) {
  Pair pair;
  pair.first = x;
  WP_ASSERT(x != 3 && (x != 4 || pair.second == 0 || pair.second != 0));
}
