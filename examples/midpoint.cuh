#pragma once

__device__ inline unsigned midpoint(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
