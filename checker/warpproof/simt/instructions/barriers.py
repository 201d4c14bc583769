"""A block's barriers. Each has a number, counts whole warps, and does not wait for threads that have exited.

Threads stay at a barrier until no other can move. By then, on each input, a thread that is at no barrier has exited.
"""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.simt.groups import Group, at, per_thread
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.operands import Operands, write
from warpproof.simt.program import Barrier
from warpproof.simt.recorder import Failure, Recorder
from warpproof.simt.rendezvous import Attendance
from warpproof.simt.scheduler import Scheduler
from warpproof.simt.special import U32
from warpproof.simt.states import State
from warpproof.simt.target import Target

_Warps = dict[int, Term]  # by a warp's first thread: when any of its lanes is there


class _Arrival(NamedTuple):
    """Threads at one instruction that give one number and count."""

    state: State
    instruction: Barrier
    number: int
    needed: int | None  # how many warps the count asks for
    warps: _Warps

    @property
    def anyone(self) -> Term:
        return self.state.group.anyone()


def _warps_of(arrivals: list[_Arrival]) -> _Warps:
    firsts = sorted({first for each in arrivals for first in each.warps})
    return {first: T.any_of(each.warps.get(first, FALSE) for each in arrivals) for first in firsts}


def _share_a_warp(a: _Arrival, b: _Arrival) -> Term:
    return T.any_of(T.and_(when, b.warps[first]) for first, when in a.warps.items() if first in b.warps)


