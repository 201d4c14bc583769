from gpuspec import f32, integer, s16, s32, s64, u8, u32, u64
from warpproof import assume, buffer, claim, kernel

NAMES = [
    *[f"{name}<{sound}>" for name in ("halve", "increment", "tiled_sums", "rotate") for sound in ("true", "false")],
    *[f"{name}<{sound}>" for name in ("spread", "compact", "sums_of_many_rows") for sound in ("true", "false")],
    *["fill_rows<int>", "fill_rows<int64_t>", "copy_quads", "one_ticket_a_block", "multiply_atomically", "gather"],
    *["forty_each", "apply_unknown", "staged_copy", "clear_first_column", "bounded", "promises_even", "traps_at_seven"],
]
K = {name: kernel("safety.cu", name) for name in NAMES}


def blocks_for(n, threads):
    assume(n >= 1)
    return (integer(n) + threads - 1) // threads


# expect: proved
@claim
def guarded_tail(n: s32):
    K["halve<true>"][blocks_for(n, 128), 128](buffer(f32, n), n)


# expect: refuted (bounds): out of the bounds of x
@claim
def unguarded_tail(n: s32):
    blocks, x = blocks_for(n, 128), buffer(f32, n)
    K["halve<false>"][blocks, 128](x, n)


# expect: refuted (bounds): may only be read
@claim
def writes_its_input():
    K["halve<true>"][1, 32](buffer(f32, 32, "in"), 32)


# expect: refuted (bounds): null
@claim
def writes_through_null():
    K["halve<true>"][1, 32](None, 1)


