// Branches, loops and calls. The comment above each claim gives its verdict, and a part of the message if any.
#include <assert.h>
#include <warpproof.cuh>

// proved
WP_CLAIM(nested_branches_rejoin, int a, int b) {
  int sign = 0;
  if (a > 0 && b > 0) sign = 1;
  else if (a < 0 || b < 0) { if (a < 0 && b < 0) sign = 1; else if (a != 0 && b != 0) sign = -1; }
  long long product = (long long)(a > 0 ? 1 : a < 0 ? -1 : 0) * (b > 0 ? 1 : b < 0 ? -1 : 0);
  WP_ASSERT_EQ(sign, product);
}

__device__ __noinline__ int days_in(int month) {
  switch (month) {
    case 1: case 3: case 5: case 7: case 8: case 10: case 12: return 31;
    case 4: case 6: case 9: case 11: return 30;
    case 2: return 28;
    default: return 0;
  }
}

// proved
WP_CLAIM(switch_matches_formula, int month) {
  WP_ASSUME(month >= 1 && month <= 12 && month != 2);
  WP_ASSERT_EQ(days_in(month), 30 + (month + month / 8) % 2);
}

// proved
WP_CLAIM(loop_with_break_and_continue, unsigned char bits) {
  int ones = 0;
  for (int i = 0; i < 8; ++i) {
    if (bits >> i == 0) break;
    if (!(bits >> i & 1)) continue;
    ++ones;
  }
  WP_ASSERT_EQ(ones, __popc(bits));
}

// proved
WP_CLAIM(loop_ends_by_its_data, unsigned short x) {
  int turns = 0;
  for (unsigned rest = x; rest; rest &= rest - 1) ++turns;
  WP_ASSERT_EQ(turns, __popc(x));
}

// proved
WP_CLAIM(nested_loops_with_assumed_bounds, unsigned rows, unsigned columns) {
  WP_ASSUME(rows <= 5 && columns <= 6);
  unsigned cells = 0;
  for (unsigned r = 0; r < rows; ++r)
    for (unsigned c = 0; c < columns; ++c) asm volatile("add.u32 %0, %0, 1;" : "+r"(cells));
  WP_ASSERT_EQ(cells, rows * columns);
}

// proved
WP_CLAIM(jump_into_a_loop, unsigned n) {
  WP_ASSUME(n >= 1 && n <= 6);
  unsigned left = n, steps = 0;
  if (n & 1) goto odd;
  while (left) {
    --left, ++steps;
  odd:
    --left, ++steps;
  }
  WP_ASSERT_EQ(steps, n);
}

// unknown: still be running after 128 iterations
WP_CLAIM(loop_bound_is_an_obligation, unsigned n) {
  unsigned i = 0;
  while (i != n) asm volatile("add.u32 %0, %0, 1;" : "+r"(i));
  WP_ASSERT_EQ(i, n);
}

// unknown: still be running
WP_CLAIM(endless_loop, int a) {
  WP_ASSERT(a == a);
  for (;;) asm volatile("");
}

// refuted, assertion
WP_CLAIM(failure_within_an_unbounded_loop, unsigned n) {
  for (unsigned i = 0; i < n; ++i) WP_ASSERT(i != 9);
}

__device__ __noinline__ unsigned triangle(unsigned n) { return n ? n + triangle(n - 1) : 0; }

// proved
WP_CLAIM(bounded_recursion, unsigned n) {
  WP_ASSUME(n < 7);
  WP_ASSERT_EQ(triangle(n), n * (n + 1) / 2);
}

__device__ __noinline__ int up(int x) { return x + 1; }
__device__ __noinline__ int down(int x) { return x - 1; }
__device__ int (*steps[2])(int) = {up, down};

// proved
WP_CLAIM(call_through_a_table, bool back, short x) { WP_ASSERT_EQ(steps[back](x), x + 1 - 2 * back); }

struct Shape { __device__ virtual int corners() const { return 0; } };
struct Square : Shape { __device__ int corners() const override { return 4; } };

// proved
WP_CLAIM(virtual_call, bool square) {
  Shape round;
  Square box;
  const Shape* shape = square ? &box : &round;
  WP_ASSERT_EQ(shape->corners(), 4 * square);
}

