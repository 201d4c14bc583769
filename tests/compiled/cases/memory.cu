// Arrays, pointers and variables in every space.
#include <warpproof.cuh>

// proved
WP_CLAIM(store_then_load_at_symbolic_indices, int* x, unsigned i, unsigned j, int v) {
  int before = x[j];
  x[i] = v;
  WP_ASSERT_EQ(x[j], i == j ? v : before);
}

// refuted, assertion
WP_CLAIM(symbolic_indices_may_coincide, int* x, unsigned i, unsigned j) {
  x[i] = 1;
  x[j] = 2;
  WP_ASSERT_EQ(x[i], 1);
}

// refuted, bounds: negative index
WP_CLAIM(signed_index_may_be_negative, const int* x, int i) { WP_ASSERT_EQ(x[i], x[i]); }

// proved
WP_CLAIM(assumption_makes_an_index_safe, const int* x, int i) {
  WP_ASSUME(i >= 1);
  WP_ASSERT_EQ(x[i - 1], (x - 1)[i]);
}

// proved
WP_CLAIM(bytes_of_a_word_are_little_endian, const unsigned* x, unsigned k) {
  WP_ASSUME(k < 8);
  WP_ASSERT_EQ(reinterpret_cast<const unsigned char*>(x)[k], x[k / 4] >> 8 * (k % 4) & 255);
}

// proved
WP_CLAIM(narrow_store_changes_only_its_bytes, unsigned* x, unsigned char k) {
  unsigned before = x[0];
  reinterpret_cast<volatile unsigned char*>(x)[k] = 0;
  WP_ASSERT_EQ(*(volatile unsigned*)x, k < 4 ? before & ~(255u << 8 * (k & 3)) : before);
}

// refuted, alignment: misaligned
WP_CLAIM(array_is_aligned_only_to_its_element, const int* x) {
  WP_ASSERT_EQ(reinterpret_cast<const int4*>(x)->y + __ldg(reinterpret_cast<const int4*>(x)).x, x[1] + x[0]);
}

// proved
WP_CLAIM(alignment_can_be_assumed, const int* x) {
  WP_ASSUME(reinterpret_cast<unsigned long long>(x) % 16 == 0);
  int4 v = __ldg(reinterpret_cast<const int4*>(x) + 1);
  WP_ASSERT(v.x == x[4] && v.w == x[7]);
}

// refuted, assertion
WP_CLAIM(address_is_arbitrary, const int* x) { WP_ASSERT(reinterpret_cast<unsigned long long>(x) % 8 == 0); }

// refuted, alignment: multiple of 4
WP_CLAIM(word_at_an_odd_byte, const unsigned* x, unsigned k) {
  WP_ASSUME(k < 4);
  unsigned word = *reinterpret_cast<const volatile unsigned*>(reinterpret_cast<const char*>(x) + k);
  WP_ASSERT(k != 0 || word == x[0]);
}

struct Point { int x, y, z; };

// proved
WP_CLAIM(array_of_structs, const Point* p, unsigned short i) {
  WP_ASSERT_EQ(p[i].z, reinterpret_cast<const int*>(p + i)[2]);
}

// proved
WP_CLAIM(struct_as_a_parameter, Point p, unsigned k) {
  WP_ASSUME(k < 3);
  WP_ASSERT_EQ((&p.x)[k], k == 0 ? p.x : k == 1 ? p.y : p.z);
}

// proved
WP_CLAIM(booleans_are_zero_or_one, const bool* flags, bool flag) { WP_ASSERT(int(flags[3]) + int(flag) <= 2); }

// proved
WP_CLAIM(pointer_walk, const unsigned* x) {
  unsigned total = 0;
  const unsigned *p = x, *volatile end = x + 3;
  for (; p != end; ++p) total += *p;
  WP_ASSERT(x != nullptr && p - x == 3);
  WP_ASSERT_EQ(total, x[0] + x[1] + x[2]);
}

