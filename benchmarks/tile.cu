// A whole int8 tile of 64 x 64 x 32 against a plain loop: warpproof prove benchmarks/tile.cu
// Four warps copy A and B to swizzled shared memory, and each multiplies 16 rows. A is stored by rows, B by columns.
#include <warpproof.cuh>

constexpr int kRows = 64, kDepth = 32;

__device__ __forceinline__ unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ __forceinline__ void multiply(int (&d)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

template <class Sum, class Element, class Check>
__device__ void tile(const Element* a, const Element* b, Check check) {
  constexpr int kChunks = kDepth * sizeof(Element) / 16;  // in a row
  __shared__ uint4 staged[2][kRows][kChunks];
  WP_ASSUME((reinterpret_cast<unsigned long long>(a) | reinterpret_cast<unsigned long long>(b)) % 16 == 0);
  auto chunk = [&](int matrix, int row, int place) { return shared(&staged[matrix][row][place ^ row / 2 % kChunks]); };
  for (int i = threadIdx.x; i < kRows * kChunks; i += 128)
    for (int matrix = 0; matrix < 2; ++matrix)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(chunk(matrix, i / kChunks, i % kChunks)),
                   "l"(reinterpret_cast<const uint4*>(matrix ? b : a) + i) : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();

  const int lane = threadIdx.x % 32, top = threadIdx.x / 32 * 16;
  for (int left = 0; left < kRows; left += 8) {
    Sum d[4] = {};
    for (int place = 0; place < kChunks; place += 2) {
      unsigned x[4], y[2];
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                   : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                   : "r"(chunk(0, top + lane % 16, place + lane / 16)) : "memory");
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
                   : "=r"(y[0]), "=r"(y[1]) : "r"(chunk(1, left + lane % 8, place + lane / 8 % 2)) : "memory");
      multiply(d, x, y);
    }
    for (int i = 0; i < 4; ++i) {
      const int row = top + lane / 4 + i / 2 * 8, column = left + lane % 4 * 2 + i % 2;
      Sum wanted = 0;
      for (int k = 0; k < kDepth; ++k) wanted += Sum(a[row * kDepth + k]) * Sum(b[column * kDepth + k]);
      check(d[i], wanted);
    }
  }
}

WP_CLAIM_THREADS(int8_tile, 128, const signed char* a, const signed char* b) {
  tile<int>(a, b, [](int got, int wanted) { WP_ASSERT_EQ(got, wanted); });
}
