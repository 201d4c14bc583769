"""C's integer arithmetic: unsigned results wrap, and signed overflow is undefined."""

from collections.abc import Callable
from typing import TypeVar

from gpuspec.values.functions import trunc_div, trunc_rem
from gpuspec.values.integers import Int, sint

T = TypeVar("T", bound=Int)
_REASON = "signed overflow"


def _checked(operation: Callable[[Int, Int], Int], a: T, b: T | int) -> T:
    kind, right = type(a), a.coerce(b)
    result = kind(operation(a, right))
    if not a.signed:
        return result
    wide = sint(2 * a.width)
    exact = operation(wide(a), wide(right))
    return result.undefined_if((exact < kind.min) | (exact > kind.max), _REASON)


def c_add(a: T, b: T | int) -> T:
    return _checked(lambda x, y: x + y, a, b)


def c_sub(a: T, b: T | int) -> T:
    return _checked(lambda x, y: x - y, a, b)


def c_mul(a: T, b: T | int) -> T:
    return _checked(lambda x, y: x * y, a, b)


def c_div(a: T, b: T) -> T:
    return trunc_div(a, b).undefined_if(a.signed and (a == a.min) & (b == -1), _REASON)


def c_rem(a: T, b: T) -> T:
    """C leaves the remainder undefined wherever the quotient overflows."""
    return trunc_rem(a, b).undefined_if(a.signed and (a == a.min) & (b == -1), _REASON)
