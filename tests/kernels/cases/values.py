from gpuspec import integer, s32, u32, where
from warpproof import arbitrary, assume, buffer, check, claim, kernel


def scanned(name, threads, n, x=None):
    assume((n >= 1) & (n <= 1 << 30))
    x, sums = x or buffer(u32, n, "in"), buffer(u32, n, "out")
    kernel("values.cu", name)[(integer(n) + threads - 1) // threads, threads](sums, x, n)
    return x, sums


def index_below(n):
    i = arbitrary(s32, "i")
    assume((i >= 0) & (i < n))
    return i


def is_a_scan(name, threads, n):
    x, sums = scanned(name, threads, n)
    i = index_below(n)
    first = integer(i) % threads == 0
    return sums[i] == x[i] + where(first, u32(0), sums[where(first, i, i - 1)])


# expect: proved
@claim
def each_sum_is_the_last_plus_one_element(n: s32):
    return is_a_scan("doubling_scan<64, 1>", 64, n)


# expect: refuted (assertion)
@claim
def scan_skips_a_neighbour(n: s32):
    return is_a_scan("doubling_scan<64, 2>", 64, n)


# expect: proved
@claim
def scan_by_shuffles(n: s32):
    return is_a_scan("shuffle_scan<true>", 64, n)


# expect: refuted (assertion)
@claim
def scan_drops_its_carry(n: s32):
    return is_a_scan("shuffle_scan<false>", 64, n)


# expect: proved
@claim
def two_scans_agree(n: s32):
    x, a = scanned("doubling_scan<64, 1>", 64, n)
    _, b = scanned("shuffle_scan<true>", 64, n, x)
    i = index_below(n)
    return a[i] == b[i]


# expect: proved
@claim
def scan_of_a_fixed_length():
    x, sums = scanned("shuffle_scan<true>", 64, s32(40))
    total = u32(0)
    for i in range(40):
        total += x[i]
        check(sums[i] == total)


# expect: proved
@claim
def each_block_sums_its_elements(blocks: s32):
    assume((blocks >= 1) & (blocks <= 1 << 20))
    x, sums = buffer(u32, integer(blocks) * 32, "in"), buffer(u32, blocks, "out")
    kernel("values.cu", "tree_sums")[blocks, 32](sums, x)
    b = index_below(blocks)
    return sums[b] == sum((x[b * 32 + j] for j in range(32)), u32(0))


def flips_agree(name, n):
    assume((n >= 1) & (n <= 1 << 30))
    x, a, b = buffer(s32, n, "in"), buffer(s32, n, "scratch"), buffer(s32, n, "out")
    kernel("values.cu", name)[(integer(n) + 63) // 64, 64](a, x, n)
    kernel("values.cu", "flip")[(integer(n) + 255) // 256, 256](b, x, n)
    i = index_below(n)
    return a[i] == b[i]


# expect: proved
@claim
def tiled_flip_equals_plain_flip(n: s32):
    return flips_agree("flip_tiles<0>", n)


# expect: refuted (assertion)
@claim
def tiled_flip_is_off_by_one(n: s32):
    return flips_agree("flip_tiles<1>", n)


# expect: not-proved
@claim
def cached_load_sees_the_store():
    y = buffer(s32, 32, "out")
    kernel("values.cu", "store_then_cached_load")[1, 32](y, buffer(s32, 32))
    return y[0] == 1
