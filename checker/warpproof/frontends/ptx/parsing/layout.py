"""Orders a function's blocks so that always running the earliest thread makes diverged threads rejoin."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from warpproof.core.results import Location
from warpproof.frontends.ptx.parsing.blocks import CARRY, Block, Operation, basic_blocks, never_returns
from warpproof.frontends.ptx.parsing.frames import with_separate_locals
from warpproof.frontends.ptx.parsing.syntax import Compound, Declaration, Function, Operand, Register

_NO_DESTINATION = ("bra", "warpproof", "nanosleep", "call", "bar", "barrier")


@dataclass(frozen=True, eq=False)
class Routine:
    """Besides PTX's own, the code has `jump TO`, `bra TO, ELSE, CONDITION...`, `loop.enter ID` and `loop.turn ID`."""

    name: str
    results: tuple[Declaration, ...]
    parameters: tuple[Declaration, ...]
    code: tuple[Operation, ...]
    entry: int
    live: dict[int, int]  # at the start of each block, a bit for each register that may yet be read


def _reverse_postorder(entry: Block) -> list[Block]:
    def ahead(block: Block) -> Iterator[Block]:
        return iter(block.successors)

    order, seen, stack = [], {entry}, [(entry, ahead(entry))]
    while stack:
        following = next((block for block in stack[-1][1] if block not in seen), None)
        if following is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, ahead(following)))
    return order[::-1]


def _predecessors(blocks: list[Block]) -> dict[Block, list[Block]]:
    before = defaultdict(list)
    for block in blocks:
        for successor in block.successors:
            before[successor].append(block)
    return before


def _fuse_chains(entry: Block) -> None:
    """Unoptimised code is mostly blocks that just jump to the next."""
    blocks = _reverse_postorder(entry)
    before = _predecessors(blocks)
    for block in blocks:
        while len(block.successors) == 1 and len(before[only := block.successors[0]]) == 1:
            block.operations += only.operations
            block.successors, only.successors = only.successors, []


def _ordered(entry: Block) -> list[Block]:
    """Each loop's blocks lie together, after a block that enters it and before one that starts its next turn."""
    blocks = _reverse_postorder(entry)
    rank = {block: i for i, block in enumerate(blocks)}
    before = _predecessors(blocks)
    loops: dict[Block, tuple[float, ...]] = defaultdict(tuple)
    keys: dict[Block, tuple[float, ...]] = {}
    detours = []
    for header in blocks:
        pending = [block for block in before[header] if rank[block] >= rank[header]]
        if not pending:
            continue
        body = {header}
        while pending:
            if (block := pending.pop()) not in body and rank[block] > rank[header]:
                body.add(block)
                pending += before[block]
        for block in body:
            loops[block] += (rank[header],)
        places = (operation.location for block in sorted(body, key=rank.__getitem__) for operation in block.operations)
        turn = Block([Operation("loop.turn", (rank[header],), next(filter(None, places), None))], [header])
        enter = Block([Operation("loop.enter", (rank[header],))], [header])
        keys[enter], keys[turn] = (*loops[header], -1), (*loops[header], inf)
        detours += [(block, header, turn if block in body else enter) for block in before[header]]
    # Blocks that can only fail come first: once they are dealt with, the other threads' paths are simple again.
    doomed: set[Block] = set()
    for block in reversed(blocks):
        fails = any(map(never_returns, block.operations[-1:]))
        if fails or (block.successors and doomed.issuperset(block.successors)):
            doomed.add(block)
        keys[block] = (-1, rank[block]) if block in doomed else (*loops[block], rank[block])
    for block, header, detour in detours:
        block.successors = [detour if successor is header else successor for successor in block.successors]
    return sorted(keys, key=keys.__getitem__)


def _registers(operand: Operand) -> int:
    if isinstance(operand, Compound):
        found = 0
        for part in operand.parts:
            found |= _registers(part)
        return found
    return 1 << operand.number if isinstance(operand, Register) else 0


def _reads_and_writes(block: Block) -> tuple[int, int]:
    reads, writes = 1 << CARRY.number, 0
    for opcode, operands, _ in block.operations:
        first = operands[0] if operands else 0
        is_address = isinstance(first, Compound) and first.form == "["
        has_result = not is_address and (opcode.partition(".")[0] not in _NO_DESTINATION or ".red" in opcode)
        reads |= _registers(Compound("", operands[has_result:])) & ~writes
        writes |= _registers(first) if has_result else 0
    return reads, writes


def _liveness(blocks: list[Block]) -> dict[Block, int]:
    effects = {block: _reads_and_writes(block) for block in blocks}
    live = dict.fromkeys(blocks, 0)
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            reads, writes = effects[block]
            for successor in block.successors:
                reads |= live[successor] & ~writes
            changed |= reads != live[block]
            live[block] = reads
    return live


def lay_out(function: Function, files: dict[int, str], start: Location) -> Routine:
    entry = basic_blocks(with_separate_locals(function), files, start)
    _fuse_chains(entry)
    blocks = _ordered(entry)
    starts, length = {}, 0
    for block in blocks:
        starts[block] = length
        length += len(block.operations) + (len(block.successors) == 1)
    code: list[Operation] = []
    for block in blocks:
        code += block.operations
        targets = tuple(starts[successor] for successor in block.successors)
        if len(targets) == 1:
            code.append(Operation("jump", targets))
        elif targets:
            code[-1] = code[-1]._replace(operands=targets + code[-1].operands)
    live = {starts[block]: registers for block, registers in _liveness(blocks).items()}
    return Routine(function.name, function.results, function.parameters, tuple(code), starts[entry], live)
