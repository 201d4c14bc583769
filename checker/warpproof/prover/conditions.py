"""Conditions on a function's arguments, each both as C++ and as a term. No part of one overflows or is undefined."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import Literal, NamedTuple

import numpy as np

from gpuspec.terms import BOOL, F32, F64, Term, const
from gpuspec.terms import build as T

Relation = Literal["<=", ">=", "==", "!="]
_FLOATS = {"f32": F32, "f64": F64}
_MAX_COMBINED = 4  # arguments


class Condition(NamedTuple):
    text: str
    term: Term


class Quantity(NamedTuple):
    """An integer or a float that is computed from the arguments."""

    text: str
    term: Term
    is_signed: bool = False

    @property
    def is_float(self) -> bool:
        return self.term.sort.kind == "float"

    def number(self, value: int | float) -> int | float:
        """From what the evaluator gives."""
        top = 0 if self.is_float or not self.is_signed else 1 << self.term.sort.width - 1
        return value - 2 * top if top and value >= top else value

    def _literal(self, number: int | float) -> str:
        if self.term.sort is F32:
            return f"{np.format_float_scientific(np.float32(number)) if abs(number) >= 1e16 else _short(number)}f"
        if isinstance(number, float):
            return repr(number)
        if number == -(1 << 63):
            return "-9223372036854775807 - 1"
        return f"{number}{'u' * (number >= 1 << 63 or (number >= 1 << 31 and not self.is_signed))}"

    def compared(self, relation: Relation, number: int | float) -> Condition:
        bound = const(self.term.sort, number)
        at_most, equal = (T.fle, T.feq) if self.is_float else (T.sle if self.is_signed else T.ule, T.eq)
        if relation in ("==", "!="):
            term = equal(self.term, bound) if relation == "==" else T.not_(equal(self.term, bound))
        else:
            term = at_most(self.term, bound) if relation == "<=" else at_most(bound, self.term)
        return Condition(f"{self.text} {relation} {self._literal(number)}", term)

    def can_be_compared_with(self, number: int | float) -> bool:
        """Whether C++ has a literal for it."""
        return bool(np.isfinite(number)) if self.is_float else -(1 << 63) <= number < 1 << 64


def _short(number: float) -> str:
    return repr(float(number)) if number == int(number) else str(np.float32(number))


def argument(text: str, kind: str, variable: Term) -> Quantity | Condition | None:
    """None for a type that C++ cannot compare with a literal."""
    if variable.sort is BOOL:
        return Condition(text, variable)
    if kind in _FLOATS:
        return Quantity(text, T.from_bits(_FLOATS[kind], variable))
    return Quantity(text, variable, kind[0] == "s") if kind[0] in "us" and variable.sort.width <= 64 else None


def negation(flag: Condition) -> Condition:
    return Condition(f"!{flag.text}", T.not_(flag.term))


def either(first: Condition, second: Condition) -> Condition:
    return Condition(f"({first.text} || {second.text})", T.or_(first.term, second.term))


def conjunction(parts: Sequence[Condition]) -> Condition:
    text = " && ".join(each.text for each in parts)
    return Condition(text[1:-1] if len(parts) == 1 and " || " in text else text, T.all_of(each.term for each in parts))


def bit_field(whole: Quantity, low: int, width: int) -> Quantity:
    shifted = f"{whole.text} >> {low}" if low else whole.text
    field = T.resize(T.extract(whole.term, low, width), whole.term.sort.width)
    return Quantity(f"({shifted} & {(1 << width) - 1})", field)


def remainder(whole: Quantity, divisor: int) -> Quantity:
    """The divisor is positive, and in the range of the type."""
    term = (T.srem if whole.is_signed else T.urem)(whole.term, const(whole.term.sort, divisor))
    return Quantity(f"{whole.text} % {divisor}", term, whole.is_signed)


def _widened(parts: Sequence[Quantity], *, signed: bool) -> tuple[str, list[Term]]:
    """The first one's text with a cast to twice the width, and each one's term at that width."""
    width = 64 if all(each.term.sort.width <= 32 for each in parts) else 128
    cast = ("" if signed else "unsigned ") + ("long long" if width == 64 else "__int128")
    return f"({cast}){parts[0].text}", [T.resize(each.term, width, signed=each.is_signed) for each in parts]


def combined(integers: Sequence[Quantity]) -> Iterator[Quantity]:
    """Exact sums, differences and products."""
    integers = integers[:_MAX_COMBINED]
    for a, b in combinations(integers, 2):
        first, (x, y) = _widened([a, b], signed=True)
        yield Quantity(f"{first} + {b.text}", T.add(x, y), is_signed=True)
        yield Quantity(f"{first} - {b.text}", T.sub(x, y), is_signed=True)
        if a.is_signed == b.is_signed:
            first, _ = _widened([a, b], signed=a.is_signed)
            yield Quantity(f"{first} * {b.text}", T.mul(x, y), a.is_signed)
    for a, b, c in permutations([each for each in integers if each.is_signed], 3):
        if integers.index(a) < integers.index(b):
            first, (x, y, z) = _widened([a, b, c], signed=True)
            yield Quantity(f"{first} * {b.text} + {c.text}", T.add(T.mul(x, y), z), is_signed=True)
            yield Quantity(f"{first} + {b.text} + {c.text}", T.add(T.add(x, y), z), is_signed=True)


def relations(numbers: Sequence[Quantity]) -> Iterator[Condition]:
    """What assertions often ask, and no bound on one quantity says."""
    for each in numbers:
        x, sort = each.term, each.term.sort
        if each.is_float:
            yield Condition(f"{each.text} == {each.text}", T.feq(x, x))
        elif sort.width >= 32 or not each.is_signed:
            one, lowest_cleared = "1ull" if sort.width == 64 else "1u", T.and_(x, T.sub(x, const(sort, 1)))
            yield Condition(f"({each.text} & ({each.text} - {one})) == 0", T.eq(lowest_cleared, const(sort, 0)))
    for a, b in permutations(numbers[:_MAX_COMBINED], 2):
        if (a.term.sort, a.is_signed) != (b.term.sort, b.is_signed):
            continue
        less, at_most = (T.flt, T.fle) if a.is_float else (T.slt, T.sle) if a.is_signed else (T.ult, T.ule)
        yield Condition(f"{a.text} < {b.text}", less(a.term, b.term))
        yield Condition(f"{a.text} <= {b.text}", at_most(a.term, b.term))
        if not a.is_float:
            zero, rest = const(a.term.sort, 0), (T.srem if a.is_signed else T.urem)(a.term, b.term)
            yield Condition(f"{a.text} != {b.text}", T.ne(a.term, b.term))
            yield Condition(f"{b.text} > 0 && {a.text} % {b.text} == 0", T.and_(less(zero, b.term), T.eq(rest, zero)))
