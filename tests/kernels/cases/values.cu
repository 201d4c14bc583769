// Kernels whose outputs are stated in values.py.
#include <cstdint>

// Each block's prefix sums, by doubling. With kFirst = 2 the nearest neighbour is left out.
template <int kThreads, int kFirst>
__global__ void doubling_scan(unsigned* sums, const unsigned* x, int n) {
  __shared__ unsigned partial[kThreads];
  const int t = threadIdx.x, i = blockIdx.x * kThreads + t;
  partial[t] = i < n ? x[i] : 0;
  for (int distance = kFirst; distance < kThreads; distance *= 2) {
    __syncthreads();
    const unsigned before = t >= distance ? partial[t - distance] : 0;
    __syncthreads();
    partial[t] += before;
  }
  if (i < n) sums[i] = partial[t];
}

// The same for 64 threads, by shuffles. With kCarries = false the second warp forgets the first.
template <bool kCarries>
__global__ void shuffle_scan(unsigned* sums, const unsigned* x, int n) {
  __shared__ unsigned first_total;
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
  unsigned sum = i < n ? x[i] : 0;
  for (int distance = 1; distance < 32; distance *= 2) {
    const unsigned before = __shfl_up_sync(0xffffffff, sum, distance);
    if (t % 32 >= distance) sum += before;
  }
  if (t == 31) first_total = sum;
  __syncthreads();
  if (kCarries && t >= 32) sum += first_total;
  if (i < n) sums[i] = sum;
}

__global__ void tree_sums(unsigned* sums, const unsigned* x) {
  __shared__ unsigned partial[32];
  partial[threadIdx.x] = x[blockIdx.x * 32 + threadIdx.x];
  for (int half = 16; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

template <int kShift>
__global__ void flip_tiles(int* y, const int* x, int n) {
  __shared__ int tile[64];
  const int first = blockIdx.x * 64, count = min(64, n - first), t = threadIdx.x;
  if (t < count) tile[t] = x[n - first - count + t];
  __syncthreads();
  if (t < count) y[first + t] = tile[max(count - 1 - t - kShift, 0)];
}

__global__ void flip(int* y, const int* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[n - 1 - i];
}

// The load of `stale` may go through the read-only cache, which need not see the store.
__global__ void store_then_cached_load(int* y, int* x) {
  x[threadIdx.x] = 1;
  __syncthreads();
  y[threadIdx.x] = __ldg(x + (threadIdx.x ^ 1));
}
