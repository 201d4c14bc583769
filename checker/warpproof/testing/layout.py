"""Where a number type keeps its sign, exponent and fraction."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from gpuspec import Value
from gpuspec.evaluator import Array
from gpuspec.oracle import numpy_dtype


@dataclass(frozen=True)
class Layout:
    dtype: np.dtype[Any]
    width: int
    signed: bool
    exponent_bits: int = 0  # 0 for an integer
    fraction_bits: int = 0

    @property
    def is_float(self) -> bool:
        return self.exponent_bits > 0

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1

    @property
    def sign(self) -> int:
        return self.signed << (self.width - 1)

    def to_bits(self, values: Array) -> Array:
        result: Array = values.view(f"u{self.dtype.itemsize}") & self.mask
        return result

    def from_bits(self, patterns: Any) -> Array:
        raw = np.array(patterns, f"u{self.dtype.itemsize}")
        if self.dtype.kind == "i":
            spare = 8 * self.dtype.itemsize - self.width
            return np.asarray((raw << spare).view(self.dtype) >> spare)
        return raw.view(self.dtype)

    def describe(self, pattern: int) -> str:
        """The bits in hex, and the value that they stand for."""
        value = self.from_bits(pattern)[()]
        text = f"0x{pattern:0{(self.width + 3) // 4}x} = {value!s}"
        field, fraction = divmod(pattern & ~self.sign, 1 << self.fraction_bits)
        return f"{text} (subnormal)" if self.is_float and field == 0 and fraction else text


@cache
def layout(dtype: Any) -> Layout:
    """Takes a NumPy or ml_dtypes dtype, or a value type such as `gpuspec.u32`."""
    is_value_type = isinstance(dtype, type) and issubclass(dtype, Value)
    stored = numpy_dtype(dtype) if is_value_type else np.dtype(dtype)
    if stored.kind == "b":
        return Layout(stored, 1, signed=False)
    if stored.kind in "iu":
        return Layout(stored, dtype.sort.width if is_value_type else 8 * stored.itemsize, signed=stored.kind == "i")
    if "float" not in stored.name or stored.itemsize > 8:
        raise TypeError(f"{getattr(dtype, '__name__', dtype)} is no integer or float type of at most 64 bits")
    info = ml_dtypes.finfo(stored)
    return Layout(stored, info.bits, info.bits > info.nexp + info.nmant, info.nexp, info.nmant)
