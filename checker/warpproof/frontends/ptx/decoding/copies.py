"""Asynchronous copies from global to shared memory, and their groups."""

from gpuspec.terms import BOOL, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.decoding.operands import U32, Names, expect
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Compound, Operand, Register
from warpproof.simt import program as ir

_SIZES = {"ca": (4, 8, 16), "cg": (16,)}


def _source_size(operand: Operand, size: int, names: Names) -> ir.Operand:
    """It is a number of bytes, or a predicate that says to read none."""
    if (isinstance(operand, Register) and operand.sort is BOOL) or (
        isinstance(operand, Compound) and operand.form == "!"
    ):
        return ir.Apply(T.ite, (names.source(operand, BOOL), const(U32, 0), const(U32, size)))
    return names.source(operand, U32)


def copy(operation: Operation, names: Names) -> list[ir.Instruction]:
    opcode, operands = operation.opcode, operation.operands
    match [word for word in opcode.split(".")[1:] if not word.startswith("L2::")]:
        case ["async", "commit_group"]:
            return [ir.CommitCopies(name=opcode)]
        case ["async", "wait_all"]:
            return [ir.CommitCopies(name=opcode), ir.WaitForCopies(name=opcode, pending=0)]
        case ["async", "wait_group"]:
            if not isinstance(pending := expect(operands, 1)[0], int) or pending < 0:
                raise MalformedError("its operand is no count")
            return [ir.WaitForCopies(name=opcode, pending=pending)]
        case ["async", "ca" | "cg" as cache, "shared" | "shared::cta", "global"]:
            target, source, size, *rest = expect(operands[:-1] if "L2::cache_hint" in opcode else operands, 3, 4)
            if not isinstance(size, int) or size not in _SIZES[cache]:
                raise MalformedError(f"it copies {' or '.join(map(str, _SIZES[cache]))} bytes")
            instruction = ir.AsyncCopy(
                name=opcode,
                target=names.address(target, "shared"),
                source=names.address(source, "global"),
                size=size,
                source_size=_source_size(rest[0], size, names) if rest else const(U32, size),
            )
            return [instruction]
    raise Unsupported(f"there is no model of {opcode}")
