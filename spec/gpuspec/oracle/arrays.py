"""NumPy arrays of each value type, and their raw bits."""

import importlib
from functools import cache
from typing import Any

import numpy as np

from gpuspec.evaluator import Array, storage
from gpuspec.evaluator.storage import as_signed
from gpuspec.values.base import Value, boolean
from gpuspec.values.floats import bf16, f16, f32, f64
from gpuspec.values.integers import Int, SInt, sint, uint

# By name, since importing ml_dtypes takes a second and a proof needs no arrays of its types.
_TYPES: dict[str, type[Value]] = {
    "bool": boolean,
    "float16": f16,
    "bfloat16": bf16,
    "float32": f32,
    "float64": f64,
    **{f"uint{width}": uint(width) for width in (8, 16, 32, 64)},
    **{f"int{width}": sint(width) for width in (8, 16, 32, 64)},
}


def register_dtype(name: str, kind: type[Value]) -> None:
    """Let arrays of this ml_dtypes type stand for values of `kind`, bit for bit."""
    _TYPES[name] = kind


@cache
def _dtype_named(name: str) -> np.dtype[Any]:
    scalar_type: type[Any] = getattr(np, name, None) or getattr(importlib.import_module("ml_dtypes"), name)
    return np.dtype(scalar_type)


def value_type(dtype: Any) -> type[Value]:
    """The value type for a NumPy dtype or its name; a value type stands for itself."""
    if isinstance(dtype, type) and issubclass(dtype, Value):
        return dtype
    name = dtype if isinstance(dtype, str) and dtype in _TYPES else np.dtype(dtype).name
    if name not in _TYPES:
        raise TypeError(f"no value type matches the dtype {name}")
    return _TYPES[name]


def numpy_dtype(kind: type[Value]) -> np.dtype[Any]:
    for name, candidate in _TYPES.items():
        if candidate is kind:
            return _dtype_named(name)
    raw = storage(kind.sort)
    return np.dtype(f"i{raw.itemsize}") if issubclass(kind, SInt) and raw.kind == "u" else raw


def to_raw(kind: type[Value], values: Any, name: str) -> Array:
    """An argument in the evaluator's storage. An array must have the type's own dtype; a list is checked by value."""
    raw = storage(kind.sort)
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked elements, which hold no value; pass {name}.filled(...)")
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        dtype = numpy_dtype(kind)
        native = kind in _TYPES.values()
        if array.dtype == dtype and native:
            patterns = array.view(raw)
            if kind.sort.width < 8 and patterns.size and int(patterns.view(np.uint8).max()) > kind.sort.mask:
                raise OverflowError(f"{name} has bytes that are no {kind.__name__}; unpack them first, one to a byte")
            return patterns
        if native or array.dtype.kind not in "iuO":
            raise TypeError(
                f"{name} must be {dtype}, not {array.dtype}; if that is meant, pass {name}.astype('{dtype}')"
            )
        if issubclass(kind, Int) and array.dtype.kind != "O" and kind.width <= 64:
            if array.size and not kind.min <= int(array.min()) <= int(array.max()) <= kind.max:
                raise OverflowError(f"{name} has values that do not fit {kind.__name__}")
            masked: Array = array.astype(raw) & kind.sort.mask
            return masked
    boxed = np.asarray(values, dtype=object)
    try:
        flat = [kind.coerce(item).term.value for item in boxed.flat]
    except (TypeError, OverflowError) as error:
        raise type(error)(f"{name}: {error}") from None
    return np.array(flat, dtype=raw).reshape(boxed.shape)


def from_raw(kind: type[Value], raw: Array) -> Array:
    if issubclass(kind, SInt):
        signed: Array = as_signed(kind.sort)(raw)
        return signed
    return raw.view(numpy_dtype(kind)) if raw.dtype != object else raw
