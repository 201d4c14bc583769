// For ATen/cuda/DeviceUtils.cuh, which moves the two parts and never computes with them.
#pragma once

namespace c10 {
template <class Part> class complex {
 public:
  __device__ constexpr complex(Part re, Part im) : real_{re}, imag_{im} {}
  Part real_;
  Part imag_;
};
}  // namespace c10
