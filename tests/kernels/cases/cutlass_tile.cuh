// One block of CUTLASS's multistage GEMM for sm_80, over any number of steps along K.
#include <cutlass/gemm/threadblock/default_mma.h>

using half_t = cutlass::half_t;
using Default = cutlass::gemm::threadblock::DefaultMma<
    half_t, cutlass::layout::RowMajor, 8, half_t, cutlass::layout::ColumnMajor, 8, float, cutlass::layout::RowMajor,
    cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, cutlass::gemm::GemmShape<64, 64, 32>,
    cutlass::gemm::GemmShape<32, 32, 32>, cutlass::gemm::GemmShape<16, 8, 16>, 3, cutlass::arch::OpMultiplyAdd, false,
    cutlass::gemm::SharedMemoryClearOption::kZfill>;
using Mma = Default::ThreadblockMma;

__global__ void tile(half_t* a, half_t* b, float* c, int k) {
  __shared__ Mma::SharedStorage storage;
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  Mma::IteratorA left({cutlass::layout::RowMajor(k)}, a, {64, k}, threadIdx.x, {0, 0});
  Mma::IteratorB right({cutlass::layout::ColumnMajor(k)}, b, {k, 64}, threadIdx.x, {0, 0});
  Mma mma(storage, threadIdx.x, warp, lane);
  Mma::FragmentC sums;
  sums.clear();
  mma((k + 31) / 32, sums, left, right, sums);
  Mma::Operator::IteratorC out({c, cutlass::layout::RowMajor(64)}, lane);
  out.add_tile_offset({warp % 2, warp / 2});
  out.store(sums);
}
