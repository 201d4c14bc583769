"""What all typed values share, and the Boolean type."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, Self

import numpy as np

from gpuspec.terms import BOOL, FALSE, Sort, Symbol, SymbolKind, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import fresh_symbol


class Fault(NamedTuple):
    """Why a value may have no meaning: undefined behaviour, a loop left unfinished, or code without a model."""

    kind: Literal["undefined", "limit", "unsupported"]
    reason: str
    cause: str | None = None  # for undefined behaviour that has a name of its own, such as "race"
    limit: str | None = None  # which limit, such as "iterations"


Faults = dict[Fault, Term]  # each with the condition under which it happens; never changed once made
NO_FAULTS: Faults = {}


def merge_faults(*groups: Faults) -> Faults:
    merged = NO_FAULTS
    for group in groups:
        if not merged:
            merged = group
        elif group and group is not merged:
            merged = merged | {fault: T.or_(merged.get(fault, FALSE), when) for fault, when in group.items()}
    return merged


def guard_faults(faults: Faults, condition: Term) -> Faults:
    guarded = {fault: T.and_(condition, when) for fault, when in faults.items()}
    return {fault: when for fault, when in guarded.items() if when is not FALSE}


class Value:
    """A term with a C-like type. Faults travel with the value, so only a value that is used can fail a claim."""

    __slots__ = ("faults", "term")
    __array_ufunc__ = None  # makes NumPy's operators defer to ours

    sort: ClassVar[Sort]  # of `term`; a float's term holds its bits
    term: Term
    faults: Faults

    def __init__(self, value: Any) -> None:
        """A literal of this type, or C's conversion of another value."""
        if not hasattr(self, "sort"):
            raise TypeError(f"{type(self).__name__} is a family of types; name one, such as u32 or f32")
        if isinstance(value, Value):
            made = value if type(value) is type(self) else self._converted(value)
            self.term, self.faults = made.term, made.faults
        else:
            self.term, self.faults = self._literal(value), NO_FAULTS

    @classmethod
    def _literal(cls, value: Any) -> Term:
        raise NotImplementedError

    @classmethod
    def _converted(cls, value: "Value") -> Self:
        raise NotImplementedError

    @classmethod
    def of(cls, term: Term, *operands: "Value") -> Self:
        """Give an untyped term this type, with the faults of the values that it was computed from."""
        if term.sort is not cls.sort:
            raise TypeError(f"a term of {term.sort} is no {cls.__name__}")
        value = object.__new__(cls)
        value.term, value.faults = term, NO_FAULTS
        for operand in operands:
            if operand.faults:
                value.faults = merge_faults(value.faults, operand.faults)
        return value

    @classmethod
    def variable(cls, name: str) -> Self:
        return cls.of(T.var(Symbol(name), cls.sort))

    @classmethod
    def unspecified(cls, what: str, kind: SymbolKind = "unspecified") -> Self:
        """Any value of this type, chosen anew: a claim must hold for all of them, and the oracle raises."""
        return cls.of(T.var(fresh_symbol(kind, what), cls.sort))

    @classmethod
    def coerce(cls, value: Any) -> Self:
        """`value` as an operand of this type: a literal takes the type, and another type is an error."""
        if type(value) is cls:
            return value
        if isinstance(value, Value):
            mine, theirs = cls.__name__, type(value).__name__
            raise TypeError(f"cannot mix {mine} and {theirs}; convert one of them, as in {mine}(x) or {theirs}(x)")
        if isinstance(value, np.generic) and isinstance(value, np.integer | np.bool_):
            return cls(value.item())
        return cls(value)

    def with_faults(self, faults: Faults) -> Self:
        value = self.of(self.term)
        value.faults = merge_faults(self.faults, faults)
        return value

    def undefined_if(self, condition: "boolean | bool", reason: str) -> Self:
        """This value, except that using it where the condition holds fails a claim and makes the oracle raise."""
        condition = boolean.coerce(condition)
        when = guard_faults({Fault("undefined", reason): condition.term}, const(BOOL, 1))
        return self.with_faults(merge_faults(condition.faults, when))

    def _compared(self, other: Any, term: Term, relation: str = "==") -> "boolean":
        result = boolean.of(term, self, other)
        result.sides = (self, relation, other)
        return result

    def _equal(self, other: Self) -> Term:
        return T.eq(self.term, other.term)

    def __eq__(self, other: object) -> "boolean":  # type: ignore[override]
        if defers(other):
            return NotImplemented
        operand = self.coerce(other)
        return self._compared(operand, self._equal(operand))

    def __ne__(self, other: object) -> "boolean":  # type: ignore[override]
        if defers(other):
            return NotImplemented
        return ~(self == other)

    __hash__ = None  # type: ignore[assignment]

    def __bool__(self) -> bool:
        if self.term.value is None or self.faults:
            raise TypeError(
                "a symbolic value has no truth in Python: write where(condition, a, b) for `if`; "
                "&, | and ~ for `and`, `or` and `not`; (a < b) & (b < c) for a < b < c; "
                "minimum, maximum, all_of and any_of for Python's own; and Loop for `while`"
            )
        return bool(boolean(self).term.value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.term!r})"


