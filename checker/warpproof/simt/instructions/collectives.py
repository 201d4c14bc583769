"""Instructions that the lanes of a warp execute together."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from gpuspec import tracing
from gpuspec.terms import BOOL, FALSE, Term, bits, const
from gpuspec.terms import build as T
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.instructions.transfers import Transfers
from warpproof.simt.memory.history import Request
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.operands import Operands, write
from warpproof.simt.paths import Path
from warpproof.simt.program import ActiveMask, FromFirstLane, Lanes, MatrixOperation, MatrixTransfer, WarpOperation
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
        transfers: Transfers,
        diverged: Callable[[int], Term],
    ) -> None:
        self._target, self._transfers, self._diverged = target, transfers, diverged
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

    def _order_warp(self, warp: Warp, members: Lanes, *, orders_memory: bool) -> None:
        for (_mask, path), lane in warp.viewpoints().items():
            took_part = {warp.first + other: T.and_(path.term, T.bit(members[lane], other)) for other in warp.paths}
            took_part = {thread: when for thread, when in took_part.items() if when is not FALSE}
            if orders_memory:
                self._ordering.barrier(took_part)
            else:
                self._ordering.tell(took_part, took_part, orders_memory=False)

    def _in_one_warp(
        self, instruction: WarpOperation, warp: Warp, columns: list[_Column]
    ) -> Mapping[int, tuple[Term, ...]]:
        views = {view: T.and_(view[0], warp.present(lane)) for view, lane in warp.viewpoints().items()}
        members = {lane: views[warp.masks[lane], path] for lane, path in warp.paths.items()}
        sources: list[Lanes] = [{lane: column[warp.first + lane] for lane in warp.paths} for column in columns]
        is_drawn = warp.first == 0 and not isinstance(instruction, FromFirstLane)
        if instruction.route is not None and is_drawn and list(members) == list(range(len(members))):
            routes = [instruction.route(const(U32, lane), *[each[lane] for each in sources[1:]]) for lane in members]
            tracing.record_route("lanes", instruction.name, [route[0] for route in routes])
        if instruction.orders_memory or self._ordering.follows_progress:
            self._order_warp(warp, members, orders_memory=instruction.orders_memory)
        if isinstance(instruction, MatrixOperation) and len(warp.paths) < warp.size:  # which has failed
            sources = [dict.fromkeys(range(warp.size), each[min(warp.paths)]) | dict(each) for each in sources]
        return {} if instruction.function is None else instruction.function(members, sources)

    def _execute(
        self, instruction: WarpOperation, state: State, paths: dict[int, Path], columns: list[_Column]
    ) -> _Results:
        results: _Results = {}
        for warp in warps_of(paths, columns[-1], self._target.lanes):
            self._attendance.check_warp(warp, instruction, state.location)
            by_lane = self._in_one_warp(instruction, warp, columns[:-1])
            results |= {warp.first + lane: values for lane, values in by_lane.items() if lane in warp.paths}
        return results

    def warp_operation(self, instruction: WarpOperation, state: State) -> bool:
        finish = partial(_finish, partial(self._execute, instruction, state))
        if isinstance(instruction, MatrixTransfer):
            finish = partial(self._move_rows, instruction)
        operands = [self._operands.read(operand, state) for operand in (*instruction.sources, instruction.mask)]
        arrival = Arrival(
            state=state,
            name=instruction.name,
            operands=operands,
            destinations=instruction.destinations,
            needs=self._named_threads(state.group, operands[-1]),
            finish=finish,
            meets_elsewhere=self._target.independent_threads and not isinstance(instruction, MatrixOperation),
        )
        return self._arrive(arrival)

    def _with_rows(self, transfer: MatrixTransfer, state: State) -> State | None:
        group = state.group.branch({t: const(BOOL, t % self._target.lanes < transfer.rows) for t in state.group.paths})[
            0
        ]
        return None if group is None else State(group, state.frame)

    def _move_rows(self, transfer: MatrixTransfer, arrivals: list[Arrival]) -> None:
        """A row counts as accessed by the lane that gives its address."""
        (arrival,), request = arrivals, Request("shared", transfer.row_size, transfer.kind == "write")
        state, nothing = arrival.state, const(bits(8 * transfer.row_size), 0)
        owners, sources = self._with_rows(transfer, state), arrival.operands[:-1]
        if transfer.kind == "read":
            rows = nothing if owners is None else self._transfers.read_whole(owners, request, transfer.address)
            sources = [{t: at(rows, t) if owners and t in owners.group.paths else nothing for t in state.group.paths}]
        columns = [{t: at(each, t) for t in state.group.paths} for each in (*sources, arrival.operands[-1])]
        results = self._execute(transfer, state, state.group.paths, columns)
        for place, destination in enumerate(transfer.destinations):
            write(destination, state, per_thread({t: results[t][place] for t in state.group.paths}))
        if transfer.kind == "write" and owners is not None:
            values = {thread: results[thread][0] for thread in owners.group.paths}
            self._transfers.write_whole(owners, request, transfer.address, values)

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
            self._attendance.note_active_masks(warp.first, masks)
        write(instruction.destination, state, per_thread(masks))
