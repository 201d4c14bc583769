"""One block: each thread runs until it waits, and those that wait for each other then go on together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import prod

from gpuspec.terms import Term, const
from warpproof.kernels.concrete.faults import Fault, Inconclusive
from warpproof.kernels.concrete.products import multiply_in_warp
from warpproof.kernels.concrete.thread import Thread, Wait
from warpproof.kernels.concrete.world import World
from warpproof.simt.program import ActiveMask, Barrier, BarrierArrival, MatrixOperation, MatrixProduct, WarpOperation


def _label(wait: Wait) -> str:
    return wait.instruction.label if isinstance(wait.instruction, WarpOperation) else "barrier"


class _Block:
    def __init__(self, world: World, index: tuple[int, ...], first: Sequence[int]) -> None:
        self._world, self._index, self._first = world, index, first
        self._threads: dict[int, Thread] = {}
        self._waiting: dict[int, Wait] = {}
        self._count = prod(world.shape)

    def _resume(self, number: int, results: list[Term] | None) -> None:
        thread = self._world.running = self._threads[number]
        self._waiting.pop(number, None)
        try:
            self._waiting[number] = thread.steps.send(results)  # type: ignore[arg-type]
        except StopIteration:
            return

    def _missing(self, waiter: int, absent: int) -> Fault:
        message = f"a {_label(self._waiting[waiter])} is not reached by all of its threads"
        other = self._threads[absent].described("is elsewhere")
        return self._threads[waiter].fault("barrier", message, "waits", others=[other])

    def _check_absent(self, members: list[int], needed: Sequence[int]) -> None:
        """A thread that is needed may have exited instead, but may not have gone past and done more."""
        waiter = self._threads[members[0]]
        for absent in (self._threads[number] for number in needed if number not in self._waiting):
            if absent.last_access > max(waiter.position, waiter.last_iteration) and absent.phase == waiter.phase:
                raise self._missing(members[0], absent.number)

    def _resume_all(self, members: list[int], results: dict[int, list[Term]]) -> None:
        for number in members:
            self._threads[number].last_iteration = ()
        for number in members:
            self._resume(number, results.get(number, []))

    def _named(self, number: int) -> list[int]:
        lanes, thread = self._world.target.lanes, self._threads[number]
        self._world.running = thread
        mask = self._world.doubts.number(self._waiting[number].operands[-1], "decides a member mask")
        first = number - number % lanes
        named = [each for each in range(first, min(first + lanes, self._count)) if mask >> each - first & 1]
        if number not in named:
            raise thread.fault(
                "barrier", f"a lane calls {_label(self._waiting[number])} but is not in its own member mask"
            )
        return named

    def _run_warp_operation(self, instruction: WarpOperation, members: list[int], named: list[int]) -> None:
        world, lanes = self._world, self._world.target.lanes
        present = const(world.target.mask_sort, sum(1 << number % lanes for number in members))
        if isinstance(instruction, MatrixOperation):
            if len(named) < lanes:
                raise self._threads[members[0]].fault("barrier", f"a {instruction.label} needs a whole warp")
            for number in named:
                if number not in members or self._waiting[number].instruction is not instruction:
                    raise self._missing(members[0], number)
        places = range(len(self._waiting[members[0]].operands) - 1)
        sources = [{number % lanes: self._waiting[number].operands[place] for number in members} for place in places]
        found: Mapping[int, tuple[Term, ...]] = {}
        if isinstance(instruction, MatrixProduct):
            found = multiply_in_warp(world, instruction, sources)
        elif instruction.function is not None:
            found = instruction.function(dict.fromkeys(sources[0] if sources else (), present), list(sources))
        if instruction.orders_memory and self._waiting[members[0]].operands[-1].value == present.sort.mask:
            for number in members:
                self._threads[number].warp_phase += 1
        elif instruction.orders_memory:
            world.has_other_ordering = True
        self._check_absent(members, named)
        self._resume_all(members, {n: list(map(world.doubts.settled, found.get(n % lanes, ()))) for n in members})

    def _advance_warps(self) -> bool:
        """Whether any warp operation was complete."""
        groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for number, (instruction, operands) in self._waiting.items():
            if isinstance(instruction, WarpOperation):
                groups[number // self._world.target.lanes, instruction.name, operands[-1]].append(number)
        advanced = False
        for members in groups.values():
            named, instruction = self._named(members[0]), self._waiting[members[0]].instruction
            if sorted(members) == [number for number in named if number in self._waiting]:
                assert isinstance(instruction, WarpOperation)
                self._run_warp_operation(instruction, members, named)
                advanced = True
            elif outside := [number for number in members if number not in named]:
                self._named(outside[0])
        return advanced

    def _find_active_lanes(self) -> bool:
        """In lock step, a warp's earliest lanes go on. Whether any warp's were waiting to know who they are."""
        target, advanced = self._world.target, False
        for first in () if target.independent_threads else range(0, self._count, target.lanes):
            times = {n: self._threads[n].frame.time for n in range(first, first + target.lanes) if n in self._waiting}
            asking = [number for number in times if isinstance(self._waiting[number].instruction, ActiveMask)]
            if asking:
                earliest = min(times.values())
                members = [number for number in asking if times[number] == earliest]
                if not members:
                    raise Inconclusive("a barrier for part of a wave is not followed")
                mask = const(target.mask_sort, sum(1 << number - first for number in members))
                for number in members:
                    self._resume(number, [mask])
                advanced = True
        return advanced

    def _pass_barrier(self) -> None:
        """No warp operation can go on, so all that wait must be at one barrier."""
        first, (instruction, operands) = next(iter(self._waiting.items()))
        for number, wait in self._waiting.items():
            if isinstance(wait.instruction, BarrierArrival):
                raise Inconclusive("a barrier that a warp does not wait at is not followed")
            if isinstance(wait.instruction, Barrier) and (
                wait.instruction.count is not None or not wait.instruction.aligned
            ):
                if (
                    wait.instruction is not instruction
                    or len(self._waiting) < self._count
                    or wait.operands[:2] != operands[:2]
                ):
                    raise Inconclusive("a barrier for part of a block is not followed")
            elif isinstance(wait.instruction, WarpOperation):
                absent = (
                    n
                    for n in self._named(number)
                    if n in self._waiting and self._waiting[n].instruction is not wait.instruction
                )
                raise self._missing(number, next(absent, first))
            elif self._threads[number].position != self._threads[first].position:
                raise self._missing(number, first)
        assert isinstance(instruction, Barrier)
        members = list(self._waiting)
        votes = [wait.operands[-1] for wait in self._waiting.values()]
        result = [] if instruction.reduce is None else [instruction.reduce(votes)]
        self._check_absent(members, range(self._count))
        for number in members:
            self._threads[number].phase += instruction.orders_memory
        self._resume_all(members, dict.fromkeys(members, result))

    def run(self) -> None:
        self._world.shared = {}
        for number in dict.fromkeys([*self._first, *range(self._count)]):
            self._threads[number] = Thread(self._world, self._index, number, is_watched=number in self._first)
            self._resume(number, None)
        while self._waiting:
            if not (self._advance_warps() or self._find_active_lanes()):
                self._pass_barrier()


def run_block(world: World, index: tuple[int, ...], first: Sequence[int]) -> None:
    """The threads in `first` start before the others. Raises `Fault` or `Inconclusive`."""
    _Block(world, index, first).run()
