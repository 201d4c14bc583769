// For launches.py: a loop over a row, a reduction through shuffles and shared memory, and a second loop.
__global__ void normalise(float* y, const float* x, int cols) {
  __shared__ float of_warp[32];
  const size_t first = size_t(blockIdx.x) * cols;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += x[first + c];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = threadIdx.x % 32 < blockDim.x / 32 ? of_warp[threadIdx.x % 32] : 0;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  for (int c = threadIdx.x; c < cols; c += blockDim.x) y[first + c] = x[first + c] / sum;
}
