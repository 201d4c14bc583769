"""Gives each local array a variable of its own, so that running off its end is seen.

The compiler packs a function's locals into one depot, to which %SPL and its generic twin %SP point. It takes a local's
address with `add.u64 TO, %SP, START`, and indexes with `add.s64`; so each such START is where a local begins.
"""

from bisect import bisect_right, insort
from dataclasses import replace

from warpproof.frontends.ptx.parsing.syntax import (
    Compound,
    Declaration,
    Function,
    Instruction,
    Name,
    Operand,
    Statement,
    parts,
    type_width,
    vector_length,
)

_GENERIC, _LOCAL = Name("%SP"), Name("%SPL")


class _UnknownUseError(Exception):
    """The depot's address goes somewhere that cannot be followed."""


def _start_taken(statement: Statement) -> int | None:
    match statement:
        case Instruction("add.u64", (_, base, int(start))) if base in (_GENERIC, _LOCAL):
            return start
    return None


def _offset_in(operand: Operand) -> int | None:
    """For an address in the depot, such as `[%SP+8]`."""
    match [part for inside in parts(operand, "[") if inside is not operand for part in parts(inside, "+")]:
        case [base] if base in (_GENERIC, _LOCAL):
            return 0
        case [base, int(offset)] if base in (_GENERIC, _LOCAL):
            return offset
    return None


def _starts(function: Function) -> list[int]:
    starts = sorted({0, *[start for start in map(_start_taken, function.body) if start is not None]})
    sizes: dict[int, int] = {}
    for statement in function.body:
        if isinstance(statement, Instruction):
            for offset in filter(None, map(_offset_in, statement.operands)):
                words = statement.opcode.split(".")
                sizes[offset] = max(sizes.get(offset, 1), (type_width(words[-1]) or 0) // 8 * vector_length(words))
    # An access that is more aligned than the local before it belongs to another, whose address is never taken.
    for offset, size in sorted(sizes.items()):
        if starts[bisect_right(starts, offset) - 1] % size and offset not in starts:
            insort(starts, offset)
    return starts


class _Depot:
    def __init__(self, whole: Declaration, starts: list[int]) -> None:
        self._whole, self._starts = whole, starts
        self._pointers = (_GENERIC, _LOCAL, Name(whole.name))
        self._locals = [
            replace(
                whole,
                name=f"{whole.name}+{start}",
                alignment=min(whole.alignment, start & -start or whole.alignment),
                dimensions=(end - start,),
            )
            for start, end in zip(starts, [*starts[1:], whole.size or 0], strict=True)
        ]

    def _place(self, offset: int) -> tuple[Operand, int]:
        index = max(bisect_right(self._starts, offset) - 1, 0)
        return Name(self._locals[index].name), offset - self._starts[index]

    def _operand(self, operand: Operand) -> Operand:
        if operand in self._pointers:
            raise _UnknownUseError
        if not isinstance(operand, Compound):
            return operand
        if (offset := _offset_in(operand)) is not None:
            return Compound("[", (Compound("+", self._place(offset)),))
        return Compound(operand.form, tuple(map(self._operand, operand.parts)))

    def rewritten(self, statement: Statement) -> list[Statement]:
        if statement is self._whole:
            return [*self._locals]
        if not isinstance(statement, Instruction):
            return [statement]
        if statement.operands in ((_LOCAL, Name(self._whole.name)), (_GENERIC, _LOCAL)):
            return []
        if (start := _start_taken(statement)) is not None:  # a local address and a generic one are alike here
            return [statement._replace(opcode="mov.u64", operands=(statement.operands[0], self._place(start)[0]))]
        return [statement._replace(operands=tuple(map(self._operand, statement.operands)))]


def with_separate_locals(function: Function) -> Function:
    declarations = [each for each in function.body if isinstance(each, Declaration)]
    whole = next((each for each in declarations if each.name.startswith("__local_depot") and each.width == 8), None)
    if whole is None:
        return function
    starts = _starts(function)
    if len(starts) == 1 or starts[0] < 0 or starts[-1] >= (whole.size or 0):
        return function
    depot = _Depot(whole, starts)
    try:
        return function._replace(body=tuple(new for old in function.body for new in depot.rewritten(old)))
    except _UnknownUseError:
        return function
