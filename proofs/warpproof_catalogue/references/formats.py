"""The narrow formats, by searching the table of their values that ml_dtypes gives."""

import bisect
import math
from functools import cache, partial
from typing import Any

import numpy as np

from gpuspec import bf16, f16, formats
from gpuspec.oracle import numpy_dtype
from warpproof.crosscheck import Pair

_FORMATS = (formats.e4m3, formats.e5m2, formats.e2m3, formats.e3m2, formats.e2m1, f16, bf16)


@cache
def _magnitudes(format: Any) -> list[float]:
    """The finite values that are not negative, in the order of their codes."""
    dtype = numpy_dtype(format)
    with np.errstate(invalid="ignore"):
        values = np.arange(2**format.width).astype(f"u{dtype.itemsize}").view(dtype).astype(np.float64)
    return sorted({abs(x) for x in values.tolist() if math.isfinite(x)})


def saturating(x: float, format: Any, rounding: str, saturate: bool = True) -> float:
    table = _magnitudes(format)
    size = min(abs(x), table[-1])
    above = bisect.bisect_left(table, size)
    if table[above] != size:
        middle = (table[above - 1] + table[above]) / 2
        outward = {
            "rn": size > middle or (size == middle and above % 2 == 0),
            "rna": size >= middle,
            "rz": False,
            "rm": x < 0,
            "rp": x > 0,
        }
        above -= not outward[rounding]
    return math.copysign(table[above], x)


def _power_of_two(x: float, format: Any, rounding: str, saturate: bool) -> float:
    fraction, exponent = math.frexp(min(max(abs(x), 2.0**-127), 2.0**127))
    return 2.0 ** (exponent - (rounding == "rz" or fraction == 0.5))


def _is_number(x: float) -> bool:
    return not math.isnan(x)


_encoding = partial(Pair, formats.encode, domain=_is_number)
PAIRS = [
    *[
        _encoding(saturating, fixed={"format": format, "rounding": rounding, "saturate": True})
        for format in _FORMATS
        for rounding in ("rn", "rna", "rz", "rm", "rp")
    ],
    *[_encoding(_power_of_two, fixed={"format": formats.ue8m0, "rounding": r, "saturate": True}) for r in ("rz", "rp")],
    # The input arrives as the float that ml_dtypes reads in its code.
    *[Pair(formats.decode, float, dtype=format) for format in (*_FORMATS, formats.ue8m0)],
]