// proved
WP_CLAIM(pointer_chosen_by_the_input, int* x, bool own, unsigned char i) {
  int local[2] = {5, 6};
  int* volatile p = own ? local : x;
  int before = x[i & 1];
  p[i & 1] = 9;
  WP_ASSERT_EQ(x[i & 1], own ? before : 9);
  WP_ASSERT_EQ(local[0] + local[1], !own ? 11 : i & 1 ? 14 : 15);
}

// proved
WP_CLAIM(local_histogram, const unsigned char* x) {
  int counts[4] = {};
  for (int i = 0; i < 3; ++i) ++counts[x[i] & 3];
  WP_ASSERT_EQ(counts[0] + counts[1] + counts[2] + counts[3], 3);
}

// proved
WP_CLAIM(local_store_bounded_by_an_assumption, int i, const int* x) {
  WP_ASSUME(i >= 0 && i < 4);
  struct { int cells[4]; const int* source; } s = {{1, 1, 1, 1}, x};
  s.cells[i] = 7;
  WP_ASSERT(s.cells[i] == 7 && s.source[0] == x[0]);
}

// refuted, bounds: out of bounds
WP_CLAIM(local_store_out_of_bounds, unsigned i) {
  volatile int cells[4] = {};
  cells[i] = 1;
  WP_ASSERT(true);
}

// refuted, unset
WP_CLAIM(local_memory_starts_arbitrary, unsigned i) {
  volatile int cells[2];
  cells[0] = 0;
  WP_ASSERT(cells[i & 1] == 0);
}

__constant__ short kSquares[6] = {0, 1, 4, 9, 16, 25};
__constant__ int kSetByTheHost[2];
__device__ const float kHalves[3] = {0.5f, 1.5f, 2.5f};

// proved
WP_CLAIM(constant_tables, unsigned i) {
  WP_ASSUME(i < 6);
  WP_ASSERT_EQ(kSquares[i], i * i);
  WP_ASSERT_EQ(kHalves[i / 2], i / 2 + 0.5f);
}

// refuted, bounds: out of bounds
WP_CLAIM(constant_table_overrun, unsigned i) {
  WP_ASSUME(i <= 6);
  WP_ASSERT(kSquares[i] >= 0);
}

// refuted, assertion
WP_CLAIM(constant_without_a_value_is_arbitrary) { WP_ASSERT_EQ(kSetByTheHost[1], 0); }

// refuted, bounds: null
WP_CLAIM(null_pointer, int* x, bool missing) {
  int* volatile p = missing ? nullptr : x;
  WP_ASSERT_EQ(*p, *x);
}

// unsupported: not derived
WP_CLAIM(pointer_out_of_thin_air, unsigned long long where) { WP_ASSERT(*reinterpret_cast<volatile int*>(where) != 0 || true); }

// refuted, unset
WP_CLAIM(shared_memory_starts_arbitrary) {
  __shared__ volatile int cell;
  WP_ASSERT(cell == 0);
}

// proved
WP_CLAIM(short_shared_addresses, unsigned i, int v) {
  __shared__ int tile[64];
  unsigned base = __cvta_generic_to_shared(tile);
  asm volatile("st.shared.u32 [%0], %1;" ::"r"(base + 4 * (i % 64)), "r"(v) : "memory");
  WP_ASSERT_EQ(tile[i % 64], v);
  WP_ASSERT(__isShared(tile) && !__isGlobal(tile));
}

// refuted, bounds: from another space
WP_CLAIM(generic_address_used_as_a_shared_one) {
  __shared__ int cell;
  asm volatile("st.shared.u32 [%0], 1;" ::"l"(&cell) : "memory");
  WP_ASSERT(true);
}

// proved
WP_CLAIM(dynamic_shared_arrays_are_one, unsigned v) {
  extern __shared__ volatile unsigned words[];
  extern __shared__ volatile unsigned char bytes[];
  words[1] = v;
  WP_ASSERT_EQ(bytes[5], v >> 8 & 255);
}

// refuted, assertion
WP_CLAIM(read_only_cache_may_be_stale, int* x) {
  *(volatile int*)x = 1;
  int got;
  asm volatile("ld.global.nc.s32 %0, [%1];" : "=r"(got) : "l"(x) : "memory");
  WP_ASSERT_EQ(got, 1);
}
