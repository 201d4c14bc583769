// Each claim fails only at some nondeterministic values, which its saved counterexample names by number.
#include <warpproof.cuh>

__device__ int set_by_the_host;
__constant__ int table[4];

WP_CLAIM(unset_shared, int a) {
  __shared__ volatile int s[4];
  WP_ASSERT(s[1] != a + 77);
}

WP_CLAIM(unset_local, unsigned i) {
  int t[4];
  t[i % 2] = 1;
  WP_ASSERT(t[i / 2 % 4] != 77);
}

WP_CLAIM_THREADS(unset_register, 4, int a) {
  unsigned r;
  asm volatile("{ .reg .u32 t; mov.u32 %0, t; }" : "=r"(r));
  WP_ASSERT(threadIdx.x != 2 || r != 77);
}

WP_CLAIM(host_values, int* p) { WP_ASSERT(set_by_the_host != 5 || table[2] != p[1] + 9); }

WP_CLAIM(low_address_bits, int* p, char* q) { WP_ASSERT((unsigned long long)q % 8 != 3 || (unsigned long long)p % 16 != 4); }

WP_CLAIM(high_address_bits, int* p) { WP_ASSERT(((unsigned long long)p >> 12 & 0xfffffff) != 0x1234567); }

WP_CLAIM_THREADS(diverged_lanes, 32, int* p) {
  if (threadIdx.x < 7) p[threadIdx.x] = 1;
  WP_ASSERT(__activemask() == 0xffffffffu);
}

WP_CLAIM(stale_cache, int* p) {
  const int before = p[0];
  asm volatile("st.global.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(p)), "r"(before + 1) : "memory");
  asm volatile("st.global.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(p)), "r"(before + 2) : "memory");
  int seen;
  asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(seen) : "l"(__cvta_generic_to_global(p)) : "memory");
  WP_ASSERT(seen != before);
}

WP_CLAIM_THREADS(volatile_with_no_barrier, 64, int a) {
  __shared__ volatile int s[64];
  s[threadIdx.x] = a;
  WP_ASSERT(s[63 - threadIdx.x] == a);
}

WP_CLAIM(quotient_by_zero, unsigned a, unsigned b) {
  unsigned q;
  asm volatile("div.u32 %0, %1, %2;" : "=r"(q) : "r"(a), "r"(b));
  WP_ASSERT(b != 0 || q != 77);
}

WP_CLAIM(only_in_the_debug_build, int* p, int a) {
  __shared__ volatile int s[2];
#ifdef __CUDACC_DEBUG__
  WP_ASSERT(s[0] + s[1] != a + 77 || (unsigned long long)p % 16 != 8);
#else
  WP_ASSERT(p != nullptr);
#endif
}
