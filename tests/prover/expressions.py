"""Expression trees with two meanings: typed values for the prover, and plain NumPy for the judge.

The judge shares no code with the product. It holds integers at their mathematical values, and floats in the types
of NumPy and ml_dtypes.
"""

import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import ml_dtypes
import numpy as np

import gpuspec as g
from gpuspec import boolean, integer
from gpuspec.terms import floating


class e5m2(g.Float, format=floating(5, 3)): ...


class e4m3(g.Float, format=floating(4, 4)): ...


FLOATS = {g.f16: np.float16, g.bf16: ml_dtypes.bfloat16, e5m2: ml_dtypes.float8_e5m2, e4m3: ml_dtypes.float8_e4m3}
FLOATS[g.f32] = np.float32


def _binary(op, *, swap=False, compares=False):
    def build(self, other):
        other = other if isinstance(other, Expr) else constant(self.type, other)
        return Expr(op, boolean if compares else self.type, (other, self) if swap else (self, other))

    return build


@dataclass(frozen=True, eq=False)
class Expr:
    op: str
    type: Any
    args: tuple = ()
    param: Any = None

    __add__, __sub__, __mul__, __truediv__ = map(_binary, ("add", "sub", "mul", "fdiv"))
    __floordiv__, __mod__, __lshift__, __rshift__ = map(_binary, ("div", "rem", "shl", "shr"))
    __and__, __or__, __xor__, min, max = map(_binary, ("and", "or", "xor", "min", "max"))
    __rsub__, __rlshift__ = _binary("sub", swap=True), _binary("shl", swap=True)
    __lt__, __le__, eq, same = (_binary(op, compares=True) for op in ("lt", "le", "eq", "same"))
    __gt__, __ge__ = (_binary(op, swap=True, compares=True) for op in ("lt", "le"))

    def __invert__(self):
        return self.apply("not")

    def __neg__(self):
        return self.apply("neg")

    def apply(self, op, *others):
        return Expr(op, self.type, (self, *others))

    def to(self, kind):
        return Expr("convert", kind, (self,))

    def where(self, a, b):
        return Expr("where", a.type, (self, a, b))

    def ne(self, other):
        return ~self.eq(other)

    def __repr__(self):
        if not self.args:
            return str(self.param)
        return f"{self.op}<{self.type.__name__}>({', '.join(map(repr, self.args))})"


def wrapped(kind, x):
    return x if kind is integer else (x - kind.min) % (1 << kind.width) + kind.min


def constant(kind, value):
    return Expr("constant", kind, param=value if kind in FLOATS or kind is boolean else wrapped(kind, int(value)))


def _division(on_unsigned, on_signed):
    return lambda t, a, b: (on_signed if t.signed and t is not integer else on_unsigned)(a, b)


def _converted(t, a):
    return a.to_int(t) if isinstance(a, g.Float) and t not in FLOATS else t(a)


_TYPED = {
    **{op: lambda t, *args, op=op: getattr(operator, f"__{op}__")(*args) for op in
       ("add", "sub", "mul", "and", "or", "xor", "lt", "le", "eq", "neg", "abs")},
    "div": _division(operator.floordiv, g.trunc_div),
    "rem": _division(operator.mod, g.trunc_rem),
    "shl": lambda t, a, b: a << b,
    "shr": lambda t, a, b: a >> b,
    "not": lambda t, a: ~a,
    "min": lambda t, a, b: g.minimum(a, b),
    "max": lambda t, a, b: g.maximum(a, b),
    "clz": lambda t, a: a.leading_zeros(),
    "popc": lambda t, a: a.bit_count(),
    "brev": lambda t, a: a.bit_reversed(),
    "high": lambda t, a, b: a.mul_high(b),
    "convert": _converted,
    "where": lambda t, c, a, b: g.where(c, a, b),
    "select": lambda t, index, *options: g.Lanes(options)[index],
    "fdiv": lambda t, a, b: a / b,
    "sqrt": lambda t, a: a.sqrt(),
    "floor": lambda t, a: a.round_to_integral("rm"),
    "rint": lambda t, a: a.round_to_integral("rn"),
    "isnan": lambda t, a: a.is_nan(),
    "same": lambda t, a, b: g.same_float(a, b),
    "from_bits": lambda t, a: t.from_bits(a),
    "bits": lambda t, a: g.where(a.is_nan(), t(0), a.bits),
}  # fmt: skip


def typed(e, inputs, done):
    """The expression as the value that a claim would compute."""
    if e not in done:
        if e.args:
            done[e] = _TYPED[e.op](e.type, *[typed(arg, inputs, done) for arg in e.args])
        else:
            done[e] = inputs[e.param] if e.op == "input" else e.type(e.param)
    return done[e]


