// Plain C++ that every target must read alike. It is compiled for the host, for HIP and for SYCL.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define DEVICE __device__
#else
#define DEVICE
#endif
#include <assert.h>
#include <stdint.h>
#include <warpproof.cuh>

// ---- Poison

// refuted, undefined: overflows
WP_CLAIM(overflow_that_is_used, int x) { WP_ASSERT(x + 1 != x); }

// proved
WP_CLAIM(wide_shift_that_is_not_used, unsigned n) {
  const unsigned bit = 1u << n;
  WP_ASSERT((n < 32 ? bit : 1) != 0);
}

// refuted, undefined: decides a branch
WP_CLAIM(wide_shift_decides_a_branch, unsigned n, unsigned* out) {
  if (1u << n) *out = 1;
  WP_ASSERT(true);
}

// refuted, undefined: is stored
WP_CLAIM(overflow_is_stored, int x, int* out) {
  *out = x * 3;
  WP_ASSERT(true);
}

// refuted, undefined: overflows
WP_CLAIM(overflow_goes_round_a_loop, int x) {
  int total = 0;
  for (int i = 0; i < 3; ++i) total += x;
  WP_ASSERT((total & 0) == 0);
}

// refuted, undefined: division by zero
WP_CLAIM(unused_division_by_zero, unsigned a, unsigned b) {
  [[maybe_unused]] const unsigned q = a / b;
  WP_ASSERT(true);
}

// refuted, undefined: division overflows
WP_CLAIM(least_by_minus_one, int a, int b) {
  WP_ASSUME(b != 0);
  WP_ASSERT(a % b <= INT32_MAX);
}

// refuted, undefined: out of the range
WP_CLAIM(conversion_at_two_to_the_31, float x) {
  WP_ASSUME(x >= 0 && x <= 2147483648.0f);
  WP_ASSERT(int(x) >= 0);
}

// proved
WP_CLAIM(conversion_truncates_first, float x) {
  WP_ASSUME(x > -1 && x < 256);
  WP_ASSERT(uint8_t(x) == int(x));
}

// refuted, undefined: __builtin_assume
WP_CLAIM(false_promise, unsigned x) {
  __builtin_assume(x < 10);
  WP_ASSERT(x < 10);
}

// ---- What was never set

// refuted, unset
WP_CLAIM(unset_on_one_path, bool c) {
  int x;
  if (c) x = 1;
  WP_ASSERT(x == 1);
}

// refuted, unset
WP_CLAIM(array_does_not_outlive_its_iteration, unsigned index) {
  WP_ASSUME(index < 2);
  for (int i = 0; i < 2; ++i) {
    int kept[2];
    if (i == 0) kept[0] = kept[1] = 7;
    WP_ASSERT(kept[index] == 7);
  }
}

// refuted, unset
WP_CLAIM(scalar_does_not_outlive_its_iteration) {
  for (int i = 0; i < 2; ++i) {
    int kept;
    if (i == 0) kept = 7;
    WP_ASSERT(kept == 7);
  }
}

// ---- Lifetimes

DEVICE inline const unsigned& larger(const unsigned& a, const unsigned& b) { return a < b ? b : a; }

// refuted, bounds: lifetime has ended
WP_CLAIM(reference_to_a_temporary, unsigned x) {
  const unsigned& kept = larger(x / 2, 1);
  WP_ASSERT(kept != 0);
}

// refuted, bounds: lifetime has ended
WP_CLAIM(write_after_the_scope, unsigned x) {
  unsigned outer, *place = &outer;
  if (x == 9) {
    unsigned inner;
    place = &inner;
  }
  *place = 1;
  WP_ASSERT(true);
}

// proved
WP_CLAIM(a_new_life_in_each_iteration, unsigned n) {
  for (unsigned i = 0; i < n % 3; ++i) WP_ASSERT(larger(i + 1, 0) == i + 1);
}

// ---- Memory, structs and calls

struct Mixed { uint8_t tag; uint64_t wide; float real; int16_t parts[3]; };
struct Pair { int first; short second; };
struct __attribute__((packed)) Packed { uint8_t tag; uint32_t word; };
struct Fields { unsigned low : 3, middle : 20; int high : 9; };

DEVICE __attribute__((noinline)) Mixed retagged(Mixed copy) { return ++copy.tag, copy; }
DEVICE __attribute__((noinline)) Pair swapped(Pair pair) { return {pair.second, short(pair.first)}; }

// proved
WP_CLAIM(structs_are_passed_by_value, Mixed given, Pair pair) {
  const uint8_t tag = given.tag;
  const Mixed got = retagged(given);
  WP_ASSERT(given.tag == tag && got.tag == uint8_t(tag + 1) && got.wide == given.wide && got.parts[2] == given.parts[2]);
  WP_ASSERT(swapped(pair).first == pair.second);
}

// proved
WP_CLAIM(packed_members_and_bit_fields, const Packed* packed, unsigned x) {
  const uint8_t* bytes = reinterpret_cast<const uint8_t*>(packed + 1);
  WP_ASSERT_EQ(packed[1].word >> 24, unsigned(bytes[4]));
  const Fields fields{x & 7, x >> 3 & 0xfffff, -3};
  WP_ASSERT((fields.middle << 3 | fields.low) == (x & 0x7fffff) && fields.high == -3);
}

