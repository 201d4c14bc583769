// For `audit`. Each function follows its verdict; a refutation gives its domain, after "~" if that is not exact.
#pragma once
#include <cassert>
#include <cstdlib>

namespace lib {
// refuted: b != 0 && (b != -1 || a >= -2147483647)
__device__ inline int quotient(int a, int b) { return a / b; }

// refuted: (long long)rows * columns >= -2147483648 && (long long)rows * columns <= 2147483647
__device__ inline int area(int rows, int columns) { return rows * columns; }

// refuted: n >= 0 && n <= 63
__device__ inline unsigned long long bit(int n) { return 1ull << n; }

// refuted: (word >> 8 & 3) <= 2
__device__ inline int stride(unsigned word) {
  const int strides[3] = {4, 8, 16};
  return strides[word >> 8 & 3];
}

// refuted: x >= -2147483648.0f && x <= 2147483520.0f
__device__ inline int truncated(float x) { return int(x); }

// refuted: (width & (width - 1u)) == 0
__device__ inline unsigned wrapped(unsigned i, unsigned width) {
  assert((width & (width - 1)) == 0);
  return i & (width - 1);
}

// refuted: !scaled || by != 0
__device__ inline unsigned maybe_scaled(unsigned x, unsigned by, bool scaled) { return scaled ? x / by : x; }

// refuted: ~
__device__ inline int volume(int a, int b, int c) { return a * b * c; }

// refuted: d != 0
__device__ inline unsigned after_a_loop(unsigned x, unsigned d) {
  x /= d;
  for (int i = 0; i < 40; ++i) x ^= x >> 1;
  return x;
}

// refuted: i >= 0
__device__ inline float at(const float* row, int i) { return row[i]; }

enum class Format { kHalf, kSingle, kDouble };
// refuted: (int)format >= 0 && (int)format <= 2
__device__ inline int size_of(Format format) {
  const int sizes[] = {2, 4, 8};
  return sizes[int(format)];
}

struct Ring {
  unsigned size;
  // refuted: this->size != 0
  __device__ unsigned slot(unsigned i) const { return i % size; }
  // proved
  __device__ friend bool operator==(Ring a, Ring b) { return a.size - b.size == 0; }
};

// refuted: n != 0
inline unsigned on_the_host(unsigned n) { return 1024 / n; }

// refuted: n <= 31
__device__ inline unsigned spread(unsigned x, unsigned n) { return __shfl_xor_sync(~0u, x << n, 1); }

// proved
__device__ inline void halves(unsigned x, unsigned& high, unsigned short* low) { high = x >> 16, *low = x; }

// proved
__device__ inline unsigned twice(unsigned x) { return 2 * x; }
// refuted: x >= -1073741824 && x <= 1073741823
__device__ inline int twice(int x) { return 2 * x; }

// skipped: template
template <class T> __device__ T never_named(T x) { return x; }

// refuted: x >= -2147483647
template <class T> __device__ T negated(T x) { return -x; }

template <int kBits>
struct Field {
  unsigned value;
  // proved
  __device__ unsigned low() const { return value & ((1u << kBits) - 1); }
};

// skipped: barrier
__device__ inline int anyone(int p) { return __syncthreads_or(p); }

// skipped: kernel
__global__ void fill(int* x) { x[threadIdx.x] = 0; }

#if __CUDA_ARCH__ >= 1000
__device__ inline int later(int x) { return 1 / x; }
#endif
}  // namespace lib
