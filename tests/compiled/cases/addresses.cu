// Where things lie, what they hold at first, how much shared memory there is, and what counts as a check.
#include <assert.h>
#include <warpproof.cuh>
using Address = unsigned long long;

// Keeps the optimiser from knowing anything of the number.
__device__ Address number(const volatile void* pointer) {
  Address hidden;
  asm("mov.u64 %0, %1;" : "=l"(hidden) : "l"(pointer));
  return hidden;
}

__device__ int first_global, second_global;

// refuted, assertion
WP_CLAIM(arrays_lie_in_the_order_of_the_parameters, int* a, int* b) { WP_ASSERT(number(a) < number(b)); }

// refuted, assertion
WP_CLAIM(arrays_lie_far_apart, int* a, int* b) { WP_ASSERT(number(b) - number(a) != 4096); }

// refuted, assertion
WP_CLAIM(globals_lie_in_the_order_of_use) { WP_ASSERT(number(&first_global) < number(&second_global)); }

// refuted, assertion
WP_CLAIM(global_is_no_more_aligned_than_declared) { WP_ASSERT(number(&first_global) % 8 != 0); }

// refuted, assertion
WP_CLAIM(local_has_a_small_address) {
  int local;
  WP_ASSERT(number(&local) >> 50 == 0);
}

// refuted, assertion
WP_CLAIM(shared_variables_are_no_neighbours) {
  __shared__ int a, b;
  WP_ASSERT(number(&b) - number(&a) != 4);
}

// proved
WP_CLAIM(regions_do_not_overlap, int* a, int* b, unsigned char i) {
  __shared__ int tile[256];
  int local[4];
  a[i] = 0;
  WP_ASSERT(number(a + i) != number(b) && number(tile + i) != number(local + i % 4) && number(a) != 0);
}

// vacuous
WP_CLAIM(parameters_are_assumed_to_alias, int* a, int* b) {
  WP_ASSUME(number(a) == number(b));
  WP_ASSERT(false);
}

// proved
WP_CLAIM(pointers_swapped_by_exclusive_or, int* a, int* b, bool swap) {
  *a = 1, *b = 2;
  Address difference = (number(a) ^ number(b)) * swap;
  WP_ASSERT_EQ(*reinterpret_cast<volatile int*>(number(a) ^ difference), swap ? 2 : 1);
}

// refuted, assertion
WP_CLAIM(step_to_another_array_stays_in_the_first, int* a, int* b, unsigned char steps) {
  WP_ASSUME(steps < 2);
  *b = 5;
  *reinterpret_cast<volatile int*>(number(a) + steps * (number(b) - number(a))) = 6;
  WP_ASSERT_EQ(*static_cast<volatile int*>(b), 5);
}

// proved
WP_CLAIM(offset_in_one_array_is_used_in_another, const int* a, const int* b, unsigned char i) {
  WP_ASSERT_EQ(*reinterpret_cast<const int*>(number(b) + (number(a + i) - number(a))), b[i]);
}

// proved
WP_CLAIM(double_buffer_of_short_addresses, bool odd, int v) {
  __shared__ int ping[2], pong[2];
  ping[1] = pong[1] = 0;
  unsigned stage = odd ? __cvta_generic_to_shared(pong) : __cvta_generic_to_shared(ping);
  asm volatile("st.shared.u32 [%0+4], %1;" ::"r"(stage), "r"(v) : "memory");
  WP_ASSERT(ping[1] == (odd ? 0 : v) && pong[1] == (odd ? v : 0));
}

__device__ const int kPrimes[3] = {2, 3, 5};
__device__ const int* const kPlaces[2] = {kPrimes + 2, kPrimes};

// proved
WP_CLAIM(table_of_addresses, bool which) { WP_ASSERT_EQ(*kPlaces[which], which ? 2 : 5); }

// refuted, assertion
WP_CLAIM(read_only_cache_keeps_a_value_from_between, unsigned* x) {
  unsigned first = *x, got;
  *static_cast<volatile unsigned*>(x) = first + 1;
  *static_cast<volatile unsigned*>(x) = first + 2;
  asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(got) : "l"(x) : "memory");
  WP_ASSERT(got == first || got == first + 2);
}

// proved
WP_CLAIM(read_only_cache_makes_up_no_value, unsigned* x) {
  unsigned first = *x, got;
  *static_cast<volatile unsigned*>(x) = first + 1;
  asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(got) : "l"(x) : "memory");
  WP_ASSERT(got - first < 2);
}

// refuted, assertion
WP_CLAIM(overflow_of_a_global_shows_without_the_optimiser) { WP_ASSERT(first_global - 1 < first_global); }

struct Limits { short low, high; };
__device__ const Limits kNoLimits[2] = {};
__constant__ const char kBlank[4] = {};
__device__ __noinline__ int sum_of(const Limits& limits) { return limits.low + limits.high; }

// proved
WP_CLAIM(constants_of_zeros, unsigned i) { WP_ASSERT_EQ(sum_of(kNoLimits[i % 2]) + kBlank[i % 4] + ""[i % 1], 0); }

__device__ void use_word(volatile int* words, unsigned i) { words[i] = 1; }
extern __shared__ int dynamic_words[];
constexpr unsigned kWordsOfHopper = 227 * 256;

template <unsigned kLast>
__device__ void use_static_and_dynamic() {
  __shared__ int fixed[256];
  use_word(fixed, 0);
  use_word(dynamic_words, kLast);
}

// proved
WP_CLAIM(dynamic_memory_has_what_static_leaves) { use_static_and_dynamic<kWordsOfHopper - 257>(); }

// refuted, bounds
WP_CLAIM(dynamic_memory_has_no_more) { use_static_and_dynamic<kWordsOfHopper - 256>(); }

