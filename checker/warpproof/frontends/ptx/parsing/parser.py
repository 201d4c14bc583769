"""Text to syntax, by an LALR parser. Constant expressions are folded on the way."""

import operator
import re
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from warpproof.frontends.ptx.parsing.syntax import (
    Compound,
    Declaration,
    Function,
    Instruction,
    Label,
    Name,
    Operand,
    Place,
    Real,
    Scope,
    Targets,
    parts,
)

_MAX_NESTING = 32
_WORD = (1 << 64) - 1


class MalformedError(Exception):
    """Text that is not PTX. `line` counts from the start of the text that was parsed."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def _non_negative(function: Callable[[int, int], int]) -> Callable[[int, int], int]:
    def checked(a: int, b: int) -> int:
        if a < 0 or b < 0 or (b == 0 and function is operator.floordiv):
            raise MalformedError("a constant expression divides by zero, or divides or shifts a negative number")
        return function(a, b)

    return checked


_BINARY: tuple[dict[str, Callable[[int, int], int]], ...] = (  # the tightest first
    {"*": operator.mul, "/": _non_negative(operator.floordiv)},
    {"+": operator.add, "-": operator.sub},
    {"<<": lambda a, b: a << (b & 63) & _WORD, ">>": _non_negative(operator.rshift)},
    {"&": operator.and_},
    {"^": operator.xor},
    {"|": operator.or_},
)
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": int, "~": operator.invert, "!": lambda a: int(not a)}


def _number(text: str) -> int | Real:
    prefix, digits = text[:2].lower(), text.removesuffix("U")
    if prefix in ("0f", "0d"):
        return Real(int(text[2:], 16), 32 if prefix == "0f" else 64)
    try:
        if prefix in ("0x", "0b"):
            return int(digits, 0)
        if digits.isdigit():
            return int(digits, 8 if text[0] == "0" else 10)
        return Real(int.from_bytes(struct.pack(">d", float(digits))), 64)
    except ValueError:
        raise MalformedError(f"{text[:40]} is no number") from None


def _compound(form: str, *inside: Operand) -> Compound:
    level = [part for part in inside if isinstance(part, Compound)]
    for _ in range(_MAX_NESTING):
        if not level:
            return Compound(form, inside)
        level = [part for outer in level for part in outer.parts if isinstance(part, Compound)]
    raise MalformedError(f"an operand is nested more than {_MAX_NESTING} deep")


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    def number(self, token: Token) -> Operand:
        return _number(token)

    def name(self, token: Token) -> Operand:
        return Name(str(token))

    def unary(self, sign: Token, operand: Operand) -> Operand:
        if isinstance(operand, int) and sign in _UNARY:
            return _UNARY[sign](operand)
        if isinstance(operand, Real) and sign == "-":
            return operand._replace(bits=operand.bits ^ 1 << operand.width - 1)
        return _compound(str(sign), operand)

    def operand(self, *chain: Any) -> Operand:
        for level in _BINARY:
            folded = [chain[0]]
            for sign, right in zip(chain[1::2], chain[2::2], strict=True):
                if sign not in level:
                    folded += [sign, right]
                elif isinstance(folded[-1], int) and isinstance(right, int):
                    folded[-1] = level[sign](folded[-1], right)
                elif sign == "-" and isinstance(right, int):
                    folded[-1] = _compound("+", folded[-1], -right)
                else:
                    folded[-1] = _compound(str(sign), folded[-1], right)
            chain = tuple(folded)
        if len(chain) > 1:
            raise MalformedError(f"{chain[1]} takes one operand")
        return chain[0]  # type: ignore[no-any-return]

    def applied(self, head: Token, operand: Operand) -> Operand:
        return _compound(str(head), operand) if head.type == "NAME" else _compound("mask", _number(head), operand)

    def address(self, *inside: Operand) -> Operand:
        return _compound("[", *inside)

    def vector(self, *inside: Operand) -> Operand:
        return _compound("{", *(part for row in inside for part in parts(row, "{")))

    def group(self, *inside: Operand) -> Operand:
        return inside[0] if len(inside) == 1 and isinstance(inside[0], int) else _compound("(", *inside)

    def guard(self, negation: Token | None, name: Token) -> Operand:
        return Name(str(name)) if negation is None else Compound(str(negation), (Name(str(name)),))

    def opcode(self, first: Token, *rest: Token) -> tuple[str, int]:
        return "".join([first, *rest]), first.line or 1

    def instruction(self, guard: Operand | None, opcode: tuple[str, int], *operands: Operand) -> Instruction:
        return Instruction(opcode[0], operands, guard, opcode[1])

    def label(self, name: Token) -> Label:
        return Label(str(name))

    def targets(self, *names: Token) -> Targets:
        return Targets(tuple(map(str, names)))

    def place(self, token: Token) -> Place:
        numbers = tuple(map(int, re.findall(r"(?<=\s)\d+\b", token)))
        return Place(numbers[:3], numbers[3:][-3:])

    def open(self) -> Scope:
        return Scope(opens=True)

    def close(self) -> Scope:
        return Scope(opens=False)

    def directives(self, *tokens: Token) -> list[str]:
        return [token.removeprefix(".") for token in tokens]

    def dimension(self, length: Operand | None) -> int | None:
        if length is not None and not (isinstance(length, int) and length >= 0):
            raise MalformedError("an array's length is no constant")
        return length

    def dimensions(self, *lengths: int | None) -> tuple[int | None, ...]:
        return lengths

    def declarator(self, *fields: Any) -> tuple[Any, ...]:
        return fields

    def declaration(self, words: list[str], *declarators: tuple[Any, ...]) -> list[Declaration]:
        words = words[: words.index("ptr")] if "ptr" in words else words  # the rest is about what it points to
        stated = next((int(word) for word in words if word.isdigit()), 0)
        return [
            Declaration(str(name), tuple(words), stated, lengths, count and int(count, 0), initial)
            for name, count, lengths, initial in declarators
        ]

    def parameter(self, words: list[str], declarator: tuple[Any, ...]) -> Declaration:
        return self.variable(self.declaration(words, declarator))[0]

    def parameters(self, *declarations: Declaration) -> tuple[Declaration, ...]:
        return declarations

    def variable(self, declarations: list[Declaration]) -> list[Declaration]:
        return declarations

    def function(self, _: Any, results: Any, name: Token, parameters: Any, *rest: Any) -> Function:
        items = (item if isinstance(item, list) else [item] for item in rest if not isinstance(item, Token))
        return Function(str(name), results or (), parameters or (), tuple(one for item in items for one in item))


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text()
    return Lark(grammar, parser="lalr", start=["function", "variable"], transformer=_Builder())


def _parse(text: str, start: str) -> Any:
    try:
        return _parser().parse(text, start=start)
    except UnexpectedInput as error:
        line = max(error.line or 1, 1)
        raise MalformedError(f"cannot read `{text.splitlines()[line - 1].strip()[:120]}`", line) from None


def parse_function(text: str) -> Function:
    return _parse(text, "function")  # type: ignore[no-any-return]


def parse_variables(text: str) -> list[Declaration]:
    return _parse(text, "variable")  # type: ignore[no-any-return]
