"""Instructions that go from registers to registers. What they compute is defined in `gpuspec.ptx`."""

from typing import TYPE_CHECKING

from gpuspec import ptx
from gpuspec.terms import Term
from warpproof.frontends.ptx.parsing.blocks import CARRY, Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Operand, parts
from warpproof.simt.lockstep import Spread, State, spread
from warpproof.simt.memory.offsets import address
from warpproof.simt.operands import Step, expect, reader, sort_of, writer

if TYPE_CHECKING:
    from warpproof.simt.machine import Machine


def move(operation: Operation) -> Step:
    sort = sort_of(operation.opcode.split("."))
    target, source = expect(operation.operands, 2)
    read, write = reader(source, sort), writer(target, sort)
    return lambda machine, state: write(state, read(machine, state))


def _as_pointers(machine: "Machine", opcode: str, a: Term, b: Term) -> tuple[Term, Term]:
    """Operands with the same outcome, so that comparing pointers folds although their addresses are arbitrary."""
    if opcode.startswith(("setp.eq.", "setp.ne.")) and b.value == 0 and machine.recorder.known(a).low > 0:
        return address(1), b
    return machine.memory.without_drift(a, b)


def _apply(
    machine: "Machine", definition: ptx.Instruction, operands: tuple[Term, ...]
) -> tuple[tuple[Term, ...], bool]:
    """The results, and whether every execution on these operands gives the same."""
    key = definition.opcode, operands
    if (results := machine.results.get(key)) is not None:
        return results, True
    choices = machine.choices.count
    if definition.opcode.startswith(("setp.", "sub.")) and definition.source_types[0] in ("u64", "s64", "b64"):
        operands = (*_as_pointers(machine, definition.opcode, *operands[:2]), *operands[2:])
    results = definition.apply(*operands)
    machine.built += 1
    certain = machine.choices.count == choices or all(result.value is not None for result in results)
    if certain:
        machine.results[key] = results
    return results, certain


def _execute(machine: "Machine", state: State, definition: ptx.Instruction, operands: list[Spread]) -> list[Spread]:
    group = state.group
    same = tuple([operand for operand in operands if not isinstance(operand, dict)])
    if len(same) == len(operands):
        results, certain = _apply(machine, definition, same)
        if certain or len(group.paths) == 1:
            return list(results)
    known, opcode = machine.results, definition.opcode
    rows = [known.get((opcode, row)) or _apply(machine, definition, row)[0] for row in group.rows(operands)]
    return [spread(dict(zip(group.paths, column, strict=True))) for column in zip(*rows, strict=True)]


def compute(operation: Operation) -> Step:
    ptx.instruction(operation.opcode)  # so that an unknown opcode is named as such, whatever its operands
    if not operation.operands:
        raise MalformedError("it has no operands")
    sources: list[Operand] = [part for operand in operation.operands[1:] for part in parts(operand, "{")]
    definition = ptx.instruction(operation.opcode, len(sources))
    sources += [CARRY] * definition.reads_carry
    expect(tuple(sources), len(definition.sources))
    readers = [reader(source, sort) for source, sort in zip(sources, definition.sources, strict=True)]
    targets = expect(parts(operation.operands[0], "|"), 1, len(definition.results) - definition.writes_carry)
    signed = definition.signed_result
    writers = [
        (place, writer(target, definition.results[place], signed=signed)) for place, target in enumerate(targets)
    ]
    writers += [(-1, writer(CARRY, CARRY.sort))] * definition.writes_carry

    def step(machine: "Machine", state: State) -> None:
        results = _execute(machine, state, definition, [read(machine, state) for read in readers])
        for place, write in writers:
            write(state, results[place])

    return step
