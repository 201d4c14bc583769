"""Comparisons and selects."""

import math
from collections.abc import Callable

from gpuspec.ptx import numbers
from gpuspec.ptx.bitwise import LOGIC
from gpuspec.ptx.integers import INTEGERS, less
from gpuspec.ptx.opcodes import Opcode, pack
from gpuspec.ptx.registry import D, syntax
from gpuspec.terms import F32, Term, bits, const, softfloat
from gpuspec.terms import build as T

_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_ORDERED: dict[str, Callable[[Term, Term], Term]] = {
    "eq": T.feq,
    "ne": lambda a, b: T.or_(T.flt(a, b), T.flt(b, a)),
    "lt": T.flt,
    "le": T.fle,
    "gt": lambda a, b: T.flt(b, a),
    "ge": lambda a, b: T.fle(b, a),
    "num": lambda a, b: T.not_(T.or_(T.is_nan(a), T.is_nan(b))),
}
# Each comparison that holds for a NaN is the negation of an ordered one.
_UNORDERED = {"equ": "ne", "neu": "eq", "ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt", "nan": "num"}
_RELATIONS = {*_UNSIGNED, *_ORDERED, *_UNORDERED}

_ON_BITS, _ON_INTEGERS = "eq|ne", "eq|ne|lt|le|gt|ge"
_ON_FLOATS = "|".join([*_ORDERED, *_UNORDERED])
_REGISTERS = f"b16|b32|b64|{INTEGERS}|f32|f64"


def compare_integers(relation: str, a: Term, b: Term, *, signed: bool) -> Term:
    if relation in ("eq", "ne"):
        return T.eq(a, b) if relation == "eq" else T.ne(a, b)
    strict = less(a, b, signed=signed) if relation in ("lt", "ge") else less(b, a, signed=signed)
    return strict if relation in ("lt", "gt") else T.not_(strict)


def _compare(op: Opcode, a: Term, b: Term) -> list[Term]:
    """The comparison's truth for each element."""
    relation = str(op.which(_RELATIONS))
    if not op.type.is_float:
        return [compare_integers(_UNSIGNED.get(relation, relation), a, b, signed=op.type.signed)]
    ordered = _ORDERED[_UNORDERED.get(relation, relation)]
    pairs = zip(op.type.split(a), op.type.split(b), strict=True)
    truths = [ordered(numbers.read(op, x), numbers.read(op, y)) for x, y in pairs]
    return [T.not_(truth) for truth in truths] if relation in _UNORDERED else truths


def _combined(op: Opcode, truths: list[Term], c: Term | None) -> list[Term]:
    return truths if c is None else [LOGIC[str(op.which(LOGIC))](truth, c) for truth in truths]


def _comparison(name: str, relations: str, types: str, results: str, sm: int = 75) -> Callable[[D], D]:
    """The syntax of a comparison, with and without a predicate to combine it with."""
    plain = syntax(f"{name}.{relations}{types}", f"T T -> {results}", sm=sm)
    combining = syntax(f"{name}.{relations}.and|or|xor{types}", f"T T pred -> {results}", sm=sm)
    return lambda definition: plain(combining(definition))


@_comparison("setp", _ON_BITS, ".b16|b32|b64", "pred pred")
@_comparison("setp", _ON_INTEGERS, f".{INTEGERS}", "pred pred")
@_comparison("setp", "|".join(_UNSIGNED), ".u16|u32|u64", "pred pred")
@_comparison("setp", _ON_FLOATS, "{.ftz}.f32|f16x2", "pred pred")
@_comparison("setp", _ON_FLOATS, ".f64", "pred pred")
@_comparison("setp", _ON_FLOATS, ".bf16x2", "pred pred", sm=90)
def set_predicates(op: Opcode, a: Term, b: Term, c: Term | None = None) -> tuple[Term, ...]:
    truths = _compare(op, a, b)
    return tuple(_combined(op, truths if op.type.count == 2 else [truths[0], T.not_(truths[0])], c))


@_comparison("setp", _ON_FLOATS, "{.ftz}.f16", "pred")
@_comparison("setp", _ON_FLOATS, ".bf16", "pred", sm=90)
def set_one_predicate(op: Opcode, a: Term, b: Term, c: Term | None = None) -> Term:
    return set_predicates(op, a, b, c)[0]


@_comparison("set", _ON_BITS, ".u32|s32|f32|f16.b16|b32|b64", "D")
@_comparison("set", _ON_INTEGERS, f".u32|s32|f32|f16.{INTEGERS}", "D")
@_comparison("set", "|".join(_UNSIGNED), ".u32|s32|f32.u16|u32|u64", "D")
@_comparison("set", _ON_FLOATS, "{.ftz}.u32|s32|f32|f16.f32", "D")
@_comparison("set", _ON_FLOATS, ".u32|s32|f32|f16.f64", "D")
@_comparison("set", _ON_FLOATS, "{.ftz}.u16|s16|u32|s32|f16.f16", "D")
@_comparison("set", _ON_FLOATS, "{.ftz}.u32|s32|f16x2.f16x2", "D")
@_comparison("set", _ON_BITS, ".bf16.b16|b32|b64", "D", sm=90)
@_comparison("set", _ON_INTEGERS, f".bf16.{INTEGERS}", "D", sm=90)
@_comparison("set", _ON_FLOATS, ".bf16.f16|f32|f64", "D", sm=90)
@_comparison("set", _ON_FLOATS, ".u16|s16|u32|s32|bf16.bf16", "D", sm=90)
@_comparison("set", _ON_FLOATS, ".u32|s32|bf16x2.bf16x2", "D", sm=90)
def set_register(op: Opcode, a: Term, b: Term, c: Term | None = None) -> Term:
    sort = bits(op.target.sort.width // op.type.count)
    true = const(sort, softfloat.encode(op.target.format, 1.0) if op.target.is_float else -1)
    return pack([T.ite(truth, true, const(sort, 0)) for truth in _combined(op, _compare(op, a, b), c)])


@syntax(f"selp.{_REGISTERS}", "T T pred -> T")
def select(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    return T.ite(c, a, b)


@syntax(f"slct.{_REGISTERS}.s32", "D D T -> D")
@syntax(f"slct{{.ftz}}.{_REGISTERS}.f32", "D D T -> D")
def select_by_sign(op: Opcode, a: Term, b: Term, c: Term) -> Term:
    not_negative = T.fle(const(F32, 0.0), numbers.read(op, c)) if op.type.is_float else T.sle(const(c.sort, 0), c)
    return T.ite(not_negative, a, b)


@syntax("testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", "T -> pred")
def test_property(op: Opcode, a: Term) -> Term:
    x = numbers.read(op, a)
    finite = numbers.magnitude_below(x, math.inf)
    subnormal = T.and_(numbers.magnitude_below(x, numbers.least_normal(x.sort)), T.not_(numbers.is_zero(x)))
    return {
        "finite": finite,
        "infinite": T.feq(T.fabs(x), const(x.sort, math.inf)),
        "number": T.not_(T.is_nan(x)),
        "notanumber": T.is_nan(x),
        "normal": T.and_(finite, T.not_(subnormal)),  # the zeros count as normal
        "subnormal": subnormal,
    }[op.modifiers[0]]
