"""Between columns of raw bits and the plain Python values that independent implementations work on."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpuspec import Lanes, Value, boolean
from gpuspec.evaluator import Array, storage
from gpuspec.oracle import numpy_dtype
from gpuspec.oracle.arrays import from_raw
from gpuspec.values.integers import Int, Whole
from warpproof.crosscheck.draws import Batch
from warpproof.gpu.calls import values_in


def _is_float(kind: type[Value]) -> bool:
    return not issubclass(kind, Whole | boolean)


def to_plain(structure: Any, batch: Batch, *, float_bits: bool) -> list[Any]:
    """An input's value in each row."""
    if isinstance(structure, Value):
        kind, raw = type(structure), batch.columns[structure.term]
        with np.errstate(invalid="ignore"):
            return list((raw if float_bits and _is_float(kind) else from_raw(kind, raw)).tolist())
    rows = zip(*[to_plain(part, batch, float_bits=float_bits) for part in structure], strict=True)
    return list(map(list, rows)) if isinstance(structure, Lanes) else list(rows)


def flatten(structure: Any, plain: Any) -> Iterator[Any]:
    """One plain value, or None, for each typed value in `structure`."""
    if isinstance(structure, Value):
        yield plain
    elif plain is None:
        yield from [None] * len(values_in(structure))
    elif isinstance(structure, Lanes | tuple | list):
        if not hasattr(plain, "__len__") or len(plain) != len(structure):
            raise TypeError(f"expected {len(structure)} values, and got {plain!r}")
        for part, item in zip(structure, plain, strict=True):
            yield from flatten(part, item)


def to_raw(kind: type[Value], column: Sequence[Any], *, float_bits: bool) -> Array:
    """A value that the type cannot hold is an error: wrapping or rounding it here could hide a mismatch."""
    filler = int(_is_float(kind))  # for None; one format has no zero
    plain = [filler if x is None else x for x in column]
    if _is_float(kind) and not float_bits:
        with np.errstate(all="ignore"):
            held = np.array(plain, np.float64).astype(numpy_dtype(kind))
            unfit = [x for x, y in zip(plain, held.tolist(), strict=True) if x != y and not math.isnan(x)]
        raw = held.view(storage(kind.sort))
    elif kind.sort.kind == "int":
        return np.array(plain, object)
    else:
        low, high = (kind.min, kind.max) if issubclass(kind, Int) else (0, kind.sort.mask)
        unfit = [x for x in plain if not low <= x <= high or x != int(x)]
        raw = np.array([] if unfit else [int(x) & kind.sort.mask for x in plain], storage(kind.sort))
    if unfit:
        raise ValueError(f"{unfit[0]!r} is no value of {kind.__name__}")
    return raw
