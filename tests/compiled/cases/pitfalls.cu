// Faults that leave little trace in PTX, and their nearest correct twins.
#include <assert.h>
#include <warpproof.cuh>
using Address = unsigned long long;

// refuted, bounds: out of bounds
WP_CLAIM(local_array_overruns_into_its_neighbour, const unsigned* x) {
  unsigned first[4], second[4];
  for (int i = 0; i < 4; ++i) second[i] = 0;
  for (int i = 0; i <= 4; ++i) first[i] = x[i];
  WP_ASSERT(first[0] == x[0] && second[1] == 0);
}

// refuted, bounds: out of bounds
WP_CLAIM(local_array_is_read_before_its_start, int i, unsigned j) {
  unsigned first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8}, third[4] = {9, 10, 11, 12};
  WP_ASSUME(i >= -1 && i < 4 && j < 4);
  first[j] = second[j] = third[j] = j + 1;
  WP_ASSERT(first[j ^ 1] + second[i] + third[j ^ 2] > 0);
}

__device__ __noinline__ void copy_until(const unsigned* from, const unsigned* end, unsigned* to) {
  while (from != end) *to++ = *from++;
}

// proved
WP_CLAIM(neighbouring_local_arrays_stay_apart, unsigned a, unsigned i) {
  unsigned first[3] = {a, a + 1, a + 2}, second[3];
  WP_ASSUME(i < 3);
  copy_until(first, first + 3, second);
  WP_ASSERT_EQ(second[i], a + i);
}

struct alignas(8) Pair { unsigned low, high; };

// proved
WP_CLAIM(locals_of_mixed_alignments, unsigned a, unsigned i) {
  unsigned char bytes[3] = {1, 2, 3};
  unsigned words[1] = {a};
  Pair pair{a, i}, copy = pair;
  WP_ASSUME(i < 3);
  WP_ASSERT(bytes[i] == i + 1 && words[i / 3] == copy.low);
}

__device__ unsigned bytes_of_kind(unsigned kind) {
  ::__builtin_assume(kind != 7);
  switch (kind) {
    case 0: return 2;
    case 1: return 4;
    default: __builtin_unreachable();
  }
}

// proved
WP_CLAIM(promises_to_the_optimiser_are_kept, unsigned kind) {
  WP_ASSUME(kind < 2);
  WP_ASSERT_EQ(bytes_of_kind(kind), 2u << kind);
}

// refuted, undefined: __builtin_unreachable
WP_CLAIM(unreachable_code_is_reached, unsigned kind) {
  WP_ASSUME(kind < 3);
  bytes_of_kind(kind);
  WP_ASSERT(kind < 3);
}

// refuted, undefined: __builtin_assume
WP_CLAIM(promise_to_the_optimiser_is_false, unsigned a) {
  __builtin_assume(a < 100);
  WP_ASSERT((a | 1) != 0);
}

// proved
WP_CLAIM(assumption_outlives_a_later_division, unsigned n, unsigned d) {
  WP_ASSUME(d != 0 && n < 1000);
  WP_ASSERT(n / d < 1000);
}

// refuted, assertion: an assert() fails: a != 7 && "seven"
WP_CLAIM(failed_assert_is_quoted, unsigned a) {
  assert(a != 7 && "seven");
  WP_ASSERT(true);
}

__device__ unsigned set_by_the_host, table_of_the_host[4];
__device__ const unsigned kZero = 0;
__device__ unsigned value_at(const unsigned* place) { return *place; }

// refuted, assertion
WP_CLAIM(device_variable_without_a_value_is_arbitrary) { WP_ASSERT_EQ(set_by_the_host, 0u); }

// refuted, assertion
WP_CLAIM(device_array_without_values_may_be_anything, unsigned i) { WP_ASSERT_EQ(table_of_the_host[i % 4], 0u); }

// proved
WP_CLAIM(constant_zero_stays_zero) { WP_ASSERT_EQ(value_at(&kZero), 0u); }

__device__ int next_ticket = 5, never_written = 5;

// refuted, assertion
WP_CLAIM(variable_that_the_kernel_writes_may_have_changed) { WP_ASSERT_EQ(atomicAdd(&next_ticket, 1), 5); }

// proved
WP_CLAIM(variable_that_is_only_read_keeps_its_value) { WP_ASSERT_EQ(never_written, 5); }

// refuted, bounds: from another space
WP_CLAIM(generic_address_cut_to_32_bits, int a) {
  __shared__ int cell;
  cell = a;
  int got;
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(got) : "r"(unsigned(Address(&cell))) : "memory");
  WP_ASSERT_EQ(got, a);
}