# expect: refuted (launch): the grid is empty
@claim
def no_elements(n: s32):
    assume(n >= 0)
    K["halve<true>"][(integer(n) + 127) // 128, 128](buffer(f32, n), n)


# expect: refuted (launch): negative
@claim
def length_may_be_negative(n: s32):
    K["halve<true>"][1, 128](buffer(f32, n), n)


# expect: refuted (launch): does not fit
@claim
def count_is_wider_than_its_parameter(n: s64):
    assume((n >= 1) & (n < 1 << 33))
    K["halve<true>"][1, 128](buffer(f32, n), n)


# expect: refuted (launch): launch bounds
@claim
def more_threads_than_its_bounds():
    K["bounded"][1, 128](buffer(s32, 128))


def fills_rows(name, rows, cols):
    assume((rows >= 1) & (cols >= 1) & (cols <= 1 << 16))
    x = buffer(u8, integer(rows) * integer(cols), "out")
    K[name][rows, 64](x, cols)


# expect: proved
@claim
def wide_row_index(rows: s32, cols: s32):
    fills_rows("fill_rows<int64_t>", rows, cols)


# expect: refuted (bounds)
@claim
def narrow_row_index(rows: s32, cols: s32):
    fills_rows("fill_rows<int>", rows, cols)


def increments(name, n, blocks):
    assume((blocks >= 1) & (blocks < 1 << 31))
    K[name][blocks, 64](buffer(s32, n), n)


# expect: proved
@claim
def stride_of_the_grid(n: u64, blocks: u32):
    increments("increment<true>", n, blocks)


# expect: refuted (race)
@claim
def stride_of_one_block(n: u64, blocks: u32):
    increments("increment<false>", n, blocks)


# expect: refuted (alignment)
@claim
def quads_at_an_offset(start: u8):
    K["copy_quads"][1, 32](buffer(s32, 4, "out"), buffer(s32, 260, "in") + start, 1)


# expect: refuted (alignment)
@claim
def quads_in_a_buffer_of_low_alignment():
    K["copy_quads"][1, 32](buffer(s32, 4, "out"), buffer(s32, 4, "in", align=8), 1)


# expect: refuted (unwritten)
@claim
def quads_leave_a_tail(n: s32):
    assume(n >= 4)
    K["copy_quads"][blocks_for(n, 128), 32](buffer(s32, n, "out"), buffer(s32, n, "in"), n >> 2)


def sums_tiles(name, tiles):
    assume((tiles >= 0) & (tiles <= 1 << 20))
    K[name][1, 64](buffer(f32, 64, "out"), buffer(f32, integer(tiles) * 64, "in"), tiles)


# expect: proved
@claim
def barriers_in_a_loop(tiles: s32):
    sums_tiles("tiled_sums<true>", tiles)


# expect: refuted (race)
@claim
def refill_races_with_the_last_iteration(tiles: s32):
    sums_tiles("tiled_sums<false>", tiles)


# expect: proved
@claim
def threads_leave_before_a_barrier(n: s32):
    assume(n >= 1)
    K["rotate<true>"][1, 64](buffer(s32, 64), n)


# expect: refuted (barrier)
@claim
def threads_skip_a_barrier(n: s32):
    assume(n >= 1)
    K["rotate<false>"][1, 64](buffer(s32, 64), n)


# expect: proved
@claim
def all_slots_are_cleared(used: s32):
    K["spread<true>"][1, 32](buffer(s32, 32, "out"), used)


# expect: refuted (unset)
@claim
def some_slots_are_cleared(used: s32):
    K["spread<false>"][1, 32](buffer(s32, 32, "out"), used)


def compacts(name, n, room):
    blocks = blocks_for(n, 64)
    K[name][blocks, 64](buffer(s32, room, "scratch"), buffer(u32, 1, fill=0), buffer(s32, n, "in"), n)


# expect: proved
@claim
def tickets_are_distinct(n: s32):
    compacts("compact<true>", n, n)


# expect: refuted (bounds)
@claim
def one_ticket_too_many(n: s32):
    assume(n >= 1)
    compacts("compact<true>", n, n - 1)


# expect: refuted (race)
@claim
def tickets_without_an_atomic(n: s32):
    compacts("compact<false>", n, n)


# expect: proved
@claim
def one_ticket_for_each_block(blocks: s32):
    assume(blocks >= 1)
    K["one_ticket_a_block"][blocks, 256](buffer(s32, blocks, "scratch"), buffer(u32, 1, fill=0))


# expect: proved
@claim
def compare_and_swap_with_a_plain_seed(n: s32):
    assume(n >= 1)
    K["multiply_atomically"][n, 32](buffer(f32, 1), buffer(f32, n, "in"))


# expect: proved
@claim
def function_without_a_body(n: s32):
    assume(n >= 1)
    K["apply_unknown"][n, 1](buffer(f32, n))


def gathers(n, size, where):
    assume((n >= 1) & (size >= 1))
    K["gather"][n, 1](buffer(f32, n, "out"), buffer(f32, size, "in"), buffer(s32, n, "in", where=where))


# expect: proved
@claim
def places_are_in_the_table(n: s32, size: s32):
    gathers(n, size, lambda place: (place >= 0) & (place < size))


# expect: refuted (bounds)
@claim
def places_may_be_negative(n: s32, size: s32):
    gathers(n, size, lambda place: place < size)


def stages(n, greatest):
    assume((n >= 1) & (n <= greatest))
    K["staged_copy"][1, 64, integer(n) * 4](buffer(f32, n, "out"), buffer(f32, n, "in"), n)


# expect: proved
@claim
def dynamic_shared_memory(n: s32):
    stages(n, 50_000)


# expect: refuted (launch): dynamic shared memory
@claim
def too_much_shared_memory(n: s32):
    stages(n, 60_000)


def clears_a_column(rows, pitch, least_pitch):
    assume((rows >= 1) & (pitch >= least_pitch) & (pitch < 1 << 40))
    data = buffer(f32, (integer(rows) - 1) * integer(pitch) + 1)
    K["clear_first_column"][rows, 1]((1, data, (rows, pitch)))


# expect: proved
@claim
def nested_struct_with_padding(rows: s16, pitch: s64):
    clears_a_column(rows, pitch, 1)


# expect: proved
@claim
def all_blocks_store_one_value(rows: s16, pitch: s64):
    clears_a_column(rows, pitch, 0)


# expect: refuted (undefined)
@claim
def broken_promise(n: s32):
    K["promises_even"][1, 1](buffer(s32, 1, "out"), n)


# expect: refuted (assertion)
@claim
def trap_in_one_block(blocks: u8, n: s32):
    assume(blocks >= 1)
    K["traps_at_seven"][blocks, 32](n)


# expect: vacuous
@claim
def no_size_is_allowed(n: s32):
    assume((n > 4) & (n < 3))
    K["halve<false>"][1, 128](buffer(f32, n), n)


def sums_many_rows(name, rows, tiles):
    assume((rows >= 1) & (rows <= 1 << 20) & (tiles >= 1) & (tiles <= 1 << 20))
    K[name][4, 32](buffer(f32, rows * 32, "out"), buffer(f32, tiles * 32, "in"), rows, tiles)


# expect: proved
@claim
def barriers_in_nested_loops(rows: s32, tiles: s32):
    sums_many_rows("sums_of_many_rows<true>", rows, tiles)


# expect: refuted (race)
@claim
def next_row_races_with_the_last_tile(rows: s32, tiles: s32):
    sums_many_rows("sums_of_many_rows<false>", rows, tiles)


# expect: refuted (bounds)
@claim
def an_overrun_among_many_accesses(n: s32):
    assume(n >= 1279)
    K["forty_each"][1, 32](buffer(s32, n))
