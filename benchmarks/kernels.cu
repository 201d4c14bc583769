// True claims about compiled CUDA, for solvers.py.
#include <cuda_bf16.h>
#include <warpproof.cuh>

WP_CLAIM(reciprocal_division, unsigned n, unsigned d) {
  WP_ASSUME(d >= 2 && n < 1u << 31 && d < 1u << 31);
  unsigned shift = 31 - __clz(d - 1);
  unsigned multiplier = ((1ull << (32 + shift)) + d - 1) / d;
  WP_ASSERT_EQ(__umulhi(n, multiplier) >> shift, n / d);
}

WP_CLAIM(bf16_rounding_by_integers, float x) {
  WP_ASSUME(x == x);
  unsigned bits = __float_as_uint(x), low = bits & 0xffff, high = bits >> 16;
  WP_ASSERT_EQ(high + (low + (high & 1) > 0x8000), unsigned(__bfloat16_as_ushort(__float2bfloat16_rn(x))));
}

WP_CLAIM_THREADS(warp_minimum, 32, const unsigned* x) {
  unsigned least = x[threadIdx.x], wanted = ~0u;
  for (int step = 16; step; step >>= 1) least = min(least, __shfl_down_sync(~0u, least, step));
  for (int lane = 0; lane < 32; ++lane) wanted = min(wanted, x[lane]);
  if (threadIdx.x == 0) WP_ASSERT_EQ(least, wanted);
}
