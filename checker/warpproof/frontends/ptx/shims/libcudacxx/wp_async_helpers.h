// Under NVRTC these two headers declare a uint64_t of their own, which is not that of 64-bit Linux.
#pragma once
#include <cassert>
#include <stdint.h>
#include <nv/target>

#pragma push_macro("__CUDACC_RTC__")
#undef __CUDACC_RTC__
#include <cuda_awbarrier_helpers.h>
#include <cuda_pipeline_helpers.h>
#pragma pop_macro("__CUDACC_RTC__")
