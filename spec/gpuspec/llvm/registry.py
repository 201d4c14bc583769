"""The table of operations. A definition lists its flags and types, and no others are understood.

A type is a sort: `BOOL` for i1, a bit-vector for other integers, or a float. A register holds a float as its bits.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, TypeVar

from gpuspec import tracing
from gpuspec.ptx import UnknownInstruction
from gpuspec.terms import BOOL, Sort, Term, bits
from gpuspec.terms import build as T

__all__ = [
    "Hazard", "Instruction", "Operation", "UnknownInstruction",
    "flags_of", "instruction", "names", "poison", "register_sort", "syntax", "undefined",
]  # fmt: skip

Definition = Callable[..., Term]
D = TypeVar("D", bound=Definition)
_BIT = bits(1)


class Operation(NamedTuple):
    """What a definition is told, before its operands."""

    name: str  # such as "add", "icmp.ult" or "llvm.fshl"
    flags: frozenset[str]
    sources: tuple[Sort, ...]
    result: Sort

    def has(self, *flags: str) -> bool:
        return not self.flags.isdisjoint(flags)


class Hazard(NamedTuple):
    reason: str
    when: Callable[..., Term]  # of the operands; it makes no nondeterministic value


class _Syntax(NamedTuple):
    operands: str
    flags: frozenset[str]
    takes_booleans: bool
    definition: Definition


class _Rule(NamedTuple):
    is_poison: bool
    flag: str | None
    reason: str
    definition: Definition


_SYNTAX: dict[str, _Syntax] = {}
_RULES: dict[str, list[_Rule]] = defaultdict(list)


def syntax(names: str, operands: str, *, flags: str = "", booleans: bool = False) -> Callable[[D], D]:
    """Register a definition, which takes the operation and a term for each operand.

    In `operands`, I and J are integer types, F and G float types, and B is i1. An i1 in the place of I or J is a
    bit-vector of one bit, unless the definition takes `booleans`. `flags` are those that it may have.
    """

    def register(definition: D) -> D:
        _SYNTAX.update(dict.fromkeys(names.split(), _Syntax(operands, frozenset(flags.split()), booleans, definition)))
        return definition

    return register


def _rule(is_poison: bool, names: str, reason: str, flag: str | None = None) -> Callable[[D], D]:
    def register(definition: D) -> D:
        for name in names.split():
            _RULES[name].append(_Rule(is_poison, flag, reason, definition))
        return definition

    return register


poison = partial(_rule, True)  # registers when the result is poison, always or only under a flag
undefined = partial(_rule, False)  # registers when executing it is undefined behaviour


def register_sort(kind: Sort) -> Sort:
    return bits(kind.width) if kind.kind == "float" else kind


def _as_bits(operands: tuple[Term, ...]) -> list[Term]:
    return [T.from_bool(each, _BIT) if each.sort is BOOL else each for each in operands]


@dataclass(frozen=True, eq=False)
class Instruction:
    """One operation with its flags and types. Poison in an operand is for the caller to pass on."""

    operation: Operation
    poison: tuple[Hazard, ...]
    undefined: tuple[Hazard, ...]
    _syntax: _Syntax

    def apply(self, *operands: Term) -> tuple[Term]:
        """The result where it is not poison. Whatever is left open is a fresh nondeterministic value."""
        if (trace := tracing.current()) is not None:
            trace.models[f"llvm.{self.operation.name.removeprefix('llvm.')}"] = None
        given = operands if self._syntax.takes_booleans else _as_bits(operands)
        result = self._syntax.definition(self.operation, *given)
        return (T.bit(result, 0) if self.operation.result is BOOL and result.sort is _BIT else result,)


def _fits(operands: str, types: tuple[Sort, ...]) -> bool:
    letters = operands.replace("->", "").split()
    bound = {"B": BOOL} | dict(zip(letters, types, strict=False))
    return len(letters) == len(types) and all(
        bound[letter] is kind and (kind.kind == "float") == (letter in "FG") and (letter != "B" or kind is BOOL)
        for letter, kind in zip(letters, types, strict=True)
    )


def _hazard(operation: Operation, rule: _Rule) -> Hazard:
    return Hazard(rule.reason, lambda *operands: rule.definition(operation, *_as_bits(operands)))


@cache
def instruction(name: str, flags: frozenset[str], sources: tuple[Sort, ...], result: Sort) -> Instruction:
    """Raises `UnknownInstruction` unless the name, every flag and the types have a model."""
    if name not in _SYNTAX:
        raise UnknownInstruction(f"there is no model of {name}")
    entry, operation = _SYNTAX[name], Operation(name, flags, sources, result)
    if unknown := flags - entry.flags:
        raise UnknownInstruction(f"there is no model of {name} with {' '.join(sorted(unknown))}")
    if not _fits(entry.operands, (*sources, result)):
        raise UnknownInstruction(f"there is no model of {name} on these types")
    rules = [rule for rule in _RULES[name] if rule.flag is None or rule.flag in flags]
    return Instruction(
        operation,
        tuple(_hazard(operation, rule) for rule in rules if rule.is_poison),
        tuple(_hazard(operation, rule) for rule in rules if not rule.is_poison),
        entry,
    )


def names() -> dict[str, str]:
    """Every operation, with its operands as `syntax` takes them."""
    return {name: entry.operands for name, entry in _SYNTAX.items()}


def flags_of(name: str) -> frozenset[str]:
    """Those that it may have."""
    return _SYNTAX[name].flags if name in _SYNTAX else frozenset()
