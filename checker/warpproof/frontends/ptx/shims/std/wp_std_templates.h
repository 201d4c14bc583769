// The templates in which libcu++ differs from the standard library.
#pragma once
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <wp_std.h>

#ifndef WP_ONE_NUMERIC_LIMITS
namespace wp::detail {
struct NoNumber {};

// The standard library knows nothing of __half and its kin, so all their limits are T().
template <class T>
struct NoLimits : ::cuda::std::numeric_limits<NoNumber> {
  __host__ __device__ static constexpr T min() noexcept { return T(); }
  __host__ __device__ static constexpr T max() noexcept { return T(); }
  __host__ __device__ static constexpr T lowest() noexcept { return T(); }
  __host__ __device__ static constexpr T epsilon() noexcept { return T(); }
  __host__ __device__ static constexpr T round_error() noexcept { return T(); }
  __host__ __device__ static constexpr T infinity() noexcept { return T(); }
  __host__ __device__ static constexpr T quiet_NaN() noexcept { return T(); }
  __host__ __device__ static constexpr T signaling_NaN() noexcept { return T(); }
  __host__ __device__ static constexpr T denorm_min() noexcept { return T(); }
};

template <class T>
struct Limits : ::cuda::std::numeric_limits<T> {
  static constexpr bool traps = ::cuda::std::is_integral_v<T>;
};
}  // namespace wp::detail

namespace std {
// A template of its own, since libraries also specialise it for their number types.
template <class T>
class numeric_limits
    : public ::cuda::std::conditional_t<::cuda::std::is_arithmetic_v<T>, ::wp::detail::Limits<T>, ::wp::detail::NoLimits<T>> {};
template <class T> class numeric_limits<const T> : public numeric_limits<T> {};
template <class T> class numeric_limits<volatile T> : public numeric_limits<T> {};
template <class T> class numeric_limits<const volatile T> : public numeric_limits<T> {};
}  // namespace std
#endif

// Under -std=c++NN the standard library takes __int128 for no integer. These templates make their names ambiguous
// after `using namespace std`, so they are there only for code that has such a type.
#ifdef WP_MENTIONS_INT128
#define WP_DETAIL_NOT_FOR_INT128(trait)                                                                       \
  template <class T>                                                                                          \
  struct trait : ::cuda::std::bool_constant<::cuda::std::trait<T>::value && !::wp::detail::is_int128<T>> {};  \
  template <class T> inline constexpr bool trait##_v = trait<T>::value;

namespace wp::detail {
template <class T>
constexpr bool is_int128 = ::cuda::std::is_same_v<const volatile T, const volatile __int128> ||
                           ::cuda::std::is_same_v<const volatile T, const volatile unsigned __int128>;
}
namespace std {
WP_DETAIL_NOT_FOR_INT128(is_integral)
WP_DETAIL_NOT_FOR_INT128(is_arithmetic)
WP_DETAIL_NOT_FOR_INT128(is_signed)
WP_DETAIL_NOT_FOR_INT128(is_unsigned)
WP_DETAIL_NOT_FOR_INT128(is_fundamental)
WP_DETAIL_NOT_FOR_INT128(is_scalar)
#ifdef __cpp_concepts
template <class T> concept integral = is_integral_v<T>;
template <class T> concept signed_integral = integral<T> && is_signed_v<T>;
template <class T> concept unsigned_integral = integral<T> && !signed_integral<T>;
#endif
}  // namespace std
#endif
