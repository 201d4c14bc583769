"""A block's barriers. Each has a number, counts whole warps, and does not wait for threads that have exited.

Threads stay at a barrier until no other can move. By then, on each input, a thread that is at no barrier has exited, or
is held up by something else, and then so is its warp. A warp that only arrives is counted from then on, and goes on.
"""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from gpuspec.terms import BOOL, FALSE, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.simt.groups import Group, at, per_thread
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.operands import Operands, write
from warpproof.simt.program import Barrier, BarrierArrival
from warpproof.simt.recorder import Failure, Recorder
from warpproof.simt.rendezvous import Attendance
from warpproof.simt.scheduler import Scheduler
from warpproof.simt.special import U32
from warpproof.simt.states import State
from warpproof.simt.target import Target

_Warps = dict[int, Term]  # by a warp's first thread: when any of its lanes is there
_AGAIN = "a warp that has only arrived at barrier {} may come to it again before it is complete"


class _Arrival(NamedTuple):
    """Threads at one instruction that give one number and count."""

    state: State
    instruction: Barrier
    number: int
    needed: int | None  # how many warps the count asks for
    warps: _Warps
    channel: int | None = None  # once they have arrived and gone on: it has heard what they did before

    @property
    def anyone(self) -> Term:
        return T.any_of(self.warps.values()) if self.goes_on else self.state.group.anyone()

    @property
    def goes_on(self) -> bool:
        return isinstance(self.instruction, BarrierArrival)


class _Use(NamedTuple):
    needed: int
    waited: tuple[tuple[int, Term], ...]  # warps, and when
    went_on: tuple[tuple[int, Term], ...]


def _warps_of(arrivals: list[_Arrival]) -> _Warps:
    firsts = sorted({first for each in arrivals for first in each.warps})
    return {first: T.any_of(each.warps.get(first, FALSE) for each in arrivals) for first in firsts}


def _share_a_warp(a: _Arrival, b: _Arrival) -> Term:
    return T.any_of(T.and_(when, b.warps[first]) for first, when in a.warps.items() if first in b.warps)


def _with_all_their_warps(arrivals: list[_Arrival]) -> list[list[_Arrival]]:
    """The barriers with a count that may be complete."""
    by_key: dict[tuple[int, int], list[_Arrival]] = defaultdict(list)
    for each in arrivals:
        if each.needed is not None:
            by_key[each.number, each.needed].append(each)
    return [members for (_, count), members in by_key.items() if len(_warps_of(members)) >= count]


def _with_the_earliest(arrivals: list[_Arrival]) -> list[_Arrival]:
    """Of barriers without a count."""
    first = arrivals[0]
    if first.instruction.aligned:
        return [first]
    return [each for each in arrivals if each.number == first.number and not each.instruction.aligned]


