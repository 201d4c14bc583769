"""Approximate instructions: any result within the manual's bound. An error of zero gives the correctly rounded one."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from gpuspec.ptx import numbers
from gpuspec.ptx.numbers import is_zero, magnitude_below, read
from gpuspec.ptx.opcodes import Opcode
from gpuspec.ptx.registry import instruction, syntax
from gpuspec.terms import F32, F64, TRUE, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic, trust


class ErrorBound(NamedTuple):
    """The greatest error while the magnitude of the last source lies in [low, high].

    An error in ulp counts the floats between the result and the correctly rounded one. The others are measured from
    the exact value.
    """

    kind: Literal["ulp", "relative", "absolute"]
    size: float
    low: float = 0.0
    high: float = math.inf


_FAR_FROM_ZERO = ErrorBound("absolute", 2**-14.7, high=100 * math.pi)
# The manual's, but for two that an H200 exceeds: cos reaches 2^-20.427 for 2^-20.5, and tanh.bf16 2^-7.9999 for 2^-8.
_BOUNDS: dict[str, tuple[ErrorBound, ...]] = {
    "rcp.approx.f32": (ErrorBound("ulp", 1),),
    "div.approx.f32": (ErrorBound("ulp", 2, 2.0**-126, 2.0**126),),
    "div.full.f32": (ErrorBound("ulp", 2),),
    "sqrt.approx.f32": (ErrorBound("relative", 2**-23),),
    "rsqrt.approx.f32": (ErrorBound("relative", 2**-22.9),),
    "sin.approx.f32": (ErrorBound("absolute", 2**-20.5, high=2 * math.pi), _FAR_FROM_ZERO),
    "cos.approx.f32": (ErrorBound("absolute", 2**-20.4, high=2 * math.pi), _FAR_FROM_ZERO),
    "lg2.approx.f32": (ErrorBound("absolute", 2**-22, 0.5, 2.0), ErrorBound("relative", 2**-22)),
    "ex2.approx.f32": (ErrorBound("ulp", 2),),
    "ex2.approx.f16": (ErrorBound("relative", 2**-9.9),),
    "ex2.approx.bf16": (ErrorBound("relative", 2**-7),),
    "tanh.approx.f32": (ErrorBound("relative", 2**-11),),
    "tanh.approx.f16": (ErrorBound("absolute", 2**-10.987),),
    "tanh.approx.bf16": (ErrorBound("absolute", 2**-7.99),),
    "rcp.approx.f64": (),
    "rsqrt.approx.f64": (),
}


def _family(op: Opcode) -> str:
    return f"{op.name}.{op.which(('approx', 'full'))}.{op.type.element}"


def error_bound(opcode: str) -> tuple[ErrorBound, ...]:
    """The bounds, of which the first that applies counts. An exact instruction errs by 0 ulp."""
    return _BOUNDS.get(_family(Opcode.parse(instruction(opcode).opcode)), (ErrorBound("ulp", 0),))


def _trusted_bounds(op: Opcode) -> tuple[ErrorBound, ...]:
    trust(f"{_family(op)} stays within its error bound, as gpuspec.ptx.error_bound gives it")
    return _BOUNDS[_family(op)]


def _pattern(x: Term) -> Term:
    return T.to_bits(x, const(bits(x.sort.width), 0))


def _write(op: Opcode, x: Term) -> Term:
    return numbers.encode(numbers.flush(x) if op.has("ftz") else x)


def _near(op: Opcode, rounded: Term, steps: int) -> Term:
    """A float of the same sign, at most so many steps from `rounded`."""
    pattern = _pattern(rounded)
    sort, width = pattern.sort, pattern.sort.width
    error = T.resize(
        nondeterministic("approximation", f"the error of {_family(op)}", bits(steps + 1)), width, signed=True
    )
    error = T.smin(T.smax(error, const(sort, -steps)), const(sort, steps))
    moved = T.add(T.resize(T.extract(pattern, 0, width - 1), width), error)
    moved = T.smin(T.smax(moved, const(sort, 0)), const(sort, rounded.sort.infinity_bits))
    return T.from_bits(rounded.sort, T.concat(T.extract(pattern, width - 1, 1), T.extract(moved, 0, width - 1)))


def _within_ulps(op: Opcode, rounded: Term) -> Term:
    return _near(op, rounded, int(_trusted_bounds(op)[0].size))


def _any_float(name: str, ordinary: Term) -> Term:
    pattern = _pattern(ordinary)
    return T.from_bits(ordinary.sort, T.add(pattern, nondeterministic("approximation", name, pattern.sort)))


def _applies(bound: ErrorBound, x: Term) -> Term:
    if (bound.low, bound.high) == (0, math.inf):
        return TRUE
    magnitude = T.fabs(T.fconvert(F64, x))
    return T.and_(T.fle(const(F64, bound.low), magnitude), T.fle(magnitude, const(F64, bound.high)))


def _is_tolerable(op: Opcode, x: Term, candidate: Term, exact: Term) -> Term:
    """Whether the candidate is close enough to `exact`, which is a double. Where no bound applies, anything is."""
    error = T.fabs(T.fadd(T.fconvert(F64, candidate), T.fneg(exact)))
    # No result can keep a relative bound among the subnormals, so there either neighbour will do.
    spacing = const(F64, math.ldexp(numbers.least_normal(x.sort), 1 - x.sort.precision))
    allowed = TRUE
    for bound in reversed(_trusted_bounds(op)):
        size = const(F64, bound.size)
        tolerance = T.fmax(T.fmul(T.fabs(exact), size), spacing) if bound.kind == "relative" else size
        allowed = T.ite(_applies(bound, x), T.fle(error, tolerance), allowed)
    return allowed


def _approximately(op: Opcode, x: Term, exact: Term) -> Term:
    rounded = T.fconvert(x.sort, exact)
    if _BOUNDS[_family(op)][0].kind == "ulp":
        return _within_ulps(op, rounded)
    if op.name == "sqrt":
        # Its bound reaches two steps at most, which a solver would have to work out from two square roots.
        rounded = T.fsqrt(x)
        candidate = _near(op, rounded, 2)
    else:
        candidate = _any_float(f"the error of {_family(op)}", numbers.flush(rounded) if op.has("ftz") else rounded)
    return T.ite(_is_tolerable(op, x, candidate, exact), candidate, rounded)


def _is_ordinary(x: Term) -> Term:
    return T.and_(magnitude_below(x, math.inf), T.not_(is_zero(x)))


@syntax("rcp.approx{.ftz}.f32", "T -> T")
def reciprocal(op: Opcode, a: Term) -> Term:
    x = read(op, a)
    rounded = T.fdiv(const(F32, 1.0), x)
    return _write(op, T.ite(_is_ordinary(x), _within_ulps(op, rounded), rounded))


@syntax("div.approx|full{.ftz}.f32", "T T -> T")
def divide(op: Opcode, a: Term, b: Term) -> Term:
    x, y = read(op, a), read(op, b)
    rounded = T.fdiv(x, y)
    d = T.ite(T.and_(_is_ordinary(x), _is_ordinary(y)), _within_ulps(op, rounded), rounded)
    if op.has("approx"):
        # It is x * (1 / y), and a reciprocal below the least normal is lost.
        huge = T.flt(const(F32, 2.0**126), T.fabs(y))
        subnormal = T.and_(magnitude_below(y, numbers.least_normal(F32)), T.not_(is_zero(y)))
        d = T.ite(huge, T.fmul(x, numbers.zero_like(y)), d)
        if not op.has("ftz"):
            unbounded = _any_float("div.approx by a subnormal, which has no error bound", rounded)
            d = T.ite(T.and_(subnormal, T.not_(T.is_nan(x))), unbounded, d)
    return _write(op, d)


class _Function(NamedTuple):
    exact: Callable[[Term], Term]  # on doubles
    specials: dict[float, float]  # the results for -inf, +inf and +0; -0 gives the negation if `odd`
    odd: bool = False
    takes_negatives: bool = True


def _elementary(name: str, low: float, high: float, *landmarks: tuple[float, float]) -> Callable[[Term], Term]:
    """A solver sees an uninterpreted function, so clamps that change no value tell it something.

    They give the range, that the value is no NaN, and for a monotonic function on which side of each landmark it lies.
    """
    before, after = (T.fmax, T.fmin) if name == "rsqrt" else (T.fmin, T.fmax)

    def function(x: Term) -> Term:
        y = T.fmin(T.fmax(T.elementary(name, x), const(F64, low)), const(F64, high))
        for argument, result in landmarks:
            y = T.ite(T.fle(x, const(F64, argument)), before(y, const(F64, result)), y)
            y = T.ite(T.fle(const(F64, argument), x), after(y, const(F64, result)), y)
        return y

    return function


_EXP2 = _elementary("exp2", 0, 2.0**200, *[(power, 2.0**power) for power in (-126, -1, 0, 1, 127)])
_LOG2 = _elementary("log2", -149, 128, (0.5, -1), (1, 0), (2, 1))
_RSQRT = _elementary("rsqrt", 2.0**-64, 2.0**75, (1, 1))
_INF, _NAN = math.inf, math.nan
_FUNCTIONS = {
    "sqrt": _Function(T.fsqrt, {_INF: _INF, 0: 0}, odd=True, takes_negatives=False),
    "rsqrt": _Function(_RSQRT, {_INF: 0, 0: _INF}, odd=True, takes_negatives=False),
    "lg2": _Function(_LOG2, {_INF: _INF, 0: -_INF}, takes_negatives=False),
    "ex2": _Function(_EXP2, {-_INF: 0, _INF: _INF, 0: 1}),
    "sin": _Function(_elementary("sin", -1, 1), {-_INF: _NAN, _INF: _NAN, 0: 0}, odd=True),
    "cos": _Function(_elementary("cos", -1, 1), {-_INF: _NAN, _INF: _NAN, 0: 1}),
    "tanh": _Function(_elementary("tanh", -1, 1, (0, 0)), {-_INF: -1, _INF: 1, 0: 0}, odd=True),
}


def _with_specials(function: _Function, x: Term, d: Term) -> Term:
    for argument, result in function.specials.items():
        d = T.ite(T.feq(x, const(x.sort, argument)), const(x.sort, result), d)
    if function.odd:
        d = T.ite(T.eq(x, const(x.sort, -0.0)), const(x.sort, -float(function.specials[0])), d)
    invalid = T.is_nan(x) if function.takes_negatives else T.not_(T.fle(const(x.sort, 0.0), x))
    return T.ite(invalid, const(x.sort, _NAN), d)


@syntax("sqrt|rsqrt|sin|cos|lg2|ex2.approx{.ftz}.f32", "T -> T")
@syntax("tanh.approx.f32|f16|f16x2", "T -> T")
@syntax("tanh.approx.bf16|bf16x2", "T -> T", sm=90)
@syntax("ex2.approx.f16|f16x2", "T -> T")
@syntax("ex2.approx.ftz.bf16|bf16x2", "T -> T", sm=90)
def function_of_one_float(op: Opcode, a: Term) -> Term:
    function = _FUNCTIONS[op.name]

    def element(register: Term) -> Term:
        x = read(op, register)
        d = _approximately(op, x, function.exact(T.fconvert(F64, x)))
        if _family(op) == "tanh.approx.f32":
            d = T.ite(magnitude_below(x, numbers.least_normal(F32)), x, d)
        return _write(op, _with_specials(function, x, d))

    return op.type.each(element, a)


_RECIPROCAL = _Function(lambda x: T.fdiv(const(F64, 1.0), x), {-_INF: -0.0, _INF: 0, 0: _INF}, odd=True)


@syntax("rcp.approx.ftz.f64", "T -> T")
@syntax("rsqrt.approx{.ftz}.f64", "T -> T")
def seed_for_a_double(op: Opcode, a: Term) -> Term:
    """The manual gives no bound. Library code refines these seeds, so a failure that needs a wild one is no finding.

    With .ftz, only the upper words of the source and the result count.
    """
    kept = const(a.sort, -1 << 32 if op.has("ftz") else -1)
    x = read(op, T.and_(a, kept))
    seed = T.from_bits(F64, nondeterministic("overapproximation", f"the result of {_family(op)}", a.sort))
    d = _with_specials(_RECIPROCAL if op.name == "rcp" else _FUNCTIONS["rsqrt"], x, seed)
    return T.and_(numbers.encode(d), kept)
