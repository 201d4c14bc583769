// For deep_gemm/common/math.cuh, in place of a header that brings in CUTLASS.
#pragma once
#include <cstdint>
#include <cuda_bf16.h>

#define CUTLASS_HOST_DEVICE __forceinline__ __host__ __device__
#define CUTLASS_DEVICE __forceinline__ __device__
#define DG_IN_CUDA_COMPILATION  // selects the part of math.cuh that is for the device
