#pragma once
#define WP_SHIM_cuda_awbarrier_primitives_h
#include <wp_async_helpers.h>
#include_next <cuda_awbarrier_primitives.h>
