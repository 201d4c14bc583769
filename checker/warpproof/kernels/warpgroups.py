"""What both the analysis and a run need to know of a warpgroup's products."""

from functools import cache
from typing import NamedTuple

from warpproof.core.errors import Unsupported
from warpproof.simt import program as ir

THREADS, CHUNK_BYTES = 128, 16
ADDRESSABLE = 1 << 18  # bytes, by a descriptor
SWIZZLE_BYTES = 1 << 10  # a swizzle works on addresses, and repeats after these
ALIGNED_START = "dynamic shared memory starts at a multiple of 1024 bytes in a kernel that has no static shared memory"
_MAX_AGE = 16


def relies_on_start(alignment: int, *, is_alone: bool) -> bool:
    """Whether it takes `ALIGNED_START` to know that a swizzle does the same to an offset as to its address."""
    if alignment < SWIZZLE_BYTES and not is_alone:
        raise Unsupported(f"a wgmma has a model only for shared memory that is aligned to {SWIZZLE_BYTES} bytes")
    return alignment < SWIZZLE_BYTES


class _Registers(NamedTuple):
    """On any path to one instruction."""

    busy: frozenset[tuple[ir.Register, int, bool]]  # with the commits since a product took it, and if it writes it
    unfenced: frozenset[ir.Register | None]  # written since the last fence; None before the first


def _after_step(step: ir.WarpgroupStep, state: _Registers) -> _Registers:
    if step.kind == "fence":
        return state._replace(unfenced=frozenset())
    if step.kind == "commit":
        return state._replace(busy=frozenset((r, min(age + 1, _MAX_AGE), w) for r, age, w in state.busy))
    return state._replace(busy=frozenset(each for each in state.busy if each[1] <= step.pending))


def _after(instruction: ir.Instruction, state: _Registers, taken: set[ir.Register]) -> tuple[_Registers, str | None]:
    (busy, unfenced), (reads, writes) = state, instruction.reads_and_writes()
    if isinstance(instruction, ir.WarpgroupStep):
        return _after_step(instruction, state), None
    if isinstance(instruction, ir.Move):  # the assembler makes these one register, or else waits itself
        moved = {(target, age, w) for r, age, w in busy if r in reads for target in writes}
        stale = unfenced - writes if unfenced.isdisjoint(reads) else unfenced | writes
        return _Registers(frozenset(each for each in busy if each[0] not in writes) | moved, stale), None
    is_product, fault = isinstance(instruction, ir.WarpgroupProduct), None
    if any((r in writes and not (is_product and w)) or (w and r in reads - writes) for r, _, w in busy):
        fault = "a register of a wgmma may be used before the wgmma is waited for"
    if not isinstance(instruction, ir.WarpgroupProduct):
        return _Registers(busy, unfenced | (writes & taken)), fault
    held = writes | {each for each in instruction.fragments if isinstance(each, ir.Register)}
    if None in unfenced or not unfenced.isdisjoint(held):
        fault = "a wgmma may start with no wgmma.fence since its registers were written"
    return _Registers(busy | {(register, 0, register in writes) for register in held}, unfenced), fault


def _taken(routine: ir.Routine) -> set[ir.Register]:
    """The registers that products use, and those that are moved to them."""
    found = {r for each in routine.code if isinstance(each, ir.WarpgroupProduct) for r in each.reads_and_writes()[0]}
    moves = [each.reads_and_writes() for each in routine.code if isinstance(each, ir.Move)] if found else []
    while more := {r for reads, writes in moves if not found.isdisjoint(writes) for r in reads} - found:
        found |= more
    return found


@cache
def register_hazards(routine: ir.Routine) -> dict[ir.Instruction, str]:
    """The instructions that, on some path, touch a product's registers at a time when they may not."""
    if not (taken := _taken(routine)):
        return {}
    states, pending = {routine.entry: _Registers(frozenset(), frozenset([None]))}, {routine.entry}
    hazards = {}
    while pending:
        pending.remove(counter := min(pending))
        instruction, targets = routine.code[counter], [counter + 1]
        state, fault = _after(instruction, states[counter], taken)
        if fault is not None:
            hazards[instruction] = fault
        if isinstance(instruction, ir.Jump | ir.Branch):
            targets = (
                [instruction.target] if isinstance(instruction, ir.Jump) else [instruction.taken, instruction.otherwise]
            )
        for target in [] if isinstance(instruction, ir.Return | ir.Exit | ir.Fail) else targets:
            old = states.get(target)
            joined = state if old is None else _Registers(old.busy | state.busy, old.unfenced | state.unfenced)
            if joined != old and target < len(routine.code):
                states[target] = joined
                pending.add(target)
    return hazards
