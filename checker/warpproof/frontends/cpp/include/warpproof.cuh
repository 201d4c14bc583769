// Claims about CUDA, HIP, SYCL and host code, for `warpproof prove`. Needs C++17, and includes only the files beside it.
//
//   WP_CLAIM(name, parameters...) { ... }                    one thread
//   WP_CLAIM_THREADS(name, threads, parameters...) { ... }   one block; threads is 96, (32, 4) or (8, 4, 2)
//   WP_CLAIM_TYPES(name, (int, float), threads, parameters...) { ... }   one claim for each type T
//   WP_CLAIM_SIZES(name, (2, 4, 8), threads, parameters...) { ... }      one claim for each integer N
//   WP_EXPECT_REFUTED(name);                                 a known defect; before or after its claim
//
//   WP_ASSUME(condition)              leaves out the inputs on which a thread gets here with it false
//   WP_BUFFER(pointer, count)         a parameter's array ends after this many elements
//   WP_ASSERT(condition)              or WP_ASSERT(condition, "what a failure means")
//   WP_ASSERT_EQ(got, wanted)         as ==, but never flushing subnormals; a failure shows both sides
//   WP_ASSERT_SAME_BITS(got, wanted)  for two values of one size: floats, packed types, structs
//   WP_ASSERT_SAME_PRODUCTS(got, wanted)  two floats are sums of the same products, in any order; for CUDA
//   WP_SHOW(value)                    a counterexample shows it, if its thread came by
//
//   WP_USE(lemma, arguments...)       what an earlier claim says of these arguments is known from here on
//   WP_CASES(conditions...)           the claim is proved under each, and under none of them
//   WP_EACH_VALUE(integer, first, last)   the same, for each of these values
//   WP_INVARIANT(holds, measure)      two lambdas of a loop's variables, for the loops in the rest of this scope
//
//   wp::encode, wp::is_close, ...     what is right: see wp_reference.h
//   wp::wide, wp::uwide               128-bit integers, in which 64-bit sums and products are exact
//   wp::quotient(a, b), wp::remainder(a, b)   their / and %, for a of either type
//
// In CUDA a claim is a kernel: `extern "C" __global__ void wp_claim_NAME(parameters...)`, or for a list a template of
// that name on T or N. Ordinarily the macros leave comments in its PTX, and launching it does nothing useful.
//
// With -DWP_RUN they check for real, on a GPU. Launch the kernel with one block of the claim's shape, then read
// `__device__ unsigned wp_outcome[4]`, which starts as zeros and which you clear between launches:
//   [0] how many assertions failed    [1] the line of the first    [2] its thread
//   [3] how many threads met a false assumption, and so exited
#pragma once

struct __half;
struct __nv_bfloat16;

#ifdef WP_RUN
extern "C" {
__device__ unsigned wp_outcome[4];
}
#endif

