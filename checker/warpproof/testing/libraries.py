"""Arrays between NumPy, CuPy and PyTorch, with their bits unchanged. Neither library is imported until it is used."""

import importlib
from typing import Any, Literal

import ml_dtypes
import numpy as np

from gpuspec.evaluator import Array

Library = Literal["numpy", "cupy", "torch", "torch.cuda"]


def _library_of(value: Any) -> str:
    packages = [kind.__module__.partition(".")[0] for kind in type(value).__mro__]
    return next((package for package in packages if package in ("numpy", "cupy", "torch")), "")


def is_array(value: Any) -> bool:
    return hasattr(value, "dtype") and hasattr(value, "shape") and not isinstance(value, type)


def to_numpy(value: Any) -> Array:
    """A copy, so that a kernel that writes to its arguments cannot change what the oracle sees."""
    library = _library_of(value)
    if library == "cupy":
        return np.asarray(value.get())
    if library != "torch":
        return np.array(value, subok=np.ma.isMaskedArray(value))
    # PyTorch will not hand bf16 and fp8 to NumPy, so everything goes across as integers.
    name = str(value.dtype).removeprefix("torch.")
    carrier = getattr(importlib.import_module("torch"), f"int{8 * value.element_size()}")
    raw = value.detach().resolve_neg().cpu().contiguous().view(carrier).numpy()
    return np.array(raw).view(getattr(ml_dtypes, name, name))


def from_numpy(array: Array, library: Library) -> Any:
    if library == "numpy":
        return array.copy()
    if library == "cupy":
        return importlib.import_module("cupy").asarray(array)
    torch = importlib.import_module("torch")
    tensor = torch.from_numpy(array.copy().view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
    return tensor.cuda() if library == "torch.cuda" else tensor
