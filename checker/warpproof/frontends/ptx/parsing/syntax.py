"""What PTX text is parsed into."""

import re
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from warpproof.simt.program import Register as Register  # what a name becomes once its scope is known


class Name(NamedTuple):
    text: str


class Real(NamedTuple):
    """A float literal, as the bits of an f32 or an f64."""

    bits: int
    width: int


class Compound(NamedTuple):
    """`[a]`, `{a, b}` and `(a, b)` by their opening bracket; `a+b`, `a|b` and `!a` by their operator; or `f(a)`."""

    form: str
    parts: tuple["Operand", ...]


@dataclass(frozen=True, eq=False)
class Declaration:
    name: str
    directives: tuple[str, ...]  # without their dots: the space, the type, the linkage
    alignment: int
    dimensions: tuple[int | None, ...]
    register_count: int | None  # the 8 of %r<8>
    initial: "Operand | None"

    @property
    def space(self) -> str:
        return next((word for word in self.directives if word in SPACES), "")

    @property
    def width(self) -> int:
        return next(filter(None, map(type_width, self.directives)), 0)

    @property
    def size(self) -> int | None:
        """In bytes; None for an array of unstated length."""
        size = self.width // 8 * vector_length(self.directives)
        for dimension in self.dimensions:
            if dimension is None:
                return None
            size *= dimension
        return size


Operand: TypeAlias = int | Real | Name | Register | Declaration | Compound
SPACES = ("reg", "param", "local", "shared", "const", "global")


class Instruction(NamedTuple):
    opcode: str
    operands: tuple[Operand, ...]
    guard: Operand | None
    line: int  # within its function's text


class Label(NamedTuple):
    name: str


class Targets(NamedTuple):
    """The jump table that the label before it names."""

    labels: tuple[str, ...]


class Place(NamedTuple):
    """A file's number, a line and a column; and the same for the call that was inlined here."""

    at: tuple[int, ...]
    inlined_at: tuple[int, ...]


class Scope(NamedTuple):
    opens: bool


Statement: TypeAlias = Instruction | Label | Targets | Place | Scope | Declaration


class Function(NamedTuple):
    name: str
    results: tuple[Declaration, ...]
    parameters: tuple[Declaration, ...]
    body: tuple[Statement, ...]


def type_width(word: str) -> int | None:
    """The bits in a type such as u32 or bf16x2; None for any other word."""
    if word == "pred":
        return 1
    found = re.fullmatch(r"(?:[busf]|bf|tf)(8|16|32|64|128)(x2)?", word)
    return int(found[1]) * (2 if found[2] else 1) if found else None


def vector_length(words: tuple[str, ...] | list[str]) -> int:
    return next((int(word[1:]) for word in words if word in ("v2", "v4", "v8")), 1)


def parts(operand: Operand, form: str) -> tuple[Operand, ...]:
    """The parts of a compound of this form; any other operand is its own only part."""
    return operand.parts if isinstance(operand, Compound) and operand.form == form else (operand,)
