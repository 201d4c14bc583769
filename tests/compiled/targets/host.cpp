// What only host code has: the real standard library, exceptions, and variables that start at run time.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <warpproof.cuh>

// proved
WP_CLAIM(standard_library, uint8_t a, uint8_t b, uint8_t c) {
  std::array<uint8_t, 3> values{a, b, c};
  const auto [least, greatest] = std::minmax({a, b, c});
  WP_ASSERT(least <= b && b <= greatest && *std::max_element(values.begin(), values.end()) == greatest);
  WP_ASSERT_EQ(std::accumulate(values.begin(), values.end(), 0), a + b + c);
  WP_ASSERT(std::bit_ceil(unsigned(a)) >= a && std::optional<int>(a).value_or(-1) == a);
  WP_ASSERT_EQ((values == std::array<uint8_t, 3>{c, b, a}), a == c);
}

// refuted, assertion
WP_CLAIM(memcmp_gives_only_a_sign, uint8_t a) {
  const uint8_t x[3] = {1, a, 0}, y[3] = {1, 0, 0};
  volatile size_t size = 3;
  WP_ASSERT(std::memcmp(x, y, size) <= 255);
}

// refuted, undefined: zeros of zero
WP_CLAIM(trailing_zeros_of_zero, uint32_t a) { WP_ASSERT(__builtin_ctz(a) <= 32); }

int sign_of(int x) {
  if (x < 0) return -1;
  if (x > 0) return 1;
}

// refuted, undefined: without returning
WP_CLAIM(missing_return, int x) { WP_ASSERT(sign_of(x) != 0); }

// proved
WP_CLAIM(wide_division, uint64_t a) { WP_ASSERT(((unsigned __int128)a << 64) / 4 == (unsigned __int128)a << 62); }

// proved
WP_CLAIM(exact_library_functions, float x) {
  WP_ASSUME(x >= 0 && x < 1000);
  WP_ASSERT(std::floor(x) <= x && std::ceil(x) >= x && std::fabs(-x) == x && !std::isnan(x));
}

// unknown: the result of exp
WP_CLAIM(inexact_library_function, float x) {
  WP_ASSUME(x >= 0 && x < 1);
  WP_ASSERT(std::exp(x) >= 1);
}

// refuted, assertion
WP_CLAIM(product_may_fuse, float a, float b) {
  WP_ASSUME(a > 1 && a < 2 && b > 1 && b < 2);
  const float product = a * b;
  WP_ASSERT(a * b - product == 0);
}

// proved
WP_CLAIM(atomics_on_a_local, unsigned x) {
  std::atomic<unsigned> counter{x};
  unsigned expected = x + 2;
  WP_ASSERT(counter.fetch_add(2) == x && counter.compare_exchange_strong(expected, 9) && counter.load() == 9);
}

struct Shape { virtual unsigned corners() const = 0; };
struct Triangle : Shape { unsigned corners() const override { return 3; } };
struct Square : Shape { unsigned corners() const override { return 4; } };

// proved
WP_CLAIM(virtual_calls, bool square) {
  const Triangle a;
  const Square b;
  WP_ASSERT_EQ((square ? static_cast<const Shape&>(b) : a).corners(), 3u + square);
}

inline unsigned checked_half(unsigned n) {
  if (n % 2) throw std::invalid_argument("odd");
  return n / 2;
}

// proved
WP_CLAIM(exception_that_is_not_thrown, unsigned n) { WP_ASSERT_EQ(checked_half(n & ~1u), n >> 1); }

// unsupported: exception
WP_CLAIM(exception_that_is_caught, unsigned n) {
  try {
    WP_ASSERT(checked_half(n) == n / 2);
  } catch (...) {
  }
}

unsigned from_the_environment();
static const unsigned kSetAtStart = from_the_environment();

// unknown: kSetAtStart
WP_CLAIM(variable_that_a_constructor_sets) { WP_ASSERT(kSetAtStart == 0); }

// unsupported: x86_fp80
WP_CLAIM(long_double, double x) { WP_ASSERT(x != x || (long double)x * 3 >= -HUGE_VALL); }

namespace counting { void count(int* calls) noexcept asm("exp10"); }

// unsupported: takes a pointer
WP_CLAIM(another_function_with_a_library_name) {
  int calls = 0;
  counting::count(&calls);
  WP_ASSERT(calls == 0);
}

extern "C" __attribute__((noinline)) float erfcf(float) noexcept { return 7; }

// proved
WP_CLAIM(own_function_with_a_library_name, float x) { WP_ASSERT_EQ(erfcf(x), 7.0f); }
