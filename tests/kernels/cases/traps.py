from gpuspec import integer, s32, u8, u32
from warpproof import assume, buffer, claim, kernel

NAMES = (
    *(f"{name}<{flag}>" for flag in ("true", "false") for name in ("store_after_rounds", "barrier_after_rounds")),
    *(f"{name}<{flag}>" for flag in ("true", "false") for name in ("product_of_shared", "swap_in_maximum")),
    *("branch_on_last_lane<16>", "branch_on_last_lane<32>", "mask_that_grows"),
    *("write_after_return", "copy_argument", "copy_local", "set_slot", "two_stages<1>"),
    *("rounds_of_steps<true>", "rounds_of_steps<false>"),
    *("shuffle_then_matrix<16>", "shuffle_then_matrix<32>", "from_lane_one", "tickets_in_and_after_a_loop", "in_pairs"),
)
KERNELS = {name: kernel("traps.cu", name, arch="sm_90") for name in NAMES}


def after_rounds(name, n):
    assume(n <= 1000)
    KERNELS[name][1, 32](buffer(u32, 32), n)


# expect: refuted (race)
@claim
def threads_that_leave_a_loop_apart_store_different_values(n: u32):
    after_rounds("store_after_rounds<true>", n)


# expect: proved
@claim
def threads_that_leave_a_loop_together_store_one_value(n: u32):
    after_rounds("store_after_rounds<false>", n)


# expect: refuted (barrier)
@claim
def threads_that_leave_a_loop_apart_branch_apart(n: u32):
    after_rounds("barrier_after_rounds<true>", n)


# expect: proved
@claim
def threads_that_leave_a_loop_together_branch_together(n: u32):
    after_rounds("barrier_after_rounds<false>", n)


def product(name, n):
    assume((n >= 2) & (n <= 32))
    KERNELS[name][1, 32](buffer(u32, 32, "out"), n)


# expect: refuted (unset)
@claim
def a_product_takes_in_an_unset_factor(n: s32):
    product("product_of_shared<false>", n)


# expect: proved
@claim
def a_product_takes_in_set_factors(n: s32):
    product("product_of_shared<true>", n)


# expect: refuted (barrier)
@claim
def a_matrix_needs_the_lanes_that_a_shuffle_does_not():
    KERNELS["shuffle_then_matrix<16>"][1, 32](buffer(u32, 32))


# expect: proved
@claim
def a_matrix_has_all_its_lanes():
    KERNELS["shuffle_then_matrix<32>"][1, 32](buffer(u32, 32))


def from_lane_one(threads, value):
    out = buffer(u32, threads, "out")
    KERNELS["from_lane_one"][1, threads](out, value)
    return out[0] == value


# expect: not-proved
@claim
def a_block_of_one_thread_has_no_second_lane(value: u32):
    return from_lane_one(1, value)


# expect: proved
@claim
def a_block_of_two_threads_has_a_second_lane(value: u32):
    return from_lane_one(2, value)


# expect: not-proved
@claim
def lanes_need_not_agree_on_what_an_absent_lane_gives():
    KERNELS["branch_on_last_lane<16>"][1, 32](buffer(u32, 32), buffer(u32, 32, "in"))


# expect: proved
@claim
def lanes_agree_on_what_one_lane_gives():
    KERNELS["branch_on_last_lane<32>"][1, 32](buffer(u32, 32), buffer(u32, 32, "in"))


# expect: refuted (barrier)
@claim
def a_lane_leaves_a_loop_before_a_mask_names_it(leaves: u32):
    assume((leaves >= 1) & (leaves < 4))
    KERNELS["mask_that_grows"][1, 32](buffer(u32, 32), leaves)


# expect: refuted (race)
@claim
def a_read_that_seeds_no_swap_races_with_one():
    KERNELS["swap_in_maximum<true>"][2, 1](buffer(s32, 1, fill=0), buffer(s32, 2))


# expect: proved
@claim
def a_read_that_seeds_a_swap_is_no_race():
    KERNELS["swap_in_maximum<false>"][2, 1](buffer(s32, 1, fill=0), buffer(s32, 2))


# expect: refuted (race)
@claim
def a_ticket_after_a_loop_hides_no_earlier_iteration(n: s32):
    KERNELS["tickets_in_and_after_a_loop"][1, 2](buffer(u32, 1, fill=0), buffer(u32, 1000), n)


# expect: refuted (bounds)
@claim
def a_local_is_gone_after_its_call():
    KERNELS["write_after_return"][1, 1](buffer(s32, 1))


# expect: proved
@claim
def the_padding_of_an_argument_may_be_copied():
    KERNELS["copy_argument"][1, 1](buffer(u8, 8), (1, 2))


# expect: not-refuted
@claim
def the_padding_of_a_local_may_be_copied():
    KERNELS["copy_local"][1, 1](buffer(u8, 8))


# expect: not-refuted
@claim
def kernels_that_are_compiled_apart_may_share_a_variable():
    KERNELS["set_slot"][1, 1]()
    kernel("traps.cu", "use_slot", arch="sm_90", defines=["APART"])[1, 1](buffer(s32, 1))


# expect: refuted (unset)
@claim
def a_stage_is_read_before_its_iteration(n: s32):
    assume((n >= 2) & (n <= 100))
    KERNELS["two_stages<1>"][1, 32](buffer(s32, 32), n)


# expect: refuted (race)
@claim
def the_end_of_an_uneven_iteration_meets_the_next(rounds: s32):
    KERNELS["rounds_of_steps<false>"][1, 32](buffer(s32, 32), rounds)


# expect: proved
@claim
def a_barrier_parts_uneven_iterations(rounds: s32):
    KERNELS["rounds_of_steps<true>"][1, 32](buffer(s32, 32), rounds)


def in_pairs(blocks):
    assume((blocks >= 1) & (blocks <= 1000))
    KERNELS["in_pairs"][blocks, 1](buffer(s32, blocks, "out"))


# expect: refuted (launch)
@claim
def a_grid_is_no_whole_number_of_clusters(blocks: s32):
    in_pairs(integer(blocks))


# expect: proved
@claim
def a_grid_is_a_whole_number_of_clusters(pairs: s32):
    in_pairs(2 * integer(pairs))
