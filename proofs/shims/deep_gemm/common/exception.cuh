// For deep_gemm/common/math.cuh, which asserts only at compile time.
#pragma once

#define DG_STATIC_ASSERT static_assert
