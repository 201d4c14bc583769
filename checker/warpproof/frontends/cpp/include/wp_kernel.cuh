// What `warpproof.kernel` asks the compiler about a kernel. Not for use in claims.
#pragma once
#include <warpproof.cuh>

namespace wp::detail {
// A pointer's element may be of a type that is not defined.
template <class T> struct Passed : Code<T> {};
template <class T> struct Passed<T*> { static constexpr Word value = Code<void*>::value; };
template <class T, decltype(sizeof(0)) kCount> struct Passed<T[kCount]> {
  static constexpr Word value = kRaw | alignof(T) << 8 | sizeof(T) * kCount << 20;
};

template <class... Parameters>
struct Kernel {
  void (*entry)(Parameters...);
  Word types[sizeof...(Parameters) + 1];
};

template <class... Parameters>
WP_DETAIL_CONSTEXPR Kernel<Parameters...> describe(void (*entry)(Parameters...)) {
  return {entry, {Passed<typename Plain<Parameters>::type>::value..., 1}};
}

template <int kPlace, class First, class... Rest> struct At : At<kPlace - 1, Rest...> {};
template <class First, class... Rest> struct At<0, First, Rest...> { using type = First; };

// Room for a parameter, which need have no constructor that could run here.
template <class T> union Room { char nothing; T value; WP_DETAIL_CONSTEXPR Room() : nothing() {} };
template <int kPlace, class... Parameters>
Room<typename At<kPlace, Parameters...>::type> room_for(void (*)(Parameters...));

struct Field { const volatile void* address; Word type; };
template <class T> WP_DETAIL_CONSTEXPR Field field(T& value) { return {&value, Passed<typename Plain<T>::type>::value}; }
}  // namespace wp::detail
