"""The reduction functors, and the vectors that apply them."""

import math
import operator
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from gpuspec.drjit.arithmetic import add_, max_, min_, mul_
from gpuspec.oracle import model, value_type
from gpuspec.values.base import Value
from gpuspec.values.floats import f16, f32, f64
from gpuspec.values.integers import Int

N = TypeVar("N", bound=Int | f16 | f32 | f64)
V = TypeVar("V", bound=Value)
Operation = Literal["add", "mul", "max", "min", "or", "and"]

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": add_,
    "mul": mul_,
    "max": max_,
    "min": min_,
    "or": operator.or_,
    "and": operator.and_,
}


def _accumulator(op: str, element: type[Value]) -> Any:
    """The functor's `Value` type."""
    if op not in _OPERATORS:
        raise ValueError(f"op is one of {', '.join(map(repr, _OPERATORS))}, not {op!r}")
    if not issubclass(element, Int) and (op in ("or", "and") or element not in (f16, f32, f64)):
        raise TypeError(f"reduction_{op} does not take {element.__name__}")
    return f32 if element is f16 and op in ("add", "mul") else element


@model
def reduction_init(op: Operation, dtype: Any) -> Any:
    """`reduction_<op><dtype>::init()`. A half sum or product is kept in f32."""
    kind = _accumulator(op, value_type(dtype))
    if op == "max":
        return kind(kind.min if issubclass(kind, Int) else -math.inf)
    if op == "min":
        return f16.from_bits(0x7BFF) if kind is f16 else kind(kind.max if issubclass(kind, Int) else math.inf)
    return ~kind(0) if op == "and" else kind(int(op == "mul"))


@model
def reduction(op: Operation, a: N, b: N) -> Any:
    """`reduction_<op><T>::operator()`. Half operands of a sum or product become f32, and so does the result."""
    kind = _accumulator(op, type(a))
    return _OPERATORS[op](kind(a), kind(b))


@model
def vec_reduce(data: tuple[V, ...], f: Callable[[Any, Any], Any]) -> V:
    """`reduce` of `Vec2`, `Vec4` or `Vec8`: a tree over neighbours, whose result returns to the elements' type."""
    if len(data) not in (2, 4, 8):
        raise ValueError(f"a vector has 2, 4 or 8 elements, not {len(data)}")
    level = list(data)
    while len(level) > 1:
        level = [f(a, b) for a, b in zip(level[::2], level[1::2], strict=True)]
    return type(data[0])(level[0])
