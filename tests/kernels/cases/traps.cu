// Kernels that look safe to an analysis which cuts a corner.

// ---- A value that leaves a loop depends on when the thread left it.

__device__ unsigned after_own_rounds(unsigned rounds) {
  unsigned value = 1, done = 0;
#pragma unroll 1
  do {
    value = value * 3 + 1;
  } while (++done <= rounds);
  return value;
}

template <bool Own> __global__ void store_after_rounds(unsigned* out, unsigned n) {
  out[0] = after_own_rounds(Own ? n + threadIdx.x : n);
}

template <bool Own> __global__ void barrier_after_rounds(unsigned* out, unsigned n) {
  if (after_own_rounds(Own ? n + threadIdx.x : n) & 1) __syncthreads();
  out[threadIdx.x] = 0;
}

// ---- An unset value that goes into a loop's variable

template <bool Filled> __global__ void product_of_shared(unsigned* out, int n) {
  __shared__ unsigned factors[32];
  if (Filled || threadIdx.x > 0) factors[threadIdx.x] = 3;
  __syncthreads();
  unsigned product = 1;
#pragma unroll 1
  for (int i = 0; i < n; ++i) product *= factors[i];
  out[threadIdx.x] = product;
}

// ---- Threads that have exited

template <int Lanes> __global__ void shuffle_then_matrix(unsigned* out) {
  __shared__ alignas(16) unsigned rows[128];
  for (int i = 0; i < 4; ++i) rows[4 * threadIdx.x + i] = i;
  __syncthreads();
  if (threadIdx.x >= Lanes) return;
  unsigned first = __shfl_sync(~0u, threadIdx.x, 0), part;
  unsigned row = __cvta_generic_to_shared(rows + 4 * threadIdx.x);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(part) : "r"(row));
  out[threadIdx.x] = first + part;
}

__global__ void from_lane_one(unsigned* out, unsigned value) { out[threadIdx.x] = __shfl_sync(~0u, value, 1); }

template <int Lanes> __global__ void branch_on_last_lane(unsigned* out, const unsigned* in) {
  if (threadIdx.x >= Lanes) return;
  if (__shfl_sync(~0u, in[threadIdx.x], 31)) __syncthreads();
  out[threadIdx.x] = 0;
}

__global__ void mask_that_grows(unsigned* out, unsigned leaves) {
#pragma unroll 1
  for (unsigned i = 0; i < 100; ++i) {
    __syncwarp(i <= leaves + 1 ? 1u << threadIdx.x : ~0u);
    if (threadIdx.x == 3 && i == leaves) break;
  }
  __syncthreads();
  out[threadIdx.x] = 0;
}

// ---- A read before a compare-and-swap loop

template <bool Peeks> __global__ void swap_in_maximum(int* greatest, int* was_first) {
  if (Peeks && *greatest == 0) was_first[blockIdx.x] = 1;
  int seen = Peeks ? 0 : *greatest, expected;
  do {
    expected = seen;
    seen = atomicCAS(greatest, expected, max(expected, (int)blockIdx.x + 1));
  } while (seen != expected);
}

// ---- Tickets

__global__ void tickets_in_and_after_a_loop(unsigned* counter, unsigned* out, int n) {
  int i = 0;
#pragma unroll 1
  do {
    unsigned ticket = atomicAdd(counter, 1);
    out[i == 0 && n > 1 ? 0 : ticket + 1] = threadIdx.x;
  } while (++i < 100 && i * i < n);
  if (i == 50) atomicAdd(counter, 1);
}

// ---- Variables

__noinline__ __device__ int* own_local(int value) {
  int local[2] = {value, value};
  int* volatile address = local;
  return address;
}

__global__ void write_after_return(int* out) { *own_local(out[0]) = 3; }

struct Padded {
  char tag;
  int value;
};

__global__ void copy_argument(Padded* out, const __grid_constant__ Padded given) { memcpy(out, &given, sizeof given); }

__global__ void copy_local(Padded* out) {
  Padded local = {1, 2};
  *out = local;
}

__device__ int slot;
__global__ void set_slot() { slot = 1; }
__global__ void use_slot(int* out) { out[slot - 1] = 1; }

// A barrier in some iterations only, so that their count has no closed form.
template <int Ahead> __global__ void two_stages(int* out, int n) {
  __shared__ int stages[2][32];
  int stage = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    stages[stage][threadIdx.x] = i;
    __syncthreads();
    out[threadIdx.x] = stages[stage ^ Ahead][threadIdx.x];
    if (i * i % 7 == 2) __syncthreads();
    stage = 1 - stage;
  }
}

// The inner loop makes the iterations pass different numbers of barriers.
template <bool Waits> __global__ void rounds_of_steps(int* out, int rounds) {
  __shared__ int values[32];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    values[threadIdx.x] = round;
    __syncthreads();
#pragma unroll 1
    for (int step = 0; step < round; ++step) __syncthreads();
    out[threadIdx.x] = values[threadIdx.x ^ 1];
    if (Waits) __syncthreads();
  }
}

// ---- Clusters

__global__ void __cluster_dims__(2, 1, 1) in_pairs(int* out) { out[blockIdx.x] = 0; }
