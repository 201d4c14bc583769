"""Barriers in shared memory. A block's own address there is also one in its cluster's, and nothing makes any other."""

from gpuspec.terms import BOOL, const
from warpproof.core.errors import Unsupported
from warpproof.frontends.ptx.decoding.operands import U32, U64, Names, destination, expect
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.syntax import Operand
from warpproof.simt import program as ir

_SHARED = {"shared", "shared::cta", "shared::cluster"}
_SAID_ELSEWHERE = {"b64", "cta", "cluster", "release", "acquire", "relaxed", *_SHARED}


def mbarrier(operation: Operation, names: Names) -> list[ir.Instruction]:
    name, operands = operation.opcode, operation.operands
    words = name.split(".")[1:]

    def place(operand: Operand) -> ir.Address:
        return names.address(operand, "shared" if _SHARED & set(words) else None)

    def arrival(target: Operand, address: Operand, count: ir.Operand) -> ir.Instruction:
        return ir.ArriveOnBarrier(
            name=name,
            destination=destination(target, U64),
            address=place(address),
            count=count,
            relaxed="relaxed" in words,
            drops="arrive_drop" in words,
            must_not_complete="noComplete" in words,
        )

    match [word for word in words if word not in _SAID_ELSEWHERE]:
        case ["init"]:
            address, count = expect(operands, 2)
            return [ir.InitialiseBarrier(name=name, address=place(address), count=names.source(count, U32))]
        case ["inval"]:
            return [ir.InitialiseBarrier(name=name, address=place(expect(operands, 1)[0]), count=None)]
        case ["expect_tx" | "complete_tx" as verb]:
            (address, size), kind = expect(operands, 2), ir.ExpectBytes if verb == "expect_tx" else ir.CompleteBytes
            return [kind(name=name, address=place(address), size=names.source(size, U32))]
        case ["arrive" | "arrive_drop"] | ["arrive" | "arrive_drop", "noComplete"]:
            target, address, *counts = expect(operands, 2, 3)
            return [arrival(target, address, names.source(counts[0], U32) if counts else const(U32, 1))]
        case ["arrive" | "arrive_drop", "expect_tx"]:
            target, address, size = expect(operands, 3)
            expected = ir.ExpectBytes(name=name, address=place(address), size=names.source(size, U32))
            return [expected, arrival(target, address, const(U32, 1))]
        case ["test_wait" | "try_wait"] | ["test_wait" | "try_wait", "parity"]:
            target, address, phase = expect(operands, 3, 4)[:3]
            test = ir.TestPhase(
                name=name,
                destination=destination(target, BOOL),
                address=place(address),
                phase=names.source(phase, U32 if "parity" in words else U64),
                by_parity="parity" in words,
                relaxed="relaxed" in words,
            )
            return [test]
        case ["pending_count"]:
            count_then = ir.Unpredictable("how many arrivals an mbarrier lacked", U32)
            return [ir.Move(destination=destination(expect(operands, 2)[0], U32), source=count_then)]
    raise Unsupported(f"there is no model of {name}")
