"""The arithmetic overloads. `arch` is the NN of sm_NN, which picks between native half arithmetic and a fallback."""

from collections.abc import Callable
from typing import Any, TypeVar

from gpuspec._overflow import c_add, c_mul, c_sub
from gpuspec.cuda.lowering import execute
from gpuspec.oracle import model, value_type
from gpuspec.values.base import Value
from gpuspec.values.floats import Float, f16, f32, f64
from gpuspec.values.functions import bit_cast, maximum, minimum
from gpuspec.values.integers import Int, s32, s64, u32, u64

F = TypeVar("F", bound=f16 | f32 | f64)
N = TypeVar("N", bound=Int | f16 | f32 | f64)
M = TypeVar("M", bound=u32 | s32 | u64 | s64 | f16 | f32 | f64)

_FIRST_WITH_HALF_ARITHMETIC = 60
_FIRST_WITH_HALF_EXTREMES = 80


@model
def fma_(a: F, b: F, c: F, *, arch: int = 90) -> F:
    if isinstance(a, f16) and arch < _FIRST_WITH_HALF_ARITHMETIC:
        return type(a)(f64(f32(a)).fma(f64(f32(b)), f64(f32(c))))
    return execute(f"fma.rn.f{a.width}", type(a), a, b, c)


def _arithmetic(opcode: str, on_integers: Callable[[Int, Int], Int], a: Any, b: Any, arch: int) -> Any:
    """The float instructions name no rounding mode, so a product may fuse with a sum that uses it."""
    if not isinstance(a, Float):
        return on_integers(a, b)
    if isinstance(a, f16) and arch < _FIRST_WITH_HALF_ARITHMETIC:
        return f16(execute(f"{opcode}.f32", f32, f32(a), f32(b)))
    return execute(f"{opcode}.f{a.width}", type(a), a, b)


@model
def add_(a: N, b: N, *, arch: int = 90) -> N:
    result: N = _arithmetic("add", c_add, a, b, arch)
    return result


@model
def mul_(a: N, b: N, *, arch: int = 90) -> N:
    result: N = _arithmetic("mul", c_mul, a, b, arch)
    return result


@model
def sub_(a: N, b: N, *, arch: int = 90) -> N:
    result: N = _arithmetic("sub", c_sub, a, b, arch)
    return result


def _extreme(pick: Callable[[Any, Any], Any], a: M, b: M, arch: int) -> M:
    through_float = isinstance(a, f16) and arch < _FIRST_WITH_HALF_EXTREMES
    result: Any = f16(pick(f32(a), f32(b))) if through_float else pick(a, b)
    return a.coerce(result)  # type: ignore[return-value]


@model
def max_(a: M, b: M, *, arch: int = 90) -> M:
    return _extreme(maximum, a, b, arch)


@model
def min_(a: M, b: M, *, arch: int = 90) -> M:
    return _extreme(minimum, a, b, arch)


@model
def memcpy_cast(target: Any, source: Value) -> Any:
    """`target` is a value type or a NumPy dtype of the same size."""
    return bit_cast(value_type(target), source)