def defers(other: object) -> bool:
    """Whether an operator should leave the work to its other operand, as it does for lanes."""
    return hasattr(other, "is_lanewise")


class boolean(Value):
    """`&` and `|` short-circuit as C's `&&` and `||` do: a fault on the right counts only if it is needed."""

    __slots__ = ("parts", "sides")
    sort = BOOL
    sides: tuple[Value, str, Value]  # set on a comparison, so that a failure can show both
    parts: tuple["boolean", ...]  # set on a conjunction, so that a failure can say which part

    @classmethod
    def _literal(cls, value: Any) -> Term:
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{value!r} is no boolean; compare it, as in x != 0, and put comparisons in parentheses")
        return const(BOOL, bool(value))

    @classmethod
    def _converted(cls, value: Value) -> Self:
        return cls.of((value != 0).term, value)

    def _joined(self, other: Any, *, conjunction: bool) -> "boolean":
        if defers(other):
            return NotImplemented  # type: ignore[no-any-return]
        right = boolean.coerce(other)
        result = boolean.of((T.and_ if conjunction else T.or_)(self.term, right.term), self)
        if right.faults:
            result = result.with_faults(guard_faults(right.faults, self.term if conjunction else T.not_(self.term)))
        if conjunction:
            result.parts = (self, right)
        return result

    def __and__(self, other: "boolean | bool") -> "boolean":
        return self._joined(other, conjunction=True)

    def __or__(self, other: "boolean | bool") -> "boolean":
        return self._joined(other, conjunction=False)

    def __rand__(self, other: bool) -> "boolean":
        return boolean.coerce(other) & self

    def __ror__(self, other: bool) -> "boolean":
        return boolean.coerce(other) | self

    def __xor__(self, other: "boolean | bool") -> "boolean":
        return self != other

    __rxor__ = __xor__

    def __invert__(self) -> "boolean":
        return boolean.of(T.not_(self.term), self)

    def __index__(self) -> NoReturn:
        raise TypeError("a boolean is no number; convert it, as in u32(condition)")


def _folded(conditions: Iterable["boolean | bool"], *, conjunction: bool) -> boolean:
    level = [boolean.coerce(condition) for condition in conditions] or [boolean(conjunction)]
    while len(level) > 1:
        joined = [a._joined(b, conjunction=conjunction) for a, b in zip(level[::2], level[1::2], strict=False)]
        level = joined + level[2 * len(joined) :]
    return level[0]


def all_of(conditions: Iterable[boolean | bool]) -> boolean:
    return _folded(conditions, conjunction=True)


def any_of(conditions: Iterable[boolean | bool]) -> boolean:
    return _folded(conditions, conjunction=False)


def implies(premise: boolean | bool, conclusion: boolean | bool) -> boolean:
    result = ~boolean.coerce(premise) | boolean.coerce(conclusion)
    if hasattr(conclusion, "sides"):
        result.sides = conclusion.sides
    return result
