"""Functions over typed values that Python has no operator for."""

from typing import Any, TypeVar, overload

from gpuspec.terms import INT, Term
from gpuspec.terms import build as T
from gpuspec.values.base import Value, boolean
from gpuspec.values.floats import Float
from gpuspec.values.integers import Int, UInt, Whole, integer, uint
from gpuspec.values.lanes import Lanes, each_lane
from gpuspec.values.selection import alike, choose

V = TypeVar("V", bound=Value)
W = TypeVar("W", bound=Whole)
Tuple = TypeVar("Tuple", bound=tuple[Any, ...])


def _has_lanes(*operands: Any) -> bool:
    return any(isinstance(operand, Lanes) for operand in operands)


@overload
def where(condition: boolean | bool, a: V, b: V | float) -> V: ...
@overload
def where(condition: boolean | bool, a: float, b: V) -> V: ...
@overload
def where(condition: Lanes[boolean] | boolean | bool, a: Lanes[V], b: Lanes[V] | V | float) -> Lanes[V]: ...
@overload
def where(condition: Lanes[boolean], a: V | float, b: Lanes[V] | V) -> Lanes[V]: ...
@overload
def where(condition: boolean | bool, a: Tuple, b: Tuple) -> Tuple: ...
def where(condition: Any, a: Any, b: Any) -> Any:
    """C's `condition ? a : b`, on values, lanes or tuples of them. Only the chosen side's faults count."""
    if isinstance(a, tuple):
        fields = [where(condition, x, y) for x, y in zip(a, b, strict=True)]
        return type(a)(*fields) if hasattr(a, "_fields") else tuple(fields)
    if _has_lanes(condition, a, b):
        return each_lane(where, condition, a, b)
    return choose(condition, a, b)


def _extreme(a: Any, b: Any, *, greatest: bool) -> Any:
    if _has_lanes(a, b):
        return each_lane(maximum if greatest else minimum, a, b)
    a, b = alike(a, b)
    if isinstance(a, Float):
        return a.computed((T.fmax if greatest else T.fmin)(a.number, b.number), a, b)
    if isinstance(a, Int):
        build = (T.smax if greatest else T.smin) if a.signed else (T.umax if greatest else T.umin)
        return a.of(build(a.term, b.term), a, b)
    return where(a < b, b, a) if greatest else where(a < b, a, b)


def minimum(a: V, b: V | float) -> V:
    """On floats this is PTX's `min`: a NaN is skipped, and -0 is less than +0."""
    result: V = _extreme(a, b, greatest=False)
    return result


def maximum(a: V, b: V | float) -> V:
    result: V = _extreme(a, b, greatest=True)
    return result


@overload
def same_bits(a: Value, b: Value | float) -> boolean: ...
@overload
def same_bits(a: Lanes[Value], b: Lanes[Value] | Value | float) -> Lanes[boolean]: ...
def same_bits(a: Any, b: Any) -> Any:
    if _has_lanes(a, b):
        return each_lane(same_bits, a, b)
    a, b = alike(a, b)
    return a._compared(b, T.eq(a.term, b.term))


@overload
def same_float(a: Float, b: Float | float) -> boolean: ...
@overload
def same_float(a: Lanes[Float], b: Lanes[Float] | Float | float) -> Lanes[boolean]: ...
def same_float(a: Any, b: Any) -> Any:
    """Equal bits, or both NaN."""
    if _has_lanes(a, b):
        return each_lane(same_float, a, b)
    a, b = alike(a, b)
    if not isinstance(a, Float):
        raise TypeError(f"same_float compares floats, not {type(a).__name__}")
    return a._compared(b, T.eq(a.number, b.number))


def bit_cast(target: type[V], value: Value) -> V:
    """The same bits under another type of the same width."""
    if target.sort is not value.sort:
        raise TypeError(f"{type(value).__name__} and {target.__name__} differ in width")
    return target.of(value.term, value)


def join_bits(*parts: Int) -> UInt:
    """The first part fills the highest bits."""
    term = T.concat(*[part.term for part in parts])
    return uint(term.sort.width).of(term, *parts)


def _truncating(a: Any, b: Any, *, remainder: bool) -> Any:
    a, b = alike(a, b)
    if not a.signed:
        return a % b if remainder else a // b
    if a.sort is INT:
        magnitude: integer = abs(a) // abs(b)
        quotient = where((a < 0) != (b < 0), -magnitude, magnitude)
        return a - quotient * b if remainder else quotient
    term: Term = (T.srem if remainder else T.sdiv)(a.term, b.term)
    return a.of(term, a, b).undefined_if(b == 0, "division by zero")


def trunc_div(a: W, b: W | int) -> W:
    """C's division, toward zero. The least signed value divided by -1 wraps to itself."""
    result: W = _truncating(a, b, remainder=False)
    return result


def trunc_rem(a: W, b: W | int) -> W:
    """C's remainder, with the sign of the dividend."""
    result: W = _truncating(a, b, remainder=True)
    return result
