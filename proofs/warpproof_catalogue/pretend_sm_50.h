// Makes the next header take its branches for sm_50, which CUDA 13 no longer targets.
// CUDA's own headers come first, so they still see the real architecture.
#pragma once
#include <cuda_fp16.h>
#include <limits>
#include <type_traits>
#undef __CUDA_ARCH__
#define __CUDA_ARCH__ 500