template <int kAlignment>
__device__ unsigned elements_before_aligned(const unsigned* x) {
  return -Address(x) % kAlignment / sizeof(unsigned);
}

// proved
WP_CLAIM(vector_load_after_an_unaligned_head, const unsigned* x) {
  unsigned head = elements_before_aligned<16>(x);
  WP_ASSERT_EQ(reinterpret_cast<const uint4*>(x + head)->y, x[head + 1]);
}

// refuted, alignment: misaligned
WP_CLAIM(vector_load_after_too_short_a_head, const unsigned* x) {
  unsigned head = elements_before_aligned<8>(x);
  uint4 loaded = __ldg(reinterpret_cast<const uint4*>(x + head));
  WP_ASSERT_EQ(loaded.y, x[head + 1]);
}

// proved
WP_CLAIM(wide_store_at_an_odd_element, unsigned short* x, unsigned long long value) {
  WP_ASSUME(Address(x + 1) % 8 == 0);
  unsigned short before = x[0];
  *reinterpret_cast<volatile unsigned long long*>(x + 1) = value;
  __syncwarp();
  WP_ASSERT(x[0] == before && x[1] == (value & 0xffff) && x[4] == value >> 48);
}

template <bool kWaits>
__device__ void check_histogram(const unsigned char* x, unsigned wanted_bin) {
  __shared__ unsigned bins[4];
  if (threadIdx.x < 4) bins[threadIdx.x] = 0;
  if (kWaits) __syncthreads();
  atomicAdd(&bins[x[threadIdx.x] % 4], 1);
  __syncthreads();
  unsigned count = 0;
  for (int i = 0; i < 32; ++i) count += x[i] % 4 == wanted_bin;
  if (threadIdx.x == 0) WP_ASSERT_EQ(bins[2], count);
}

// proved
WP_CLAIM_THREADS(shared_histogram, 32, const unsigned char* x) { check_histogram<true>(x, 2); }

// refuted, assertion
WP_CLAIM_THREADS(shared_histogram_of_another_bin, 32, const unsigned char* x) { check_histogram<true>(x, 1); }

// refuted, race: a race on the shared variable bins:
WP_CLAIM_THREADS(shared_histogram_cleared_too_late, 32, const unsigned char* x) { check_histogram<false>(x, 2); }

template <class Step>
__device__ unsigned after_each_thread(Step step) {
  __shared__ unsigned cell;
  if (threadIdx.x == 0) cell = 0;
  __syncthreads();
  step(&cell);
  __syncthreads();
  return cell;
}

// proved
WP_CLAIM_THREADS(equal_atomic_steps_come_in_any_order, 8) {
  WP_ASSERT_EQ(after_each_thread([](unsigned* cell) { atomicInc(cell, 4); }), 3u);
}

// unsupported: order of atomic operations
WP_CLAIM_THREADS(unequal_atomic_steps_have_no_fixed_order, 8) {
  WP_ASSERT_EQ(after_each_thread([](unsigned* cell) { atomicExch(cell, threadIdx.x); }), 7u);
}

// proved
WP_CLAIM_THREADS(signed_and_unsigned_atomic_sums_mix, 4) {
  WP_ASSERT_EQ(8u, after_each_thread([](unsigned* cell) {
    atomicAdd(cell, 3u);
    asm volatile("red.add.s32 [%0], -1;" ::"l"(cell) : "memory");
  }));
}

// proved
WP_CLAIM(hints_change_nothing, const int* x) {
  Address policy;
  int got;
  asm volatile("griddepcontrol.wait;");
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  asm("ld.global.L2::cache_hint.b32 %0, [%1], %2;" : "=r"(got) : "l"(x), "l"(policy));
  WP_ASSERT_EQ(got, *x);
}

// refuted, barrier: member mask of a __syncwarp
WP_CLAIM_THREADS(half_a_warp_waits_for_the_rest, 32) {
  if (threadIdx.x < 16) __syncwarp();
  __syncthreads();
  WP_ASSERT(true);
}

__device__ __noinline__ unsigned lanes_here() { return __activemask(); }
__device__ __noinline__ unsigned no_lanes() { return 0; }
__device__ unsigned (*const kLaneGetters[2])() = {lanes_here, no_lanes};

// refuted, assertion
WP_CLAIM_THREADS(call_through_a_pointer_diverges, 4) {
  WP_ASSERT_EQ(kLaneGetters[threadIdx.x % 2](), 5 * (1 - threadIdx.x % 2));
}

// vacuous
WP_CLAIM(assumption_alone_is_no_check, unsigned a) { WP_ASSUME(a > 1); }
