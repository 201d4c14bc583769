// What emitted terms call. A bit-vector of W bits sits zero-extended in T. An f32 is a float; every other float is
// a double, rounded to its format in software, so that it can be set beside the chip's own half operations.
namespace wp_terms {
using u32 = unsigned;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using s64 = long long;
using s128 = __int128;
enum Rounding { rn, rna, rz, rm, rp };
#define WP_TERM __device__ __forceinline__

template <class T> struct Signed;
template <> struct Signed<u32> { using type = int; };
template <> struct Signed<u64> { using type = s64; };
template <> struct Signed<u128> { using type = s128; };

template <int W, class T> WP_TERM T cut(T a) { return a & (~T(0) >> (8 * sizeof(T) - W)); }
template <int W, class T> WP_TERM auto as_signed(T a) {
  return typename Signed<T>::type(a << (8 * sizeof(T) - W)) >> (8 * sizeof(T) - W);
}
template <int W, class T> WP_TERM T negate_if(bool negative, T a) { return negative ? cut<W>(T(0) - a) : a; }
template <int W, class T> WP_TERM T udiv(T a, T b) { return b ? a / b : cut<W>(~T(0)); }
template <int W, class T> WP_TERM T sdiv(T a, T b) {
  const bool a_negative = a >> (W - 1), b_negative = b >> (W - 1);
  return negate_if<W>(a_negative != b_negative, udiv<W>(negate_if<W>(a_negative, a), negate_if<W>(b_negative, b)));
}
template <class S> WP_TERM S floor_div(S a, S b) { return b ? a / b - (a % b != 0 && (a < 0) != (b < 0)) : 0; }

WP_TERM int clz(u32 a) { return __clz(a); }
WP_TERM int clz(u64 a) { return __clzll(a); }
WP_TERM int clz(u128 a) { return a >> 64 ? clz(u64(a >> 64)) : 64 + clz(u64(a)); }
WP_TERM int popc(u32 a) { return __popc(a); }
WP_TERM int popc(u64 a) { return __popcll(a); }
WP_TERM int popc(u128 a) { return popc(u64(a >> 64)) + popc(u64(a)); }
WP_TERM u32 brev(u32 a) { return __brev(a); }
WP_TERM u64 brev(u64 a) { return __brevll(a); }
WP_TERM u128 brev(u128 a) { return u128(brev(u64(a))) << 64 | brev(u64(a >> 64)); }

WP_TERM u32 raw(float x) { return __float_as_uint(x); }
WP_TERM u64 raw(double x) { return __double_as_longlong(x); }
WP_TERM double power_of_two(int n) { return __longlong_as_double(s64(n + 1023) << 52); }
WP_TERM double infinity() { return power_of_two(1024); }
template <class F> WP_TERM bool sign(F x) { return raw(x) >> (8 * sizeof(F) - 1); }
template <class F> WP_TERM bool identical(F a, F b) { return raw(a) == raw(b) || (a != a && b != b); }
template <class F> WP_TERM F least(F a, F b) { return b != b || a < b || (a == b && sign(a)) ? a : b; }
template <class F> WP_TERM F greatest(F a, F b) { return b != b || b < a || (a == b && sign(b)) ? a : b; }

template <Rounding R> WP_TERM double integral(double x) {
  return R == rn ? rint(x) : R == rna ? round(x) : R == rz ? trunc(x) : R == rm ? floor(x) : ceil(x);
}

// A format has E exponent bits and a precision of P.
template <int E, int P, Rounding R> WP_TERM double round_to(double x) {
  constexpr int bias = (1 << (E - 1)) - 1;
  const int exponent = int(raw(x) >> 52 & 2047) - 1023;
  if (exponent == 1024) return x;
  const int quantum = (exponent > 1 - bias ? exponent : 1 - bias) - P + 1;
  const double rounded = integral<R>(x * power_of_two(-quantum)) * power_of_two(quantum);
  const double largest = double((1ll << P) - 1) * power_of_two(bias - P + 1);
  if (fabs(rounded) <= largest) return rounded;
  return copysign(R == rz || R == (x < 0 ? rp : rm) ? largest : infinity(), x);
}

template <int E, int P> WP_TERM double decode(u64 pattern) {
  constexpr int bias = (1 << (E - 1)) - 1;
  const int field = cut<E>(pattern >> (P - 1));
  const u64 fraction = cut<P - 1>(pattern);
  const double magnitude = field == (1 << E) - 1 ? __longlong_as_double(raw(infinity()) | fraction << (53 - P))
                           : field               ? __longlong_as_double(u64(field - bias + 1023) << 52 | fraction << (53 - P))
                                                 : double(u32(fraction)) * power_of_two(2 - bias - P);
  return pattern >> (E + P - 1) ? -magnitude : magnitude;
}

template <int E, int P> WP_TERM u64 encode(double x) {
  constexpr int bias = (1 << (E - 1)) - 1;
  const int exponent = int(raw(x) >> 52 & 2047) - 1023;
  const u64 fraction = cut<52>(raw(x)) >> (53 - P);
  const u64 magnitude = exponent == 1024 ? u64((1 << E) - 1) << (P - 1)
                        : exponent > -bias ? u64(exponent + bias) << (P - 1) | fraction
                                           : u32(fabs(x) * power_of_two(bias + P - 2));
  return u64(sign(x)) << (E + P - 1) | magnitude;
}

template <int E, int P, class T> WP_TERM T nan_from(T pattern) {
  constexpr T magnitudes = ~T(0) >> (8 * sizeof(T) - (E + P - 1));
  return (pattern & magnitudes) > T((1 << E) - 1) << (P - 1) ? pattern : magnitudes;
}

// An inexact result gets an odd last bit, so that rounding it to fewer bits rounds as the exact one would.
WP_TERM double to_odd(double down, double up) { return down == up || raw(down) & 1 ? down : up; }
template <Rounding R> WP_TERM double sum_to_odd(double a, double b) {
  const double down = __dadd_rd(a, b), up = __dadd_ru(a, b);
  return R == rm ? to_odd(down, up) : to_odd(up, down);  // they differ in the sign of an exact zero
}
WP_TERM double whole_to_odd(u64 a) { return to_odd(__ull2double_rd(a), __ull2double_ru(a)); }
WP_TERM double whole_to_odd(s64 a) { return to_odd(__ll2double_rd(a), __ll2double_ru(a)); }

template <int W, class T> WP_TERM T saturate_unsigned(double whole) {
  return whole >= power_of_two(W) ? cut<W>(~T(0)) : whole > 0 ? T(whole) : 0;
}
template <int W, class T> WP_TERM T saturate_signed(double whole) {
  const T most_negative = T(1) << (W - 1);
  if (whole != whole) return 0;
  if (fabs(whole) >= power_of_two(W - 1)) return most_negative - (whole > 0);
  return cut<W>(T(typename Signed<T>::type(whole)));
}

// Between raw bits and the arguments and results of real code.
template <int kCount> struct Bytes { using type = u64; };
template <> struct Bytes<1> { using type = unsigned char; };
template <> struct Bytes<2> { using type = unsigned short; };
template <> struct Bytes<4> { using type = u32; };
template <class T> WP_TERM T from_raw(u64 bits) {
  T value;
  memcpy(&value, &bits, sizeof(T));
  return value;
}
template <int kOffset, int kBytes, class T> WP_TERM u64 field(const T& value) {
  typename Bytes<kBytes>::type bits;
  memcpy(&bits, reinterpret_cast<const char*>(&value) + kOffset, kBytes);
  return bits;
}
template <class A, class B> struct Both { A first; B second; };
}  // namespace wp_terms

template <class A, class B> WP_TERM wp_terms::Both<A, B> wp_both(A first, B second) { return {first, second}; }