namespace wp {
namespace detail {
// warpproof defines WP_DETAIL_LLVM where it reads LLVM IR and not PTX.
#ifndef WP_DETAIL_LLVM
#define WP_DETAIL_DEVICE __device__
#define WP_DETAIL_INLINE __device__ __forceinline__
#define WP_DETAIL_CONSTEXPR __host__ __device__ constexpr
#define WP_DETAIL_WIDE "l"
#else
#if defined(__HIP_DEVICE_COMPILE__) || (defined(__CUDA__) && defined(__CUDA_ARCH__))
#define WP_DETAIL_DEVICE __attribute__((device))
#else
#define WP_DETAIL_DEVICE
#endif
#define WP_DETAIL_INLINE WP_DETAIL_DEVICE inline __attribute__((always_inline))
#define WP_DETAIL_CONSTEXPR constexpr
#define WP_DETAIL_WIDE "r"
#endif
using Word = unsigned long long;

// ---- Types, as the checker is told of them

enum Kind : Word { kRaw, kUnsigned, kSigned, kBool, kFloat, kBrainFloat, kPointer = 8 };

template <class T> struct Plain { using type = T; };
template <class T> struct Plain<const T> : Plain<T> {};
template <class T> struct Plain<volatile T> : Plain<T> {};
template <class T> struct Plain<const volatile T> : Plain<T> {};
template <class T> struct Plain<T* __restrict__> { using type = T*; };
template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T, class... Options> constexpr bool is_one_of = (is_same<T, Options> || ...);
template <class T> constexpr bool is_float = is_one_of<T, float, double, __half, __nv_bfloat16>;
#ifdef WP_DETAIL_LLVM
template <> constexpr bool is_float<_Float16> = true;
#endif

template <class T>
WP_DETAIL_CONSTEXPR Word kind_of() {
  if constexpr (__is_enum(T)) return kind_of<__underlying_type(T)>();
  else if constexpr (is_same<T, bool>) return kBool;
  else if constexpr (is_float<T>) return is_same<T, __nv_bfloat16> ? kBrainFloat : kFloat;
  else if constexpr (__is_class(T) || __is_union(T) || is_same<T, decltype(nullptr)>) return kRaw;
  else return T(-1) < T(1) ? kSigned : kUnsigned;
}

// Bits 0 to 7 hold the kind, 8 to 19 the alignment, and the rest the size. A pointer gives its element's.
template <class T> struct Code { static constexpr Word value = kind_of<T>() | alignof(T) << 8 | sizeof(T) << 20; };
template <class T> struct Element : Code<T> {};
template <class T> struct Element<T*> : Code<Word> {};
template <class T, decltype(sizeof(0)) kCount> struct Element<T[kCount]> : Element<T> {};
template <> struct Element<void> : Code<unsigned char> {};
template <class T> struct Code<T*> { static constexpr Word value = Element<typename Plain<T>::type>::value | kPointer; };

// ---- What a claim leaves in the PTX: for each member, its kernel, its block and its parameters' types

struct Block { Word x, y, z; };
WP_DETAIL_CONSTEXPR Block block(Word x, Word y = 1, Word z = 1) { return {x, y, z}; }
WP_DETAIL_CONSTEXPR Block block(Block shape) { return shape; }

template <class... Parameters>
struct Member {
  void (*kernel)(Parameters...);
  Block threads;
  Word count, types[sizeof...(Parameters) + 1];
};

template <class... Parameters>
WP_DETAIL_CONSTEXPR Member<Parameters...> member(void (*kernel)(Parameters...), Block threads) {
  return {kernel, threads, sizeof...(Parameters), {Code<typename Plain<Parameters>::type>::value..., 1}};
}

template <class First, class... Rest> struct List { First first; List<Rest...> rest; };
template <class Last> struct List<Last> { Last first; };

template <class First, class... Rest>
WP_DETAIL_CONSTEXPR List<First, Rest...> list(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) return {first};
  else return {first, list(rest...)};
}

// ---- Assumptions and assertions

template <class T> struct Sized { using type = T; };
template <> struct Sized<void> { using type = char; };

template <int kLine>
WP_DETAIL_INLINE void assume(bool holds) {
#ifdef WP_RUN
  if (!holds) {
    atomicAdd(&wp_outcome[3], 1u);
    asm volatile("exit;");
  }
#else
  // The clobber keeps the loads that an assumption makes safe behind it.
  asm volatile("// warpproof.assume %0, %1;" ::"n"(kLine), "r"(unsigned(holds)) : "memory");
#endif
}

template <class T, class Count>
WP_DETAIL_INLINE void buffer(T* pointer, Count count) {
  static_assert(kind_of<Count>() == kUnsigned || kind_of<Count>() == kSigned, "WP_BUFFER takes an integer count");
#ifndef WP_RUN
  constexpr Word kSize = sizeof(typename Sized<typename Plain<T>::type>::type);
  const Word elements = count > Count(0) ? Word(count) : 0;
  asm volatile("// warpproof.buffer %0, %1, %2;" ::WP_DETAIL_WIDE(pointer), WP_DETAIL_WIDE(elements), "n"(kSize)
               : "memory");
#endif
}

// False, but the optimiser cannot tell.
WP_DETAIL_INLINE bool never() {
  unsigned zero;
  asm volatile("mov.u32 %0, 0;" : "=r"(zero));
  return zero;
}

template <int kLine>
WP_DETAIL_INLINE void require(bool holds) {
#ifdef WP_RUN
  if (!holds && atomicAdd(&wp_outcome[0], 1u) == 0) {
    wp_outcome[1] = kLine;
    wp_outcome[2] = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  }
#else
  asm volatile("// warpproof.assert %0, %1;" ::"n"(kLine), "r"(unsigned(holds)));
#endif
}

template <int kLine>
WP_DETAIL_INLINE void require(bool holds, const char* message) {
#ifdef WP_RUN
  require<kLine>(holds);
#else
  asm volatile("// warpproof.assert_with_message %0, %1, %2;" ::"n"(kLine), "r"(unsigned(holds)), WP_DETAIL_WIDE(message));
#endif
}

// The macros pass their arguments on to these, so that C++ tells a second argument from a comma within the first.
// A class is taken by reference, since it may not be copyable, and anything else by value, since it may be a bit-field.
template <bool> struct Only {};
template <> struct Only<true> { using type = int; };
template <class T> constexpr bool is_object = __is_class(T) || __is_union(T);
template <class T> constexpr bool is_object<T&> = is_object<T>;
template <class T> using IfObject = typename Only<is_object<T>>::type;
template <class T> using IfScalar = typename Only<!is_object<T>>::type;

template <int kLine, class T, class... Extra, IfScalar<T> = 0>
WP_DETAIL_INLINE void assumption(T condition, Extra...) {
  static_assert(sizeof...(Extra) == 0, "WP_ASSUME takes one condition; join several with &&");
  assume<kLine>(static_cast<bool>(condition));
}
template <int kLine, class T, class... Extra, IfObject<T> = 0>
WP_DETAIL_INLINE void assumption(T&& condition, Extra... extra) {
  assumption<kLine>(static_cast<bool>(static_cast<T&&>(condition)), extra...);
}

template <int kLine, class T, class... Message, IfScalar<T> = 0>
WP_DETAIL_INLINE void assertion(T condition, Message... message) {
  static_assert(sizeof...(Message) <= 1 && (is_same<Message, const char*> && ...),
                "WP_ASSERT takes one condition, and perhaps a string as its message; use && or WP_ASSERT_EQ");
  require<kLine>(static_cast<bool>(condition), message...);
}
template <int kLine, class T, class... Message, IfObject<T> = 0>
WP_DETAIL_INLINE void assertion(T&& condition, Message... message) {
  assertion<kLine>(static_cast<bool>(static_cast<T&&>(condition)), message...);
}

template <int kBytes> struct Unsigned { using type = unsigned char; };
template <> struct Unsigned<2> { using type = unsigned short; };
template <> struct Unsigned<4> { using type = unsigned; };
template <> struct Unsigned<8> { using type = Word; };

template <Word kBytes, class To, class From>
WP_DETAIL_INLINE void copy(To* to, const From* from) {
#ifdef WP_DETAIL_LLVM
  __builtin_memcpy(to, from, kBytes);
#else
  memcpy(to, from, kBytes);
#endif
}

// A value's bits, in the widest words that fill it.
template <class T>
struct Bits {
  static constexpr int kStep = sizeof(T) % 8 == 0 ? 8 : sizeof(T) % 4 == 0 ? 4 : sizeof(T) % 2 == 0 ? 2 : 1;
  static constexpr int kCount = sizeof(T) / kStep;
  typename Unsigned<kStep>::type words[kCount];
};

template <class T>
WP_DETAIL_INLINE Bits<T> bits_of(const T& value) {
  Bits<T> bits;
  copy<sizeof(T)>(&bits, &value);
  return bits;
}

// Hands the checker one side of the next assertion, low word first.
template <class T>
WP_DETAIL_INLINE void show(const T& value) {
#ifndef WP_RUN
  constexpr Word kCode = Code<T>::value & kPointer ? Code<Word>::value : Code<T>::value;
  if constexpr (kCode == Code<bool>::value || ((kCode & 7) == kUnsigned || (kCode & 7) == kSigned) && sizeof(T) <= 4) {
    asm volatile("// warpproof.show %0, %1, %2;" ::"n"(kCode), "n"(32), "r"(unsigned(Word(value))));
  } else {
    const Bits<T> bits = bits_of(value);
#pragma unroll
    for (int i = 0; i < Bits<T>::kCount; ++i)
      asm volatile("// warpproof.show %0, %1, %2;" ::"n"(kCode), "n"(8 * Bits<T>::kStep),
                   WP_DETAIL_WIDE(Word(bits.words[i])));
  }
#endif
}

#ifdef WP_DETAIL_LLVM
template <class To, class From>
WP_DETAIL_INLINE To widen(const From& value) {
  if constexpr (is_same<From, __half>) return To(__builtin_bit_cast(_Float16, bits_of(value)));
  else if constexpr (is_same<From, __nv_bfloat16>) return __builtin_bit_cast(float, unsigned(bits_of(value).words[0]) << 16);
  else return To(value);
}

// The marker compares as IEEE 754 does, whatever the flags.
template <class T>
WP_DETAIL_INLINE bool equal_floats(T a, T b) {
  unsigned same;
  asm volatile("// warpproof.equal" : "=r"(same) : "r"(bits_of(a).words[0]), "r"(bits_of(b).words[0]));
  return same;
}
#else
// C++'s conversion to float or double, spelt out because fast math would flush a subnormal on the way.
template <class To, class From>
WP_DETAIL_INLINE To widen(const From& value) {
  if constexpr (is_same<From, __half>) {
    float wider;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wider) : "h"(bits_of(value).words[0]));
    return widen<To>(wider);
  } else if constexpr (is_same<From, __nv_bfloat16>) {
    return widen<To>(__uint_as_float(unsigned(bits_of(value).words[0]) << 16));
  } else if constexpr (is_same<From, float> && is_same<To, double>) {
    double wider;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wider) : "f"(value));
    return wider;
  } else {
    return To(value);
  }
}

