"""C's integer arithmetic: narrow operands become int, unsigned results wrap, and signed overflow is undefined."""

import operator
from collections.abc import Callable
from typing import TypeVar

from gpuspec.values.functions import trunc_div, trunc_rem
from gpuspec.values.integers import Int, s32, sint

T = TypeVar("T", bound=Int)
_REASON = "signed overflow"


def promoted(x: Int) -> Int:
    return s32(x) if x.width < s32.width else x


def _checked(operation: Callable[[Int, Int], Int], a: T, b: T | int) -> T:
    """The result is converted back to the operands' type, as assigning or returning it does."""
    x, y = promoted(a), promoted(a.coerce(b))
    result = type(a)(operation(x, y))
    if not x.signed:
        return result
    wide = sint(2 * x.width)
    exact = operation(wide(x), wide(y))
    return result.undefined_if((exact < x.min) | (exact > x.max), _REASON)


def c_add(a: T, b: T | int) -> T:
    return _checked(operator.add, a, b)


def c_sub(a: T, b: T | int) -> T:
    return _checked(operator.sub, a, b)


def c_mul(a: T, b: T | int) -> T:
    return _checked(operator.mul, a, b)


def _divided(operation: Callable[[Int, Int], Int], a: T, b: T) -> T:
    x, y = promoted(a), promoted(b)
    return type(a)(operation(x, y)).undefined_if(x.signed and (x == x.min) & (y == -1), _REASON)


def c_div(a: T, b: T) -> T:
    return _divided(trunc_div, a, b)


def c_rem(a: T, b: T) -> T:
    """Undefined wherever the quotient overflows."""
    return _divided(trunc_rem, a, b)
