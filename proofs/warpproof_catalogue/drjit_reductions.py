"""Dr.Jit's reduction functors and vectors: which laws hold for each operation and type."""

import math
from functools import partial, reduce
from typing import Any, TypeVar

from gpuspec import (
    Float,
    Int,
    boolean,
    drjit,
    f16,
    f32,
    f64,
    is_defined,
    s32,
    s64,
    same_bits,
    same_float,
    u32,
    u64,
    where,
)
from warpproof import Finding, arbitrary, assume, check, claim

F = TypeVar("F", bound=Float)
T = TypeVar("T", bound=Int)
FLOATS = (f16, f32, f64)
VECTOR_SIZES = (2, 4, 8)


def functor(op: str) -> Any:
    return partial(drjit.reduction, op)


def is_commutative_monoid(op: str, a: T, b: T, c: T) -> boolean:
    f, start = functor(op), drjit.reduction_init(op, type(a))
    laws: boolean = (f(start, a) == a) & (f(a, b) == f(b, a)) & (f(f(a, b), c) == f(a, f(b, c)))
    return laws


def starts_from_identity(op: str, x: Float) -> boolean:
    start = drjit.reduction_init(op, type(x))
    holds: boolean = same_float(drjit.reduction(op, start, type(start)(x)), type(start)(x))
    return holds


def associates(op: str, a: F, b: F, c: F) -> boolean:
    f = functor(op)
    holds: boolean = same_float(f(f(a, b), c), f(a, f(b, c)))
    return holds


@claim(over={"op": ("add", "mul", "min", "max", "or", "and"), "T": (u32, u64)})
def unsigned_reduction_obeys_all_laws(a: T, b: T, c: T, op: str) -> boolean:
    """init is an identity, and the operation is commutative and associative."""
    return is_commutative_monoid(op, a, b, c)


@claim(over={"op": ("min", "max", "or", "and"), "T": (s32, s64)})
def signed_reduction_obeys_all_laws(a: T, b: T, c: T, op: str) -> boolean:
    """init is an identity, and the operation is commutative and associative."""
    return is_commutative_monoid(op, a, b, c)


@claim(over={"op": ("add", "mul"), "T": (s32, s64)})
def signed_reduction_obeys_all_laws_without_overflow(a: T, b: T, c: T, op: str) -> boolean:
    """A signed sum or product obeys the three laws wherever no step overflows."""
    f = functor(op)
    assume(is_defined(f(f(a, b), c)) & is_defined(f(a, f(b, c))))
    return is_commutative_monoid(op, a, b, c)


@claim(
    expect="refuted",
    over={"op": ("add", "mul")},
    finding=Finding(
        kind="precondition",
        consequence="A signed overflow is undefined; Dr.Jit's block reduction builds only the unsigned kernels.",
        repair="unsigned_reduction_obeys_all_laws",
    ),
)
def signed_reduction_takes_every_value(a: s32, b: s32, c: s32, op: str) -> boolean:
    """A signed sum or product obeys the three laws on all values."""
    return is_commutative_monoid(op, a, b, c)


@claim(over={"op": ("add", "mul", "min", "max"), "F": FLOATS})
def float_reduction_commutes(a: F, b: F, op: str) -> None:
    """The order of the two operands changes at most a NaN's bits."""
    check(same_float(drjit.reduction(op, a, b), drjit.reduction(op, b, a)))


@claim(over={"op": ("min", "max"), "F": FLOATS})
def float_extreme_associates(a: F, b: F, c: F, op: str) -> boolean:
    """A float min or max is associative, with NaNs and signed zeros too."""
    return associates(op, a, b, c)


@claim(expect="refuted", over={"op": ("add", "mul"), "F": (f32, f64)})
def float_arithmetic_associates(a: F, b: F, c: F, op: str) -> boolean:
    """A float sum or product is associative; half has no case of its own, as it is reduced in f32."""
    return associates(op, a, b, c)


@claim(over={"F": FLOATS})
def float_product_starts_from_its_identity(x: F) -> boolean:
    """The initial 1 leaves every value as it is."""
    return starts_from_identity("mul", x)


