// The vocabulary of wp_reference.h, as claims use it.
#include <cuda_fp8.h>
#include <warpproof.cuh>

// proved
WP_CLAIM(the_instruction_encodes_as_the_reference_does, float x) {
  WP_ASSUME(!isnan(x));
  WP_ASSERT_EQ(__nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E4M3), wp::encode<wp::e4m3, wp::rn, wp::saturating>(x));
}

// proved
WP_CLAIM(a_ceiling_that_cannot_wrap, unsigned a, unsigned b) {
  WP_ASSUME(b != 0);
  WP_ASSERT_EQ(wp::wide(a == 0 ? 0 : (a - 1) / b + 1), wp::ceil_div(a, b));
}

// refuted, assertion
WP_CLAIM(a_ceiling_that_wraps, unsigned a, unsigned b) {
  WP_ASSUME(b != 0);
  WP_ASSERT_EQ(wp::wide((a + b - 1) / b), wp::ceil_div(a, b));
}

// proved
WP_CLAIM(a_reciprocal_is_one_step_off, float x) {
  WP_ASSUME(x >= 1 && x <= 1e30f);
  float r;
  asm("rcp.approx.f32 %0, %1;" : "=f"(r) : "f"(x));
  WP_ASSERT(wp::ulp_distance(r, __frcp_rn(x)) <= 1);
}

// proved
WP_CLAIM_THREADS(a_sum_is_close, 32, const float* x) {
  WP_ASSUME(x[threadIdx.x] >= 0 && x[threadIdx.x] <= 1e30f);
  float sum = x[threadIdx.x];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x != 0) return;
  double wanted = 0;
  for (int i = 0; i < 32; ++i) wanted += x[i];
  WP_ASSERT(wp::is_close(sum, wanted, 1e-6));
}

template <bool kFaulty>
__device__ int sorted(int v) {
  for (int size = 2; size <= 32; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int other = __shfl_xor_sync(~0u, v, distance);
      const bool least = ((threadIdx.x & size) == 0) == ((threadIdx.x & distance) == 0);
      v = least || (kFaulty && size == 32 && distance == 1) ? min(v, other) : max(v, other);
    }
  }
  return v;
}

// proved
WP_CLAIM_THREADS(a_network_permutes, 32, const int* x) {
  WP_ASSERT(wp::is_permutation_across_warp(x[threadIdx.x], sorted<false>(x[threadIdx.x])));
}

// refuted, assertion
WP_CLAIM_THREADS(a_network_that_loses_values, 32, const int* x) {
  WP_ASSERT(wp::is_permutation_across_warp(x[threadIdx.x], sorted<true>(x[threadIdx.x])));
}

// proved
WP_CLAIM(a_rotation_permutes, const float* x) {
  const float rotated[3] = {x[1], x[2], x[0]}, repeated[3] = {x[1], x[1], x[0]};
  WP_ASSERT(wp::is_permutation(x, rotated, 3));
  WP_ASSERT_EQ(wp::is_permutation(x, repeated, 3), __float_as_int(x[1]) == __float_as_int(x[2]));
}

// proved
WP_CLAIM_THREADS(a_padded_column_has_no_bank_conflict, 32, unsigned column) {
  __shared__ float tile[32][33];
  WP_ASSERT(wp::is_conflict_free(&tile[threadIdx.x][column % 32]));
}

// proved
WP_CLAIM_THREADS(a_swizzled_column_has_no_bank_conflict, 32, unsigned column) {
  __shared__ float4 tile[32][8];
  WP_ASSERT(wp::is_conflict_free(&tile[threadIdx.x][(column ^ threadIdx.x) % 8]));
}

// refuted, assertion
WP_CLAIM_THREADS(a_plain_column_has_a_bank_conflict, 32, unsigned column) {
  __shared__ float tile[32][32];
  WP_ASSERT(wp::is_conflict_free(&tile[threadIdx.x][column % 32]));
}

// proved
WP_CLAIM_THREADS(lanes_that_share_a_word_or_rest_have_no_conflict, 32) {
  __shared__ char bytes[4096];
  WP_ASSERT(wp::is_conflict_free(&bytes[threadIdx.x]));
  WP_ASSERT(wp::is_conflict_free(&bytes[threadIdx.x * 128], threadIdx.x == 5));
  WP_ASSERT(!wp::is_conflict_free(&bytes[threadIdx.x * 128], threadIdx.x < 2));
}
