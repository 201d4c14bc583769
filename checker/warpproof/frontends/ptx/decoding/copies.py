"""Asynchronous copies between global and shared memory, and their groups."""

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


def _pending(operands: tuple[Operand, ...]) -> int:
    if not isinstance(pending := expect(operands, 1)[0], int) or pending < 0:
        raise MalformedError("its operand is no count")
    return pending


def _bulk(operation: Operation, words: list[str], names: Names) -> list[ir.Instruction]:
    """A block's own address in shared memory is also one in its cluster's, and nothing here makes any other."""
    opcode = operation.opcode
    operands = operation.operands[:-1] if "L2::cache_hint" in opcode else operation.operands
    match words:
        case ["commit_group"]:
            return [ir.CommitBulkCopies(name=opcode)]
        case ["wait_group"] | ["wait_group", "read"]:
            return [ir.WaitForBulkCopies(name=opcode, pending=_pending(operands), only_reads="read" in words)]
        case ["prefetch", "L2", "global"]:
            return []
        case ["shared::cta" | "shared::cluster", "global", "mbarrier::complete_tx::bytes"]:
            target, source, size, barrier = expect(operands, 4)
            places = names.address(target, "shared"), names.address(source, "global"), names.address(barrier, "shared")
            return [
                ir.BulkCopy(
                    name=opcode, target=places[0], source=places[1], size=names.source(size, U32), barrier=places[2]
                )
            ]
        case ["global", "shared::cta", "bulk_group"]:
            target, source, size = expect(operands, 3)
            to, from_ = names.address(target, "global"), names.address(source, "shared")
            return [ir.BulkCopy(name=opcode, target=to, source=from_, size=names.source(size, U32))]
    raise Unsupported(f"there is no model of {opcode}")


def copy(operation: Operation, names: Names) -> list[ir.Instruction]:
    opcode, operands = operation.opcode, operation.operands
    match [word for word in opcode.split(".")[1:] if not word.startswith("L2::")]:
        case ["async", "commit_group"]:
            return [ir.CommitCopies(name=opcode)]
        case ["async", "wait_all"]:
            return [ir.CommitCopies(name=opcode), ir.WaitForCopies(name=opcode, pending=0)]
        case ["async", "wait_group"]:
            return [ir.WaitForCopies(name=opcode, pending=_pending(operands))]
        case ["async", "bulk", *words]:
            return _bulk(operation, words, names)
        case ["async", "mbarrier", "arrive", *words] if set(words) <= {"noinc", "shared", "shared::cta", "b64"}:
            place = names.address(expect(operands, 1)[0], "shared" if ".shared" in opcode else None)
            return [ir.ArriveAfterCopies(name=opcode, address=place, counts="noinc" in words)]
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
