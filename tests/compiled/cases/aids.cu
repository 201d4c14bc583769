// Lemmas, case splits and invariants. A wrong one gives unknown or a true counterexample, and never a proof.
#include <warpproof.cuh>

#ifdef __CUDACC__
#define DEVICE __host__ __device__
#else
#define DEVICE
#endif

// ---- Loops

DEVICE unsigned count_down(unsigned a, unsigned b, unsigned rare = 0) {
#pragma unroll 1
  while (b != 0) a ^= b == rare, a ^= b ^ (b - 1), --b;
  return a;
}

// proved
WP_CLAIM(a_loop_of_any_length, unsigned a, unsigned b) {
  WP_INVARIANT([&](unsigned x, unsigned y) { return (x ^ y) == (a ^ b); }, [](unsigned, unsigned y) { return y; });
  WP_ASSERT_EQ(count_down(a, b), a ^ b);
}

// unknown: does not keep the invariant
WP_CLAIM(a_fault_in_a_late_iteration, unsigned a, unsigned b) {
  WP_ASSUME(b == 1 || b > 2000000);
  WP_INVARIANT([&](unsigned x, unsigned y) { return (x ^ y) == (a ^ b); }, [](unsigned, unsigned y) { return y; });
  WP_ASSERT_EQ(count_down(a, b, 1000000), a ^ b);
}

// refuted, assertion
WP_CLAIM(a_fault_in_an_early_iteration, unsigned a, unsigned b) {
  WP_INVARIANT([&](unsigned x, unsigned y) { return (x ^ y) == (a ^ b); }, [](unsigned, unsigned y) { return y; });
  WP_ASSERT_EQ(count_down(a, b, 3), a ^ b);
}

// unknown: does not hold when the loop starts
WP_CLAIM(an_invariant_that_is_false, unsigned a, unsigned b) {
  WP_ASSUME(a < 4 && b < 100);
  WP_INVARIANT([](unsigned) { return false; }, [](unsigned y) { return y; });
  WP_ASSERT_EQ(count_down(a, b), a ^ b);
}

// unknown: do not imply this
WP_CLAIM(an_invariant_that_is_too_weak, unsigned a, unsigned b) {
  WP_ASSUME(a < 4 && b < 100);
  WP_INVARIANT([](unsigned) { return true; }, [](unsigned y) { return y; });
  WP_ASSERT_EQ(count_down(a, b), a ^ b);
}

// unknown: does not hold when the loop starts
WP_CLAIM(an_assumption_in_an_invariant_assumes_nothing, unsigned a, unsigned b) {
  WP_INVARIANT([&](unsigned) { WP_ASSUME(b < 100); return b < 100; }, [](unsigned y) { return y; });
  WP_ASSERT(count_down(a, b) != (a ^ 5000));
}

// unknown: the measure does not decrease
WP_CLAIM(a_loop_that_never_ends_for_odd_numbers, unsigned n) {
  WP_INVARIANT([](unsigned) { return true; }, [](unsigned left) { return left; });
#pragma unroll 1
  while (n != 0) {
    n -= 2;
    asm volatile("");
  }
  WP_ASSERT_EQ(n, 0u);
}

// proved
WP_CLAIM(a_search_in_an_array, const int* x, int n, int wanted, int any) {
  WP_ASSUME(any >= 0 && n >= 0);
  int i = 0;
  {
    WP_INVARIANT([&](int j) { return j >= 0 && j <= n && (any >= j || x[any] != wanted); }, [&](int j) { return n - j; });
#pragma unroll 1
    while (i < n && x[i] != wanted) ++i;
  }
  if (any < i) WP_ASSERT(x[any] != wanted);
}

// proved
WP_CLAIM(a_square_root_by_bisection, unsigned short n) {
  unsigned low = 0, high = 256;
  WP_INVARIANT([&](unsigned a, unsigned b) { return a < b && b <= 256 && a * a <= n && n < b * b; },
               [](unsigned a, unsigned b) { return b - a; });
  while (high - low > 1) {
    const unsigned middle = (low + high) / 2;
    (middle * middle <= n ? low : high) = middle;
  }
  WP_ASSERT(low * low <= n && n < (low + 1) * (low + 1));
}