@claim(over={"F": FLOATS})
def float_sum_identity_exact_domain(x: F) -> boolean:
    """The initial +0 leaves every value as it is, except -0."""
    return starts_from_identity("add", x) == ~same_bits(x, -0.0)


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="A sum of nothing but -0 comes out as +0; only the sign of that zero is lost.",
        repair="negative_zero_is_the_identity_of_a_sum",
    ),
)
def float_sum_starts_from_its_identity(x: f32) -> boolean:
    """The initial +0 leaves every value as it is."""
    return starts_from_identity("add", x)


@claim(over={"F": (f32, f64)})
def negative_zero_is_the_identity_of_a_sum(x: F) -> None:
    """An initial -0 would leave every value as it is."""
    check(same_float(drjit.reduction("add", type(x)(-0.0), x), x))


@claim(over={"F": FLOATS})
def float_max_identity_exact_domain(x: F) -> boolean:
    """The initial -inf leaves every value as it is, except a NaN, which a max skips."""
    return starts_from_identity("max", x) == ~x.is_nan()


@claim(over={"F": FLOATS})
def float_min_identity_exact_domain(x: F) -> boolean:
    """The initial value leaves every value as it is, except a NaN and, for half, infinity."""
    return starts_from_identity("min", x) == (x <= f16.max if isinstance(x, f16) else ~x.is_nan())


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="reduction_min<half> starts at 65504, so the minimum of infinities is 65504. Dr.Jit has since "
        "changed it to infinity.",
        repair="infinity_is_the_identity_of_a_half_min",
    ),
)
def half_min_starts_from_its_identity(x: f16) -> boolean:
    """The initial value of a half min leaves every number as it is."""
    assume(~x.is_nan())
    return starts_from_identity("min", x)


@claim
def infinity_is_the_identity_of_a_half_min(x: f16) -> None:
    """An initial 0x7C00 would leave every number as it is."""
    assume(~x.is_nan())
    check(same_bits(drjit.reduction("min", f16(math.inf), x), x))


def first_nonzero(a: u32, b: u32) -> u32:
    """Associative, but not commutative."""
    return where(a != 0, a, b)


@claim(over={"size": VECTOR_SIZES})
def vec_reduce_takes_each_element_once_in_order(size: int) -> None:
    """Vec2, Vec4 and Vec8 give the left-to-right fold, for a sum and for an operation that does not commute."""
    data = tuple(arbitrary(u32, "data", lanes=size))
    for f in (functor("add"), first_nonzero):
        check(drjit.vec_reduce(data, f) == reduce(f, data))


@claim(expect="refuted")
def vec4_float_sum_is_sequential(a: f32, b: f32, c: f32, d: f32) -> None:
    """Vec4's pairwise float sum equals the left-to-right one."""
    check(same_float(drjit.vec_reduce((a, b, c, d), functor("add")), a + b + c + d))


@claim(
    expect="refuted",
    finding=Finding(
        kind="bug",
        consequence="Vec8<half>::reduce returns half, so the vectorised kernel rounds each partial sum that the "
        "scalar kernel keeps in float. One of 65520 or more becomes infinite, so 16 values whose sum is 0 give a NaN.",
        repair="vec8_sum_in_float_stays_finite",
    ),
)
def vec8_half_sum_stays_finite() -> None:
    """Eight finite halves followed by their negations sum to 0 in the vectorised kernel, as in the scalar one.

    Both kernels round their result to half, so it takes two vectors whose sums cancel to tell them apart.
    """
    data = arbitrary(f16, "data", lanes=8)
    assume(data.map(f16.is_finite))
    add, vectors = functor("add"), (data, -data)
    scalar = f16(add(*[drjit.vec_reduce(tuple(vector.map(f32)), add) for vector in vectors]))
    vectorised = f16(add(*[drjit.vec_reduce(tuple(vector), add) for vector in vectors]))
    check(vectorised == scalar, "on data and then -data, the vectorised kernel (got) is not the scalar one (wanted)")


@claim
def vec8_sum_in_float_stays_finite() -> boolean:
    """If reduce returned the reduction's own type, eight finite halves would have a finite partial sum."""
    data = arbitrary(f16, "data", lanes=8)
    assume(data.map(f16.is_finite))
    total: f32 = drjit.vec_reduce(tuple(data.map(f32)), functor("add"))
    return total.is_finite()
