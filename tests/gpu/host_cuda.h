// Enough of CUDA for g++ to run the kernels that have no assembly and no warp operations, one thread at a time.
#include <fenv.h>
#include <math.h>
#include <string.h>

#define __device__
#define __global__
#define __forceinline__ inline
static struct { unsigned x; } threadIdx, blockIdx, blockDim;
typedef unsigned long long Word;

template <class To, class From> To reinterpret(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
inline unsigned __float_as_uint(float x) { return reinterpret<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return reinterpret<float>(x); }
inline long long __double_as_longlong(double x) { return reinterpret<long long>(x); }
inline double __longlong_as_double(long long x) { return reinterpret<double>(x); }
inline int __clz(unsigned a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(Word a) { return a ? __builtin_clzll(a) : 64; }
inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(Word a) { return __builtin_popcountll(a); }
inline Word __brevll(Word a) { Word r = 0; for (int i = 0; i < 64; ++i) r = r << 1 | (a >> i & 1); return r; }
inline unsigned __brev(unsigned a) { return __brevll(a) >> 32; }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline void atomicAdd(Word* cell, Word value) { *cell += value; }
inline void atomicMin(Word* cell, Word value) { if (value < *cell) *cell = value; }

// Volatile operands and results keep the arithmetic between the two changes of mode.
#define ROUNDED(name, mode, T, From, expression)                                \
  inline T name(volatile From a, volatile From b = 0, volatile From c = 0) {    \
    fesetround(mode);                                                           \
    volatile T result = expression;                                             \
    fesetround(FE_TONEAREST);                                                   \
    return result;                                                              \
  }
#define EACH_MODE(name, ...)                                                             \
  ROUNDED(name##_rn, FE_TONEAREST, __VA_ARGS__) ROUNDED(name##_rz, FE_TOWARDZERO, __VA_ARGS__) \
  ROUNDED(name##_rd, FE_DOWNWARD, __VA_ARGS__) ROUNDED(name##_ru, FE_UPWARD, __VA_ARGS__)
EACH_MODE(__fadd, float, float, a + b) EACH_MODE(__dadd, double, double, a + b)
EACH_MODE(__fmul, float, float, a * b) EACH_MODE(__dmul, double, double, a * b)
EACH_MODE(__fdiv, float, float, a / b) EACH_MODE(__ddiv, double, double, a / b)
EACH_MODE(__fsqrt, float, float, sqrtf(a)) EACH_MODE(__dsqrt, double, double, sqrt(a))
EACH_MODE(__fmaf, float, float, fmaf(a, b, c)) EACH_MODE(__fma, double, double, fma(a, b, c))
EACH_MODE(__ll2double, double, long long, a) EACH_MODE(__ull2double, double, Word, a)

extern "C" void launch(void (*kernel)(Word, Word, Word, Word), unsigned blocks, unsigned threads, const Word* a) {
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x)
    for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) kernel(a[0], a[1], a[2], a[3]);
}