WP_DETAIL_INLINE bool equal_floats(float a, float b) {
  unsigned same;
  asm("{ .reg .pred p; setp.eq.f32 p, %1, %2; selp.u32 %0, 1, 0, p; }" : "=r"(same) : "f"(a), "f"(b));
  return same;
}
WP_DETAIL_INLINE bool equal_floats(double a, double b) { return a == b; }
#endif

template <class A, class B>
WP_DETAIL_INLINE bool equal(const A& a, const B& b) {
  constexpr bool kNumbers = (is_float<A> || !__is_class(A)) && (is_float<B> || !__is_class(B));
  if constexpr (kNumbers && is_one_of<double, A, B>) {
    return equal_floats(widen<double>(a), widen<double>(b));
  } else if constexpr (kNumbers && (is_one_of<float, A, B> || (is_float<A> && is_same<A, B>))) {
    return equal_floats(widen<float>(a), widen<float>(b));
  } else {
    return a == b;
  }
}

template <int kLine, class A, class B>
WP_DETAIL_INLINE void require_equal(A got, B wanted) {
  const bool holds = equal(got, wanted);
  show(got);
  show(wanted);
  require<kLine>(holds);
}

template <int kLine, class A, class B>
WP_DETAIL_INLINE void require_same_bits(A got, B wanted) {
  static_assert(sizeof(A) == sizeof(B), "WP_ASSERT_SAME_BITS needs two values of one size");
  const Bits<A> a = bits_of(got);
  const Bits<B> b = bits_of(wanted);
  bool holds = true;
#pragma unroll
  for (int i = 0; i < Bits<A>::kCount; ++i) holds &= a.words[i] == b.words[i];
  show(got);
  show(wanted);
  require<kLine>(holds);
}

