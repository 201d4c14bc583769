// With --check-ub, for CUDA and for HIP. Each result satisfies its claim, as the chip computes it.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#include <warpproof.cuh>

// refuted, undefined: multiplication overflows
WP_CLAIM(unused_product, int a, int b) {
  [[maybe_unused]] const int product = a * b;
  WP_ASSERT(true);
}

// proved
WP_CLAIM(product_of_shorts, short a, short b) { WP_ASSERT(a * b <= 1 << 30); }

// refuted, undefined: multiplication overflows
WP_CLAIM(product_of_unsigned_shorts, unsigned short a, unsigned short b) { WP_ASSERT((a * b | 1) != 0); }

// refuted, undefined: is negated
WP_CLAIM(negation, long long a) { WP_ASSERT((-a & 1) == (a & 1)); }

// refuted, undefined: shift's count
WP_CLAIM(shift_then_select, unsigned n) {
  const unsigned bit = 1u << n;
  WP_ASSERT((n < 32 ? bit : 1) != 0);
}

// refuted, undefined: out of the range
WP_CLAIM(negative_to_unsigned, float x) {
  WP_ASSUME(x > -5 && x < 5);
  WP_ASSERT((unsigned(x) | 1) != 0);
}

struct Rows { int count, cells[2][3]; };

// refuted, undefined: outside its array
WP_CLAIM(column_strays_into_the_next_row, const Rows* rows, unsigned column) {
  WP_ASSUME(column <= 3);
  WP_ASSERT((rows->cells[0][column] | 1) != 0);
}

// refuted, undefined: outside its array
WP_CLAIM(last_member_has_its_size, const Rows* rows, unsigned row) {
  WP_ASSUME(row <= 2);
  WP_ASSERT((rows->cells[row][0] | 1) != 0);
}

struct Cells {
  unsigned cells[3], after;
  __device__ unsigned& operator[](unsigned i) { return cells[i]; }
  __device__ const unsigned* from(unsigned i) const { return &cells[i]; }
};

// refuted, undefined: outside its array
WP_CLAIM(reference_just_past_the_end, Cells* cells, unsigned i) {
  (*cells)[i % 4] = 1;
  WP_ASSERT(true);
}

// refuted, undefined: outside its array
WP_CLAIM(increment_just_past_the_end, Cells* cells, unsigned i) {
  cells->cells[i % 4]++;
  WP_ASSERT(true);
}

// proved
WP_CLAIM(pointer_just_past_the_end, Cells* cells, unsigned i) {
  (*cells)[i % 3] = 1;
  WP_ASSERT(cells->from(i % 4) - cells->from(0) == i % 4);
}

// refuted, assertion
WP_CLAIM(assertions_still_count, unsigned x) { WP_ASSERT(x != 7); }

// proved
WP_CLAIM_THREADS(warps_and_intrinsics, 32, const unsigned short* values) {
  __shared__ int doubled[32];
  doubled[threadIdx.x] = 2 * values[threadIdx.x];
  __syncthreads();
#ifdef __HIP__
  const int other = __shfl_xor(doubled[threadIdx.x], 1);
#else
  const int other = __shfl_xor_sync(~0u, doubled[threadIdx.x], 1);
#endif
  WP_ASSERT_EQ(other / 2, int(values[threadIdx.x ^ 1]));
}
