// What WP_SHOW, WP_USE, WP_CASES and WP_INVARIANT leave for the checker. Part of warpproof.cuh.
//
// An aid's arguments are computed in an aside: a branch that only the checker takes, and from which it never comes
// back. So they change nothing that the claim says, and the optimiser learns nothing from them.
#pragma once

namespace wp::detail {
// In the order of `simt.program.RemarkKind`.
enum Remark { kAside, kResume, kNote, kUse, kCases, kEachValue, kScope, kVariable, kInvariant, kEndOfScope };

template <Remark kKind, int kNumber = 0>
WP_DETAIL_INLINE Word remark(const char* text = nullptr) {
  Word answer = 0;
#ifndef WP_RUN
  asm volatile("// warpproof.remark %0, %1, %2, %3;"
               : "=" WP_DETAIL_WIDE(answer)
               : "n"(int(kKind)), "n"(kNumber), WP_DETAIL_WIDE(text));
#endif
  return answer;
}

template <class T> constexpr bool is_integer = kind_of<T>() == kUnsigned || kind_of<T>() == kSigned;

template <int kLine, class T>
WP_DETAIL_INLINE void note(const char* text, T value) {
  show(value);
  remark<kNote, kLine>(text);
}

template <int kLine, class Signature> struct Lemma;
template <int kLine, class... Parameters>
struct Lemma<kLine, void(Parameters...)> {
  static WP_DETAIL_INLINE void use(const char* name, Parameters... arguments) {
    (show(arguments), ...);
    remark<kUse, kLine>(name);
  }
};

template <int kLine, class... Conditions>
WP_DETAIL_INLINE void cases(Conditions... conditions) {
  static_assert(sizeof...(Conditions) > 0 && (is_same<Conditions, bool> && ...),
                "WP_CASES takes conditions; for the values of an integer, use WP_EACH_VALUE");
  (show(conditions), ...);
  remark<kCases, kLine>();
}

template <int kLine, class T>
WP_DETAIL_INLINE void each_value(T value, typename Plain<T>::type first, typename Plain<T>::type last) {
  static_assert(is_integer<T>, "WP_EACH_VALUE takes an integer, and its first and last values");
  show(value), show(first), show(last);
  remark<kEachValue, kLine>();
}

// One of a loop's variables, in any iteration.
template <int kPlace, class T>
WP_DETAIL_INLINE T variable() {
  static_assert(kind_of<T>() != kRaw && sizeof(T) <= 8, "an invariant takes numbers of at most 64 bits, by value");
  const Word word = remark<kVariable, kPlace << 8 | 8 * sizeof(T)>();
  if constexpr (is_same<T, bool>) {
    return word != 0;
  } else if constexpr (is_integer<T>) {
    return T(word);
  } else {
    T value;
    const typename Unsigned<sizeof(T)>::type pattern = word;
    copy<sizeof(T)>(&value, &pattern);
    return value;
  }
}

template <class... Missing> struct Types {};

template <int kLine, class Holds, class Measure, class Next, class... Rest, class... Given>
WP_DETAIL_INLINE void state_invariant(const Holds& holds, const Measure& measure, Types<Next, Rest...>, Given... given);

template <int kLine, class Holds, class Measure, class... Given>
WP_DETAIL_INLINE void state_invariant(const Holds& holds, const Measure& measure, Types<>, Given... given) {
  const bool is_true = holds(given...);
  const auto size = measure(given...);
  static_assert(is_integer<typename Plain<decltype(size)>::type>, "the measure of WP_INVARIANT must be an integer");
  show(is_true), show(size);
  remark<kInvariant, kLine>();
}

template <int kLine, class Holds, class Measure, class Next, class... Rest, class... Given>
WP_DETAIL_INLINE void state_invariant(const Holds& holds, const Measure& measure, Types<Next, Rest...>, Given... given) {
  state_invariant<kLine>(holds, measure, Types<Rest...>{}, given..., variable<sizeof...(Given), Next>());
}

template <class Call> struct ParametersOf;
template <class Result, class Lambda, class... Parameters>
struct ParametersOf<Result (Lambda::*)(Parameters...) const> { using type = Types<Parameters...>; };

template <int kLine>
struct Invariant {
  template <class Holds, class Measure>
  WP_DETAIL_INLINE Invariant(const Holds& holds, const Measure& measure) {
    remark<kScope, kLine>();
    if (remark<kAside>()) {
      state_invariant<kLine>(holds, measure, typename ParametersOf<decltype(&Holds::operator())>::type{});
      remark<kResume>();
    }
  }
  WP_DETAIL_INLINE ~Invariant() { remark<kEndOfScope, kLine>(); }
};
}  // namespace wp::detail

#define WP_DETAIL_ASIDE(...) \
  (::wp::detail::remark<::wp::detail::kAside>() ? void((__VA_ARGS__, ::wp::detail::remark<::wp::detail::kResume>())) : void())
#define WP_DETAIL_PASTE(a, b) a##b
#define WP_DETAIL_NUMBERED(name, line) WP_DETAIL_PASTE(name, line)
