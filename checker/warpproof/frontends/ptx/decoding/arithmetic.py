"""Instructions that go from registers to registers. What they compute is defined in `gpuspec.ptx`."""

from typing import Literal

from gpuspec import ptx
from warpproof.frontends.ptx.decoding.operands import Names, destination, expect, sort_of
from warpproof.frontends.ptx.parsing.blocks import CARRY, Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Operand, parts
from warpproof.simt import program as ir

_ADDRESS_TYPES = ("u64", "s64", "b64", "u32", "s32", "b32")  # one within shared memory may have 32 bits


def move(operation: Operation, names: Names) -> list[ir.Instruction]:
    sort = sort_of(operation.opcode)
    target, source = expect(operation.operands, 2)
    return [ir.Move(source=names.source(source, sort), destination=destination(target, sort))]


def _compares(definition: ptx.Instruction) -> Literal["equality", "distance", "order"] | None:
    if not definition.opcode.startswith(("setp.", "sub.")) or definition.source_types[0] not in _ADDRESS_TYPES:
        return None
    if definition.writes_carry or ".sat" in definition.opcode:
        return None
    if definition.opcode.startswith("sub."):
        return "distance"
    return "equality" if definition.opcode.startswith(("setp.eq.", "setp.ne.")) else "order"


def compute(operation: Operation, names: Names) -> list[ir.Instruction]:
    ptx.instruction(operation.opcode)  # so that an unknown opcode is named as such, whatever its operands
    if not operation.operands:
        raise MalformedError("it has no operands")
    sources: list[Operand] = [part for operand in operation.operands[1:] for part in parts(operand, "{")]
    definition = ptx.instruction(operation.opcode, len(sources))
    if definition.reads_carry:
        sources.append(CARRY)
    expect(tuple(sources), len(definition.sources))
    sorts = definition.results[:-1] if definition.writes_carry else definition.results
    targets = expect(parts(operation.operands[0], "|"), 1, len(sorts))
    destinations = [
        destination(targets[place], sort, signed=definition.signed_result) if place < len(targets) else ()
        for place, sort in enumerate(sorts)
    ]
    if definition.writes_carry:
        destinations.append(destination(CARRY, CARRY.sort))
    instruction = ir.Compute(
        destinations=tuple(destinations),
        function=definition.apply,
        sources=tuple(map(names.source, sources, definition.sources)),
        compares=_compares(definition),
    )
    return [instruction]