// unknown: do not imply this
WP_CLAIM(a_local_array_that_a_late_iteration_writes, unsigned n, unsigned place) {
  int seen[4] = {};
  {
    WP_INVARIANT([&](unsigned i) { return i <= n; }, [&](unsigned i) { return n - i; });
#pragma unroll 1
    for (unsigned i = 0; i < n; ++i) {
      if (i == 5000 && n > 6000) seen[n % 4] = 1;
    }
  }
  WP_ASSERT_EQ(seen[place % 4], 0);
}

// unknown: which an invariant cannot follow
WP_CLAIM(a_loop_that_writes_to_an_input, int* x, unsigned n) {
  x[0] = 0;
  {
    WP_INVARIANT([&](unsigned i) { return i <= n; }, [&](unsigned i) { return n - i; });
#pragma unroll 1
    for (unsigned i = 0; i < n; ++i) x[i != 5000] = 1;
  }
  WP_ASSERT_EQ(x[0], 0);
}

// ---- Recursion

DEVICE unsigned count_down_by_calls(unsigned a, unsigned b) {
  return b == 0 ? a : count_down_by_calls(a ^ b ^ (b - 1), b - 1);
}

// proved
WP_CLAIM(a_tail_recursion, unsigned a, unsigned b) {
  WP_INVARIANT([&](unsigned x, unsigned y) { return (x ^ y) == (a ^ b); }, [](unsigned, unsigned y) { return y; });
  WP_ASSERT_EQ(count_down_by_calls(a, b), a ^ b);
}

DEVICE __attribute__((noinline)) unsigned changed_on_the_way_back(unsigned b) {
  if (b == 0) return 0;
  const unsigned inner = changed_on_the_way_back(b - 1);
  return b == 5000 ? 1 : inner;
}

// unknown: changes the result of its recursive call
WP_CLAIM(a_recursion_that_is_no_tail_call, unsigned b) {
  WP_INVARIANT([](unsigned) { return true; }, [](unsigned y) { return y; });
  WP_ASSERT_EQ(changed_on_the_way_back(b), 0u);
}

// ---- Lemmas

// proved
WP_CLAIM_TYPES(a_multiple_divides, (unsigned, unsigned short), 1, T x, T k, T factor) {
  WP_ASSUME(k != 0 && x == 1ull * k * factor);
  WP_ASSERT(x % k == 0);
}

// proved
WP_CLAIM(a_lemma_is_used, unsigned x, unsigned k) {
  WP_ASSUME(k != 0);
  WP_USE(a_multiple_divides<unsigned>, x - x % k, k, x / k);
  WP_ASSERT((x - x % k) % k == 0);
}

// refuted, assertion
WP_CLAIM(a_lemma_says_nothing_outside_its_assumptions, unsigned x, unsigned k) {
  WP_ASSUME(k != 0);
  WP_USE(a_multiple_divides<unsigned>, x, k, x / k);
  WP_ASSERT(x * 0x9e3779b1u != 12345 || x % k == 0);
}

// refuted, assertion
WP_CLAIM(a_false_lemma, unsigned x) { WP_ASSERT(x != 7); }

// unknown: its lemma a_false_lemma is refuted
WP_CLAIM(a_false_lemma_is_used, unsigned x) {
  WP_USE(a_false_lemma, x);
  WP_ASSERT(x / 2 <= x);
}

// error: cannot rest on itself
WP_CLAIM(a_claim_uses_itself, unsigned x) {
  WP_USE(a_claim_uses_itself, x);
  WP_ASSERT(x != 7);
}

// refuted, assertion
WP_CLAIM(an_argument_of_a_lemma_tells_the_optimiser_nothing, unsigned x, unsigned k) {
  WP_USE(a_multiple_divides<unsigned>, x, k, x / k);
  WP_ASSERT(k != 0);
}

// ---- Cases

// proved
WP_CLAIM(each_divisor_by_itself, unsigned n, unsigned d) {
  WP_ASSUME(d >= 1 && d <= 6);
  WP_EACH_VALUE(d, 1, 5);
  WP_CASES(n < 100);
  WP_ASSERT_EQ(n / d * d + n % d, n);
}

// refuted, assertion
WP_CLAIM(a_failure_in_none_of_the_cases, unsigned x) {
  WP_CASES(x < 100, x > 0xf0000000);
  WP_ASSERT(x * 0x9e3779b1u != 12345);
}

// error: must be constants
WP_CLAIM(values_without_an_end, int x, int last) {
  WP_EACH_VALUE(x, 0, last);
  WP_ASSERT(x != 7);
}
