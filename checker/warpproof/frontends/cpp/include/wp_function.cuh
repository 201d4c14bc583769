// What the kernels behind `warpproof.cuda_function` need. Not for use in claims.
#pragma once
#include <warpproof.cuh>

namespace wp::detail {
// A result is never converted, as that could cut off the very bits that are wrong. A struct gives its bits.
template <class To, class From>
WP_DETAIL_INLINE To exactly(From value) {
  static_assert(sizeof(To) == sizeof(From) && (is_float<To> == is_float<From> || __is_class(From)) &&
                    is_same<To, bool> == is_same<From, bool> && (is_same<To, From> || !(is_float<To> && is_float<From>)),
                "the code does not give the type declared as its result; change one of them, or cast");
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
}

constexpr Word kOutput = 16;
template <class T> struct Parameter {
  static constexpr Word code = Code<typename Plain<T>::type>::value;
  template <class Given> static WP_DETAIL_INLINE T from(Given& value) { return T(value); }
};
template <> struct Parameter<void> { static constexpr Word code = 0; };
template <class T> struct Parameter<const T&> : Parameter<T> {};
template <class T> struct Parameter<const T*> { static constexpr Word code = Code<T*>::value; };
template <class T> struct Parameter<T&> {
  static constexpr Word code = Code<T>::value | kOutput;
  template <class Given> static WP_DETAIL_INLINE T& from(Given& value) { return reinterpret_cast<T&>(value); }
};
template <class T> struct Parameter<T*> {
  static constexpr Word code = Code<T*>::value | kOutput;
  template <class Given> static WP_DETAIL_INLINE T* from(Given& value) { return reinterpret_cast<T*>(&value); }
};

template <int kCount> struct Signature { Word codes[kCount]; };
template <class Result, class... Parameters>
WP_DETAIL_CONSTEXPR Signature<1 + sizeof...(Parameters)> signature(Result (*)(Parameters...)) {
  return {{Parameter<Result>::code & ~kOutput, Parameter<Parameters>::code...}};
}

template <int kPlace, class First, class... Rest> struct Nth : Nth<kPlace - 1, Rest...> {};
template <class First, class... Rest> struct Nth<0, First, Rest...> { using type = First; };

// A variable as the function's parameter at this place wants it: by value, by reference or by pointer.
template <int kPlace, class Given, class... Types>
WP_DETAIL_INLINE decltype(auto) pass_as(Given& value) {
  return Parameter<typename Nth<kPlace, Types...>::type>::from(value);
}
template <int kPlace, class Result, class... Parameters, class Given>
WP_DETAIL_INLINE decltype(auto) pass(Result (*)(Parameters...), Given& value) {
  return pass_as<kPlace, Given, Result, Parameters...>(value);
}
}  // namespace wp::detail
