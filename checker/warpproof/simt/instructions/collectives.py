"""Instructions that a warp or a block executes together."""

from collections.abc import Callable, Mapping, Set
from functools import partial
from typing import TypeAlias

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.memory.races import Ordering
from warpproof.simt.operands import Operands, write
from warpproof.simt.paths import Path
from warpproof.simt.program import ActiveMask, Barrier, Lanes, WarpOperation
from warpproof.simt.recorder import Recorder
from warpproof.simt.rendezvous import Attendance, Warp, warps_of
from warpproof.simt.scheduler import Arrival, Scheduler
from warpproof.simt.special import U32
from warpproof.simt.states import State
from warpproof.simt.target import Target

_Column: TypeAlias = dict[int, Term]  # one operand, by thread
_Results: TypeAlias = dict[int, tuple[Term, ...]]


def _finish(execute: Callable[[dict[int, Path], list[_Column]], _Results], arrivals: list[Arrival]) -> None:
    """Executes one instruction for all the arrivals, each with its own operands and destinations."""
    paths = {thread: path for each in arrivals for thread, path in each.state.group.paths.items()}
    columns = [
        {thread: at(each.operands[place], thread) for each in arrivals for thread in each.state.group.paths}
        for place in range(len(arrivals[0].operands))
    ]
    results = execute(paths, columns)
    for each in arrivals:
        for place, destination in enumerate(each.destinations):
            write(destination, each.state, per_thread({t: results[t][place] for t in each.state.group.paths}))


