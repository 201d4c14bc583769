// Host functions are compiled for the device. A claim is proved only where the host does the same.
// This file is also compiled by nvcc, with only the optimised build asked for.
#include <cassert>
#include <warpproof.cuh>

struct LowBits {
  unsigned long long mask;
  __host__ explicit LowBits(unsigned count) : mask{(1ull << count) - 1} {}
};

// proved
WP_CLAIM(shift_in_range, unsigned count) {
  WP_ASSUME(count < 64);
  WP_ASSERT_EQ(__popcll(LowBits(count).mask), count);
}

// unsupported: shifts by its operand's width
WP_CLAIM(shift_by_the_width, unsigned count) {
  WP_ASSUME(count <= 64);
  WP_ASSERT_EQ(__popcll(LowBits(count).mask), count);
}

__host__ __device__ __forceinline__ unsigned shifted(unsigned x, unsigned count) { return x >> count; }
__host__ __forceinline__ unsigned shifted_on_the_host(unsigned x, unsigned count) { return shifted(x, count); }

// unsupported: shifts by its operand's width
WP_CLAIM(shift_in_an_inlined_helper, unsigned x, unsigned count) {
  WP_ASSUME(count == 32);
  WP_ASSERT_EQ(shifted_on_the_host(x, count), 0);
}

// proved
WP_CLAIM(the_same_helper_on_the_device, unsigned x, unsigned count) {
  WP_ASSUME(count == 32);
  WP_ASSERT_EQ(shifted(x, count), 0);
}

struct Later {
  __host__ static wp::uwide power(unsigned exponent);
};
wp::uwide Later::power(unsigned exponent) { return wp::uwide(1) << exponent; }

// proved
WP_CLAIM(shift_of_128_bits, unsigned exponent) {
  WP_ASSUME(exponent < 128);
  WP_ASSERT(Later::power(exponent) != 0);
}

// unsupported: shifts by its operand's width
WP_CLAIM(shift_past_128_bits_in_a_function_defined_later, unsigned exponent) {
  WP_ASSUME(exponent <= 128);
  WP_ASSERT(Later::power(exponent) != 3);
}

__host__ int ratio(int a, int b) { return a / b; }

// unsupported: traps on the host
WP_CLAIM(division_that_overflows, int a, int b) {
  WP_ASSUME(b != 0);
  WP_ASSERT(ratio(a, b) | 1);
}

// proved
WP_CLAIM(division_by_a_positive_number, int a, int b) {
  WP_ASSUME(b > 0);
  WP_ASSERT(ratio(a, b) | 1);
}

__host__ int whole(float x) { return x; }

// unsupported: converts a float
WP_CLAIM(conversion_saturates, float x) {
  WP_ASSUME(x > 1);
  WP_ASSERT(whole(x) > 0);
}

// proved
WP_CLAIM(conversion_in_range, float x) {
  WP_ASSUME(x > 1 && x < 2147483648.0f);
  WP_ASSERT(whole(x) > 0);
}

__host__ float logarithm(float x) { return log2f(x); }

// unsupported: calls a math function
WP_CLAIM(math_library, float x) {
  WP_ASSUME(x == 8);
  WP_ASSERT(logarithm(x) != 0);
}

#ifdef __CUDA_ARCH__
constexpr int kStep = 1;
#else
constexpr int kStep = 2;
#endif
__host__ __device__ inline unsigned stepped(unsigned x) { return x + kStep; }
__host__ unsigned stepped_on_the_host(unsigned x) { return stepped(x); }

// unsupported: depends on __CUDA_ARCH__
WP_CLAIM(constant_that_depends_on_the_side, unsigned x) { WP_ASSERT_EQ(stepped_on_the_host(x), x + 1); }

// proved
WP_CLAIM(the_same_constant_on_the_device, unsigned x) { WP_ASSERT_EQ(stepped(x), x + 1); }

__host__ bool is_exact_as_a_double(unsigned long long x) { return static_cast<long double>(x) == double(x); }

// unsupported: uses long double
WP_CLAIM(long_double, unsigned long long x) { WP_ASSERT(is_exact_as_a_double(x)); }

#define DEFINE_BIT(name) __host__ unsigned name(unsigned n) { return 1u << n; }
DEFINE_BIT(bit)

// unsupported: shifts by its operand's width
WP_CLAIM(function_made_by_a_macro, unsigned n) { WP_ASSERT(bit(n) != 3); }

namespace {
static __host__ unsigned checked_half(unsigned n) {
  assert(n % 2 == 0);
  return n / 2;
}
}  // namespace

// proved
WP_CLAIM(static_function_is_the_same_on_both_sides, unsigned n) { WP_ASSERT_EQ(checked_half(n << 1), n << 1 >> 1); }

// unsupported: depends on __CUDA_ARCH__
WP_CLAIM(true_on_the_host_alone_is_not_refuted, unsigned x) { WP_ASSERT_EQ(stepped_on_the_host(x), x + 2); }

// refuted, assertion
WP_CLAIM(false_on_both_sides, unsigned count) { WP_ASSERT(LowBits(count).mask != 7); }

template <class T> __host__ __device__ unsigned long long low_bits(T count) { return LowBits(count).mask; }

// unsupported: shifts by its operand's width
WP_CLAIM(host_function_behind_a_template, unsigned count) { WP_ASSERT(low_bits(count) != 2); }

using Extended = long double;

__host__ bool is_exact_by_another_name(unsigned long long x) { return Extended(x) == double(x); }

// unsupported: uses long double
WP_CLAIM(long_double_by_another_name, unsigned long long x) { WP_ASSERT(is_exact_by_another_name(x)); }

__host__ long nearest(float x) { return lrintf(x); }

// unsupported: converts a float that its integer type cannot hold
WP_CLAIM(lrint_saturates_on_the_device_alone, float x) { WP_ASSERT(!(x > 1) || nearest(x) > 0); }

// proved
WP_CLAIM(lrint_in_range, float x) { WP_ASSERT(!(x > 1 && x < 1000) || nearest(x) > 0); }