class Barriers:
    def __init__(
        self,
        target: Target,
        threads: int,
        operands: Operands,
        ordering: Ordering,
        recorder: Recorder,
        scheduler: Scheduler,
        attendance: Attendance,
    ) -> None:
        self._target, self._threads = target, threads
        self._operands, self._ordering, self._recorder = operands, ordering, recorder
        self._scheduler, self._attendance = scheduler, attendance
        self._uses: dict[int, dict[_Use, int]] = defaultdict(dict)  # by number, each with its last time
        self._gone_on: list[_Arrival] = []  # from barriers that are not complete yet

    def _refusal(self, number: int | None, threads: int | None) -> tuple[Failure, str] | None:
        if number is None or threads is None:
            return "unsupported", "a barrier's number or thread count depends on the input"
        if number >= self._target.barriers:
            return "barrier", f"a barrier has the number {number}, but they end at {self._target.barriers - 1}"
        if threads % self._target.lanes:
            return "barrier", f"a barrier is for {threads} threads, which is no multiple of {self._target.lanes}"
        return None if threads else ("unsupported", "a barrier for no threads has no model")

    @staticmethod
    def has_a_count(state: State) -> bool:
        instruction = state.frame.routine.code[state.frame.counter]
        return isinstance(instruction, Barrier) and instruction.count is not None

    def _arrivals(self, state: State) -> list[_Arrival]:
        instruction, lanes = state.frame.routine.code[state.frame.counter], self._target.lanes
        assert isinstance(instruction, Barrier)
        numbers = self._operands.read(instruction.number, state)
        counts = const(U32, lanes) if instruction.count is None else self._operands.read(instruction.count, state)
        arrivals = []
        for number, same_number in state.group.by_value(numbers):
            for count, group in same_number.by_value(counts):
                if (refusal := self._refusal(number.value, count.value)) is not None:
                    self._recorder.dead_end(group, *refusal, state.location)
                    continue
                paths: dict[int, dict[Term, None]] = defaultdict(dict)
                for thread, path in group.paths.items():
                    paths[thread - thread % lanes][path.term] = None
                warps = {first: T.any_of(each) for first, each in paths.items()}
                own = state if group is state.group else state.fork(group)
                needed = None if instruction.count is None else count.value // lanes
                arrivals.append(_Arrival(own, instruction, number.value, needed, warps))
        return arrivals

    def _forbid(self, when: Term, kind: Failure, message: str, arrival: _Arrival) -> None:
        self._recorder.require(when, FALSE, kind, message, arrival.state.location, None)

    def _check_places(self, members: list[_Arrival], others: list[_Arrival]) -> None:
        """Each thread that the barrier waits for must be at it, if it is at any."""
        whole_block = members[0].needed is None
        for a, b in combinations(members, 2):
            if (a.instruction.aligned or b.instruction.aligned) and a.channel is None and b.channel is None:
                self._forbid(_share_a_warp(a, b), "barrier", "the lanes of a warp are at two aligned barriers", a)
            if a.instruction.reduce is not b.instruction.reduce:
                self._forbid(T.and_(a.anyone, b.anyone), "barrier", "a barrier's threads ask for different results", a)
        for member in members:
            for other in others if member.channel is None else ():
                astray = T.and_(member.anyone, other.anyone) if whole_block else _share_a_warp(member, other)
                line = f" at line {place.line}" if (place := other.state.location) else ""
                message = f"a barrier is not reached by all of its threads: some wait at another{line}"
                self._forbid(astray, "barrier", message, member)

    def _check_count(self, members: list[_Arrival], may_come: Term, warps: _Warps, count: int) -> None:
        first, threads = members[0], count * self._target.lanes
        present = T.balanced(T.add, [T.from_bool(when, U32) for when in warps.values()], const(U32, 0))
        if len(warps) > count:
            message = f"more than {threads} threads wait at barrier {first.number}, and may pair up in any way"
            self._forbid(T.ult(const(U32, count), present), "unsupported", message, first)
        if len(set(warps.values())) > 1:
            too_few = T.and_(T.any_of(warps.values()), T.ult(present, const(U32, count)))
            # Where no warp waits, those that have gone on stay counted.
            may_come = T.or_(may_come, T.not_(T.any_of(each.anyone for each in members if not each.goes_on)))
            message = f"the input decides which warps meet at barrier {first.number}, and that has no model"
            self._forbid(T.and_(too_few, may_come), "unsupported", message, first)
            self._forbid(too_few, "barrier", f"a barrier for {threads} threads is reached by too few", first)

    def _check_reuse(self, arrival: _Arrival, warps: _Warps) -> None:
        """A warp that can come before an earlier use of the number is over may be counted there instead."""
        uses, ordered = self._uses[arrival.number], self._ordering.ordered
        for use, time in list(uses.items()):
            if time < self._ordering.settled and use.waited:
                del uses[use]
            elif not use.needed == arrival.needed == 1:
                used, waited = (T.any_of(when for _, when in some) for some in (use.waited + use.went_on, use.waited))
                follows = {w: T.any_of(T.and_(when, ordered(v, time, w)) for v, when in use.waited) for w in warps}
                early = {w: T.and_(when, T.not_(follows[w])) for w, when in warps.items()}
                again = T.any_of(T.and_(when, early[w]) for w, when in use.went_on if w in early)
                if not self._ordering.follows_progress:  # else more may keep it from that than orders memory
                    self._forbid(T.and_(waited, again), "barrier", _AGAIN.format(arrival.number), arrival)
                message = f"barrier {arrival.number} may still be in use, so that warps may pair up in any way"
                self._forbid(T.and_(used, T.any_of(early.values())), "unsupported", message, arrival)

    def _lanes(self, warps: _Warps) -> dict[int, Term]:
        return {first + lane: when for first, when in warps.items() for lane in range(self._target.lanes)}

    def _order(self, members: list[_Arrival], warps: _Warps, *, alone: bool) -> None:
        """Threads that have exited take part, as the barrier has waited for them to."""
        arrival, gone_on = members[0], [each for each in members if each.goes_on]
        if arrival.needed is None or (arrival.needed * self._target.lanes >= self._threads and not gone_on):
            self._ordering.block_barrier(
                TRUE if alone else T.any_of(warps.values()), [each.state.group for each in members]
            )
            return
        waiting, went_on = _warps_of([each for each in members if not each.goes_on]), _warps_of(gone_on)
        for together in [{first: when} for first, when in waiting.items()] if arrival.needed == 1 else [waiting]:
            use = _Use(arrival.needed, tuple(together.items()), tuple(went_on.items()))
            self._uses[arrival.number][use] = self._ordering.time
            self._ordering.barrier(self._lanes(together))
        if gone_on:
            channels = {each.channel: TRUE for each in gone_on if each.channel is not None}
            self._ordering.tell(channels, self._lanes(waiting))

    def _reduce(self, members: list[_Arrival]) -> None:
        if (reduce := members[0].instruction.reduce) is None:
            return
        neutral = FALSE if reduce([TRUE, FALSE]) is reduce([TRUE]) else TRUE
        votes: dict[int, list[Term]] = defaultdict(list)
        lanes = self._target.lanes if members[0].needed == 1 else self._threads  # of those that vote together
        for state, instruction, *_ in members:
            if instruction.predicate is not None:
                predicates, is_all = self._operands.read(instruction.predicate, state), len(members) == 1
                for thread, path in state.group.paths.items():
                    present = TRUE if is_all and state.group.path is not None else path.term
                    votes[thread // lanes].append(T.ite(present, at(predicates, thread), neutral))
        results = {key: reduce(each) for key, each in votes.items()}
        for state, instruction, *_ in members:
            for destination in instruction.destinations if instruction.reduce is reduce else ():
                write(destination, state, per_thread({t: results[t // lanes] for t in state.group.paths}))

    def _check_attendance(self, members: list[_Arrival], others: list[_Arrival]) -> None:
        present = [each for each in members if each.channel is None]
        for each in present:
            awaited = range(self._threads) if each.needed is None else self._lanes(each.warps)
            self._attendance.check_barrier(each.state, [member.state.group for member in present], awaited)
        self._check_places(members, others)
        for earlier in self._gone_on:
            for each in (each for each in present if each.number == earlier.number):
                self._forbid(_share_a_warp(earlier, each), "barrier", _AGAIN.format(each.number), each)
                if each.needed != earlier.needed:
                    message = f"barrier {each.number} is in use with another count, which has no model"
                    self._forbid(T.and_(earlier.anyone, each.anyone), "unsupported", message, each)
        if present:
            self._check_reuse(present[0], _warps_of(present))

    def _go_on(self, members: list[_Arrival], others: list[_Arrival]) -> None:
        """For those that only arrive, at one barrier."""
        self._check_attendance(members, others)
        for each in members:
            channel, left = self._ordering.new_agent(), each.state.fork(each.state.group)
            self._ordering.tell(self._lanes(each.warps), {channel: TRUE})
            if each.needed != 1:
                self._gone_on.append(each._replace(state=left, channel=channel))
            self._scheduler.go(each.state, each.state.frame.counter + 1)

    def _complete(self, members: list[_Arrival], others: list[_Arrival], *, alone: bool, moving: Term = FALSE) -> None:
        """`others` are at other barriers. `alone` says that no further thread is running, on any input.

        `moving` is when a thread is at no barrier.
        """
        first, warps = members[0], _warps_of(members)
        self._check_attendance(members, others)
        if first.needed is not None and first.needed > 1:
            may_come = (each.anyone for each in others if each.needed is not None or each.number == first.number)
            self._check_count(members, T.any_of([moving, *may_come]), warps, first.needed)
        if all(each.instruction.orders_memory for each in members):
            self._order(members, warps, alone=alone)
        self._reduce(members)
        self._gone_on = [each for each in self._gone_on if each not in members]

    def _is_whole(self, group: Group) -> bool:
        return group.path is not None and len(group.paths) == self._threads

    def arrive(self, instruction: Barrier, state: State) -> bool:
        if self._scheduler.rejoins(state):
            return True
        if instruction.count is None and isinstance(instruction.number, Term) and self._is_whole(state.group):
            arrivals = self._arrivals(state)
            if arrivals:
                self._complete(arrivals, [], alone=self._scheduler.is_idle)
            return not arrivals
        self._attendance.note_waiting(state.group)
        self._scheduler.park(state)
        return True

    def _free(self, state: State, held: list[Group]) -> State | None:
        """Those whose warps have no thread that is held up. The rest come to the barrier again."""
        lanes = self._target.lanes
        warps = {thread // lanes for group in held for thread in group.paths}
        is_free = {t: const(BOOL, t // lanes not in warps and self.has_a_count(state)) for t in state.group.paths}
        free, rest = state.group.branch(is_free)
        if rest is not None:
            self._scheduler.go(state.fork(rest), state.frame.counter)
        return None if free is None else state.fork(free)

    def release(self, states: list[State], held: list[Group]) -> bool:
        """Lets some go on, when every thread that has not exited is in one of these states or held up.

        False if none could, and those that are held up must move first.
        """
        free = [part for state in states if (part := self._free(state, held))] if held else states
        arrivals = [arrival for state in free for arrival in self._arrivals(state)]
        going, waiting = ([each for each in arrivals if each.goes_on is wanted] for wanted in (True, False))
        for key in dict.fromkeys((each.number, each.needed) for each in going):
            members = [each for each in going if (each.number, each.needed) == key]
            self._go_on(members, [each for each in arrivals if each not in members])
        completed = _with_all_their_warps(waiting + self._gone_on)
        if waiting and not (completed or going or held) and all(each.needed is None for each in waiting):
            completed = [_with_the_earliest(waiting)]
        moving = TRUE if going or held else FALSE
        for members in completed:
            others = [each for each in waiting if each not in members]
            self._complete(members, others, alone=not others and moving is FALSE, moving=moving)
        for each in waiting:
            if any(each in members for members in completed):
                self._scheduler.go(each.state, each.state.frame.counter + 1)
            elif completed or going or held or each.needed is None:
                self._scheduler.go(each.state, each.state.frame.counter)
            else:
                self._never_completes(each, each.needed, waiting)
        return bool(completed or going or (states and not held))

    def _never_completes(self, arrival: _Arrival, count: int, arrivals: list[_Arrival]) -> None:
        threads = count * self._target.lanes
        if any(each.number == arrival.number and each.needed is None for each in arrivals):
            message = f"barrier {arrival.number} is used both with and without a count, which has no model"
            self._recorder.dead_end(arrival.state.group, "unsupported", message, arrival.state.location)
        else:
            message = f"a barrier for {threads} threads is reached by too few"
            self._recorder.dead_end(arrival.state.group, "barrier", message, arrival.state.location)
