// Euclid's algorithm for every pair of 32 or 64 bits, by two lemmas and an invariant.
// With DeepGEMM's include folder on the -I path, the function is its constexpr_gcd, a recursion.
#include <cstdint>
#include <warpproof.cuh>

#if __has_include(<deep_gemm/common/math.cuh>)
#include <deep_gemm/common/math.cuh>
#define GCD deep_gemm::math::constexpr_gcd
#else
template <class T>
__device__ T euclid(T x, T y) {
  while (y != 0) {
    const T rest = x % y;
    x = y, y = rest;
  }
  return x;
}
#define GCD euclid
#endif

// Every k but 0 divides its multiples.
WP_CLAIM_TYPES(multiple_leaves_nothing, (uint32_t, uint64_t), 1, T x, T k, T factor) {
  WP_ASSUME(k != 0 && x == wp::uwide(k) * factor);
  WP_ASSERT(x % k == 0);
}

// A divisor of y divides x if and only if it divides x % y.
WP_CLAIM_TYPES(step_keeps_divisors, (uint32_t, uint64_t), 1, T x, T y, T k) {
  WP_ASSUME(k != 0 && y != 0 && y % k == 0);
  const T rest = x % y, multiples = x / y * (y / k);
  WP_USE(multiple_leaves_nothing<T>, rest, k, x / k - multiples);
  WP_USE(multiple_leaves_nothing<T>, x, k, rest / k + multiples);
  WP_ASSERT_EQ(x % k == 0, rest % k == 0);
}

// It ends, and the divisors of its result are exactly the common divisors. So the result is the greatest of them.
WP_CLAIM_TYPES(gcd_is_the_gcd, (uint32_t, uint64_t), 1, T a, T b, T k) {
  WP_ASSUME(k != 0);
  const bool common = a % k == 0 && b % k == 0;
  WP_INVARIANT(
      [&](T x, T y) {
        WP_USE(step_keeps_divisors<T>, x, y, k);
        return (x % k == 0 && y % k == 0) == common && (x == 0 && y == 0) == (a == 0 && b == 0);
      },
      [](T, T y) { return y; });
  const T g = GCD(a, b);
  WP_ASSERT_EQ(g % k == 0, common);
  WP_ASSERT_EQ(g == 0, a == 0 && b == 0);
}
