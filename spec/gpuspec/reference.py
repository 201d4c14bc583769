"""What is right, with no wrap-around: statements to hold an implementation against.

A result that does not fit its type is undefined, so a claim cannot pass by wrapping as the implementation does.
"""

from typing import TypeVar

from gpuspec.oracle import model
from gpuspec.values.base import boolean
from gpuspec.values.functions import where
from gpuspec.values.integers import Int, Whole, integer

__all__ = ["ceil_div", "ceil_log2", "floor_div", "floor_log2", "is_power_of_2", "next_power_of_2", "round_up"]

W = TypeVar("W", bound=Whole)
N = TypeVar("N", bound=Int)


def _exactly(kind: type[W], value: integer) -> W:
    if not issubclass(kind, Int):
        return kind(value)
    outside = (value < kind.min) | (value > kind.max)
    return kind(value).undefined_if(outside, f"a result that does not fit {kind.__name__}")


def _ceiling(a: Whole, b: Whole) -> integer:
    return -(-integer(a) // integer(b))


@model
def floor_div(a: W, b: W) -> W:
    """The greatest integer that is at most a / b."""
    return _exactly(type(a), integer(a) // integer(b)) if a.signed else a // b


@model
def ceil_div(a: W, b: W) -> W:
    """The least integer that is at least a / b."""
    return _exactly(type(a), _ceiling(a, b)) if a.signed else a // b + boolean(a % b)


@model
def round_up(a: W, multiple: W) -> W:
    """The least multiple of a positive number that is at least a."""
    result = _exactly(type(a), _ceiling(a, multiple) * integer(multiple))
    return result.undefined_if(multiple < 0, "a negative multiple")


@model
def is_power_of_2(n: N) -> boolean:
    return (n > 0) & (n.bit_count() < 2)


@model
def floor_log2(n: N) -> N:
    return (n.width - 1 - n.leading_zeros()).undefined_if(n <= 0, "the logarithm of a number that is not positive")


@model
def ceil_log2(n: N) -> N:
    return floor_log2(n) + ~is_power_of_2(n)


@model
def next_power_of_2(n: N) -> N:
    """The least power of two that is at least n."""
    power = where(n <= 1, type(n)(1), 1 << ceil_log2(n))
    return power.undefined_if(power <= 0, f"a result that does not fit {type(n).__name__}")
