"""Narrow float formats on untyped terms. They are defined on bits, as few of them are IEEE formats."""

import math
from dataclasses import dataclass

from gpuspec.terms import FALSE, TRUE, Rounding, Sort, Term, bits, const, softfloat
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic


@dataclass(frozen=True)
class Encoding:
    """A sign, an exponent and a fraction, with subnormals. Magnitudes above `largest` are infinity, if any, or NaN."""

    exponent_bits: int
    fraction_bits: int
    largest: int
    has_infinity: bool = False

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def top(self) -> int:
        """The greatest magnitude's code: the canonical NaN, or the largest value in a format without a NaN."""
        return (1 << (self.width - 1)) - 1

    @property
    def has_nan(self) -> bool:
        return self.largest < self.top


ENCODINGS = {
    "e4m3": Encoding(4, 3, largest=0x7E),
    "e5m2": Encoding(5, 2, largest=0x7B, has_infinity=True),
    "e2m3": Encoding(2, 3, largest=0x1F),
    "e3m2": Encoding(3, 2, largest=0x1F),
    "e2m1": Encoding(2, 1, largest=0x7),
    "tf32": Encoding(8, 10, largest=0x3FBFF, has_infinity=True),
}


def _magnitude(pattern: Term) -> Term:
    return T.and_(pattern, const(pattern.sort, pattern.sort.mask >> 1))


def _sign(pattern: Term) -> Term:
    return T.extract(pattern, pattern.sort.width - 1, 1)


def _rounds_outward(rounding: Rounding, pattern: Term) -> Term:
    """Whether a directed rounding takes this value away from zero."""
    negative = T.bit(pattern, pattern.sort.width - 1)
    return {"rm": negative, "rp": T.not_(negative)}.get(rounding, FALSE)


def _rounded_magnitude(target: Encoding, source: Sort, pattern: Term, rounding: Rounding) -> Term:
    """The magnitude's code as if the target's exponent had no ceiling."""

    def number(value: int) -> Term:
        return const(pattern.sort, value)

    fraction_bits, magnitude = source.precision - 1, _magnitude(pattern)
    shift = number(fraction_bits - target.fraction_bits)
    # Down to the target's least normal, only the bias differs. Below it, each binade drops one more bit.
    least_normal_field = source.max_exponent - target.bias + 1
    if least_normal_field > 1:
        field = T.umin(T.umax(T.lshr(magnitude, number(fraction_bits)), number(1)), number(least_normal_field))
        magnitude = T.sub(magnitude, T.shl(T.sub(field, number(1)), number(fraction_bits)))
        shift = T.umin(T.add(shift, T.sub(number(least_normal_field), field)), number(source.precision + 1))
    step = T.shl(number(1), shift)
    half, odd = T.lshr(step, number(1)), T.and_(T.lshr(magnitude, shift), number(1))
    directed = T.ite(_rounds_outward(rounding, pattern), T.sub(step, number(1)), number(0))
    increment = {"rn": T.add(T.sub(half, number(1)), odd), "rna": half}.get(rounding, directed)
    return T.lshr(T.add(magnitude, increment), shift)


def encode(target: Encoding, source: Sort, pattern: Term, rounding: Rounding, *, saturate: bool) -> Term:
    """The code for the bits of a float that has more precision and no less range. A NaN gives `target.top`.

    Without `saturate`, overflow is IEEE's, with a NaN for infinity in a format that has none.
    """
    sort = pattern.sort
    magnitude, infinity = _magnitude(pattern), const(sort, source.infinity_bits)
    outward = TRUE if rounding in ("rn", "rna") else _rounds_outward(rounding, pattern)
    may_overflow = FALSE if saturate or not target.has_nan else T.or_(outward, T.eq(magnitude, infinity))
    ceiling = T.ite(may_overflow, const(sort, target.largest + 1), const(sort, target.largest))
    code = T.umin(_rounded_magnitude(target, source, pattern, rounding), ceiling)
    signed = T.concat(_sign(pattern), T.extract(code, 0, target.width - 1))
    is_nan = T.ult(infinity, magnitude)
    if target.has_nan and not target.has_infinity:
        is_nan = T.or_(is_nan, T.and_(may_overflow, T.eq(code, ceiling)))
    return T.ite(is_nan, const(signed.sort, target.top), signed)


def _open_nan(target: Sort) -> Term:
    return T.to_bits(const(target, math.nan), nondeterministic("nan", "the bits of a computed NaN", bits(target.width)))


def decode(source: Encoding, target: Sort, code: Term) -> Term:
    """The bits of a code's value, in a float format that holds every one."""
    sort = bits(target.width - 1)
    magnitude = T.resize(T.extract(code, 0, source.width - 1), sort.width)
    rebias = (target.max_exponent - source.bias) << (target.precision - 1)
    result = T.add(T.shl(magnitude, const(sort, target.precision - 1 - source.fraction_bits)), const(sort, rebias))
    for subnormal in range(1 << source.fraction_bits if rebias else 0):
        value = math.ldexp(subnormal, 1 - source.bias - source.fraction_bits)
        result = T.ite(T.eq(magnitude, const(sort, subnormal)), const(sort, softfloat.encode(target, value)), result)
    if source.has_infinity:
        result = T.ite(T.eq(magnitude, const(sort, source.largest + 1)), const(sort, target.infinity_bits), result)
    last_number = source.largest + 1 if source.has_infinity else source.largest
    is_nan = T.ult(const(sort, last_number), magnitude) if source.has_nan else FALSE
    return T.ite(is_nan, _open_nan(target), T.concat(_sign(code), result))


def encode_exponent(source: Sort, pattern: Term, rounding: Rounding, *, saturate: bool) -> Term:
    """The ue8m0 code for the magnitude of an f32 or bf16, rounded down ("rz") or up ("rp") to a power of two."""
    sort, fraction_bits = pattern.sort, source.precision - 1
    magnitude, infinity = _magnitude(pattern), const(sort, source.infinity_bits)
    code = T.extract(pattern, fraction_bits, 8)
    if rounding == "rp":
        raised = T.extract(T.add(magnitude, const(sort, (1 << fraction_bits) - 1)), fraction_bits, 8)
        least = const(sort, 1 << (fraction_bits - 1))  # 2^-127, the value of code 0, is subnormal
        code = T.ite(T.and_(T.ult(least, magnitude), T.ult(magnitude, infinity)), raised, code)
    return T.ite(T.ult(infinity, magnitude), code, T.umin(code, const(code.sort, 0xFE))) if saturate else code


def decode_exponent(target: Sort, code: Term) -> Term:
    """The bits of 2^(code - 127) as an f32 or bf16."""
    fraction = bits(target.precision - 1)
    subnormal = T.ite(T.eq(code, const(code.sort, 0)), const(fraction, 1 << (fraction.width - 1)), const(fraction, 0))
    power = T.resize(T.concat(code, subnormal), target.width)
    return T.ite(T.eq(code, const(code.sort, 0xFF)), _open_nan(target), power)


def saturate_to_finite(x: Term) -> Term:
    """A term of float sort, with each infinity replaced by the largest value of its sign."""
    largest = const(x.sort, softfloat.largest(x.sort))
    return T.ite(T.flt(largest, x), largest, T.ite(T.flt(x, T.fneg(largest)), T.fneg(largest), x))
