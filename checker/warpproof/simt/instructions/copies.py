"""Asynchronous copies. Each moves its bytes at once, but as an agent of its own that no thread hears of until it waits.

Until then every conflicting access races with it, so it does not matter when the bytes really move.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from gpuspec.terms import FALSE, TRUE, Op, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.simt import program as ir
from warpproof.simt.accesses import is_multiple
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.instructions.transfers import Transfers
from warpproof.simt.memory.history import Request
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.operands import Operands
from warpproof.simt.paths import Path
from warpproof.simt.recorder import Recorder
from warpproof.simt.special import U32
from warpproof.simt.states import State
from warpproof.simt.target import Target

_BULK_UNIT = 16


@dataclass(eq=False)
class _Batch:
    """Copies of one thread that complete together."""

    agent: int
    paths: set[Path] = field(default_factory=set)  # on which it has any
    commits: list[Path] = field(default_factory=list)  # that have come since
    is_open: bool = True


class _Queue:
    """Each thread's copies of one kind that it may not have waited for yet."""

    def __init__(self, ordering: Ordering) -> None:
        self._ordering = ordering
        self._batches: dict[int, list[_Batch]] = defaultdict(list)
        self.completed: dict[int, list[int]] = defaultdict(list)  # the agents of the others

    def join(self, group: Group) -> dict[int, int]:
        """The agent of a copy that each thread starts now."""
        for thread, path in group.paths.items():
            batches = self._batches[thread]
            if not batches or not batches[-1].is_open:
                batches.append(_Batch(self._ordering.new_agent()))
            batches[-1].paths.add(path)
        return {thread: self._batches[thread][-1].agent for thread in group.paths}

    def close(self, group: Group) -> Iterator[tuple[_Batch, int, Path]]:
        """The batches of these threads, which later copies do not join."""
        for thread, path in group.paths.items():
            for batch in self._batches[thread]:
                batch.is_open = False
                yield batch, thread, path

    def commit(self, group: Group) -> None:
        for batch, _, path in self.close(group):
            batch.commits.append(path)

    def wait(self, group: Group, pending: int) -> None:
        completed = []
        for batch, thread, path in list(self.close(group)):
            commits = [T.from_bool(commit.given(path), U32) for commit in batch.commits]
            is_complete = T.ult(const(U32, pending), T.balanced(T.add, commits, const(U32, 0)))
            if is_complete is not FALSE:
                completed.append((batch.agent, thread, T.and_(path.term, is_complete)))
            if is_complete is TRUE and all(map(path.contains, batch.paths)):
                self._batches[thread].remove(batch)
                self.completed[thread].append(batch.agent)
        self._ordering.hand_over(completed)


def _values(count: Term) -> set[int] | None:
    if count.op is Op.ITE:
        yes, no = map(_values, count.args[1:])
        return None if yes is None or no is None else yes | no
    return None if count.value is None else {count.value}


def _moved(place: ir.Address, distance: int) -> ir.Address:
    return replace(place, displacement=place.displacement + distance)


