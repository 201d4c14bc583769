// Division by other means, and sums inside a register.
#include <warpproof.cuh>
using u8 = unsigned char;
using u64 = unsigned long long;

// proved
WP_CLAIM(restoring_division, unsigned n, unsigned d) {
  WP_ASSUME(d != 0);
  unsigned quotient = 0;
  u64 rest = 0;
  for (int i = 31; i >= 0; --i) {
    rest = rest << 1 | (n >> i & 1);
    if (rest >= d) rest -= d, quotient |= 1u << i;
  }
  WP_ASSERT_EQ(quotient, n / d);
  WP_ASSERT_EQ(rest, u64(n % d));
}

// proved
WP_CLAIM(division_by_a_shifted_divisor, unsigned n, unsigned d) {
  WP_ASSUME(d != 0);
  unsigned rest = n;
  for (int i = 31; i >= 0; --i)
    if (rest >> i >= d) rest -= d << i;
  WP_ASSERT_EQ(rest, n % d);
}

// refuted, assertion
WP_CLAIM(division_that_drops_its_carry, unsigned high, unsigned d) {
  WP_ASSUME(high < d && d <= 0x80000001);
  unsigned rest = high;
  for (int i = 0; i < 8; ++i) {
    rest <<= 1;
    if (rest >= d) rest -= d;
  }
  WP_ASSERT_EQ(u64(rest), (u64(high) << 8) % d);
}

// A reciprocal that is rounded down, from a loop whose length depends on the divisor. The greatest dividend cannot be
// raised by one, and need not be: a divisor of it never takes this way.
// proved
WP_CLAIM(reciprocal_from_a_loop, unsigned n, unsigned d) {
  WP_ASSUME(d > 256 && d < 2048 && (d & (d - 1)) != 0);
  const int shift = 31 - __clz(d);
  unsigned reciprocal = 0, rest = 1;
  for (int i = 0; i < 32 + shift; ++i) {
    reciprocal <<= 1, rest <<= 1;
    if (rest >= d) rest -= d, ++reciprocal;
  }
  const bool rounds_up = d - rest <= 1u << shift;
  WP_ASSERT_EQ(__umulhi(rounds_up || n == ~0u ? n : n + 1, reciprocal + rounds_up) >> shift, n / d);
}

// The multiplier is 1 at the end of the range, and large just below it.
// proved
WP_CLAIM(divider_up_to_a_power_of_two, unsigned n, unsigned d) {
  WP_ASSUME(n < 1u << 31 && d > 1u << 30 && d <= 1u << 31);
  const unsigned multiplier = unsigned((((1ull << 31) - d) << 32) / d + 1);
  WP_ASSERT_EQ((__umulhi(n, multiplier) + n) >> 31, n / d);
}

// proved
WP_CLAIM(ceiling_against_128_bits, u64 a, u64 b) {
  WP_ASSUME(b != 0);
  WP_ASSERT_EQ(wp::wide(a == 0 ? 0 : (a - 1) / b + 1), wp::quotient(wp::wide(a) + b - 1, b));
}

// proved
WP_CLAIM(division_of_128_bits, long long a, long long b) {
  WP_ASSUME(b != 0);
  const wp::wide x = wp::wide(a) << 40, y = b;
  WP_ASSERT(x / y == wp::quotient(x, y) && x % y == wp::remainder(x, y));
  const wp::uwide u = x, v = y;
  WP_ASSERT(u / v == wp::quotient(u, v) && u % v == wp::remainder(u, v));
}

// refuted, undefined: division by zero
WP_CLAIM(division_of_128_bits_by_zero, u64 a, u64 b) { WP_ASSERT(((wp::uwide(a) << 64) + a) / b != 5); }

__device__ u64 bits_in_each_byte(u64 x) {
  x = (x & 0x5555555555555555) + (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
  return (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
}

// proved
WP_CLAIM(hamming_distance, u64 a, u64 b) {
  int distance = 0;
  for (int i = 0; i < 64; ++i) distance += (a >> i & 1) != (b >> i & 1);
  WP_ASSERT_EQ(int(bits_in_each_byte(a ^ b) * 0x0101010101010101 >> 56), distance);
}

// proved
WP_CLAIM(eight_decimal_digits, u64 x) {
  unsigned number = 0;
  for (int i = 0; i < 64; i += 8) {
    WP_ASSUME(u8(x >> i) < 10);
    number = number * 10 + u8(x >> i);
  }
  const u64 pairs = x * (10 << 8 | 1) >> 8 & 0x00ff00ff00ff00ff, fours = pairs * (100 << 16 | 1) >> 16 & 0x0000ffff0000ffff;
  WP_ASSERT_EQ(unsigned(fours * (10000ull << 32 | 1) >> 32), number);
}

__device__ unsigned by_a_reciprocal(unsigned n, unsigned d) {
  const int shift = 32 - __clz(d - 1);
  return (__umulhi(n, unsigned((((1ull << shift) - d) << 32) / d + 1)) + n) >> shift;
}

// proved
WP_CLAIM(three_dividers_in_a_row, unsigned n, unsigned a, unsigned b, unsigned c) {
  WP_ASSUME(n < 1u << 31 && a >= 1 && a <= 1024 && b >= 1 && b <= 1024 && c >= 1 && c <= 1024);
  WP_ASSERT_EQ(by_a_reciprocal(by_a_reciprocal(by_a_reciprocal(n, a), b), c), n / a / b / c);
}
