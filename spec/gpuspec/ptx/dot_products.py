"""What a tensor core makes of one row, one column and an addend, all of them floats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array
from gpuspec.terms import BF16, F16, F32, F64, Sort, Term, bits, const, floating, softfloat
from gpuspec.terms import build as T
from gpuspec.terms.products import DotProduct, Pair, ordered, pairs

TF32 = floating(8, 11)
_FRACTION_BITS = 25  # that each term keeps, below the greatest exponent
_LEAST_EXPONENT = {F32: -133, F16: -21}  # that the terms are aligned to, by the sum's format
_EXPONENT, _SUM = bits(12), bits(40)
_BIAS = 1023  # of a double. It keeps every exponent here positive, too.


class _Unnormalised(NamedTuple):
    negative: Term
    exponent: Term
    significand: Term  # with _FRACTION_BITS after the point
    is_infinite: Term
    is_nan: Term


def _term(sort: Sort, *factors: Term) -> _Unnormalised:
    """The exact product of one or two factors, whose exponents are added and whose significands are multiplied."""
    fraction, one = sort.precision - 1, const(_EXPONENT, 1)
    fields = [T.resize(T.extract(x, fraction, sort.exponent_bits), _EXPONENT.width) for x in factors]
    exponents = [T.sub(T.umax(field, one), const(_EXPONENT, sort.max_exponent)) for field in fields]
    significands = [
        T.resize(T.concat(T.from_bool(T.ule(one, field), bits(1)), T.extract(x, 0, fraction)), 27)
        for x, field in zip(factors, fields, strict=True)
    ]
    product = T.shl(reduce(T.mul, significands), const(bits(27), _FRACTION_BITS - len(factors) * fraction))
    magnitudes, infinity = [T.extract(x, 0, sort.width - 1) for x in factors], sort.infinity_bits
    is_infinite = T.any_of(T.eq(x, const(x.sort, infinity)) for x in magnitudes)
    is_zero = T.any_of(T.eq(x, const(x.sort, 0)) for x in magnitudes)
    return _Unnormalised(
        reduce(T.xor, [T.bit(x, sort.width - 1) for x in factors]),
        T.ite(is_zero, const(_EXPONENT, 0), reduce(T.add, exponents, const(_EXPONENT, _BIAS))),
        product,
        is_infinite,
        T.or_(T.any_of(T.ult(const(x.sort, infinity), x) for x in magnitudes), T.and_(is_infinite, is_zero)),
    )


def values_of(sort: Sort, patterns: Array) -> Array:
    """As doubles."""
    if sort in (F16, F64):
        return patterns.astype(f"u{sort.width // 8}").view(f"f{sort.width // 8}").astype(np.float64)
    return (patterns.astype(np.uint32) << 32 - sort.width).view(np.float32).astype(np.float64)


def _exponents(sort: Sort, patterns: Array) -> Array:
    fields = patterns.astype(np.int32) >> sort.precision - 1 & (1 << sort.exponent_bits) - 1
    exponents: Array = np.maximum(fields, 1) - sort.max_exponent
    return exponents


def _patterns(sort: Sort, values: Array) -> Array:
    """Of the nearest values."""
    nearest = values.astype(f"f{sort.width // 8}").view(f"u{sort.width // 8}")
    return np.where(np.isnan(values), nearest.dtype.type(sort.canonical_nan_bits), nearest)


@dataclass(frozen=True)
class FusedDot(DotProduct):
    """One step of Hopper's tensor core. The order of the products does not matter.

    The exact products and the addend are aligned to the greatest exponent among those that are not zero, cut off, and
    added exactly. The sum is cut off to an f32, or rounded to the nearest f16. A zero is always positive.
    """

    @property
    def exact_below(self) -> int:
        return 1 << self.addend.precision

    def in_order(self, operands: tuple[Term, ...]) -> tuple[Term, ...]:
        return operands[0], *[factor for pair in ordered(pairs(operands[1:])) for factor in pair]

    def expand(self, *operands: Term) -> Term:
        addend, *factors = operands
        terms = [_term(self.addend, addend), *[_term(self.factors, a, b) for a, b in pairs(factors)]]
        least = const(_EXPONENT, _BIAS + _LEAST_EXPONENT[self.addend])
        top = T.umax(T.balanced(T.umax, [term.exponent for term in terms], least), least)

        def aligned(term: _Unnormalised) -> Term:
            kept = T.resize(T.lshr(term.significand, T.resize(T.sub(top, term.exponent), 27)), _SUM.width)
            return T.ite(term.negative, T.neg(kept), kept)

        whole = T.int_to_float(F64, T.balanced(T.add, map(aligned, terms), const(_SUM, 0)), signed=True)
        unit = T.concat(T.sub(top, const(_EXPONENT, _FRACTION_BITS)), const(bits(52), 0))
        total = T.fmul(whole, T.from_bits(F64, unit))
        rounded = T.fconvert(self.addend, total, "rz" if self.addend is F32 else "rn")
        zero, infinity = const(self.addend, 0.0), const(self.addend, math.inf)
        limit = const(F64, math.ldexp(2.0, self.addend.max_exponent))
        rounded = T.ite(T.feq(rounded, zero), zero, rounded)
        rounded = T.ite(T.fle(limit, total), infinity, T.ite(T.fle(total, T.fneg(limit)), T.fneg(infinity), rounded))
        up = T.any_of(T.and_(term.is_infinite, T.not_(term.negative)) for term in terms)
        down = T.any_of(T.and_(term.is_infinite, term.negative) for term in terms)
        number = T.to_bits(T.ite(up, infinity, T.ite(down, T.fneg(infinity), rounded)), const(self.sort, 0))
        is_nan = T.or_(T.any_of(term.is_nan for term in terms), T.and_(up, down))
        return T.ite(is_nan, const(self.sort, self.addend.canonical_nan_bits), number)

    def on_arrays(self, *operands: Array) -> Array:
        addend, a, b = operands[0], np.stack(operands[1::2]), np.stack(operands[2::2])
        with np.errstate(all="ignore"):
            products, start = values_of(self.factors, a) * values_of(self.factors, b), values_of(self.addend, addend)
            least = _LEAST_EXPONENT[self.addend]
            top = np.where(products != 0, _exponents(self.factors, a) + _exponents(self.factors, b), least).max(axis=0)
            top = np.maximum(np.maximum(top, least), np.where(start != 0, _exponents(self.addend, addend), least))
            scale = np.ldexp(1.0, _FRACTION_BITS - top)
            total = (np.trunc(products * scale).sum(axis=0) + np.trunc(start * scale)) / scale
            patterns = _patterns(self.addend, total)
            if self.addend is F32:
                patterns -= (abs(values_of(F32, patterns)) > abs(total)) & (abs(total) < 2.0**128)
            return np.where(patterns == 1 << self.addend.width - 1, 0, patterns)


@dataclass(frozen=True)
class BoundedDot(DotProduct):
    """What any chip is taken to give. One more operand comes last, and picks among the results that are allowed.

    Let M be the sum of the magnitudes of the n terms. The error is at most 4 n M / 2^precision, and n of the addend's
    least normal values; a term with a subnormal in it may be left out besides. Where the sum could overflow, or is not
    finite, any value is allowed. With `keeps_integers`, integers are added exactly while M is below 2^precision.
    """

    precision: int
    keeps_integers: bool = True

    @property
    def exact_below(self) -> int:
        return self.keeps_integers << self.precision

    def parts(self, operands: Sequence[Term]) -> tuple[Term, list[Pair]]:
        return super().parts(operands[:-1])

    def _allowances(self, terms: int) -> tuple[float, float]:
        return math.ldexp(4.0 * terms, -self.precision), math.ldexp(terms, self.addend.min_exponent)

    def expand(self, *operands: Term) -> Term:
        addend, *factors, error = operands

        def value(sort: Sort, pattern: Term) -> Term:
            return T.fconvert(F64, T.from_bits(sort, pattern))

        def is_subnormal(sort: Sort, x: Term) -> Term:
            return T.flt(T.fabs(x), const(F64, math.ldexp(1.0, sort.min_exponent)))

        start, values, zero = value(self.addend, addend), [value(self.factors, x) for x in factors], const(F64, 0.0)
        terms = [start, *[T.fmul(a, b) for a, b in pairs(values)]]
        flushed = [is_subnormal(self.addend, start)]
        flushed += [T.or_(is_subnormal(self.factors, a), is_subnormal(self.factors, b)) for a, b in pairs(values)]
        total, size = reduce(T.fadd, terms), reduce(T.fadd, map(T.fabs, terms))
        lost = reduce(T.fadd, [T.ite(when, T.fabs(term), zero) for when, term in zip(flushed, terms, strict=True)])
        relative, absolute = (const(F64, each) for each in self._allowances(len(terms)))
        bound = T.fadd(T.fadd(T.fmul(size, relative), absolute), lost)
        nearest = T.to_bits(T.fconvert(self.addend, total), const(self.sort, 0))
        other = T.add(nearest, error)
        is_near = T.fle(T.fabs(T.fadd(value(self.addend, other), T.fneg(total))), bound)
        is_finite = T.fle(T.fadd(size, bound), const(F64, softfloat.largest(self.addend)))
        allowed = T.implies(is_finite, is_near)
        if self.keeps_integers:
            are_whole = T.all_of(T.feq(T.fround(x, "rz"), x) for x in (start, *values))
            is_exact = T.and_(are_whole, T.flt(size, const(F64, math.ldexp(1.0, self.precision))))
            allowed = T.and_(allowed, T.implies(is_exact, T.eq(start, const(F64, -0.0))))
        return T.ite(allowed, other, nearest)

    def on_arrays(self, *operands: Array) -> Array:
        with np.errstate(all="ignore"):
            start, values = values_of(self.addend, operands[0]), values_of(self.factors, np.stack(operands[1:-1]))
            terms, small = np.stack([start, *values[::2] * values[1::2]]), abs(values) < 2.0**self.factors.min_exponent
            flushed = np.stack([abs(start) < 2.0**self.addend.min_exponent, *small[::2] | small[1::2]])
            # One after the other, as `expand` adds them.
            total, size, lost = (x.cumsum(axis=0)[-1] for x in (terms, abs(terms), np.where(flushed, abs(terms), 0.0)))
            relative, absolute = self._allowances(len(terms))
            bound, nearest = size * relative + absolute + lost, _patterns(self.addend, total)
            other = nearest + operands[-1].astype(nearest.dtype)
            allowed = abs(values_of(self.addend, other) - total) <= bound
            allowed |= ~(size + bound <= softfloat.largest(self.addend))
            if self.keeps_integers:
                are_whole = (np.trunc(values) == values).all(axis=0) & (np.trunc(start) == start)
                allowed &= ~(are_whole & (size < 2.0**self.precision)) | ((start == 0) & np.signbit(start))
            return np.where(allowed, other, nearest)


# The formats in which a tensor core reads its factors. Every fp8 value is an f16.
FORMATS = {"f16": F16, "bf16": BF16, "tf32": TF32, "e4m3": F16, "e5m2": F16, "f32": F32, "f64": F64}
