#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#include "instructions.cuh"

INLINE unsigned pair(__half low, __half high) { return __half_as_ushort(low) | unsigned(__half_as_ushort(high)) << 16; }

INLINE void multiply(float (&d)[4], unsigned a0, unsigned a1, unsigned b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a0), "r"(a1), "r"(b));
}

enum Claim { kSameProducts, kRowsSwapped, kEqual, kScaled };

// 16 x 8 by 8 x 8, of which `value` gives the elements.
template <Claim kClaim, class Element, class Value>
INLINE void product(const Element* a, const Element* b, Value value) {
  const int row = threadIdx.x / 4, k = threadIdx.x % 4 * 2;
  auto two = [&](const Element* line) { return pair(value(line[k]), value(line[k + 1])); };
  const unsigned upper = two(a + row * 8), lower = two(a + (row + 8) * 8);
  float d[4] = {}, wanted = 0;
  kClaim == kRowsSwapped ? multiply(d, lower, upper, two(b + row * 8)) : multiply(d, upper, lower, two(b + row * 8));
  for (int i = 7; i >= 0; --i) wanted += __half2float(value(a[row * 8 + i])) * __half2float(value(b[k * 8 + i]));
  if (kClaim == kEqual) WP_ASSERT_EQ(d[0], wanted);
  else if (kClaim == kScaled) WP_ASSERT_SAME_PRODUCTS(3 * d[0], 3 * wanted);
  else WP_ASSERT_SAME_PRODUCTS(d[0], wanted);
}

struct AsItIs {
  INLINE __half operator()(__half x) const { return x; }
};
template <int kMask>
struct Integer {
  INLINE __half operator()(unsigned short x) const { return __int2half_rn(x & kMask); }
};

// proved
WP_CLAIM_THREADS(the_same_products, 32, const __half* a, const __half* b) { product<kSameProducts>(a, b, AsItIs()); }

// refuted, assertion: do not add the same products
WP_CLAIM_THREADS(other_products, 32, const __half* a, const __half* b) { product<kRowsSwapped>(a, b, AsItIs()); }

// unsupported: no plain sum
WP_CLAIM_THREADS(scaled_sums, 32, const __half* a, const __half* b) { product<kScaled>(a, b, AsItIs()); }

// refuted, assertion
WP_CLAIM_THREADS(a_loop_rounds_otherwise, 32, const __half* a, const __half* b) { product<kEqual>(a, b, AsItIs()); }

// proved
WP_CLAIM_THREADS(small_integers_do_not_round, 32, const unsigned short* a, const unsigned short* b) {
  product<kEqual>(a, b, Integer<1023>());
}

// refuted, assertion
WP_CLAIM_THREADS(larger_integers_do, 32, const unsigned short* a, const unsigned short* b) {
  product<kEqual>(a, b, Integer<2047>());
}

// refuted, barrier: not reached by all lanes
WP_CLAIM_THREADS(a_lane_has_left, 32, unsigned a, unsigned b, unsigned lane) {
  float d[4] = {};
  if (threadIdx.x == lane) return;
  multiply(d, a, a, b);
}

template <bool kSyncs>
INLINE void store_transposed(const unsigned* x) {
  __shared__ alignas(16) unsigned rows[32];
  const unsigned own = x[threadIdx.x];
  unsigned moved;
  asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};"
               ::"r"(shared(&rows[threadIdx.x % 8 * 4])), "r"(own) : "memory");
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(moved) : "r"(own));
  if (kSyncs) __syncwarp();
  WP_ASSERT_EQ(rows[threadIdx.x], moved);
}

// proved
WP_CLAIM_THREADS(two_ways_to_transpose, 32, const unsigned* x) { store_transposed<true>(x); }

// refuted, race: a race on
WP_CLAIM_THREADS(a_matrix_store_orders_nothing, 32, const unsigned* x) { store_transposed<false>(x); }

// A is stored by rows and B by columns. Each lane checks one element of the diagonal or the one beside it.
template <class LayoutOfB>
INLINE void with_wmma(const signed char* a, const signed char* b, int offset) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) int d[16][20];
  WP_ASSUME(reinterpret_cast<unsigned long long>(a) % 32 == 0 && reinterpret_cast<unsigned long long>(b) % 32 == 0);
  fragment<matrix_a, 16, 16, 16, signed char, row_major> left;
  fragment<matrix_b, 16, 16, 16, signed char, LayoutOfB> right;
  fragment<accumulator, 16, 16, 16, int> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a + offset, 16);
  load_matrix_sync(right, b, 16);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(&d[0][0], sum, 20, mem_col_major);
  __syncwarp();
  const int row = threadIdx.x / 2, column = row ^ threadIdx.x % 2;
  int wanted = 0;
  for (int k = 0; k < 16; ++k) wanted += a[row * 16 + k] * b[column * 16 + k];
  WP_ASSERT_EQ(d[column][row], wanted);
}

// proved
WP_CLAIM_THREADS(wmma_product, 32, const signed char* a, const signed char* b) {
  with_wmma<nvcuda::wmma::col_major>(a, b, 0);
}

// refuted, assertion
WP_CLAIM_THREADS(wmma_with_the_other_layout, 32, const signed char* a, const signed char* b) {
  with_wmma<nvcuda::wmma::row_major>(a, b, 0);
}

// refuted, alignment: no multiple of 16
WP_CLAIM_THREADS(wmma_from_a_misaligned_address, 32, const signed char* a, const signed char* b) {
  with_wmma<nvcuda::wmma::col_major>(a, b, 4);
}

// refuted, undefined: more than one address
WP_CLAIM_THREADS(wmma_from_two_addresses, 32, const signed char* a, const signed char* b) {
  with_wmma<nvcuda::wmma::col_major>(a, b, threadIdx.x & 16);
}