// A chip does not show what it has added, so there it checks nothing.
template <int kLine, class A, class B>
WP_DETAIL_INLINE void require_same_products(A got, B wanted) {
  static_assert(is_float<A> && is_float<B>, "WP_ASSERT_SAME_PRODUCTS takes floats; for integers, use WP_ASSERT_EQ");
#ifdef WP_DETAIL_LLVM
  static_assert(sizeof(A) == 0, "WP_ASSERT_SAME_PRODUCTS is only for CUDA");
#elif !defined(WP_RUN)
  show(got);
  show(wanted);
  asm volatile("// warpproof.assert_same_products %0, %1, %2, %3, %4;" ::"n"(kLine), "n"(Code<A>::value),
               "l"(Word(bits_of(got).words[0])), "n"(Code<B>::value), "l"(Word(bits_of(wanted).words[0])));
#endif
}

template <int kRemainder, class Wide>
WP_DETAIL_INLINE Wide divide(Wide a, Wide b) {
#if defined(WP_RUN) || defined(WP_DETAIL_LLVM)
  return kRemainder ? a % b : a / b;
#else
  constexpr int kSigned = Wide(-1) < Wide(1);
  Word low, high;
  asm volatile("// warpproof.divide {%0, %1}, {%2, %3}, {%4, %5}, %6, %7;"
               : "=l"(low), "=l"(high)
               : "l"(Word(a)), "l"(Word(a >> 64)), "l"(Word(b)), "l"(Word(b >> 64)), "n"(kSigned), "n"(kRemainder));
  return Wide(high) << 64 | low;
#endif
}
}  // namespace detail

