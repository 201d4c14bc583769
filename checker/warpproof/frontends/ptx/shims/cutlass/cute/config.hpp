// Under NVRTC, CuTe builds on libcu++, whose newer releases it clashes with in two places.
#pragma once
#define WP_SHIM_cute_config_hpp
#include_next <cute/config.hpp>
#include <cuda/std/tuple>
#include <cuda/std/utility>

// Both declare std::tuple_size, in different forms. So CuTe stays in cuda::std, where structured bindings now look.
#undef CUTE_STL_NAMESPACE_IS_CUDA_STD
#ifdef __cpp_concepts
namespace std {
template <class T> requires requires { ::cuda::std::tuple_size<T>::value; }
struct tuple_size<T> : ::cuda::std::tuple_size<T> {};
template <::cuda::std::size_t kPlace, class T> requires requires { ::cuda::std::tuple_size<T>::value; }
struct tuple_element<kPlace, T> : ::cuda::std::tuple_element<kPlace, T> {};
}

// Both define `get` for an integer sequence. A constrained overload wins over the two, and gives what CuTe's does.
namespace cute {
template <class T, T kValue> struct integral_constant;
template <::cuda::std::size_t kPlace, class T, T... kValues> requires true
__host__ __device__ constexpr auto get(::cuda::std::integer_sequence<T, kValues...>) {
  constexpr T kAll[] = {kValues...};
  return integral_constant<T, kAll[kPlace]>{};
}
}
#endif
