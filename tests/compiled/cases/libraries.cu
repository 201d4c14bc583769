// Unmodified CCCL and CUDA headers, and the stand-ins for the standard library.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <math.h>
#include <stdint.h>

#include <algorithm>
#include <cstring>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <limits>
#include <tuple>
#include <type_traits>
#include <warpproof.cuh>
namespace cg = cooperative_groups;

__device__ uint32_t sum_below(const uint32_t* x, unsigned count) {
  uint32_t total = 0;
  for (unsigned i = 0; i < count; ++i) total += x[i];
  return total;
}

// proved
WP_CLAIM_THREADS(block_reduce, 96, const uint32_t* x) {
  using Reduce = cub::BlockReduce<uint32_t, 96>;
  __shared__ Reduce::TempStorage storage;
  uint32_t got = Reduce(storage).Sum(x[threadIdx.x]);
  if (threadIdx.x == 0) WP_ASSERT_EQ(got, sum_below(x, 96));
}

// refuted, race
WP_CLAIM_THREADS(block_reduce_storage_reused_without_a_barrier, 64, const uint32_t* x) {
  using Reduce = cub::BlockReduce<uint32_t, 64>;
  __shared__ Reduce::TempStorage storage;
  uint32_t first = Reduce(storage).Sum(x[threadIdx.x]), second = Reduce(storage).Sum(x[threadIdx.x]);
  if (threadIdx.x == 0) WP_ASSERT_EQ(first, second);
}

// proved
WP_CLAIM_THREADS(block_scan, 64, const uint32_t* x) {
  using Scan = cub::BlockScan<uint32_t, 64>;
  __shared__ Scan::TempStorage storage;
  uint32_t got;
  Scan(storage).ExclusiveSum(x[threadIdx.x], got);
  WP_ASSERT_EQ(got, sum_below(x, threadIdx.x));
}

// proved
WP_CLAIM_THREADS(cooperative_groups_tile, 32, const uint32_t* x) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  cg::this_thread_block().sync();
  WP_ASSERT_EQ(cg::reduce(tile, x[threadIdx.x], cg::plus<uint32_t>()), sum_below(x + threadIdx.x / 8 * 8, 8));
}

struct Tiny {};
template <> class std::numeric_limits<Tiny> { public: static constexpr int digits = 2; };

// proved
WP_CLAIM(standard_library, std::int32_t a, float x) {
  static_assert(std::is_signed_v<int32_t> && std::numeric_limits<Tiny>::digits == 2);
  auto [low, high] = std::make_tuple(std::min(a, 0), std::max(a, 0));
  uint32_t bits;
  std::memcpy(&bits, &x, sizeof bits);
  WP_ASSERT(low <= high && high <= std::numeric_limits<int>::max() && a >= INT32_MIN);
  WP_ASSERT_EQ(std::fabs(x) == INFINITY, bits << 1 == 0xff000000);
}