#if defined(__SIZEOF_INT128__) || defined(__CUDACC_RTC_INT128__)
using wide = __int128;
using uwide = unsigned __int128;

// As / and %, with no trust in the routine that the compiler has for those.
template <class B> WP_DETAIL_INLINE auto quotient(wide a, B b) { return detail::divide<0, decltype(a % b)>(a, b); }
template <class B> WP_DETAIL_INLINE auto remainder(wide a, B b) { return detail::divide<1, decltype(a % b)>(a, b); }
template <class B> WP_DETAIL_INLINE auto quotient(uwide a, B b) { return detail::divide<0, decltype(a % b)>(a, b); }
template <class B> WP_DETAIL_INLINE auto remainder(uwide a, B b) { return detail::divide<1, decltype(a % b)>(a, b); }
#endif
}  // namespace wp

#include "wp_aids.h"
#include "wp_reference.h"

#if __CUDA_ARCH__ >= 1000
// The newer optimiser takes every call to return, and so drops `d != 0` from a condition because of a later `n / d`.
// It takes a way out in the caller itself to stop that.
#define WP_ASSUME(...) \
  (::wp::detail::assumption<__LINE__>(__VA_ARGS__), ::wp::detail::never() ? __trap() : void())
#else
#define WP_ASSUME(...) ::wp::detail::assumption<__LINE__>(__VA_ARGS__)
#endif
#define WP_BUFFER(...) ::wp::detail::buffer(__VA_ARGS__)
#define WP_ASSERT(...) ::wp::detail::assertion<__LINE__>(__VA_ARGS__)
#define WP_ASSERT_EQ(...) ::wp::detail::require_equal<__LINE__>(__VA_ARGS__)
#define WP_ASSERT_SAME_BITS(...) ::wp::detail::require_same_bits<__LINE__>(__VA_ARGS__)
#define WP_ASSERT_SAME_PRODUCTS(...) ::wp::detail::require_same_products<__LINE__>(__VA_ARGS__)
#define WP_SHOW(...) ::wp::detail::note<__LINE__>(#__VA_ARGS__, __VA_ARGS__)
#define WP_USE(lemma, ...) \
  WP_DETAIL_ASIDE(::wp::detail::Lemma<__LINE__, decltype(wp_claim_##lemma)>::use(#lemma, ##__VA_ARGS__))
#define WP_CASES(...) WP_DETAIL_ASIDE(::wp::detail::cases<__LINE__>(__VA_ARGS__))
#define WP_EACH_VALUE(...) WP_DETAIL_ASIDE(::wp::detail::each_value<__LINE__>(__VA_ARGS__))
#define WP_INVARIANT(...) const ::wp::detail::Invariant<__LINE__> WP_DETAIL_NUMBERED(wp_invariant_, __LINE__)(__VA_ARGS__)

#define WP_DETAIL_OPEN(...) __VA_ARGS__
#define WP_DETAIL_QUOTE(...) #__VA_ARGS__
#define WP_DETAIL_TEXT(...) WP_DETAIL_QUOTE(__VA_ARGS__)
// The first spelling takes `(32, 4)` as a call. Before `96` it is no call, and the name stays, to vanish when joined.
#define WP_DETAIL_TUPLE(...) WP_DETAIL_TUPLE WP_DETAIL_PICK(__VA_ARGS__, ::wp::detail::block, ::wp::detail::block, , )(__VA_ARGS__)
#define WP_DETAIL_PICK(x, y, z, function, ...) function
#define WP_DETAIL_DROP_WP_DETAIL_TUPLE
#define WP_DETAIL_JOIN(...) WP_DETAIL_DROP_##__VA_ARGS__
#define WP_DETAIL_DROP(...) WP_DETAIL_JOIN(__VA_ARGS__)
#define WP_DETAIL_BLOCK(threads) ::wp::detail::block(WP_DETAIL_DROP(WP_DETAIL_TUPLE threads))

#define WP_CLAIM(name, ...) WP_DETAIL_CLAIM(name, 1, __VA_ARGS__)
#define WP_CLAIM_THREADS(name, threads, ...) WP_DETAIL_CLAIM(name, threads, __VA_ARGS__)
#define WP_CLAIM_TYPES(name, types, threads, ...) WP_DETAIL_FAMILY(name, class, T, types, threads, __VA_ARGS__)
#define WP_CLAIM_SIZES(name, sizes, threads, ...) WP_DETAIL_FAMILY(name, int, N, sizes, threads, __VA_ARGS__)
#define WP_EXPECT_REFUTED(name) WP_DETAIL_EXPECT_REFUTED(name)

#ifdef WP_DETAIL_LLVM
#include <wp_llvm.h>
#else
#ifndef WP_DETAIL_KERNEL
#define WP_DETAIL_KERNEL __global__
#endif

#define WP_DETAIL_RECORD(name, members, labels, ...)                                                  \
  extern "C" {                                                                                        \
  __device__ char wp_text_##name[] = __FILE__ "\n" WP_DETAIL_TEXT(__LINE__) "\n" labels "\n" #__VA_ARGS__; \
  __device__ auto wp_members_##name = members;                                                        \
  }

#define WP_DETAIL_EXPECT_REFUTED(name)   \
  extern "C" {                           \
  __device__ char wp_refuted_##name = 1; \
  }                                      \
  static_assert(true, "")

#define WP_DETAIL_CLAIM(name, threads, ...)                                                               \
  extern "C" WP_DETAIL_KERNEL void wp_claim_##name(__VA_ARGS__);                                          \
  WP_DETAIL_RECORD(name, ::wp::detail::member(wp_claim_##name, WP_DETAIL_BLOCK(threads)), "", __VA_ARGS__) \
  extern "C" WP_DETAIL_KERNEL void wp_claim_##name(__VA_ARGS__)

#define WP_DETAIL_FAMILY(name, Sort, variable, values, threads, ...)                                       \
  template <Sort variable> WP_DETAIL_KERNEL void wp_claim_##name(__VA_ARGS__);                             \
  template <Sort... variable> WP_DETAIL_CONSTEXPR auto wp_list_##name() {                                  \
    return ::wp::detail::list(::wp::detail::member(wp_claim_##name<variable>, WP_DETAIL_BLOCK(threads))...); \
  }                                                                                                        \
  WP_DETAIL_RECORD(name, (wp_list_##name<WP_DETAIL_OPEN values>()), WP_DETAIL_TEXT(WP_DETAIL_OPEN values), __VA_ARGS__) \
  template <Sort variable> WP_DETAIL_KERNEL void wp_claim_##name(__VA_ARGS__)
#endif
