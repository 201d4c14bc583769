inline __device__ unsigned average(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
