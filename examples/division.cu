// Division by a constant, as a multiplication and a shift.
//   warpproof prove examples/division.cu
#include <warpproof.cuh>

// ceil(2^34 / 7) is rounded up too far: the error reaches a whole unit for large n.
__device__ unsigned div7(unsigned n) { return __umulhi(n, 0x92492493u) >> 2; }

// ceil(2^35 / 7) is close enough. It has 33 bits, so the top one is added in a way that cannot overflow.
__device__ unsigned div7_repaired(unsigned n) {
  unsigned t = __umulhi(n, 0x24924925u);
  return (t + ((n - t) >> 1)) >> 2;
}

// Right for every n below 3.4 billion, so tests on everyday sizes pass.
WP_CLAIM(div7_is_exact, unsigned n) { WP_ASSERT_EQ(div7(n), n / 7); }

WP_CLAIM(div7_repaired_is_exact, unsigned n) { WP_ASSERT_EQ(div7_repaired(n), n / 7); }
