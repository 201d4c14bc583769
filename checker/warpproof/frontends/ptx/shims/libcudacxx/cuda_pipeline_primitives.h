#pragma once
#define WP_SHIM_cuda_pipeline_primitives_h
#include <wp_async_helpers.h>
#include_next <cuda_pipeline_primitives.h>
