"""Branches, calls and the ways that a thread can end."""

from gpuspec.terms import BOOL
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.cpp.sanitizer import sanitizer_failure
from warpproof.frontends.ptx.decoding.operands import U32, U64, Names
from warpproof.frontends.ptx.parsing.blocks import FAILED_ASSERTS, Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Compound, Declaration, Name, Register
from warpproof.simt import program as ir


def branch(operation: Operation, names: Names) -> list[ir.Instruction]:
    """On a predicate, or on whether a jump table's index has one value."""
    if len(operation.operands) == 1:
        return [ir.Branch(condition=names.source(operation.operands[0], BOOL))]
    return [ir.Branch(condition=ir.Apply(T.eq, tuple(names.source(each, U32) for each in operation.operands)))]


def call(operation: Operation, names: Names) -> list[ir.Instruction]:
    lists = [operand.parts for operand in operation.operands if isinstance(operand, Compound) and operand.form == "("]
    callee = next((operand for operand in operation.operands if isinstance(operand, Name | Register)), None)
    if callee is None:
        raise MalformedError("it names no function")
    given = [argument for part in lists for argument in part]
    arguments = tuple(names.variable(argument) for argument in given if isinstance(argument, Declaration))
    if callee in FAILED_ASSERTS:
        text = arguments[0] if arguments and arguments[0].size == 8 else None
        return [ir.Fail(cause="assertion", message="an assert() fails", detail=text)]
    if isinstance(callee, Name) and (failure := sanitizer_failure(callee.text)) is not None:
        return [ir.Fail(cause="undefined", message=failure)]
    if callee == Name("vprintf"):
        return []
    if len(arguments) < len(given):
        raise Unsupported("a call does not pass everything in .param variables")
    first = operation.operands[0]
    results = len(first.parts) if isinstance(first, Compound) else 0
    called = callee.text if isinstance(callee, Name) else names.source(callee, U64)
    return [ir.Call(callee=called, arguments=arguments, results=results)]


def return_(operation: Operation, names: Names) -> list[ir.Instruction]:
    return [ir.Return()]


def exit_(operation: Operation, names: Names) -> list[ir.Instruction]:
    return [ir.Exit()]


def trap(operation: Operation, names: Names) -> list[ir.Instruction]:
    return [
        ir.Fail(cause="assertion", message=f"a {'trap' if operation.opcode == 'trap' else 'breakpoint'} is reached")
    ]


def nothing(operation: Operation, names: Names) -> list[ir.Instruction]:
    return []
