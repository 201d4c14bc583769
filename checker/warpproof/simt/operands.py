"""Reading and writing an instruction's operands. Each is decoded once, into a function."""

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from gpuspec.terms import BOOL, F32, F64, Sort, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Compound, Declaration, Name, Operand, Real, Register, type_width
from warpproof.simt.lockstep import Spread, State

if TYPE_CHECKING:
    from warpproof.simt.machine import Machine

Reader: TypeAlias = Callable[["Machine", State], Spread]
Writer: TypeAlias = Callable[[State, Spread], None]
# Executes one operation. It returns True if it has moved the state or put it aside; else the next one follows.
Step: TypeAlias = Callable[["Machine", State], bool | None]


def sort_of(words: list[str]) -> Sort:
    """The sort of the type that ends an opcode."""
    width = next(filter(None, map(type_width, reversed(words))), None)
    if width is None:
        raise Unsupported(f"there is no model of {'.'.join(words)}")
    return BOOL if width == 1 else bits(width)


def literal(operand: Operand, sort: Sort) -> Term:
    if isinstance(operand, int):
        return const(sort, operand != 0 if sort is BOOL else operand)
    if isinstance(operand, Real) and operand.width == sort.width:
        return const(sort, operand.bits)
    if isinstance(operand, Real) and sort.width in (32, 64):
        (value,) = struct.unpack(">f" if operand.width == 32 else ">d", operand.bits.to_bytes(operand.width // 8))
        return T.to_bits(T.fconvert(F32 if sort.width == 32 else F64, const(F64, value)), const(sort, 0))
    raise MalformedError("an operand has the wrong form")


def _register_reader(register: Register, sort: Sort) -> Reader:
    number, width = register.number, sort.width

    def read(_: "Machine", state: State) -> Spread:
        registers = state.frame.registers
        if number not in registers:
            registers[number] = state.group.fresh("an uninitialised variable", register.sort)
        return registers[number]

    if register.sort is sort:
        return read
    if BOOL in (sort, register.sort) or register.sort.width < width:
        raise MalformedError(f"{register.name} has the wrong type")
    return lambda machine, state: state.group.map(lambda x: T.extract(x, 0, width), read(machine, state))


def reader(operand: Operand, sort: Sort) -> Reader:
    """A register wider than `sort` is truncated."""
    match operand:
        case Register():
            return _register_reader(operand, sort)
        case Name() | Declaration():
            return lambda machine, state: state.group.map(
                lambda value: value if sort is value.sort else T.resize(value, sort.width),
                machine.value_of(operand, state),
            )
        case Compound("(", (inner,)):
            return reader(inner, sort)
        case Compound("!", (inner,)) if sort is BOOL:
            return _combined(T.not_, [reader(inner, sort)])
        case Compound("+", (a, b)) if sort is not BOOL:
            return _combined(T.add, [reader(a, sort), reader(b, sort)])
        case Compound("{", elements) if elements and sort.width % (8 * len(elements)) == 0:
            return _combined(T.concat, [reader(part, bits(sort.width // len(elements))) for part in reversed(elements)])
    value = literal(operand, sort)
    return lambda machine, state: value


def _combined(function: Callable[..., Term], readers: list[Reader]) -> Reader:
    return lambda machine, state: state.group.map(function, *[read(machine, state) for read in readers])


def _unpacker(elements: tuple[Operand, ...], sort: Sort) -> Writer:
    width = sort.width // len(elements)
    writers = [writer(element, bits(width)) for element in elements]

    def write(state: State, values: Spread) -> None:
        for place, write_one in enumerate(writers):
            write_one(state, state.group.map(lambda x, low=place * width: T.extract(x, low, width), values))

    return write


def writer(operand: Operand, sort: Sort, *, signed: bool = False) -> Writer:
    """A register wider than `sort` is filled by extension."""
    if operand == Name("_"):
        return lambda state, values: None
    if (
        isinstance(operand, Compound)
        and operand.form == "{"
        and operand.parts
        and sort.width % (8 * len(operand.parts)) == 0
    ):
        return _unpacker(operand.parts, sort)
    if isinstance(operand, Name):
        raise Unsupported(f"{operand.text} is not a scalar register that has been declared")
    if not isinstance(operand, Register):
        raise MalformedError("a result does not go to a register")
    number, width = operand.number, operand.sort.width

    def write(state: State, values: Spread) -> None:
        state.frame.registers[number] = values

    if operand.sort is sort:
        return write
    if BOOL in (sort, operand.sort) or width < sort.width:
        raise MalformedError(f"{operand.name} has the wrong type")
    return lambda state, values: write(state, state.group.map(lambda x: T.resize(x, width, signed=signed), values))


def expect(operands: tuple[Operand, ...], *counts: int) -> tuple[Operand, ...]:
    if len(operands) not in counts:
        raise MalformedError(f"{len(operands)} operands are given, not {' or '.join(map(str, counts))}")
    return operands
