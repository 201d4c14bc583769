// SYCL's groups. The language's own cases come along, as compiling SYCL is slow.
#include <sycl/sycl.hpp>
#include "language.cpp"

namespace here = sycl::ext::oneapi::this_work_item;
inline unsigned lane() { return here::get_sub_group().get_local_linear_id(); }
inline unsigned item() { return here::get_nd_item<3>().get_local_linear_id(); }

// proved
WP_CLAIM_THREADS(coordinates, (10, 4)) {
  const auto group = here::get_sub_group();
  WP_ASSERT(here::get_nd_item<3>().get_local_range(2) == 10 && here::get_nd_item<3>().get_local_id(1) == item() / 10);
  WP_ASSERT(lane() == item() % 16 && group.get_group_linear_id() == item() / 16 && group.get_group_linear_range() == 3);
  WP_ASSERT_EQ(group.get_local_linear_range(), item() < 32 ? 16u : 8u);
}

// proved
WP_CLAIM_THREADS(shuffles_within_the_sub_group, 32, const uint64_t* values) {
  const auto group = here::get_sub_group();
  const uint64_t mine = values[item()], left = sycl::shift_group_left(group, mine, 2);
  WP_ASSERT(lane() >= 14 || left == values[item() + 2]);
  WP_ASSERT_EQ(sycl::permute_group_by_xor(group, mine, 5), values[item() ^ 5]);
  WP_ASSERT_EQ(sycl::group_broadcast(group, mine, 3), values[item() / 16 * 16 + 3]);
}

// refuted, assertion
WP_CLAIM_THREADS(shift_past_the_end_is_unspecified, 16, int x) {
  WP_ASSERT_EQ(sycl::shift_group_right(here::get_sub_group(), x, 1), x);
}

// refuted, undefined: differs between work-items
WP_CLAIM_THREADS(mask_must_be_uniform, 16, int x) {
  WP_ASSERT_EQ(sycl::permute_group_by_xor(here::get_sub_group(), x, lane()), x);
}

// refuted, barrier: sub-group
WP_CLAIM_THREADS(every_work_item_must_call, 16, int x) {
  if (lane() == 15) return;
  WP_ASSERT_EQ(sycl::select_from_group(here::get_sub_group(), x, 0), x);
}

// refuted, barrier: work-group
WP_CLAIM_THREADS(a_barrier_misses_those_that_ended, 32) {
  if (item() >= 16) return;
  sycl::group_barrier(here::get_work_group<3>());
  WP_ASSERT(true);
}

// proved
WP_CLAIM_THREADS(reductions_and_scans, 16, const unsigned* values) {
  const auto group = here::get_sub_group();
  const unsigned mine = values[lane()], before = sycl::exclusive_scan_over_group(group, mine, sycl::plus<>());
  WP_ASSERT_EQ(sycl::inclusive_scan_over_group(group, mine, sycl::plus<>()), before + mine);
  WP_ASSERT(sycl::reduce_over_group(group, mine, sycl::plus<>()) == before + mine || lane() != 15);
  WP_ASSERT_EQ(sycl::exclusive_scan_over_group(group, int(lane()) - 4, sycl::maximum<>()), lane() ? int(lane()) - 5 : INT32_MIN);
  WP_ASSERT_EQ(sycl::ext::oneapi::group_ballot(group, lane() % 4 == 0).count(), 4u);
}

template <class Wait>
int from_neighbour(int* slots, unsigned distance, Wait wait) {
  slots[item()] = item();
  wait();
  return slots[item() ^ distance] ^ distance;
}

// proved
WP_CLAIM_THREADS(barriers_order_their_groups, 32, int* near, int* far) {
  WP_ASSERT(from_neighbour(near, 1, [] { sycl::group_barrier(here::get_sub_group()); }) == item());
  WP_ASSERT(from_neighbour(far, 16, [] { sycl::group_barrier(here::get_work_group<3>()); }) == item());
}

// refuted, race
WP_CLAIM_THREADS(sub_group_barrier_orders_no_more, 32, int* slots) {
  WP_ASSERT(from_neighbour(slots, 16, [] { sycl::group_barrier(here::get_sub_group()); }) == item());
}

// refuted, race
WP_CLAIM_THREADS(a_vote_orders_no_memory, 32, int* slots) {
  WP_ASSERT(from_neighbour(slots, 16, [] { sycl::any_of_group(here::get_work_group<3>(), true); }) == item());
}

// unsupported: both local and global
WP_CLAIM_THREADS(barrier_for_local_memory_only, 32, int* slots) {
  const auto wait = [] { here::get_nd_item<3>().barrier(sycl::access::fence_space::local_space); };
  WP_ASSERT(from_neighbour(slots, 16, wait) == item());
}

using Counter = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;

// proved
WP_CLAIM(atomics, int* cell, int wanted) {
  *cell = 5;
  int expected = 7;
  WP_ASSERT(Counter(*cell).fetch_add(2) == 5 && Counter(*cell).compare_exchange_strong(expected, wanted));
  WP_ASSERT_EQ(Counter(*cell).load(), wanted);
}

sycl::ext::oneapi::experimental::device_global<int, decltype(sycl::ext::oneapi::experimental::properties(
    sycl::ext::oneapi::experimental::device_image_scope))> from_the_host;

// refuted, assertion
WP_CLAIM(a_device_global_is_the_hosts) { WP_ASSERT(from_the_host.get() == 0); }

// unknown: fdiv
WP_CLAIM(no_pragma_makes_division_exact, float x) {
#pragma float_control(precise, on)
  WP_ASSUME(x == 3);
  WP_ASSERT_EQ(x / x, 1.0f);
}

// unknown: -fp-model=precise
WP_CLAIM(fast_math_is_the_default, float x) {
  WP_ASSUME(x > 1 && x < 2);
  WP_ASSERT_EQ(x + x, 2 * x);
}
