// Kernels for safety.py. A template argument of false is the faulty version.
#include <cstdint>

template <bool kGuarded>
__global__ void halve(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (!kGuarded || i < n) x[i] *= 0.5f;
}

template <class Index>
__global__ void fill_rows(uint8_t* x, int cols) {
  for (int c = threadIdx.x; c < cols; c += blockDim.x) x[Index(blockIdx.x) * cols + c] = 1;
}

template <bool kWholeGrid>
__global__ void increment(int* x, size_t n) {
  const size_t step = size_t(blockDim.x) * (kWholeGrid ? gridDim.x : 1);
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += step) x[i] += 1;
}

__global__ void copy_quads(int4* y, const int4* x, int quads) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < quads) y[i] = x[i];
}

// Sums a row in tiles of 64.
template <bool kWaitsBeforeRefill>
__global__ void tiled_sums(float* sums, const float* x, int tiles) {
  __shared__ float tile[64];
  float sum = 0;
  for (int k = 0; k < tiles; ++k) {
    tile[threadIdx.x] = x[k * 64 + threadIdx.x];
    __syncthreads();
    sum += tile[63 - threadIdx.x];
    if (kWaitsBeforeRefill) __syncthreads();
  }
  sums[threadIdx.x] = sum;
}

template <bool kLeaves>
__global__ void rotate(int* x, int n) {
  __shared__ int first;
  if (kLeaves && threadIdx.x >= n) return;
  if (threadIdx.x == 0) first = x[0];
  if (threadIdx.x < n) __syncthreads();
  x[threadIdx.x] = threadIdx.x < n ? first : 0;
}

template <bool kCleared>
__global__ void spread(int* y, int used) {
  __shared__ int slots[32];
  if (kCleared || threadIdx.x < used) slots[threadIdx.x] = 0;
  __syncthreads();
  y[threadIdx.x] = slots[31 - threadIdx.x];
}

template <bool kAtomic>
__global__ void compact(int* kept, unsigned* count, const int* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && x[i] > 0) kept[kAtomic ? atomicAdd(count, 1) : (*count)++] = x[i];
}

__global__ void one_ticket_a_block(int* order, unsigned* count) {
  if (threadIdx.x == 0) order[atomicAdd(count, 1)] = blockIdx.x;
}

__global__ void multiply_atomically(float* product, const float* x) {
  unsigned* word = reinterpret_cast<unsigned*>(product);
  unsigned seen = *word, expected;
  do {
    expected = seen;
    seen = atomicCAS(word, expected, __float_as_uint(__uint_as_float(expected) * sinf(x[blockIdx.x])));
  } while (seen != expected);
}

extern "C" __device__ float defined_elsewhere(float);
__global__ void apply_unknown(float* x) { x[blockIdx.x] = defined_elsewhere(x[blockIdx.x]); }

__global__ void gather(float* y, const float* table, const int* places) { y[blockIdx.x] = table[places[blockIdx.x]]; }

__global__ void staged_copy(float* y, const float* x, int n) {
  extern __shared__ float staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = staged[n - 1 - i];
}

struct Shape { short rows; long long pitch; };
struct View { char flag; float* data; Shape shape; };
__global__ void clear_first_column(View view) {
  if (blockIdx.x < view.shape.rows) view.data[blockIdx.x * view.shape.pitch] = view.flag;
}

__global__ void __launch_bounds__(64) bounded(int* x) { x[threadIdx.x] = 0; }

__global__ void promises_even(int* x, int n) {
  __builtin_assume(n % 2 == 0);
  x[0] = n / 2;
}

__global__ void traps_at_seven(int n) {
  if (blockIdx.x == 7 && threadIdx.x == n) __trap();
}

__device__ int not_a_kernel(int x) { return x; }

// Each block takes rows in turn, and each row in tiles.
template <bool kWaitsBeforeRefill>
__global__ void sums_of_many_rows(float* sums, const float* x, int rows, int tiles) {
  __shared__ float tile[32];
#pragma unroll 1
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < tiles; ++k) {
      tile[threadIdx.x] = x[k * 32 + threadIdx.x];
      __syncthreads();
      sum += tile[31 - threadIdx.x];
      if (kWaitsBeforeRefill || k + 1 < tiles) __syncthreads();
    }
    sums[row * 32 + threadIdx.x] = sum;
  }
}

__global__ void forty_each(int* x) {
#pragma unroll
  for (int k = 0; k < 40; ++k) x[k * 32 + threadIdx.x] = k;
}
