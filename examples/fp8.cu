// A float to e4m3 conversion for GPUs without the instruction, against the hardware's own.
//   warpproof prove examples/fp8.cu
#include <cuda_fp8.h>
#include <warpproof.cuh>

// Rounds to nearest, ties to even, by adding just under half a unit.
__device__ unsigned normal_code(float magnitude) {
  unsigned bits = __float_as_uint(magnitude);
  return (bits + 0x7ffff + (bits >> 20 & 1) - (120 << 23)) >> 20;
}

// Below 2^-6 the codes are 2^-9 apart, as are the floats just above 2^14; so an addition does the rounding.
__device__ unsigned subnormal_code(float magnitude) { return __float_as_uint(__fadd_rn(magnitude, 0x1p14f)) & 0xf; }

__device__ unsigned char to_e4m3(float x, float saturate_at) {
  float magnitude = fminf(fabsf(x), saturate_at);
  unsigned code = magnitude < 0x1p-6f ? subnormal_code(magnitude) : normal_code(magnitude);
  return code | (__float_as_uint(x) >> 24 & 0x80);
}

__device__ unsigned char by_hardware(float x) { return __nv_cvt_float_to_fp8(x, __NV_SATFINITE, __NV_E4M3); }

// 480 looks like the largest value, with every bit set. But that code is e4m3's NaN.
WP_CLAIM(saturating_at_480, float x) {
  WP_ASSUME(!isnan(x));
  WP_ASSERT_EQ(to_e4m3(x, 480.0f), by_hardware(x));
}

WP_CLAIM(saturating_at_448, float x) {
  WP_ASSUME(!isnan(x));
  WP_ASSERT_EQ(to_e4m3(x, 448.0f), by_hardware(x));
}