def _quotient(t, a, b):
    b = np.where(b == 0, 1, b)
    return a // b if t is integer else np.where((a < 0) != (b < 0), -(abs(a) // abs(b)), abs(a) // abs(b))


def _bits(t, a):
    return [a >> i & 1 for i in range(t.width)]


_ON_WHOLE_NUMBERS = {
    **{op: _TYPED[op] for op in ("add", "sub", "mul", "and", "or", "xor", "neg", "abs", "not")},
    "div": _quotient,
    "rem": lambda t, a, b: a - b * _quotient(t, a, b),
    "shl": lambda t, a, b: a << np.clip(b, 0, t.width),
    "shr": lambda t, a, b: a >> np.clip(b, 0, t.width),
    "min": lambda t, a, b: np.minimum(a, b),
    "max": lambda t, a, b: np.maximum(a, b),
    "clz": lambda t, a: sum(np.where(a % (1 << t.width) >> i == 0, 1, 0) for i in range(t.width)),
    "popc": lambda t, a: sum(_bits(t, a)),
    "brev": lambda t, a: reduce(lambda high, bit: 2 * high + bit, _bits(t, a)),
    "high": lambda t, a, b: a * b >> t.width,
    "convert": lambda t, a: a,
}


def _least(a, b):
    return np.where(np.isnan(a) | (b < a) | ((a == b) & np.signbit(b)), b, a)


# In doubles, whose precision is over twice any of these formats', so that rounding again does no harm.
_ON_FLOATS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "fdiv": np.divide, "neg": np.negative, "abs": np.abs,
    "sqrt": np.sqrt, "floor": np.floor, "rint": np.rint, "min": _least, "max": lambda a, b: -_least(-a, -b),
    "convert": lambda a: a.astype(np.float64),
}  # fmt: skip
_ON_TRUTHS = {
    **{op: _TYPED[op] for op in ("and", "or", "xor", "not", "lt", "le", "eq")},
    "isnan": lambda t, a: np.isnan(a),
    "same": lambda t, a, b: (np.isnan(a) & np.isnan(b)) | ((a == b) & (np.signbit(a) == np.signbit(b))),
}


class Judge:
    """Expressions on arrays of inputs: `value`, and `undefined`, which says where using that value fails a claim."""

    def __init__(self, inputs):
        self.inputs, self._done = inputs, {}
        self._zeros = next(iter(inputs.values())) * 0

    def value(self, e):
        return self._both(e)[0]

    def undefined(self, e):
        return self._both(e)[1]

    def _both(self, e):
        if e not in self._done:
            values, undefined = zip(*map(self._both, e.args), strict=True) if e.args else ((), ())
            with np.errstate(all="ignore"):
                self._done[e] = self._value(e, *values), self._undefined(e, values, undefined)
        return self._done[e]

    def _value(self, e, *args):
        t, op = e.type, e.op
        if op == "input":
            return self.inputs[e.param]
        if op == "constant":
            return np.full(len(self._zeros), e.param) if t in FLOATS or t is boolean else self._zeros + e.param
        if op == "where":
            return np.where(*args)
        if op == "select":
            return np.choose(args[0].astype(np.int64), args[1:], mode="clip")
        if t is boolean:
            return _ON_TRUTHS[op](t, *args)
        if op == "from_bits":
            return args[0].astype(f"u{t.width // 8}").view(FLOATS[t]).astype(np.float64)
        if t in FLOATS:
            return _ON_FLOATS[op](*args).astype(FLOATS[t]).astype(np.float64)
        if op == "bits":
            number = np.where(np.isnan(args[0]), 0.0, args[0])
            return number.astype(FLOATS[e.args[0].type]).view(f"u{t.width // 8}").astype(self._zeros.dtype)
        if e.args[0].type in FLOATS:
            return np.clip(np.nan_to_num(args[0]), t.min, t.max).astype(np.int64).astype(self._zeros.dtype)
        return wrapped(t, self._zeros + _ON_WHOLE_NUMBERS[op](t, *args))

    def _undefined(self, e, values, undefined):
        if e.op == "where":
            return undefined[0] | np.where(values[0], *undefined[1:])
        if e.op == "select":
            index = values[0].astype(np.int64)
            return (
                undefined[0] | (index < 0) | (index >= len(values) - 1) | np.choose(index, undefined[1:], mode="clip")
            )
        if e.type is boolean and e.op in ("and", "or"):
            return undefined[0] | (undefined[1] & (values[0] == (e.op == "and")))
        own = (
            values[1] == 0 if e.op in ("div", "rem") else values[1] < 0 if e.op in ("shl", "shr") else self._zeros != 0
        )
        return reduce(np.logical_or, undefined, own)
