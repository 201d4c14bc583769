// For / and % on 128 bits the compiler calls these four, and brings its own only where the source has none.
// Its own start from the chip's approximate reciprocal and need more of it than PTX promises, so no proof could follow
// them. These leave a marker for the exact operation. They are never part of a build that runs.
#pragma once

#if !defined(WP_RUN) && (defined(__SIZEOF_INT128__) || defined(__CUDACC_RTC_INT128__))
#define WP_DETAIL_ROUTINE(name, Wide, is_signed, is_remainder)                                               \
  extern "C" __device__ __attribute__((used)) Wide name(Wide wp_a, Wide wp_b) {                              \
    unsigned long long wp_low, wp_high;                                                                      \
    asm volatile("// warpproof.divide_routine {%0, %1}, {%2, %3}, {%4, %5}, " #is_signed ", " #is_remainder ";"  \
        : "=l"(wp_low), "=l"(wp_high)                                                                        \
        : "l"(static_cast<unsigned long long>(wp_a)), "l"(static_cast<unsigned long long>(wp_a >> 64)),      \
          "l"(static_cast<unsigned long long>(wp_b)), "l"(static_cast<unsigned long long>(wp_b >> 64)));     \
    return static_cast<Wide>(static_cast<unsigned __int128>(wp_high) << 64 | wp_low);                        \
  }
WP_DETAIL_ROUTINE(__nv_udiv128, unsigned __int128, 0, 0)
WP_DETAIL_ROUTINE(__nv_urem128, unsigned __int128, 0, 1)
WP_DETAIL_ROUTINE(__nv_idiv128, __int128, 1, 0)
WP_DETAIL_ROUTINE(__nv_irem128, __int128, 1, 1)
#undef WP_DETAIL_ROUTINE
#endif
