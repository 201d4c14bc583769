"""exp2, log2 and the like, correctly rounded. NumPy's may be a few ulps out, so no proof may rest on them."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

from gpuspec.terms import softfloat
from gpuspec.terms.sorts import Sort

# Far more bits than the hardest double is known to need for its rounding.
PRECISION = 256
_BEYOND_EVERY_FORMAT = 1100.0  # as a power of two
# At -inf, -0, +0 and +inf.
_SPECIALS = {
    "exp2": (0.0, 1.0, 1.0, math.inf),
    "log2": (math.nan, -math.inf, -math.inf, math.inf),
    "sin": (math.nan, -0.0, 0.0, math.nan),
    "cos": (math.nan, 1.0, 1.0, math.nan),
    "tanh": (-1.0, -0.0, 0.0, 1.0),
    "rsqrt": (math.nan, -math.inf, math.inf, 0.0),
}


@cache
def _context() -> Any:
    import mpmath  # only here: it takes as long to load as a quick claim takes to prove

    context = mpmath.mp.clone()
    context.prec = PRECISION
    return context


def precise(name: str, x: float) -> Fraction:
    """The function's value to about `PRECISION` bits, where that is finite and of a size that a double could hold."""
    mp = _context()
    functions = {"exp2": lambda x: mp.power(2, x), "log2": lambda x: mp.log(x, 2), "rsqrt": lambda x: 1 / mp.sqrt(x)}
    value = (functions.get(name) or getattr(mp, name))(mp.mpf(x))
    sign, significand, exponent, _ = value._mpf_
    return Fraction(-int(significand) if sign else int(significand)) * Fraction(2) ** int(exponent)


def rounded(sort: Sort, name: str, x: float) -> float:
    if math.isinf(x):
        return _SPECIALS[name][0 if x < 0 else 3]
    if x == 0:
        return _SPECIALS[name][1 if softfloat.is_negative(x) else 2]
    if math.isnan(x) or (x < 0 and name in ("log2", "rsqrt")):
        return math.nan
    if name in ("exp2", "tanh"):
        x = min(max(x, -_BEYOND_EVERY_FORMAT), _BEYOND_EVERY_FORMAT)
    return softfloat.round_exact(sort, precise(name, x), "rn")
