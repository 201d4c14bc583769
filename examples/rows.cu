// Two versions of a kernel, for rows.py.

// Each block scales one row.
__global__ void scale_rows(float* x, int cols, float factor) {
  for (int c = threadIdx.x; c < cols; c += blockDim.x) x[blockIdx.x * cols + c] *= factor;
}

__global__ void scale_rows_repaired(float* x, int cols, float factor) {
  for (int c = threadIdx.x; c < cols; c += blockDim.x) x[size_t(blockIdx.x) * cols + c] *= factor;
}
