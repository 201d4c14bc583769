"""IEEE arithmetic on single values, computed exactly with fractions and rounded once."""

import math
from fractions import Fraction

from gpuspec.terms.node import Rounding
from gpuspec.terms.sorts import Sort


def is_negative(x: float) -> bool:
    return math.copysign(1.0, x) < 0


def decode(sort: Sort, pattern: int) -> float:
    magnitude = pattern & (sort.mask >> 1)
    if magnitude > sort.infinity_bits:
        return math.nan
    field, fraction = divmod(magnitude, 1 << (sort.precision - 1))
    if magnitude == sort.infinity_bits:
        value = math.inf
    else:
        significand = fraction + (1 << (sort.precision - 1) if field else 0)
        value = math.ldexp(significand, max(field, 1) - sort.max_exponent - sort.precision + 1)
    return -value if pattern != magnitude else value


def encode(sort: Sort, x: float) -> int:
    """The bits of a value that the format holds exactly."""
    if math.isnan(x):
        return sort.canonical_nan_bits
    sign = 1 << (sort.width - 1) if is_negative(x) else 0
    if math.isinf(x):
        return sign | sort.infinity_bits
    if x == 0:
        return sign
    exponent = max(math.frexp(x)[1] - 1, sort.min_exponent)
    significand = int(math.ldexp(abs(x), sort.precision - 1 - exponent))
    return sign | (((exponent - sort.min_exponent) << (sort.precision - 1)) + significand)


def round_to_integer(x: Fraction, rounding: Rounding) -> int:
    match rounding:
        case "rn":
            return round(x)
        case "rna":
            return math.trunc(x + Fraction(1 if x > 0 else -1, 2))
        case "rz":
            return math.trunc(x)
        case "rm":
            return math.floor(x)
        case "rp":
            return math.ceil(x)


def largest(sort: Sort) -> float:
    return math.ldexp((1 << sort.precision) - 1, sort.max_exponent - sort.precision + 1)


def round_exact(sort: Sort, x: Fraction, rounding: Rounding) -> float:
    if x == 0:
        return 0.0
    sign = -1.0 if x < 0 else 1.0
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    if abs(x) < Fraction(2) ** exponent:
        exponent -= 1
    quantum = max(exponent, sort.min_exponent) - sort.precision + 1
    steps = abs(round_to_integer(x / Fraction(2) ** quantum, rounding))
    if steps.bit_length() + quantum > sort.max_exponent + 1:
        stays_finite = rounding == "rz" or rounding == ("rp" if x < 0 else "rm")
        return sign * (largest(sort) if stays_finite else math.inf)
    return sign * math.ldexp(steps, quantum)


def convert(sort: Sort, rounding: Rounding, x: float) -> float:
    return round_exact(sort, Fraction(x), rounding) if math.isfinite(x) and x else x


def fma(sort: Sort, rounding: Rounding, a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if exact:
        return round_exact(sort, exact, rounding)
    if (is_negative(a) != is_negative(b)) == is_negative(c):
        return c
    return -0.0 if rounding == "rm" else 0.0


def multiply(sort: Sort, rounding: Rounding, a: float, b: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b
    return round_exact(sort, Fraction(a) * Fraction(b), rounding)


def divide(sort: Sort, rounding: Rounding, a: float, b: float) -> float:
    if b == 0:
        return a * math.copysign(math.inf, b)
    if not (math.isfinite(a) and math.isfinite(b) and a):
        return a / b
    return round_exact(sort, Fraction(a) / Fraction(b), rounding)


def square_root(sort: Sort, rounding: Rounding, x: float) -> float:
    if x < 0:
        return math.nan
    if not (math.isfinite(x) and x):
        return x
    # Scaled far past any precision, so an inexact root rounds as its floor plus one half does.
    scaled = int(Fraction(x) * 4**700)
    root = math.isqrt(scaled)
    halves = 2 * root if root * root == scaled else 2 * root + 1
    return round_exact(sort, Fraction(halves, 2**701), rounding)


def round_to_integral(sort: Sort, rounding: Rounding, x: float) -> float:
    if not math.isfinite(x):
        return x
    return convert(sort, "rn", math.copysign(round_to_integer(Fraction(x), rounding), x))


def to_integer(rounding: Rounding, x: float, low: int, high: int) -> int:
    if math.isnan(x):
        return 0
    if math.isinf(x):
        return high if x > 0 else low
    return min(max(round_to_integer(Fraction(x), rounding), low), high)


def extreme(a: float, b: float, *, greatest: bool) -> float:
    if math.isnan(a) or math.isnan(b):
        return b if math.isnan(a) else a
    return (max if greatest else min)(a, b, key=lambda x: (x, not is_negative(x)))
