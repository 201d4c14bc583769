"""Instructions that the lanes of a warp execute together."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from gpuspec import tracing
from gpuspec.terms import FALSE, Term, bits, const
from gpuspec.terms import build as T
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.operands import Operands, write
from warpproof.simt.paths import Path
from warpproof.simt.program import ActiveMask, Lanes, WarpOperation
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
        operands: Operands,
        ordering: Ordering,
        scheduler: Scheduler,
        attendance: Attendance,
        diverged: Callable[[int], Term],
    ) -> None:
        self._target, self._diverged = target, diverged
        self._operands, self._ordering = operands, ordering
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
            if self._target.independent_threads and (diverged := self._diverged(warp.first)) is not FALSE:
                name = "which lanes run together after diverging"
                subsets = {
                    n: T.ite(diverged, tracing.nondeterministic("unspecified", name, subset_sort), s)
                    for n, s in subsets.items()
                }
            for lane, own in subsets.items():
                together = [T.and_(warp.sees(lane, o), T.eq(subsets.get(o, own), own)) for o in range(lanes)]
                masks[warp.first + lane] = T.concat(*[T.from_bool(each, bits(1)) for each in reversed(together)])
        write(instruction.destination, state, per_thread(masks))