// refuted, bounds: out of bounds
WP_CLAIM(index_one_too_far, unsigned i) {
  int table[4] = {1, 2, 3, 4};
  table[i % 4] = 5;
  WP_ASSERT(table[i % 5] != -77777);
}

// refuted, bounds
WP_CLAIM(one_past_a_buffer, const int* values, unsigned count) {
  WP_BUFFER(values, count);
  WP_ASSERT((values[count] | 1) != 0);
}

// refuted, alignment: multiple of 4
WP_CLAIM(misaligned_word, const uint32_t* words) {
  WP_ASSERT((*reinterpret_cast<const uint32_t*>(reinterpret_cast<const char*>(words) + 1) | 1) != 0);
}

// refuted, undefined: overlap
WP_CLAIM(overlapping_memcpy, char* bytes) {
  __builtin_memcpy(bytes + 1, bytes, 4);
  WP_ASSERT(true);
}

// proved
WP_CLAIM(moves_and_fills_of_any_length, unsigned n, uint8_t x) {
  WP_ASSUME(n >= 2 && n <= 3);
  uint8_t bytes[5] = {1, 2, 3, 4, 5};
  __builtin_memmove(bytes + 1, bytes, n);
  WP_ASSERT(bytes[1] == 1 && bytes[2] == 2 && bytes[4] == 5);
  __builtin_memset(bytes, x, n);
  WP_ASSERT(bytes[n - 1] == x && bytes[4] == 5);
}

struct Entry { const char* name; int16_t weight; };
constexpr Entry kEntries[] = {{"ab", -2}, {"cd", 300}};

// proved
WP_CLAIM(tables_and_switches, unsigned i) {
  int wanted = 0;
  switch (i & 3) {
    case 0: case 2: wanted = 'b' - 2; break;
    default: wanted = 'd' + 300;
  }
  WP_ASSERT_EQ(kEntries[i & 1].name[1] + kEntries[i & 1].weight, wanted);
}

// refuted, assertion
WP_CLAIM(plain_assert, int x) { assert(x != 5); }

// ---- Vectors, wide integers and built-ins

using Words = uint32_t __attribute__((ext_vector_type(4)));
using Bytes = uint8_t __attribute__((ext_vector_type(16)));

// proved
WP_CLAIM(vectors, uint32_t a, uint32_t b, unsigned i) {
  Words words = {a, b, a ^ b, 9};
  words = words.wzyx + 1;
  words[i % 2 + 1] = 0;
  WP_ASSERT(words.x == 10 && words.w == a + 1 && words[i % 2 + 1] == 0);
  WP_ASSERT_EQ(__builtin_bit_cast(Bytes, words)[13], uint8_t((a + 1) >> 8));
}

// proved
WP_CLAIM(builtins, uint32_t a, uint32_t b) {
  uint32_t sum;
  WP_ASSERT_EQ(__builtin_add_overflow(a, b, &sum), uint64_t{a} + b > UINT32_MAX);
  WP_ASSERT_EQ(__builtin_bswap32(a) & 0xff, a >> 24);
  WP_ASSERT_EQ(__builtin_rotateleft32(a, b), a << (b & 31) | a >> (-b & 31));
  WP_ASSERT(a == 0 || a >> (31 - __builtin_clz(a)) == 1);
}

// ---- The macros

// vacuous
WP_CLAIM(an_assumption_alone_says_nothing, unsigned a) { WP_ASSUME(a > 1); }

// proved
WP_CLAIM_TYPES(for_each_type, (uint8_t, int64_t, bool), 1, T x, const T* y) {
  WP_ASSUME(x == y[1]);
  WP_ASSERT_SAME_BITS(y[1], x);
}

// refuted, assertion: too large
WP_CLAIM_SIZES(for_each_size, (2, 5), 1, int x) { WP_ASSERT(x < N, "too large"); }
WP_EXPECT_REFUTED(for_each_size);

// proved
WP_CLAIM(equality_keeps_subnormals_apart, uint32_t bits) {
  WP_ASSUME(bits < 100);
  WP_ASSERT_EQ(__builtin_bit_cast(float, bits), __builtin_bit_cast(float, bits));
}

// refuted, assertion
WP_CLAIM(a_subnormal_is_not_zero, uint32_t bits) {
  WP_ASSUME(bits < 100);
  WP_ASSERT_EQ(__builtin_bit_cast(float, bits), 0.0f);
}

// ---- What has no model

#ifdef __SYCL_DEVICE_ONLY__
__attribute__((sycl_device))
#endif
DEVICE int elsewhere(int);

// unsupported: elsewhere
WP_CLAIM(function_without_a_body, int x) { WP_ASSERT(elsewhere(x) * 0 == 0); }

__attribute__((weak)) DEVICE int hook() { return 1; }

// unsupported: is weak
WP_CLAIM(function_that_the_linker_may_replace) { WP_ASSERT(hook() == 1); }

// unsupported: inline assembly `nop`
WP_CLAIM(inline_assembly, int x) {
  asm volatile("nop");
  WP_ASSERT(x == x);
}

// proved
WP_CLAIM(assembly_that_no_input_reaches, int x) {
  WP_ASSUME(x != 3);
  if (x == 3) asm volatile("nop");
  asm volatile("" : "+r"(x));
  WP_ASSERT(x != 3);
}
