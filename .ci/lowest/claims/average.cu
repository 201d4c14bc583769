#include <warpproof.cuh>

#include "average.cuh"

WP_CLAIM(average_never_overflows, unsigned a, unsigned b) {
  WP_ASSERT_EQ(average(a, b), unsigned((a + (unsigned long long)b) / 2));
}
