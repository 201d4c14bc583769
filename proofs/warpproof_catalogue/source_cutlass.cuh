// Includes gpu_generics.h, with the macros that it expects from CUTLASS.
#pragma once
#define CUTLASS_HOST_DEVICE __device__ inline
#define CUTLASS_DEVICE __device__ inline

// The header's functions read these in place of CUDA's built-in variables, so a claim can give them any value.
__shared__ uint3 built_in[4];
#define threadIdx built_in[0]
#define blockIdx built_in[1]
#define blockDim built_in[2]
#define gridDim built_in[3]
#include <cutlass/gpu_generics.h>
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
