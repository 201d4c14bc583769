// An inclusive prefix sum within groups of lanes.
//   warpproof prove examples/warp_scan.cu
#include <warpproof.cuh>

// A shuffle from outside the group gives a lane its own value, so `position` must say when not to add it.
template <int kWidth>
__device__ unsigned scan(unsigned value, unsigned position) {
  for (int step = 1; step < kWidth; step *= 2) {
    unsigned below = __shfl_up_sync(0xffffffff, value, step, kWidth);
    if (position >= step) value += below;
  }
  return value;
}

template <int kWidth>
__device__ unsigned plain_sum(const unsigned* x) {
  unsigned sum = 0;
  for (unsigned i = threadIdx.x / kWidth * kWidth; i <= threadIdx.x; ++i) sum += x[i];
  return sum;
}

// The lane's number is its position only when the group is the whole warp.
WP_CLAIM_SIZES(scan_by_lane, (32, 16), 32, const unsigned* x) {
  WP_ASSERT_EQ(scan<N>(x[threadIdx.x], threadIdx.x), plain_sum<N>(x));
}

WP_CLAIM_SIZES(scan_by_position, (32, 16, 4), 32, const unsigned* x) {
  WP_ASSERT_EQ(scan<N>(x[threadIdx.x], threadIdx.x % N), plain_sum<N>(x));
}
