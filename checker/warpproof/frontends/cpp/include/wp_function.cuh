// What the kernels behind `warpproof.cuda_function` need. Not for use in claims.
#pragma once
#include <warpproof.cuh>

namespace wp::detail {
template <class T> constexpr Word kind = Code<T>::value & kPointer ? kUnsigned : Code<T>::value & 7;

// A result is never converted, as that could cut off the very bits that are wrong. A struct gives its bits.
template <class To, class From>
constexpr bool gives_bits = kind<From> == kRaw ? kind<To> != kBool : is_object<From> && kind<To> == kUnsigned;
template <class To, class From>
constexpr bool gives = sizeof(To) == sizeof(From) && (kind<To> == kind<From> || gives_bits<To, From>);

template <class To, class From>
WP_DETAIL_INLINE To exactly(From value) {
  static_assert(gives<To, From>, "the code does not give the type declared as its result; change one of them, or cast");
  To result;
  copy<sizeof(To)>(&result, &value);
  return result;
}

// A struct that converts to the type could mean either its value or its bits.
template <class To, class From>
constexpr bool is_ambiguous = is_object<From> && !is_same<To, From> && __is_constructible(To, From);

WP_DETAIL_DEVICE void is_not_exact();  // a call of it is no constant expression

// What statements return. Of another type it takes only a constant that loses nothing, as in `return 0;`.
template <class To>
struct Returned {
  To value;
  WP_DETAIL_INLINE Returned() : value() {}
  template <class From, typename Only<gives<To, From> && !is_ambiguous<To, From>>::type = 0>
  WP_DETAIL_INLINE Returned(From given) : value(exactly<To>(given)) {}
#ifdef __cpp_consteval
  template <class From, typename Only<!gives<To, From> && !is_object<From> && !is_object<To>>::type = 0>
  WP_DETAIL_DEVICE consteval Returned(From given) : value(given) {
    if (From(value) != given || (To(0) < value) != (From(0) < given)) is_not_exact();
  }
#endif
};

template <class To, class From>
WP_DETAIL_CONSTEXPR bool holds_every() {
  if (kind<To> == kind<From>) return sizeof(To) >= sizeof(From);
  if (kind<From> == kBool) return true;
  const bool has_the_range = kind<To> == kFloat || (kind<To> == kSigned && kind<From> == kUnsigned);
  return !is_float<From> && has_the_range && sizeof(To) > sizeof(From);
}

// These convert to any number, and to any that holds every `From`.
struct AnyNumber {
  template <class To, IfScalar<To> = 0> WP_DETAIL_DEVICE operator To() const;
};
template <class From>
struct WideEnough {
  template <class To, IfScalar<To> = 0, typename Only<holds_every<To, From>()>::type = 0>
  WP_DETAIL_DEVICE operator To() const;
};

template <class T> WP_DETAIL_DEVICE T some();
template <class Call, class Argument, class = void> constexpr bool accepts = false;
template <class Call, class Argument>
constexpr bool accepts<Call, Argument, decltype(some<Call>()(some<Argument>()))> = true;

template <class T>
struct Just {
  template <class To, typename Only<is_same<To, T>>::type = 0> WP_DETAIL_DEVICE operator To() const;
};

template <class T>
struct NeverAHalf : Just<T> {
  WP_DETAIL_DEVICE operator __half() const = delete;
  WP_DETAIL_DEVICE operator __nv_bfloat16() const = delete;
};

// A __half or __nv_bfloat16 is made from any number. That is what happens if no overload takes a plain number:
// a long double finds a template's, and fits none of the constructors best. In braces, a template takes its type
// from the other arguments, as `add(T, T)` must.
template <class Argument, class Braced, class Bare>
WP_DETAIL_CONSTEXPR bool becomes_a_half() {
  if constexpr (is_object<Argument> || is_same<Argument, bool>) return false;
  else if constexpr (!accepts<Braced, Just<__half>> && !accepts<Braced, Just<__nv_bfloat16>>) return false;
  else if constexpr (accepts<Bare, long double> || accepts<Braced, NeverAHalf<Argument>>) return false;
  else return !accepts<Bare, Just<Argument>>;
}

// `Braced` passes its argument in braces. Where even AnyNumber is refused, the type is deduced or picks an overload.
template <class Argument, class Braced, class Bare>
WP_DETAIL_INLINE void refuse_narrowing(Argument, Braced, Bare) {
  constexpr bool kFits = accepts<Braced, WideEnough<Argument>> || !accepts<Braced, AnyNumber>;
  static_assert(kFits && !becomes_a_half<Argument, Braced, Bare>(),
                "the function would convert a parameter to a type that cannot hold it; change the type, or write the call");
}

// ---- Calls of a header's functions, whose arguments are put together from numbers

template <class T> using Same = T;

template <unsigned kLanes>
WP_DETAIL_INLINE unsigned lane() {
#ifdef WP_DETAIL_LLVM
  return thread_index() % kLanes;
#else
  unsigned number;
  asm("mov.u32 %0, %%laneid;" : "=r"(number));
  return number;
#endif
}

// Room for a T that runs no constructor.
template <class T>
struct Room {
  alignas(T) unsigned char bytes[sizeof(T)];
  WP_DETAIL_INLINE T& value() { return *reinterpret_cast<T*>(bytes); }
};

template <class Field, Word kOffset, class T>
WP_DETAIL_INLINE Field& field(const T& whole) {
  return *(Field*)(&(unsigned char&)whole + kOffset);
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

// Leaves the types of a function's result and parameters where the checker reads them.
#ifdef WP_DETAIL_LLVM
#define WP_DETAIL_SIGNATURE(...)                                                          \
  struct wp_types {                                                                       \
    using Function = __VA_ARGS__;                                                         \
    static constexpr auto value = wp::detail::signature(Function());                      \
  };                                                                                      \
  extern "C" WP_DETAIL_KEPT void wp_signature() {                                         \
    asm volatile("// warpproof.signature" ::"r"(&wp_types::value));                       \
  }
#else
#define WP_DETAIL_SIGNATURE(...) \
  extern "C" { __device__ auto wp_signature = wp::detail::signature(__VA_ARGS__()); }
#endif
