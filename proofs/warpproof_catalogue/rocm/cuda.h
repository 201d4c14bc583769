// PyTorch's build for ROCm rewrites <cuda.h> to this.
#pragma once
#include <hip/hip_runtime.h>