def _completed_together(arrivals: list[_Arrival]) -> list[list[_Arrival]]:
    """The barriers with a count that may have all of their warps; or else the earliest without a count."""
    by_key: dict[tuple[int, int], list[_Arrival]] = defaultdict(list)
    for each in arrivals:
        if each.needed is not None:
            by_key[each.number, each.needed].append(each)
    if by_key:
        return [members for (_, count), members in by_key.items() if len(_warps_of(members)) >= count]
    first = arrivals[0]
    if first.instruction.aligned:
        return [[first]]
    return [[each for each in arrivals if each.number == first.number and not each.instruction.aligned]]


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
        # By number: the time of the last use by each set of warps, with its count.
        self._uses: dict[int, dict[tuple[int, tuple[tuple[int, Term], ...]], int]] = defaultdict(dict)

    def _refusal(self, number: int | None, threads: int | None) -> tuple[Failure, str] | None:
        if number is None or threads is None:
            return "unsupported", "a barrier's number or thread count depends on the input"
        if number >= self._target.barriers:
            return "barrier", f"a barrier has the number {number}, but they end at {self._target.barriers - 1}"
        if threads % self._target.lanes:
            return "barrier", f"a barrier is for {threads} threads, which is no multiple of {self._target.lanes}"
        return None if threads else ("unsupported", "a barrier for no threads has no model")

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
            if a.instruction.aligned or b.instruction.aligned:
                self._forbid(_share_a_warp(a, b), "barrier", "the lanes of a warp are at two aligned barriers", a)
            if a.instruction.reduce is not b.instruction.reduce:
                self._forbid(T.and_(a.anyone, b.anyone), "barrier", "a barrier's threads ask for different results", a)
        for member in members:
            for other in others:
                astray = T.and_(member.anyone, other.anyone) if whole_block else _share_a_warp(member, other)
                line = f" at line {place.line}" if (place := other.state.location) else ""
                message = f"a barrier is not reached by all of its threads: some wait at another{line}"
                self._forbid(astray, "barrier", message, member)

    def _check_count(self, members: list[_Arrival], others: list[_Arrival], warps: _Warps, count: int) -> None:
        first, threads = members[0], count * self._target.lanes
        present = T.balanced(T.add, [T.from_bool(when, U32) for when in warps.values()], const(U32, 0))
        if len(warps) > count:
            message = f"more than {threads} threads wait at barrier {first.number}, and may pair up in any way"
            self._forbid(T.ult(const(U32, count), present), "unsupported", message, first)
        if len(set(warps.values())) > 1:
            too_few = T.and_(T.any_of(warps.values()), T.ult(present, const(U32, count)))
            may_come = T.any_of(
                each.anyone for each in others if each.needed is not None or each.number == first.number
            )
            message = f"the input decides which warps meet at barrier {first.number}, and that has no model"
            self._forbid(T.and_(too_few, may_come), "unsupported", message, first)
            self._forbid(too_few, "barrier", f"a barrier for {threads} threads is reached by too few", first)

    def _check_reuse(self, arrival: _Arrival, warps: _Warps) -> None:
        """A warp that can come before an earlier use of the number is over may be counted there instead."""
        uses, ordered = self._uses[arrival.number], self._ordering.ordered
        for (count, before), time in list(uses.items()):
            if time < self._ordering.settled:
                del uses[count, before]
            elif not count == arrival.needed == 1:
                used = T.any_of(when for _, when in before)
                follows = {w: T.any_of(T.and_(when, ordered(v, time, w)) for v, when in before) for w in warps}
                early = T.any_of(T.and_(when, T.not_(follows[w])) for w, when in warps.items())
                message = f"barrier {arrival.number} may still be in use, so that warps may pair up in any way"
                self._forbid(T.and_(used, early), "unsupported", message, arrival)

    def _order(self, members: list[_Arrival], warps: _Warps, *, alone: bool) -> None:
        """Threads that have exited take part, as the barrier has waited for them to."""
        arrival, lanes = members[0], self._target.lanes
        if arrival.needed is None or arrival.needed * lanes >= self._threads:
            self._ordering.block_barrier(
                TRUE if alone else T.any_of(warps.values()), [each.state.group for each in members]
            )
            return
        for together in [{first: when} for first, when in warps.items()] if arrival.needed == 1 else [warps]:
            self._uses[arrival.number][arrival.needed, tuple(together.items())] = self._ordering.time
            self._ordering.barrier({first + lane: when for first, when in together.items() for lane in range(lanes)})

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

    def _complete(self, members: list[_Arrival], others: list[_Arrival], *, alone: bool) -> None:
        """`others` are at other barriers. `alone` says that no further thread is running, on any input."""
        first, warps, lanes = members[0], _warps_of(members), self._target.lanes
        for each in members:
            awaited = (
                range(self._threads) if first.needed is None else [w + n for w in each.warps for n in range(lanes)]
            )
            self._attendance.check_barrier(each.state, [member.state.group for member in members], awaited)
        self._check_places(members, others)
        if first.needed is not None and first.needed > 1:
            self._check_count(members, others, warps, first.needed)
        self._check_reuse(first, warps)
        if all(each.instruction.orders_memory for each in members):
            self._order(members, warps, alone=alone)
        self._reduce(members)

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

    def release(self, states: list[State]) -> None:
        """Lets some go on, when every thread that has not exited is in one of these states."""
        arrivals = [arrival for state in states for arrival in self._arrivals(state)]
        completed = _completed_together(arrivals) if arrivals else []
        for members in completed:
            others = [each for each in arrivals if each not in members]
            self._complete(members, others, alone=not others)
        for each in arrivals:
            if any(each in members for members in completed):
                self._scheduler.go(each.state, each.state.frame.counter + 1)
            elif completed or each.needed is None:
                self._scheduler.go(each.state, each.state.frame.counter)
            else:
                self._never_completes(each, each.needed, arrivals)

    def _never_completes(self, arrival: _Arrival, count: int, arrivals: list[_Arrival]) -> None:
        threads = count * self._target.lanes
        if any(each.number == arrival.number and each.needed is None for each in arrivals):
            message = f"barrier {arrival.number} is used both with and without a count, which has no model"
            self._recorder.dead_end(arrival.state.group, "unsupported", message, arrival.state.location)
        else:
            message = f"a barrier for {threads} threads is reached by too few"
            self._recorder.dead_end(arrival.state.group, "barrier", message, arrival.state.location)
