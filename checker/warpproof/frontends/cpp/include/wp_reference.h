// What is right, to hold an implementation against. Part of warpproof.cuh.
//
// Each function equals its namesake in Python's `gpuspec.reference` or `gpuspec.formats`, which the tests prove.
#pragma once

namespace wp {
enum Format { e4m3, e5m2, e2m3, e3m2, e2m1, ue8m0, f16, bf16 };
enum Rounding { rn, rna, rz, rm, rp };
enum Overflow { overflowing, saturating };

namespace detail {
template <class To, class From>
WP_DETAIL_INLINE To same_bits(From value) {
  To result;
  copy<sizeof(To)>(&result, &value);
  return result;
}

// Magnitudes above `largest` are infinity, if there is one, and NaN.
template <int kExponentBits, int kFractionBits, unsigned kLargest, bool kInfinity>
struct Fields {
  static constexpr unsigned fraction_bits = kFractionBits, sign_place = kExponentBits + kFractionBits;
  static constexpr unsigned bias = (1 << (kExponentBits - 1)) - 1, largest = kLargest, top = (1 << sign_place) - 1;
  static constexpr bool has_infinity = kInfinity, has_nan = largest < top;
};
template <Format> struct Encoding;
template <> struct Encoding<e4m3> : Fields<4, 3, 0x7e, false> {};
template <> struct Encoding<e5m2> : Fields<5, 2, 0x7b, true> {};
template <> struct Encoding<e2m3> : Fields<2, 3, 0x1f, false> {};
template <> struct Encoding<e3m2> : Fields<3, 2, 0x1f, false> {};
template <> struct Encoding<e2m1> : Fields<2, 1, 0x7, false> {};
template <> struct Encoding<f16> : Fields<5, 10, 0x7bff, true> {};
template <> struct Encoding<bf16> : Fields<8, 7, 0x7f7f, true> {};
using Tf32 = Fields<8, 10, 0x3fbff, true>;
constexpr unsigned kInfinity = 0x7f800000, kNan = 0x7fffffff;

template <class E, Rounding kRounding, Overflow kOverflow>
WP_DETAIL_INLINE unsigned encoded(unsigned pattern) {
  const unsigned sign = pattern >> 31, magnitude = pattern & kNan;
  // Down to the format's least normal, only the bias differs. Below it, each binade drops one more bit.
  constexpr unsigned kLeastNormal = 128 - E::bias;
  const unsigned own = magnitude >> 23, field = own < 1 ? 1 : own > kLeastNormal ? kLeastNormal : own;
  const unsigned rebased = magnitude - ((field - 1) << 23), dropped = 23 - E::fraction_bits + kLeastNormal - field;
  const unsigned shift = dropped > 25 ? 25 : dropped, step = 1u << shift;
  const bool outward = kRounding == rn || kRounding == rna || (kRounding == rm && sign) || (kRounding == rp && !sign);
  const unsigned increment = kRounding == rn    ? step / 2 - 1 + (rebased >> shift & 1)
                             : kRounding == rna ? step / 2
                                                : (outward ? step - 1 : 0);
  const unsigned code = (rebased + increment) >> shift;
  const bool may_overflow = kOverflow == overflowing && E::has_nan && (outward || magnitude == kInfinity);
  if (magnitude > kInfinity || (may_overflow && code > E::largest && !E::has_infinity)) return E::top;
  return sign << E::sign_place | (code > E::largest ? E::largest + may_overflow : code);
}

template <Rounding kRounding, Overflow kOverflow>
WP_DETAIL_INLINE unsigned encoded_exponent(unsigned pattern) {
  static_assert(kRounding == rz || kRounding == rp, "ue8m0 rounds by wp::rz or wp::rp");
  const unsigned magnitude = pattern & kNan;
  const bool rises = kRounding == rp && magnitude > 0x400000 && magnitude < kInfinity;  // code 0 is 2^-127
  const unsigned code = (magnitude + (rises ? 0x7fffff : 0)) >> 23;
  return kOverflow == saturating && magnitude <= kInfinity && code == 0xff ? 0xfe : code;
}

template <class E>
WP_DETAIL_INLINE unsigned decoded(unsigned code) {
  const unsigned magnitude = code & E::top, sign = (code >> E::sign_place & 1) << 31;
  if (magnitude > E::largest) return E::has_infinity && magnitude == E::largest + 1 ? sign | kInfinity : kNan;
  if (E::bias == 127 || magnitude >> E::fraction_bits) return sign | ((magnitude << (23 - E::fraction_bits)) + ((127 - E::bias) << 23));
  // A subnormal code counts its format's least steps, and is a normal float.
  const unsigned count = same_bits<unsigned>(float(magnitude));
  return sign | (magnitude ? count - ((E::bias - 1 + E::fraction_bits) << 23) : 0);
}

#ifdef WP_DETAIL_LLVM
WP_DETAIL_INLINE double magnitude(double x) { return __builtin_fabs(x); }
#else
WP_DETAIL_INLINE double magnitude(double x) { return fabs(x); }
#endif

template <class T>
WP_DETAIL_INLINE bool identical(const T& a, const T& b) {
  const Bits<T> x = bits_of(a), y = bits_of(b);
  bool same = true;
  for (int i = 0; i < Bits<T>::kCount; ++i) same &= x.words[i] == y.words[i];
  return same;
}
}  // namespace detail

// ---- Narrow floats

// The code of x, rounded once. A NaN gives the format's NaN, or its largest value if it has none.
template <Format kFormat, Rounding kRounding, Overflow kOverflow, class T>
WP_DETAIL_INLINE unsigned encode(T x) {
  static_assert(detail::is_same<T, float>, "wp::encode takes a float; a conversion to one would round twice");
  const unsigned pattern = detail::same_bits<unsigned>(x);
  if constexpr (kFormat == ue8m0) return detail::encoded_exponent<kRounding, kOverflow>(pattern);
  else return detail::encoded<detail::Encoding<kFormat>, kRounding, kOverflow>(pattern);
}

// The exact value of the code in the low bits.
template <Format kFormat>
WP_DETAIL_INLINE float decode(unsigned code) {
  if constexpr (kFormat == ue8m0) {
    code &= 0xff;
    return detail::same_bits<float>(code == 0xff ? detail::kNan : code ? code << 23 : 0x400000);
  } else {
    return detail::same_bits<float>(detail::decoded<detail::Encoding<kFormat>>(code));
  }
}

template <Rounding kRounding, Overflow kOverflow, class T>
WP_DETAIL_INLINE float round_to_tf32(T x) {
  static_assert(detail::is_same<T, float>, "wp::round_to_tf32 takes a float; a conversion to one would round twice");
  return detail::same_bits<float>(detail::encoded<detail::Tf32, kRounding, kOverflow>(detail::same_bits<unsigned>(x)) << 13);
}

// ---- Distances

// How many steps lie between two floats of one type. The zeros are none apart, and a NaN is ~0ull from anything.
template <class T>
WP_DETAIL_INLINE unsigned long long ulp_distance(T a, T b) {
  static_assert(detail::is_float<T>, "wp::ulp_distance takes two floats of one type");
  using detail::Word;
  constexpr Word kSign = 1ull << (8 * sizeof(T) - 1);
  constexpr int kFraction = sizeof(T) == 8 ? 52 : sizeof(T) == 4 ? 23 : detail::is_same<T, __nv_bfloat16> ? 7 : 10;
  constexpr Word kInfinite = kSign - (1ull << kFraction);
  const Word x = detail::bits_of(a).words[0], y = detail::bits_of(b).words[0], p = x & ~kSign, q = y & ~kSign;
  if (p > kInfinite || q > kInfinite) return ~0ull;
  return (x ^ y) & kSign ? p + q : p > q ? p - q : q - p;
}

// Whether they are equal, or |got - wanted| is at most `absolute` or `relative * |wanted|`, computed in double.
template <class A, class B>
WP_DETAIL_INLINE bool is_close(A got, B wanted, double relative, double absolute = 0) {
  const double x = detail::widen<double>(got), y = detail::widen<double>(wanted);
  const double error = detail::magnitude(x - y), size = detail::magnitude(y);
  return (x == y) | ((size <= 0x1.fffffffffffffp1023) & ((error <= absolute) | (error <= relative * size)));
}

// ---- Integers

template <class T>
WP_DETAIL_INLINE bool is_power_of_2(T n) { return n > 0 && (n & (n - 1)) == 0; }

#if defined(__SIZEOF_INT128__) || defined(__CUDACC_RTC_INT128__)
// Exact for operands of up to 64 bits, of any signs. A divisor of zero fails the claim.
WP_DETAIL_INLINE wide floor_div(wide a, wide b) {
  return quotient(a, b) - ((remainder(a, b) != 0) & ((a < 0) != (b < 0)));
}
WP_DETAIL_INLINE wide ceil_div(wide a, wide b) {
  return quotient(a, b) + ((remainder(a, b) != 0) & ((a < 0) == (b < 0)));
}
WP_DETAIL_INLINE wide round_up(wide a, wide multiple) { return ceil_div(a, multiple) * multiple; }
#endif

// ---- Arrangements

// Whether two arrays hold the same bit patterns, each as often.
template <class T>
WP_DETAIL_INLINE bool is_permutation(const T* before, const T* after, int count) {
  bool holds = true;
  for (int i = 0; i < count; ++i) {
    int was = 0, is = 0;
    for (int j = 0; j < count; ++j) was += detail::identical(before[j], before[i]), is += detail::identical(after[j], before[i]);
    holds &= was == is;
  }
  return holds;
}

#ifndef WP_DETAIL_LLVM
// All 32 lanes of a warp must call these together. Each gets the answer for the whole warp.

template <class T>
WP_DETAIL_INLINE bool is_permutation_across_warp(T before, T after) {
  static_assert(detail::Bits<T>::kCount == 1, "wp::is_permutation_across_warp takes values of 1, 2, 4 or 8 bytes");
  using Pattern = decltype(detail::bits_of(before).words[0] + 0u);
  const Pattern x = detail::bits_of(before).words[0], y = detail::bits_of(after).words[0];
  int was = 0, is = 0;
  for (int lane = 0; lane < 32; ++lane) was += __shfl_sync(~0u, x, lane) == x, is += __shfl_sync(~0u, y, lane) == x;
  return __all_sync(~0u, was == is);
}

// Whether the active lanes can access these elements of shared memory with no bank conflict: no two that are served
// together want different words of one bank. Elements of 8 bytes are served by half-warps, and of 16 by quarters.
template <class T>
WP_DETAIL_INLINE bool is_conflict_free(const T* element, bool active = true) {
  static_assert(sizeof(T) <= 16 && (sizeof(T) & (sizeof(T) - 1)) == 0, "one access has 1, 2, 4, 8 or 16 bytes");
  constexpr int kTogether = sizeof(T) <= 4 ? 32 : 128 / sizeof(T);
  // Measured from the first lane's word, so that where the array lies drops out.
  const unsigned place = unsigned(detail::Word(element)), first = __shfl_sync(~0u, place, 0);
  const unsigned word = (place - first + (alignof(T) < 4 ? first % 4 : 0)) / 4;
  bool holds = true;
  for (int other = 0; other < kTogether; ++other) {
    const unsigned theirs = __shfl_sync(~0u, word, other, kTogether);
    const bool both = __shfl_sync(~0u, int(active), other, kTogether) & active;
    holds &= !both | (theirs == word) | ((theirs - word) % 32 != 0);
  }
  return __all_sync(~0u, holds);
}
#endif
}  // namespace wp
