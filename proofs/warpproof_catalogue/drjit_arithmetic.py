"""Dr.Jit's arithmetic overloads, and the half fallbacks that it uses on older GPUs."""

from typing import Any, TypeVar

from gpuspec import Float, Int, boolean, drjit, f16, f32, f64, implies, s32, s64, same_bits, same_float, u32, u64, uint
from warpproof import Finding, check, claim

F = TypeVar("F", bound=Float)
T = TypeVar("T", bound=Int)
FLOATS = (f16, f32, f64)
OLD_ARCH = 50


@claim(over={"op": (drjit.add_, drjit.sub_, drjit.mul_, drjit.min_, drjit.max_)})
def half_fallback_equals_native(a: f16, b: f16, op: Any) -> None:
    """Going through float gives the native half result for every pair: rounding twice does no harm."""
    check(same_float(op(a, b, arch=OLD_ARCH), op(a, b)))


@claim
def half_fma_fallback_equals_native(a: f16, b: f16, c: f16) -> boolean:
    """Going through double gives the native half fma for every triple."""
    return same_float(drjit.fma_(a, b, c, arch=OLD_ARCH), drjit.fma_(a, b, c))


@claim(over={"F": FLOATS})
def drjit_float_arithmetic_rounds_once(a: F, b: F, c: F) -> None:
    """Each on its own, add_, sub_, mul_ and fma_ are the IEEE operations."""
    check(
        same_float(drjit.add_(a, b), a + b)
        & same_float(drjit.sub_(a, b), a - b)
        & same_float(drjit.mul_(a, b), a * b)
        & same_float(drjit.fma_(a, b, c), a.fma(b, c))
    )


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="A native half product may fuse into a following sum and the fallback's cannot, so a chain of "
        "operations can differ between GPUs; fma_ gives one result on all.",
        repair="half_fma_fallback_equals_native",
    ),
)
def half_fallback_equals_native_in_a_chain(a: f16, b: f16, c: f16) -> boolean:
    """add_(mul_(a, b), c) is the same with and without native half arithmetic."""
    fallback = drjit.add_(drjit.mul_(a, b, arch=OLD_ARCH), c, arch=OLD_ARCH)
    return same_float(drjit.add_(drjit.mul_(a, b), c), fallback)


@claim(over={"T": (u32, u64)})
def drjit_unsigned_arithmetic_wraps(a: T, b: T) -> None:
    """On unsigned values, sub_ undoes add_, and mul_ distributes over add_."""
    distributes = drjit.mul_(a, drjit.add_(b, 1)) == drjit.add_(drjit.mul_(a, b), a)
    check((drjit.sub_(drjit.add_(a, b), b) == a) & distributes)


@claim(over={"T": (u32, s32, u64, s64)})
def drjit_integer_min_and_max_sort(a: T, b: T) -> None:
    """min_ and max_ are the two operands in order."""
    low, high = drjit.min_(a, b), drjit.max_(a, b)
    check((low <= high) & (((low == a) & (high == b)) | ((low == b) & (high == a))))


@claim(over={"F": FLOATS})
def drjit_float_min_and_max_sort(a: F, b: F) -> boolean:
    """min_ and max_ are the two operands in order, with -0 below +0; a NaN gives way to the other operand."""
    low, high = drjit.min_(a, b), drjit.max_(a, b)
    operands = (same_bits(low, a) & same_bits(high, b)) | (same_bits(low, b) & same_bits(high, a))
    in_order = (low <= high) & implies(high.sign_bit(), low.sign_bit())
    return (
        implies(~a.is_nan() & ~b.is_nan(), operands & in_order)
        & implies(a.is_nan(), same_float(low, b) & same_float(high, b))
        & implies(b.is_nan(), same_float(low, a) & same_float(high, a))
    )


@claim(over={"F": FLOATS})
def memcpy_cast_keeps_every_bit(x: F) -> None:
    """A cast to the unsigned type of the same size gives the bits, and the cast back keeps a NaN's payload."""
    pattern = drjit.memcpy_cast(uint(x.width), x)
    check((pattern == x.bits) & same_bits(drjit.memcpy_cast(type(x), pattern), x))
