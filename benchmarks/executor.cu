// True claims, for executor.py. THREADS and ITERATIONS come from there.
#include <warpproof.cuh>

// Every thread computes the same values.
WP_CLAIM_THREADS(uniform, THREADS, unsigned seed) {
  unsigned state = seed;
#pragma unroll 1
  for (int i = 0; i < ITERATIONS; ++i) state = (state ^ state >> 15) * 0x2c1b3c6du + i;
  WP_ASSERT((state | 1) != 0);
}

// Each has numbers of its own, as in index arithmetic.
WP_CLAIM_THREADS(indices, THREADS) {
  unsigned place = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < ITERATIONS; ++i) place = (place ^ (place >> 3 & 7)) * 5 % THREADS;
  WP_ASSERT(place < THREADS);
}

// Each has symbolic values of its own, so every instruction makes a new term for every thread.
WP_CLAIM_THREADS(per_thread, THREADS, const unsigned* seeds) {
  unsigned state = seeds[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < ITERATIONS; ++i) state = (state ^ state >> 15) * 0x2c1b3c6du + i;
  WP_ASSERT((state | 1) != 0);
}

// Each block has a tile of its own.
WP_CLAIM_THREADS(block_index, THREADS, unsigned* x, unsigned n) {
  WP_ASSUME(blockIdx.x < 1000);
#pragma unroll 1
  for (unsigned k = 0; k < ITERATIONS; ++k) {
    const unsigned i = (blockIdx.x * ITERATIONS + k) * THREADS + threadIdx.x;
    if (i < n) x[i] *= 2;
  }
}
