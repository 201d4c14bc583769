// How warpproof.cuh records a claim in LLVM IR. Not for use in claims.
//
// A claim is a plain function there. Each member gets an entry that takes the arguments by reference, so that no
// calling convention splits or reorders them, and that names the claim's text and numbers in a marker.
#pragma once

#ifdef __SYCL_DEVICE_ONLY__
#define WP_DETAIL_KEPT __attribute__((sycl_device, used, noinline))
#else
#define WP_DETAIL_KEPT WP_DETAIL_DEVICE __attribute__((used, noinline))
#endif

namespace wp::detail {
template <auto kClaim, Word kX, Word kY, Word kZ> struct Listed {};

template <class Record, Word kPlace, class Member, class Signature> struct Entry;
template <class Record, Word kPlace, auto kClaim, Word kX, Word kY, Word kZ, class... Parameters>
struct Entry<Record, kPlace, Listed<kClaim, kX, kY, kZ>, void (*)(Parameters...)> {
  static constexpr Word numbers[] = {kPlace, kX, kY, kZ, Code<typename Plain<Parameters>::type>::value...};

  WP_DETAIL_KEPT static void enter(Parameters&... arguments) {
    asm volatile("// warpproof.member" ::"r"(Record::text + 0), "r"(numbers + 0));
    kClaim(static_cast<Parameters&&>(arguments)...);
  }
};

// Instantiates the entry of each member, and counts them.
template <class Record, Word kPlace, class... Members> constexpr Word entries = kPlace;
template <class Record, Word kPlace, auto kClaim, Word kX, Word kY, Word kZ, class... Rest>
constexpr Word entries<Record, kPlace, Listed<kClaim, kX, kY, kZ>, Rest...> =
    sizeof(Entry<Record, kPlace, Listed<kClaim, kX, kY, kZ>, decltype(kClaim)>) * entries<Record, kPlace + 1, Rest...>;

WP_DETAIL_INLINE unsigned thread_index() {
  unsigned index;
  asm volatile("// warpproof.thread" : "=r"(index));
  return index;
}
}  // namespace wp::detail

#define WP_DETAIL_LISTED(claim, threads) \
  ::wp::detail::Listed<claim, WP_DETAIL_BLOCK(threads).x, WP_DETAIL_BLOCK(threads).y, WP_DETAIL_BLOCK(threads).z>

#define WP_DETAIL_DESCRIBE(name, labels, ...)                                                                       \
  struct wp_text_##name {                                                                                           \
    static constexpr char text[] = #name "\n" __FILE__ "\n" WP_DETAIL_TEXT(__LINE__) "\n" labels "\n" #__VA_ARGS__; \
  };

// This says how many entries there must be, so that none is lost unnoticed.
#define WP_DETAIL_COUNT(name, ...) \
  extern "C" WP_DETAIL_KEPT void wp_members_##name() { asm volatile("// warpproof.members" ::"n"(__VA_ARGS__)); }

#define WP_DETAIL_EXPECT_REFUTED(name)                  \
  extern "C" WP_DETAIL_KEPT void wp_refuted_##name() {} \
  static_assert(true, "")

#define WP_DETAIL_CLAIM(name, threads, ...)                                                                  \
  WP_DETAIL_DEVICE void wp_claim_##name(__VA_ARGS__);                                                        \
  WP_DETAIL_DESCRIBE(name, "", __VA_ARGS__)                                                                  \
  WP_DETAIL_COUNT(name, ::wp::detail::entries<wp_text_##name, 0, WP_DETAIL_LISTED(wp_claim_##name, threads)>) \
  WP_DETAIL_DEVICE void wp_claim_##name(__VA_ARGS__)

#define WP_DETAIL_FAMILY(name, Sort, variable, values, threads, ...)                                       \
  template <Sort variable> WP_DETAIL_DEVICE void wp_claim_##name(__VA_ARGS__);                             \
  WP_DETAIL_DESCRIBE(name, WP_DETAIL_TEXT(WP_DETAIL_OPEN values), __VA_ARGS__)                             \
  template <Sort... variable>                                                                              \
  constexpr auto wp_list_##name =                                                                          \
      ::wp::detail::entries<wp_text_##name, 0, WP_DETAIL_LISTED(&wp_claim_##name<variable>, threads)...>;  \
  WP_DETAIL_COUNT(name, wp_list_##name<WP_DETAIL_OPEN values>)                                             \
  template <Sort variable> WP_DETAIL_DEVICE void wp_claim_##name(__VA_ARGS__)
