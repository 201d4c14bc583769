"""What is right, with no wrap-around: statements to hold an implementation against.

A result that does not fit its type is undefined, so a claim cannot pass by wrapping as the implementation does.
"""

from itertools import combinations
from typing import TypeVar, cast

from gpuspec.oracle import model
from gpuspec.values.base import Value, all_of, boolean
from gpuspec.values.floats import Float, f64
from gpuspec.values.functions import maximum, minimum, same_bits, where
from gpuspec.values.integers import Int, Whole, integer, u32, u64
from gpuspec.values.lanes import Lanes

__all__ = [
    "ceil_div", "ceil_log2", "floor_div", "floor_log2", "is_close", "is_conflict_free", "is_permutation",
    "is_power_of_2", "next_power_of_2", "round_up", "ulp_distance",
]  # fmt: skip

W = TypeVar("W", bound=Whole)
N = TypeVar("N", bound=Int)
F = TypeVar("F", bound=Float)
V = TypeVar("V", bound=Value)
_BANKS, _BANK_BYTES = 32, 4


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


@model
def ulp_distance(a: F, b: F) -> u64:
    """How many steps lie between two floats. The zeros are none apart, and a NaN is 2^64 - 1 from anything."""
    x, y = (u64(each.bits) & (1 << each.width - 1) - 1 for each in (a, b))
    steps = where(a.sign_bit() ^ b.sign_bit(), x + y, maximum(x, y) - minimum(x, y))
    return where(a.is_nan() | b.is_nan(), u64.max, steps)


@model
def is_close(got: Float, wanted: Float, relative: f64, absolute: f64 = cast(f64, 0.0)) -> boolean:  # noqa: B008
    """Whether they are equal, or |got - wanted| is at most `absolute` or `relative * |wanted|`, computed in f64."""
    x, y = f64(got), f64(wanted)
    return (x == y) | (y.is_finite() & ((abs(x - y) <= absolute) | (abs(x - y) <= relative * abs(y))))


@model
def is_permutation(before: Lanes[V], after: Lanes[V]) -> boolean:
    """Whether both hold the same bit patterns, each as often."""

    def count(values: Lanes[V], wanted: V) -> u32:
        return sum((u32(same_bits(value, wanted)) for value in values), u32(0))

    return all_of([len(before) == len(after), *[count(before, value) == count(after, value) for value in before]])


@model
def is_conflict_free(addresses: Lanes[u32], *, size: int) -> boolean:
    """Whether lanes can access `size` bytes each at these addresses of shared memory with no bank conflict.

    No two that are served together may want different words of one bank. A warp is served at once, or by halves for 8
    bytes, or by quarters for 16.
    """
    if size not in (1, 2, 4, 8, 16):
        raise ValueError(f"one access has 1, 2, 4, 8 or 16 bytes, not {size}")
    together, words = _BANKS * _BANK_BYTES // max(size, _BANK_BYTES), [each // _BANK_BYTES for each in addresses]
    groups = [words[first : first + together] for first in range(0, len(words), together)]
    return all_of((a == b) | ((a - b) % _BANKS != 0) for group in groups for a, b in combinations(group, 2))
