"""Orders a function's blocks so that always running the earliest thread makes diverged threads rejoin."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import inf

from warpproof.simt.program import BasicBlock, Branch, EnterLoop, Fail, Instruction, Iterate, Jump, Routine, Variable


def _reverse_postorder(entry: BasicBlock) -> list[BasicBlock]:
    def ahead(block: BasicBlock) -> Iterator[BasicBlock]:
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


def _predecessors(blocks: list[BasicBlock]) -> dict[BasicBlock, list[BasicBlock]]:
    before = defaultdict(list)
    for block in blocks:
        for successor in block.successors:
            before[successor].append(block)
    return before


def _fuse_chains(entry: BasicBlock) -> None:
    """Unoptimised code is mostly blocks that just jump to the next."""
    blocks = _reverse_postorder(entry)
    before = _predecessors(blocks)
    for block in blocks:
        while len(block.successors) == 1 and len(before[only := block.successors[0]]) == 1:
            block.instructions += only.instructions
            block.successors, only.successors = only.successors, []


def _ordered(entry: BasicBlock) -> list[BasicBlock]:
    """Each loop's blocks lie together, after a block that enters it and before one that starts its next iteration."""
    blocks = _reverse_postorder(entry)
    rank = {block: i for i, block in enumerate(blocks)}
    before = _predecessors(blocks)
    loops: dict[BasicBlock, tuple[float, ...]] = defaultdict(tuple)
    keys: dict[BasicBlock, tuple[float, ...]] = {}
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
        places = (each.location for block in sorted(body, key=rank.__getitem__) for each in block.instructions)
        iterate = BasicBlock([Iterate(loop=rank[header], location=next(filter(None, places), None))], [header])
        enter = BasicBlock([EnterLoop(loop=rank[header])], [header])
        keys[enter], keys[iterate] = (*loops[header], -1), (*loops[header], inf)
        detours += [(block, header, iterate if block in body else enter) for block in before[header]]
    # Blocks that can only fail come first: once they are dealt with, the other threads' paths are simple again.
    doomed: set[BasicBlock] = set()
    for block in reversed(blocks):
        fails = any(isinstance(last, Fail) for last in block.instructions[-1:])
        if fails or (block.successors and doomed.issuperset(block.successors)):
            doomed.add(block)
        keys[block] = (-1, rank[block]) if block in doomed else (*loops[block], rank[block])
    for block, header, detour in detours:
        block.successors = [detour if successor is header else successor for successor in block.successors]
    return sorted(keys, key=keys.__getitem__)


def _reads_and_writes(block: BasicBlock) -> tuple[int, int]:
    """A bit for each register that the block reads before it writes it, and one for each that it writes."""
    reads = writes = 0
    for instruction in block.instructions:
        read, written = instruction.reads_and_writes()
        reads |= sum({1 << register.number for register in read}) & ~writes
        writes |= sum({1 << register.number for register in written})
    return reads, writes


def _liveness(blocks: list[BasicBlock]) -> dict[BasicBlock, int]:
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


def lay_out(
    name: str, entry: BasicBlock, parameters: tuple[Variable, ...] = (), results: tuple[Variable, ...] = ()
) -> Routine:
    """The blocks are used up."""
    _fuse_chains(entry)
    blocks = _ordered(entry)
    starts, length = {}, 0
    for block in blocks:
        starts[block] = length
        length += len(block.instructions)
        if len(block.successors) == 1:
            length += 1
    code: list[Instruction] = []
    for block in blocks:
        code += block.instructions
        targets = [starts[successor] for successor in block.successors]
        if len(targets) == 1:
            code.append(Jump(target=targets[0]))
        elif targets:
            assert isinstance(code[-1], Branch)
            code[-1] = replace(code[-1], taken=targets[0], otherwise=targets[1])
    live = {starts[block]: registers for block, registers in _liveness(blocks).items()}
    return Routine(name, results, parameters, tuple(code), starts[entry], live)
