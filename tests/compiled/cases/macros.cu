// What warpproof.cuh promises. This file is also compiled with fast math, and by nvcc.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <warpproof.cuh>

template <class A, class B> __device__ A first(A a, B) { return a; }

// proved
WP_CLAIM(first, int a) { WP_ASSERT_EQ(first<int, char>(a, 0), a); }

// refuted, assertion
WP_CLAIM(nan_is_not_equal_to_itself, float x) { WP_ASSERT_EQ(x, x); }

// proved
WP_CLAIM(nan_has_its_own_bits, float x, __half2 pair, uint4 quad) {
  WP_ASSERT_SAME_BITS(x, __float_as_uint(x));
  WP_ASSERT_SAME_BITS(pair, pair);
  WP_ASSERT_SAME_BITS(quad, make_uint4(quad.x, quad.y, quad.z, quad.w));
}

// proved
WP_CLAIM(zeros_are_equal) { WP_ASSERT_EQ(0.0f, -0.0); }

// refuted, assertion
WP_CLAIM(zeros_differ_in_bits) { WP_ASSERT_SAME_BITS(0.0f, -0.0f); }

// refuted, assertion
WP_CLAIM(subnormal_is_not_zero, unsigned bits) {
  WP_ASSUME(bits < 16);
  WP_ASSERT_EQ(__uint_as_float(bits), 0);
}

// refuted, assertion
WP_CLAIM(subnormal_is_not_zero_as_a_double, unsigned bits) {
  WP_ASSUME(bits < 16);
  WP_ASSERT_EQ(0.0, __uint_as_float(bits));
}

// refuted, assertion
WP_CLAIM(subnormal_bfloat_is_not_zero, unsigned short bits) {
  WP_ASSUME(bits < 16);
  WP_ASSERT_EQ(__ushort_as_bfloat16(bits), __ushort_as_bfloat16(0));
}

// refuted, assertion
WP_CLAIM(wide_side_is_not_cut_short, unsigned a) { WP_ASSERT_EQ(a, a + (1ull << 32)); }

// refuted, assertion
WP_CLAIM(condition_is_not_cut_short, unsigned long long a) {
  WP_ASSUME(a << 32);
  WP_ASSERT(a == 0);
}

// proved
WP_CLAIM(wide_arithmetic_is_exact, unsigned long long a, unsigned long long b) {
  WP_ASSERT_EQ((a & b) + ((a ^ b) >> 1), (wp::uwide(a) + b) >> 1);
}

// proved
WP_CLAIM(wide_division, unsigned long long a, short b) {
  WP_ASSERT_EQ(wp::quotient(wp::uwide(a) << 64, 1ull << 63), wp::uwide(a) * 2);
  WP_ASSERT_EQ(wp::remainder(wp::wide(b), 4), b % 4);
}

// refuted, undefined: division by zero
WP_CLAIM(wide_division_by_zero, unsigned a) { WP_ASSERT(wp::quotient(wp::uwide(0), a) == 0); }

enum class Mode : unsigned char { kOff, kOn };

// refuted, assertion
WP_CLAIM(enum_takes_any_value, Mode mode) { WP_ASSERT(mode == Mode::kOff || mode == Mode::kOn); }

struct HostMade {
  unsigned half;
  __host__ explicit HostMade(unsigned n) : half(n / 2) {}
};

// proved
WP_CLAIM(host_constructor_runs_too, unsigned n) { WP_ASSERT_EQ(HostMade(n).half, n >> 1); }

// proved
WP_CLAIM_TYPES(complement_twice, (unsigned char, long long), 1, T a) { WP_ASSERT_EQ(T(~T(~a)), a); }

// proved
WP_CLAIM_SIZES(block_has_its_size, (1, 3), (N) * 32) { WP_ASSERT_EQ(blockDim.x, 32u * N); }

// refuted, assertion
WP_CLAIM(negative_double_may_equal_zero, unsigned long long bits) {
  WP_ASSERT(__longlong_as_double(bits | 1ull << 63) != 0.0);
}

// refuted, assertion: only four fit
WP_CLAIM(message_is_shown, unsigned count) { WP_ASSERT(count <= 4, "only four fit"); }

struct Token {
  unsigned low : 1, rest : 31;
  Token(const Token&) = delete;
  __device__ explicit Token(unsigned x) : low(x), rest(x >> 1) {}
  __device__ explicit operator bool() { return rest; }
};

// proved
WP_CLAIM(conditions_of_any_type, unsigned x) {
  Token token(x);
  WP_ASSUME(token.low);
  WP_ASSUME(token);
  WP_ASSERT(Token(x), "a message");
  WP_ASSERT(first<unsigned, int>(x, 0) >= 3, x & 4 ? "one" : "another");
}

// proved
WP_CLAIM(wide_division_takes_the_common_type, int a) {
  WP_ASSERT(wp::remainder(wp::wide(a), wp::uwide(4)) == (a & 3));
  WP_ASSERT(wp::quotient(wp::wide(a), 2ull) == a / 2);
}

// refuted, undefined: not a power of two
WP_CLAIM_THREADS(shuffle_of_width_24, 32, float x) { WP_ASSERT_SAME_BITS(__shfl_down_sync(~0u, x, 1, 24), x); }

// refuted, undefined: not a power of two
WP_CLAIM_THREADS(shuffle_of_halves_of_width_64, 32, __half2 x) { WP_ASSERT_SAME_BITS(__shfl_xor_sync(~0u, x, 1, 64), x); }

// proved
WP_CLAIM_THREADS(shuffle_of_any_legal_width, 32, long long x, unsigned k) {
  WP_ASSERT_EQ(__shfl_sync(~0u, x, 0, 32 >> k % 6), x);
}