class Collectives:
    def __init__(
        self,
        target: Target,
        threads: int,
        operands: Operands,
        ordering: Ordering,
        recorder: Recorder,
        scheduler: Scheduler,
        attendance: Attendance,
        diverged: Set[int],
    ) -> None:
        self._target, self._threads, self._diverged = target, threads, diverged
        self._operands, self._ordering, self._recorder = operands, ordering, recorder
        self._scheduler, self._attendance = scheduler, attendance

    def _arrive(self, arrival: Arrival) -> bool:
        if self._scheduler.rejoins(arrival.state):
            return True
        if self._scheduler.waits(arrival):
            self._attendance.note_waiting(arrival.state.group)
            return True
        arrival.finish([arrival])
        return False

    def _named_threads(self, group: Group, masks: PerThread) -> int:
        lanes, named = self._target.lanes, 0
        for first, mask in {(thread - thread % lanes, at(masks, thread).value or 0) for thread in group.paths}:
            named |= mask << first
        return named

    def _order_warp(self, warp: Warp, members: Lanes) -> None:
        for (_mask, path), lane in warp.viewpoints().items():
            took_part = {warp.first + other: T.and_(path.term, T.bit(members[lane], other)) for other in warp.paths}
            self._ordering.barrier({thread: when for thread, when in took_part.items() if when is not FALSE})

    def _in_one_warp(
        self, instruction: WarpOperation, warp: Warp, columns: list[_Column]
    ) -> Mapping[int, tuple[Term, ...]]:
        views = {view: T.and_(view[0], warp.present(lane)) for view, lane in warp.viewpoints().items()}
        members = {lane: views[warp.masks[lane], path] for lane, path in warp.paths.items()}
        sources: list[Lanes] = [{lane: column[warp.first + lane] for lane in warp.paths} for column in columns]
        if instruction.route is not None and warp.first == 0 and list(members) == list(range(len(members))):
            routes = [instruction.route(const(U32, lane), *[each[lane] for each in sources[1:]]) for lane in members]
            tracing.record_route("lanes", instruction.name, [route[0] for route in routes])
        if instruction.orders_memory:
            self._order_warp(warp, members)
        return {} if instruction.function is None else instruction.function(members, sources)

    def warp_operation(self, instruction: WarpOperation, state: State) -> bool:
        def execute(paths: dict[int, Path], columns: list[_Column]) -> _Results:
            results: _Results = {}
            for warp in warps_of(paths, columns[-1], self._target.lanes):
                self._attendance.check_warp(warp, instruction, state.location)
                by_lane = self._in_one_warp(instruction, warp, columns[:-1])
                results |= {warp.first + lane: values for lane, values in by_lane.items()}
            return results

        operands = [self._operands.read(operand, state) for operand in (*instruction.sources, instruction.mask)]
        arrival = Arrival(
            state=state,
            name=instruction.name,
            operands=operands,
            destinations=instruction.destinations,
            needs=self._named_threads(state.group, operands[-1]),
            finish=partial(_finish, execute),
            meets_elsewhere=self._target.independent_threads,
        )
        return self._arrive(arrival)

    def active_mask(self, instruction: ActiveMask, state: State) -> None:
        """After a warp has diverged, its lanes may get here in any number of separate subsets."""
        lanes, masks = self._target.lanes, {}
        subset_sort = bits(max(lanes - 1, 1).bit_length())
        for warp in warps_of(state.group.paths, const(self._target.mask_sort, -1), lanes):
            subsets = dict.fromkeys(warp.paths, const(subset_sort, 0))
            if self._target.independent_threads and warp.first // lanes in self._diverged:
                name = "which lanes run together after diverging"
                subsets = {lane: tracing.choice("unspecified", name, subset_sort) for lane in warp.paths}
            for lane, own in subsets.items():
                together = [T.and_(warp.sees(lane, o), T.eq(subsets.get(o, own), own)) for o in range(lanes)]
                masks[warp.first + lane] = T.concat(*[T.from_bool(each, bits(1)) for each in reversed(together)])
        write(instruction.destination, state, per_thread(masks))

    def _pass_barrier(self, state: State, paths: dict[int, Path], count: int | None) -> None:
        """Checks that all of a barrier's threads are here if any is, and orders their accesses."""
        group, lanes = Group(paths), self._target.lanes
        self._attendance.check_barrier(paths)
        warps = {thread // lanes for thread in paths}
        expected = [t for t in range(self._threads) if count is None or t // lanes in warps]
        everyone = T.all_of(group.presence(thread) for thread in expected)
        if count is not None and count != len(warps) * lanes:
            # Too many warps could pair up in any way, and on some inputs there may be just enough.
            too_few = count > len(warps) * lanes
            message = f"a barrier for {count} threads is reached by {len(paths)}"
            self._recorder.dead_end(group, "barrier" if too_few else "unsupported", message, state.location)
            return
        message = "a barrier is not reached by all of its threads"
        self._recorder.require(group.anyone(), everyone, "barrier", message, state.location, None)
        if len(expected) == self._threads:
            self._ordering.block_barrier(TRUE if any(path.depth == 0 for path in paths.values()) else group.anyone())
        else:
            self._ordering.barrier({thread: path.term for thread, path in paths.items()})

    def barrier(self, instruction: Barrier, state: State) -> bool:
        identity = [instruction.number] if instruction.count is None else [instruction.number, instruction.count]
        predicate = [] if instruction.predicate is None else [instruction.predicate]
        operands = [self._operands.read(operand, state) for operand in identity + predicate]

        def execute(paths: dict[int, Path], columns: list[_Column]) -> _Results:
            barriers: dict[tuple[int | None, ...], dict[int, Path]] = {}
            for thread, path in paths.items():
                key = tuple(column[thread].value for column in columns[: len(identity)])
                barriers.setdefault(key, {})[thread] = path
            results: _Results = {}
            for key, members in barriers.items():
                if None in key:
                    raise Unsupported("a barrier's number or thread count depends on the input")
                self._pass_barrier(state, members, None if instruction.count is None else key[1])
                if instruction.reduce is not None:
                    results |= dict.fromkeys(members, (instruction.reduce([columns[-1][t] for t in members]),))
            return results

        needs = (1 << self._threads) - 1
        if instruction.count is not None:
            rows = state.group.rows(operands[:2])
            if all(rows.count(row) >= (row[1].value or 0) for row in set(rows)):
                needs = 0
        arrival = Arrival(
            state=state,
            name=instruction.name,
            operands=operands,
            destinations=instruction.destinations,
            needs=needs,
            finish=partial(_finish, execute),
            meets_elsewhere=instruction.count is not None or not instruction.aligned,
        )
        return self._arrive(arrival)