__device__ __noinline__ void use_half_the_limit(unsigned i) {
  __shared__ int half[6144];
  use_word(half, i % 6144);
}

// refuted, launch: 49,156 bytes
WP_CLAIM(static_memory_counts_in_code_that_does_not_run, unsigned i) {
  __shared__ int more[6145];
  WP_ASSUME(i < 6145);
  use_word(more, i);
  if (i == 7000) use_half_the_limit(i);
}

// proved
WP_CLAIM(product_comes_back_from_volatile_memory, float a, float b, float c, volatile float* spill) {
  float product, sum;
  asm("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
  *spill = product;
  asm("add.f32 %0, %1, %2;" : "=f"(sum) : "f"(*spill), "f"(c));
  WP_ASSERT(sum != sum || sum == __fadd_rn(__fmul_rn(a, b), c));
}

// proved
WP_CLAIM_THREADS(warp_stays_whole_where_no_input_splits_it, 4, unsigned char count) {
  WP_ASSUME(count > 3);
  if (threadIdx.x < count) WP_ASSERT_EQ(__activemask(), 0xfu);
}

// refuted, unset
WP_CLAIM(unset_memory_gives_an_index, int* out) {
  __shared__ volatile int index;
  out[index] = 0;
}

// refuted, assertion
WP_CLAIM(unset_memory_has_no_say, unsigned i) {
  volatile int cells[2];
  cells[0] = 1;
  WP_ASSUME(i < 1);
  WP_ASSERT_EQ(cells[i], 2);
}

// proved
WP_CLAIM(assert_is_the_only_check, unsigned char a) { assert(a * 2 < 512); }

// vacuous
WP_CLAIM(assert_is_never_reached, unsigned a) {
  WP_ASSUME(a < 5);
  if (a > 9) assert(a == 0);
}

// proved
WP_CLAIM(access_is_the_only_check, int* out) { *out = 0; }

// vacuous
WP_CLAIM(accesses_do_not_stand_in_for_an_assertion, int* out) {
  *out = 0;
  if (threadIdx.x == 1) WP_ASSERT(false);
}

__device__ void clear_guarded(short* out, int count, int slack) {
  WP_BUFFER(out, count);
  if (int(threadIdx.x) < count + slack) out[threadIdx.x] = 0;
}

// proved
WP_CLAIM_THREADS(guard_keeps_within_the_buffer, 4, short* out, short count) { clear_guarded(out, count, 0); }

// refuted, bounds: out is accessed out of bounds
WP_CLAIM_THREADS(guard_is_off_by_one, 4, short* out, short count) { clear_guarded(out, count, 1); }

// refuted, bounds
WP_CLAIM(buffer_holds_for_earlier_accesses, volatile int* out) {
  out[2] = 0;
  WP_BUFFER(out, 2);
}

// refuted, bounds
WP_CLAIM(word_straddles_the_end_of_a_buffer, void* bytes) {
  WP_BUFFER(bytes, 7);
  WP_ASSUME(number(bytes) % 4 == 0);
  static_cast<volatile int*>(bytes)[1] = 0;
}

// proved
WP_CLAIM(huge_buffer_does_not_wrap, volatile int* out, Address count) {
  WP_BUFFER(out, count);
  if (count > 0) *out = 0;
}

// unsupported: one pointer and one count
WP_CLAIM_THREADS(buffer_with_a_length_for_each_thread, 2, int* out) { WP_BUFFER(out, threadIdx.x); }

// unsupported: takes a pointer parameter
WP_CLAIM(buffer_in_the_middle_of_an_array, int* out) { WP_BUFFER(out + 1, 2); }

template <class Pointer>
__device__ __noinline__ unsigned fill_by_pointer(Pointer from, Pointer end) {
  unsigned steps = 0;
  for (; from < end; from += 4, ++steps) *from = 0;
  return steps;
}

// proved
WP_CLAIM_THREADS(loops_over_pointers_end, 4) {
  __shared__ int tile[400];
  int own[240];
  WP_ASSERT_EQ(fill_by_pointer(tile + threadIdx.x, tile + 400), 100u);
  WP_ASSERT_EQ(fill_by_pointer(own + threadIdx.x, own + 240), 60u);
}

// proved
WP_CLAIM(unaligned_shared_bytes_by_short_address, unsigned char i, unsigned short v) {
  __shared__ unsigned char bytes[256];
  unsigned base = __cvta_generic_to_shared(bytes);
  asm volatile("st.shared.u8 [%0], %1;" ::"r"(base + i), "h"(v) : "memory");
  WP_ASSERT_EQ(bytes[i], v & 255);
}

// proved
WP_CLAIM_THREADS(swizzle_of_an_aligned_short_address, 8) {
  alignas(128) __shared__ int tile[32];
  unsigned place = __cvta_generic_to_shared(tile + 4 * threadIdx.x);
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(place ^ (place >> 3 & 12)), "r"(threadIdx.x) : "memory");
  WP_ASSERT_EQ(tile[4 * threadIdx.x + threadIdx.x / 2], threadIdx.x);
}

// proved
WP_CLAIM(dynamic_memory_aligned_by_hand, int v) {
  int* aligned = reinterpret_cast<int*>(number(dynamic_words) + 1023 & ~Address(1023));
  *static_cast<volatile int*>(aligned + 3) = v;
  WP_ASSERT_EQ(*static_cast<volatile int*>(aligned + 3), v);
}

// refuted, bounds: negative index
WP_CLAIM(wild_index_is_not_hidden_by_the_layout, volatile int* a, volatile int* b, bool wild) {
  WP_ASSUME(number(a) < number(b));
  a[Address(wild) << 61] = b[Address(wild) << 61];
}