// refuted, assertion: assert() fails
WP_CLAIM(assert_is_a_failure, int a) {
  assert(a != 77);
  WP_ASSERT(true);
}

// refuted, assertion: trap
WP_CLAIM(trap_is_a_failure, int a) {
  if (a == -3) __trap();
  WP_ASSERT(true);
}

// refuted, assertion: breakpoint
WP_CLAIM(breakpoint_is_a_failure, int a) {
  WP_ASSERT(true);
  if (a == 4) __brkpt();
}

// unsupported: barrier.cluster
WP_CLAIM(reachable_instruction_without_a_model, int a) {
  if (a == 12) asm volatile("barrier.cluster.arrive;");
  WP_ASSERT(true);
}

// proved
WP_CLAIM(unreachable_instruction_without_a_model, int a) {
  WP_ASSUME(a < 12);
  if (a * a == 2) asm volatile("barrier.cluster.arrive;");
  WP_ASSERT(a != 12);
}

// unsupported: malloc
WP_CLAIM(call_without_a_body, int a) { WP_ASSERT(malloc(4) != nullptr); }

// proved
WP_CLAIM(printing_changes_nothing, int a) {
  printf("%d\n", a);
  WP_ASSERT_EQ(a, a);
}

// vacuous
WP_CLAIM(assertion_out_of_reach, unsigned a) {
  if (a * a == 3) WP_ASSERT(false);
}

// vacuous
WP_CLAIM_THREADS(threads_assume_opposites, 2, int a) {
  WP_ASSUME((a > 0) == (threadIdx.x == 0));
  WP_ASSERT(false);
}

// proved
WP_CLAIM(scoped_assembly_with_labels_and_predicates, unsigned a, unsigned b) {
  unsigned larger, twice;
  asm("{ .reg .pred p, q; setp.gt.u32 p|q, %1, %2; @p mov.u32 %0, %1; @q mov.u32 %0, %2; }" : "=r"(larger) : "r"(a), "r"(b));
  asm("{ .reg.pred p; .reg.b32 t<2>; mov.u32 t0, 0; mov.u32 t1, (1 << 1);\n"
      "AGAIN: add.u32 t0, t0, %1; sub.u32 t1, t1, 1; setp.eq.u32 p, t1, 0; @!p bra AGAIN; mov.u32 %0, t0; }"
      : "=r"(twice) : "r"(larger));
  WP_ASSERT_EQ(twice, 2 * max(a, b));
}

// proved
WP_CLAIM(carry_chain, unsigned long long a, unsigned long long b) {
  unsigned long long sum;
  asm("{ .reg .b32 a0, a1, b0, b1; mov.b64 {a0, a1}, %1; mov.b64 {b0, b1}, %2;"
      "add.cc.u32 a0, a0, b0; addc.u32 a1, a1, b1; mov.b64 %0, {a0, a1}; }" : "=l"(sum) : "l"(a), "l"(b));
  WP_ASSERT_EQ(sum, a + b);
}

// proved
WP_CLAIM_THREADS(grid_is_within_the_hardware_limits, 1) {
  WP_ASSERT(blockIdx.x < gridDim.x && gridDim.y >= 1 && gridDim.z <= 65535);
}

// refuted, assertion
WP_CLAIM_THREADS(global_index_can_wrap, 64) { WP_ASSERT(blockIdx.x * blockDim.x + threadIdx.x >= blockIdx.x); }

// refuted, assertion
WP_CLAIM(overflow_shows_in_the_debug_build, int a) { WP_ASSERT(a + 1 > a); }

#ifdef __CUDACC_DEBUG__
// error: missing from the optimised build
WP_CLAIM(in_the_debug_build_only, int a) { WP_ASSERT(true); }
#else
// error: missing from the debug build
WP_CLAIM(in_the_optimised_build_only, int a) { WP_ASSERT(true); }
#endif

// error: malformed PTX
WP_CLAIM(assembly_that_is_not_ptx, int a) {
  asm volatile("add.s32 %0, %0 ]" : "+r"(a));
  WP_ASSERT(true);
}
