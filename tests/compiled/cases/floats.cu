// Ranges and rounding errors across a warp.
#include <warpproof.cuh>
constexpr unsigned kWarp = 0xffffffff;

template <class T>
__device__ T total(T v) {
  for (int mask = 1; mask < 32; mask *= 2) v += __shfl_xor_sync(kWarp, v, mask);
  return v;
}

__device__ float greatest(float v) {
  for (int mask = 1; mask < 32; mask *= 2) v = fmaxf(v, __shfl_xor_sync(kWarp, v, mask));
  return v;
}

__device__ float within(const float* row, float bound) {
  WP_ASSUME(fabsf(row[threadIdx.x]) <= bound);
  return row[threadIdx.x];
}

// proved
WP_CLAIM_THREADS(softmax_gives_probabilities, 32, const float* row) {
  const float x = within(row, 3e38f), weight = __expf(x - greatest(x)), p = weight / total(weight);
  WP_ASSERT(p >= 0 && p <= 1);
}

// refuted, assertion
WP_CLAIM_THREADS(softmax_without_the_maximum, 32, const float* row) {
  const float weight = __expf(within(row, 100));
  WP_ASSERT(!isnan(weight / total(weight)));
}

// proved
WP_CLAIM_THREADS(softmax_of_small_logits_with_the_library_exp, 32, const float* row) {
  const float weight = expf(within(row, 50));
  WP_ASSERT(!isnan(weight / total(weight)));
}

// proved
WP_CLAIM_THREADS(layer_norm_in_two_passes, 32, const float* row) {
  const float x = within(row, 1e15f), centred = x - total(x) / 32;
  WP_ASSERT(!isnan(centred * rsqrtf(total(centred * centred) / 32 + 1e-5f)));
}

// refuted, assertion
WP_CLAIM_THREADS(layer_norm_in_one_pass, 32, const float* row) {
  const float x = within(row, 1e4f), mean = total(x) / 32;
  WP_ASSERT(!isnan((x - mean) * rsqrtf(total(x * x) / 32 - mean * mean + 1e-5f)));
}

__device__ void check_dot_product(const float* a, const float* b, bool by_magnitudes) {
  const float x = within(a, 1e6f), y = within(b, 1e6f);
  const double wanted = total(double(x) * y), scale = by_magnitudes ? total(fabs(double(x) * y)) : fabs(wanted);
  const float got = total(x * y);
  if (threadIdx.x == 0) WP_ASSERT(fabs(got - wanted) <= 4e-7 * scale + 1e-40);
}

// proved
WP_CLAIM_THREADS(dot_product_against_its_magnitudes, 32, const float* a, const float* b) {
  check_dot_product(a, b, true);
}

// refuted, assertion
WP_CLAIM_THREADS(dot_product_against_itself, 32, const float* a, const float* b) { check_dot_product(a, b, false); }

// proved
WP_CLAIM_THREADS(rms_norm_against_doubles, 32, const float* row) {
  const float x = within(row, 1e4f), got = x * rsqrtf(total(x * x) / 32 + 1e-5f);
  const double wanted = x / sqrt(total(double(x) * x) / 32 + 1e-5);
  if (threadIdx.x == 0) WP_ASSERT(fabs(got - wanted) <= 1e-6 * fabs(wanted) + 1e-30);
}

__device__ void check_quantised(const float* row, float steps) {
  const float x = within(row, 1e4f), scale = fmaxf(greatest(fabsf(x)), 1e-4f) / 127;
  WP_ASSERT(fabsf(rintf(x / scale) * scale - x) <= steps * scale);
}

// proved
WP_CLAIM_THREADS(quantised_to_half_a_step, 32, const float* row) { check_quantised(row, 0.501f); }

// refuted, assertion
WP_CLAIM_THREADS(quantised_to_less, 32, const float* row) { check_quantised(row, 0.49f); }

// proved
WP_CLAIM_THREADS(mean_of_a_short_row, 32, const float* row, int n) {
  const float x = within(row, 100);
  WP_ASSUME(n >= 1 && n <= 32);
  WP_ASSERT(fabsf(total(threadIdx.x < n ? x : 0) / n) <= 100.01f);
}

// proved
WP_CLAIM(newton_step_for_a_reciprocal_root, float x) {
  WP_ASSUME(x >= 1e-30f && x <= 1e30f);
  const float y = rsqrtf(x);
  const double wanted = 1 / sqrt(double(x));
  WP_ASSERT(fabs(y * (1.5f - 0.5f * x * y * y) - wanted) <= 3e-7 * wanted);
}

// proved
WP_CLAIM(silu_of_a_finite_number, float x) {
  WP_ASSUME(isfinite(x));
  WP_ASSERT(!isnan(x / (1 + expf(-x))));
}
