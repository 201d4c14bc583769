"""The classes into which the values of a type fall, such as NaN or zero, and the order of those values."""

import re

from gpuspec.terms import BOOL, TRUE, Term, bits, const
from gpuspec.terms import build as T

# The bits of each type's least normal number, of its greatest finite one, and of its infinity if it has one.
_FLOATS: dict[str, tuple[int, int, int | None]] = {
    "f16": (0x0400, 0x7BFF, 0x7C00),
    "bf16": (0x0080, 0x7F7F, 0x7F80),
    "f32": (0x00800000, 0x7F7FFFFF, 0x7F800000),
    "f64": (0x0010 << 48, (0x7FF0 << 48) - 1, 0x7FF0 << 48),
    "e5m2": (0x04, 0x7B, 0x7C),
    "e4m3": (0x08, 0x7E, None),
    "e3m2": (0x04, 0x1F, None),
    "e2m3": (0x08, 0x1F, None),
    "e2m1": (0x02, 0x07, None),
}
_SIGNED = re.compile("s[0-9]+")


def _float_classes(kind: str, value: Term) -> dict[str, Term]:
    sort = value.sort
    least_normal, greatest, infinity = _FLOATS[kind]
    magnitude = T.and_(value, const(sort, sort.mask >> 1))
    return {
        "NaN": T.ult(const(sort, infinity or greatest), magnitude),
        "infinite": T.ult(const(sort, greatest), magnitude),
        "subnormal": T.and_(T.ne(magnitude, const(sort, 0)), T.ult(magnitude, const(sort, least_normal))),
        "-0": T.eq(value, const(sort, 1 << (sort.width - 1))),
        "huge": T.ule(const(sort, greatest - greatest // 4), magnitude),
        "negative": T.bit(value, sort.width - 1),
    }


def _integer_classes(kind: str, value: Term) -> dict[str, Term]:
    sort = value.sort
    negative = T.slt(value, const(sort, 0))
    if sort.kind == "int":
        return {"negative": negative}
    if sort.width < 4:
        return {}
    if not _SIGNED.fullmatch(kind):
        return {"huge": negative}
    half = 1 << (sort.width - 2)
    return {
        "huge and negative": T.slt(value, const(sort, -half & sort.mask)),
        "huge": T.sle(const(sort, half), value),
        "negative": negative,
    }


def classes(kind: str, value: Term) -> dict[str, Term]:
    """The least usual first: a value's class is the first that holds. A huge number overflows if doubled or squared."""
    if value.sort is BOOL:
        return {"true": value, "false": TRUE}
    unusual = _float_classes(kind, value) if kind in _FLOATS else _integer_classes(kind, value)
    return {**unusual, "positive": T.ne(value, const(value.sort, 0)), "zero": TRUE}


def rank(kind: str, value: Term) -> Term:
    """The value's place among all of its type, as an unsigned number. Floats are in IEEE's total order."""
    if value.sort is BOOL:
        return T.from_bool(value, bits(1))
    sign = const(value.sort, 1 << (value.sort.width - 1))
    if kind in _FLOATS:
        return T.ite(T.ult(value, sign), T.xor(value, sign), T.not_(value))
    return T.xor(value, sign) if _SIGNED.fullmatch(kind) else value


def value_at(kind: str, width: int, place: int) -> int:
    """The inverse of `rank`."""
    sign = 1 << (width - 1)
    if kind in _FLOATS and place < sign:
        return place ^ (2 * sign - 1)
    return place ^ sign if kind in _FLOATS or _SIGNED.fullmatch(kind) else place
