"""How each sort is held in an array."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt

from gpuspec.terms import Sort

Array = npt.NDArray[Any]
Kernel = Callable[..., Any]


@cache
def storage(sort: Sort) -> np.dtype[Any]:
    """Bit-vectors sit zero-extended in the least unsigned type, floats in doubles, the rest in Python ints."""
    if sort.kind == "bool":
        return np.dtype(bool)
    if sort.kind == "float":
        return np.dtype(np.float64)
    if sort.kind == "bits" and sort.width <= 64:
        return np.dtype(f"u{max(8, 1 << (sort.width - 1).bit_length()) // 8}")
    return np.dtype(object)


def as_signed(sort: Sort) -> Kernel:
    """Reads an array of this sort as signed numbers."""
    if sort.kind == "int":
        return lambda a: a
    if sort.width > 64:
        sign = 1 << (sort.width - 1)
        return lambda a: (a ^ sign) - sign
    signed = np.dtype(f"i{storage(sort).itemsize}")
    spare = 8 * signed.itemsize - sort.width
    return (lambda a: (a << spare).view(signed) >> spare) if spare else (lambda a: a.view(signed))


def wrapping(sort: Sort, kernel: Kernel) -> Kernel:
    """Cuts a kernel's results to the sort's width, where the storage does not."""
    if sort.kind != "bits" or sort.width in (8, 16, 32, 64):
        return kernel
    mask = sort.mask
    return lambda *args: kernel(*args) & mask


def narrowing(sort: Sort, kernel: Kernel) -> Kernel:
    """Stores a kernel's integer results, of any type, modulo the sort's width."""
    dtype, mask = storage(sort), sort.mask

    def store(*args: Array) -> Array:
        result: Array = kernel(*args)
        if sort.kind == "bits" and result.dtype == object:
            result = result & mask
        elif result.dtype.kind == "i" and result.dtype.itemsize == dtype.itemsize and dtype.kind == "u":
            return result.view(dtype)
        return result.astype(dtype, copy=False)

    return wrapping(sort, store)
