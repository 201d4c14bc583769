"""The table of instructions. A definition lists its syntax, and no other spelling is understood."""

import itertools
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import attrgetter
from typing import NamedTuple, TypeVar

from gpuspec import tracing
from gpuspec.ptx.opcodes import TYPES, Opcode, Type
from gpuspec.terms import Sort, Term

Definition = Callable[..., Term | tuple[Term, ...]]
D = TypeVar("D", bound=Definition)

_OLDEST = 75
_NEWEST_MEASURED = 90
_INTRODUCED = {"bf16": 80, "bf16x2": 80, "NaN": 80, "relu": 80, "xorsign": 86, "f32x2": 100}


class UnknownInstruction(ValueError):
    """The opcode, or one of its modifiers or types, has no model."""


class _Syntax(NamedTuple):
    pattern: str
    operands: str
    sm: int
    specific: bool
    definition: Definition

    def spellings(self) -> Iterator[str]:
        name, *parts = re.findall(r"\{[^}]*\}|\.?[^.{]+", self.pattern)
        slots = [[""] * part.startswith("{") + [f".{x}" for x in part.strip("{.}").split("|")] for part in parts]
        return map("".join, itertools.product(name.split("|"), *slots))


_SYNTAX: dict[str, list[_Syntax]] = defaultdict(list)


def syntax(pattern: str, operands: str, *, sm: int = _OLDEST, specific: bool = False) -> Callable[[D], D]:
    """Register a definition, which takes the opcode and a term for each source.

    In `pattern`, `|` separates alternatives and braces mark what is optional. In `operands`, T is the last type
    named, D the first, and W twice as wide as T; `carry` is the carry flag, and `imm8` must be a constant.
    `specific` marks what only architectures such as sm_100a have.
    """

    def register(definition: D) -> D:
        for name in re.split(r"[.{]", pattern)[0].split("|"):
            _SYNTAX[name].append(_Syntax(pattern, operands, sm, specific, definition))
        return definition

    return register


_sort_of = attrgetter("sort")


def trust_documents(name: str) -> None:
    tracing.trust(f"{name} is modelled from documents, unchecked on hardware")


@dataclass(frozen=True, eq=False)
class Instruction:
    """One form of a per-thread instruction. Operands are in PTX's order, with the carry flag last."""

    opcode: str
    architecture: str  # the least that has it, such as "sm_80"
    source_types: tuple[str, ...]  # such as "f16x2" and "pred"
    result_types: tuple[str, ...]
    immediates: tuple[int, ...]  # the sources that PTX takes only as constants
    reads_carry: bool
    writes_carry: bool
    _parsed: Opcode = field(repr=False)
    _definition: Definition = field(repr=False)
    _sm: int = field(repr=False)

    @cached_property
    def sources(self) -> tuple[Sort, ...]:
        return tuple(TYPES[name].sort for name in self.source_types)

    @cached_property
    def results(self) -> tuple[Sort, ...]:
        return tuple(TYPES[name].sort for name in self.result_types)

    @cached_property
    def _name(self) -> str:
        return f"ptx.{self.opcode}"

    @cached_property
    def signed_result(self) -> bool:
        """Whether a result written to a wider register is sign-extended."""
        return TYPES[self.result_types[0]].signed

    def apply(self, *sources: Term) -> tuple[Term, ...]:
        """The results of one execution. Whatever the vendor leaves open is a fresh nondeterministic value."""
        given = tuple(map(_sort_of, sources))
        if given != self.sources:
            raise TypeError(f"{self.opcode} takes {self.sources}, not {given}")
        if (trace := tracing.current()) is not None:
            trace.models[self._name] = None
            if self._sm > _NEWEST_MEASURED:
                trust_documents(self.opcode)
        results = self._definition(self._parsed, *sources)
        return results if isinstance(results, tuple) else (results,)


def _operand_type(word: str, opcode: Opcode) -> Type:
    if word == "W":
        return TYPES[f"{opcode.type.element[0]}{2 * opcode.type.width}"]
    return {"T": opcode.type, "D": opcode.target, "carry": TYPES["pred"], "imm8": TYPES["b8"]}.get(word) or TYPES[word]


def _instantiate(text: str, entry: _Syntax) -> Instruction:
    opcode = Opcode.parse(text)
    sources, results = (side.split() for side in entry.operands.split("->"))
    sm = max(entry.sm, *[_INTRODUCED.get(part, _OLDEST) for part in text.split(".")])
    return Instruction(
        opcode=text,
        architecture=f"sm_{sm}{'a' * entry.specific}",
        source_types=tuple(_operand_type(word, opcode).name for word in sources),
        result_types=tuple(_operand_type(word, opcode).name for word in results),
        immediates=tuple(index for index, word in enumerate(sources) if word == "imm8"),
        reads_carry="carry" in sources,
        writes_carry="carry" in results,
        _parsed=opcode,
        _definition=entry.definition,
        _sm=sm,
    )


def _spellings(name: str, entry: _Syntax) -> list[str]:
    return [text for text in entry.spellings() if text.partition(".")[0] == name]


@cache
def _opcodes(name: str) -> dict[Opcode, list[_Syntax]]:
    table = defaultdict(list)
    for entry in _SYNTAX.get(name, ()):
        for text in _spellings(name, entry):
            table[Opcode.parse(text)].append(entry)
    return dict(table)


@cache
def instruction(opcode: str, source_count: int | None = None) -> Instruction:
    """The instruction with this opcode. `source_count` picks among forms that share one, as three-input `max` does."""
    parsed = Opcode.parse(opcode)
    found = [_instantiate(opcode, entry) for entry in _opcodes(parsed.name).get(parsed, ())]
    if not found:
        detail = " with these modifiers and types" if parsed.name in _SYNTAX else ""
        raise UnknownInstruction(f"{opcode}: there is no model of {parsed.name}{detail}")
    found.sort(key=lambda form: (len(form.sources), form._sm))
    for form in found:
        # The carry flag is no operand in PTX's text, so a count may leave it out.
        if source_count in (None, len(form.sources), len(form.sources) - form.reads_carry):
            return form
    counts = " or ".join(dict.fromkeys(str(len(form.sources)) for form in found))
    raise UnknownInstruction(f"{opcode} takes {counts} sources, not {source_count}")


def _representatives(spellings: list[str]) -> list[str]:
    """The shortest spelling, and enough others to show every list of types and every modifier on every source type."""
    shuffled = random.Random(0).sample(spellings, len(spellings))
    seen: set[object] = set()
    chosen = []
    for text in [spellings[0], *shuffled]:
        opcode = Opcode.parse(text)
        features = {opcode.types, *[(modifier, opcode.type) for modifier in opcode.modifiers]}
        if not features <= seen:
            seen |= features
            chosen.append(text)
    return sorted(chosen)


def forms(*, every: bool = False) -> list[Instruction]:
    """Representative forms of all modelled instructions, or with `every` each combination of modifiers."""
    listed = {
        (text, len(entry.operands.partition("->")[0].split())): None
        for name, entries in sorted(_SYNTAX.items())
        for entry in entries
        for text in (_spellings(name, entry) if every else _representatives(_spellings(name, entry)))
    }
    return list(itertools.starmap(instruction, listed))
