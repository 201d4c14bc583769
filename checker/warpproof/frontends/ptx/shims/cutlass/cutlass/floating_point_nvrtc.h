// CUTLASS defines these for NVRTC, and so has libcu++ if <cuda/std/cmath> came first. The values are the same.
#pragma once
#define WP_SHIM_cutlass_floating_point_nvrtc_h
#include <cutlass/detail/helper_macros.hpp>
#include <cutlass/platform/platform.h>
#undef FP_NAN
#undef FP_INFINITE
#undef FP_ZERO
#undef FP_SUBNORMAL
#undef FP_NORMAL
#include_next <cutlass/floating_point_nvrtc.h>
