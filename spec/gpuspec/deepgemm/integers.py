"""Pointer and integer helpers."""

import math
from typing import TypeVar

from gpuspec._overflow import c_add, c_div, c_mul, c_rem, c_sub, promoted
from gpuspec.oracle import model
from gpuspec.values.base import Value
from gpuspec.values.floats import Float
from gpuspec.values.functions import where
from gpuspec.values.integers import Int, u64
from gpuspec.values.loops import Loop

T = TypeVar("T", bound=Int)
N = TypeVar("N", bound=Int | Float)
V = TypeVar("V", bound=Value)

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


@model
def advance_ptr(ptr: u64, num_bytes: u64) -> u64:
    """On addresses. Whether the result stays inside its object is beyond this model."""
    address = ptr + num_bytes
    return address.undefined_if(address < ptr, "a pointer past the end of the address space")


@model
def ceil_div(a: T, b: T) -> T:
    x, y = promoted(a), promoted(b)
    return type(a)(c_div(c_sub(c_add(x, y), 1), y))


@model
def constexpr_ceil_div(a: T, b: T) -> T:
    return ceil_div(a, b)


@model
def align(a: T, b: T, *, ceil: bool = True) -> T:
    return c_mul(ceil_div(a, b) if ceil else c_div(a, b), b)


@model
def constexpr_align(a: T, b: T) -> T:
    return align(a, b)


@model
def constexpr_gcd(a: T, b: T) -> T:
    """The recursion is a `Loop` whose state is (a, b)."""
    if a.width < 32:
        raise TypeError(f"constexpr_gcd does not compile for {type(a).__name__}, since its a % b is an int")
    euclid = Loop(
        condition=lambda x, y: y != 0,
        step=lambda x, y: (y, c_rem(x, y)),
        max_turns=math.ceil(math.log(a.max, _GOLDEN_RATIO)) + 1,  # consecutive Fibonacci numbers take longest
    )
    result: T = euclid.run(a, b)[0]
    return result


@model
def constexpr_min(a: N, b: N) -> N:
    return where(a < b, a, b)  # type: ignore[operator]


@model
def swap(a: V, b: V) -> tuple[V, V]:
    return b, a
