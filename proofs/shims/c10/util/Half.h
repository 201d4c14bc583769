// For ATen/cuda/DeviceUtils.cuh, which moves a Half's bits and never computes with it.
#pragma once
#include <cstdint>

namespace c10 {
class Half {
 public:
  struct from_bits_t {};
  __device__ constexpr Half(uint16_t pattern, from_bits_t) : x{pattern} {}
  uint16_t x;
};
}  // namespace c10
