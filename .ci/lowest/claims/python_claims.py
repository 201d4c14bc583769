"""Claims that need the solvers, the integer translation, floats and the compiler."""

from gpuspec import f32, integer, same_float, u32
from warpproof import assume, claim, cuda_function

average = cuda_function("average.cuh", "average")


@claim
def carries_add_up(a: u32, b: u32):
    return (a & b) + (a | b) == a + b


@claim
def remainder_is_what_is_left(n: u32, d: u32):
    assume(d != 0)
    return (integer(n // d) * integer(d) + integer(n % d) == integer(n)) & (n // 3 == n.mul_high(0xAAAAAAAB) >> 1)


@claim
def doubling_is_adding(x: f32):
    return same_float(x + x, x * 2.0)


@claim(expect="refuted")
def ceiling_never_wraps(n: u32):
    return (n + 7) // 8 >= n // 8


@claim
def average_of_equals(a: u32):
    return average(a, a) == a
