"""Dr.Jit's common.h on Python's integers and fractions, and on bytes."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from hypothesis import strategies as st

from gpuspec import Float, Int, drjit, f16, f32, f64, s32, s64, u16, u32, u64
from warpproof.crosscheck import Pair
from warpproof_catalogue.references.c_numbers import U32, CInt, fused
from warpproof_catalogue.references.dividers import divisors

_FLOATS: tuple[type[Float], ...] = (f16, f32, f64)
_INTEGERS: tuple[type[Int], ...] = (u32, s32, u64, s64)


def _make_divisor(d: int) -> tuple[int, int, int]:
    shift = max(d.bit_length() - 1, 0)
    return 0 if d.bit_count() <= 1 else (1 << (33 + shift)) // d + 1 - 2**32, shift, d


def _float_extreme(pick: Callable[..., float], a: float, b: float) -> float:
    return pick((x for x in (a, b) if not math.isnan(x)), key=lambda x: (x, math.copysign(1, x)), default=math.nan)


def _operation(op: str, kind: type[Int] | type[Float]) -> Callable[[Any, Any], Any]:
    extremes = {"min": min, "max": max}
    if issubclass(kind, Int):
        exact: Any = extremes.get(op) or getattr(operator, f"__{op}__")
        return lambda a, b: CInt(kind.width, kind.signed).result(exact(a, b))
    if op in extremes:
        return partial(_float_extreme, extremes[op])
    if op == "mul":
        return lambda a, b: fused(a, b, -0.0, kind.width)
    return lambda a, b: fused(b, -1.0 if op == "sub" else 1.0, a, kind.width)


def _arithmetic(op: str, kind: type[Int] | type[Float], arch: int) -> Pair:
    compute = partial(fused, width=kind.width) if op == "fma" else _operation(op, kind)
    return Pair(getattr(drjit, f"{op}_"), lambda *inputs, arch: compute(*inputs), fixed={"arch": arch}, dtype=kind)


def _reduction(name: str, kind: type[Int] | type[Float]) -> Pair:
    compute = _operation(name, f32 if kind is f16 and name in ("add", "mul") else kind)
    return Pair(drjit.reduction, lambda a, b, op: compute(a, b), fixed={"op": name}, dtype=kind)


def _store(value: int, status: int, size: int) -> tuple[int, int]:
    data, tag = value.to_bytes(size, "little"), status.to_bytes(4, "little")
    memory = data[:4] + tag + data[4:] + tag if size == 8 else data + tag[:size]
    return int.from_bytes(memory[:size], "little"), int.from_bytes(memory[size:], "little")


def _load(slot: tuple[int, int], size: int) -> tuple[int, int]:
    if size < 8:
        return slot
    (first_status, low), (second_status, high) = (divmod(word, 2**32) for word in slot)
    return high * 2**32 + low, first_status if first_status == second_status else 0


def _tree(data: tuple[float, ...], f: object) -> float:
    """Of a float subtraction, which shows both the order and the grouping."""
    half = len(data) // 2
    return fused(_tree(data[half:], f), -1.0, _tree(data[:half], f), 32) if half else data[0]


_WORDS = st.integers(0, 2**64 - 1)
_WHOLE_OR_TORN = st.builds(_store, _WORDS, st.integers(0, U32.high), st.just(8)) | st.tuples(_WORDS, _WORDS)

PAIRS = [
    Pair(drjit.make_divisor, _make_divisor, values={"d": divisors(U32, 0)}),
    Pair(
        drjit.div_rem,
        lambda divisor, n: divmod(n, divisor[2] or 1),
        values={"divisor": divisors(U32, 0).map(_make_divisor)},
    ),
    *[Pair(drjit.vec_reduce, _tree, fixed={"f": drjit.sub_}, dtype=f32, lanes=size) for size in (2, 4, 8)],
    Pair(drjit.mulhi, lambda a, b: a * b >> 32),
    *[_arithmetic(op, kind, 90) for op in ("add", "sub", "mul", "min", "max") for kind in _FLOATS + _INTEGERS],
    *[_arithmetic(op, f16, 50) for op in ("add", "sub", "mul", "min", "max", "fma")],
    *[_arithmetic("fma", kind, 90) for kind in _FLOATS],
    *[_reduction(op, kind) for op in ("add", "mul", "min", "max") for kind in (f16, s32)],
    *[_reduction(op, u64) for op in ("or", "and")],
    *[Pair(drjit.store_with_status, partial(_store, size=kind.width // 8), dtype=kind) for kind in (u16, u32, u64)],
    *[Pair(drjit.load_with_status, partial(_load, size=kind.width // 8), dtype=kind) for kind in (u16, u32)],
    Pair(drjit.load_with_status, partial(_load, size=8), dtype=u64, values={"slot": _WHOLE_OR_TORN}),
]