class Copies:
    def __init__(
        self, target: Target, operands: Operands, ordering: Ordering, recorder: Recorder, transfers: Transfers
    ) -> None:
        self._target, self._operands, self._ordering = target, operands, ordering
        self._recorder, self._transfers = recorder, transfers
        self._small, self._bulk_reads, self._bulk_writes = (_Queue(ordering) for _ in range(3))
        # For each bulk copy, the agents that use shared memory.
        self._in_shared_memory: list[tuple[dict[int, int], Group, int, Location | None]] = []

    def _beyond(self, state: State, counts: PerThread, start: int) -> tuple[State | None, PerThread]:
        """The threads whose count is greater than `start`, and when."""
        whens = state.group.map(partial(T.ult, const(U32, start)), counts)
        group = state.group.branch(whens)[0]
        return None if group is None else State(group, state.frame), whens

    def _unit(self, count: Term, size: int) -> int:
        """A power of two up to `size` that divides the count."""
        values = _values(count) if count.value is not None or count.op is Op.ITE else None
        ones = [self._recorder.known(count).maybe] if values is None else values
        return min(size, *[(each | size) & -(each | size) for each in ones])

    def _read(self, copy: ir.AsyncCopy, state: State, agents: dict[int, int]) -> PerThread:
        group, size, counts = state.group, copy.size, self._operands.read(copy.source_size, state)
        fits = group.map(lambda count: T.ule(count, const(U32, size)), counts)
        message = "an asynchronous copy reads more than it writes"
        self._recorder.require_each(group, fits, "undefined", message, state.location)
        unit, pieces = min(self._unit(count, size) for count, _ in group.by_value(counts)), list[PerThread]()
        for start in range(0, size, unit):
            (readers, whens), zero = self._beyond(state, counts, start), const(bits(8 * unit), 0)
            if readers is None:
                pieces.append(zero)
                continue
            if start == 0 and unit < size:
                aligned = readers.group.map(
                    partial(is_multiple, size=size), self._transfers.pointers(copy.source, state)
                )
                message = f"an asynchronous copy of {size} bytes reads from an address that is no multiple of {size}"
                self._recorder.require_each(readers.group, aligned, "alignment", message, state.location)
            request = Request(copy.source.space, unit, False, agents=agents)
            got = self._transfers.read_whole(readers, request, _moved(copy.source, start))
            filled = {t: T.ite(at(whens, t), at(got, t), zero) if t in readers.group.paths else zero for t in agents}
            pieces.append(per_thread(filled))
        return group.map(T.concat, *reversed(pieces))

    def start(self, copy: ir.AsyncCopy, state: State) -> None:
        agents = self._small.join(state.group)
        request = Request(copy.target.space, copy.size, True, agents=agents)
        self._transfers.write_whole(state, request, copy.target, self._read(copy, state, agents))

    def commit(self, _: ir.CommitCopies, state: State) -> None:
        self._small.commit(state.group)

    def wait(self, wait: ir.WaitForCopies, state: State) -> None:
        self._small.wait(state.group, wait.pending)

    def started(self, group: Group) -> dict[int, Term]:
        """The agents of all small copies that these threads have started."""
        completed = {agent: path.term for t, path in group.paths.items() for agent in self._small.completed[t]}
        return completed | {batch.agent: path.term for batch, _, path in self._small.close(group)}

    def move_in_bulk(self, copy: ir.BulkCopy, state: State, reading: dict[int, int], writing: dict[int, int]) -> None:
        group, sizes, recorder = state.group, self._operands.read(copy.size, state), self._recorder
        most = const(U32, self._target.max_shared_bytes)
        is_whole = group.map(lambda size: T.eq(T.and_(size, const(U32, _BULK_UNIT - 1)), const(U32, 0)), sizes)
        message = f"the size of a bulk copy is no multiple of {_BULK_UNIT}"
        recorder.require_each(group, is_whole, "alignment", message, state.location)
        fits = group.map(lambda size: T.ule(size, most), sizes)
        recorder.require_each(group, fits, "bounds", "a bulk copy is larger than shared memory", state.location)
        in_shared = reading if copy.source.space == "shared" else writing
        self._in_shared_memory.append((in_shared, group, self._ordering.time, state.location))
        longest = max(size.value or recorder.known_within(part, size).high for size, part in group.by_value(sizes))
        for start in range(0, min(longest, most.value), _BULK_UNIT):
            movers = self._beyond(state, sizes, start)[0]
            if movers is None or movers.group.living() is None:
                break
            read = Request(copy.source.space, _BULK_UNIT, False, agents=reading, is_bulk=True)
            values = self._transfers.read_whole(movers, read, _moved(copy.source, start))
            write = Request(copy.target.space, _BULK_UNIT, True, agents=writing, is_bulk=True)
            self._transfers.write_whole(movers, write, _moved(copy.target, start), values)

    def start_in_bulk(self, copy: ir.BulkCopy, state: State) -> None:
        self.move_in_bulk(copy, state, self._bulk_reads.join(state.group), self._bulk_writes.join(state.group))

    def commit_bulk(self, _: ir.CommitBulkCopies, state: State) -> None:
        for queue in (self._bulk_reads, self._bulk_writes):
            queue.commit(state.group)

    def wait_for_bulk(self, wait: ir.WaitForBulkCopies, state: State) -> None:
        for queue in [self._bulk_reads] if wait.only_reads else [self._bulk_reads, self._bulk_writes]:
            queue.wait(state.group, wait.pending)

    def finish(self) -> None:
        """Once the block has ended, its shared memory is another's."""
        message = "the block may end while a bulk copy still uses its shared memory, as no thread waits for the copy"
        for agents, group, time, location in self._in_shared_memory:
            awaited = {thread: self._ordering.known_to_a_thread(agents[thread], time) for thread in group.paths}
            for thread, path in group.paths.items():
                if not path.implies(awaited[thread]):
                    self._recorder.require(path.term, awaited[thread], "race", message, location, thread)
