"""Who takes part in an instruction that threads execute together, and what it means if one does not.

A lane that a mask names need not come if it exits instead. So its absence is first only noted, and fails the
claim if the lane turns up later: at a barrier, at another such instruction, or at an assertion with the callers.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gpuspec.terms import FALSE, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.simt.groups import Group, PerThread, Position, at
from warpproof.simt.paths import Path
from warpproof.simt.program import MatrixOperation, WarpOperation
from warpproof.simt.recorder import Failure, Moment, Recorder
from warpproof.simt.states import State


class Warp(NamedTuple):
    """The lanes of one warp that are at a collective instruction, and their member masks."""

    first: int  # the thread in lane 0
    paths: dict[int, Path]
    masks: dict[int, Term]
    size: int  # how many lanes a warp has

    def sees(self, lane: int, other: int) -> Term:
        """Whether another lane is here too, on an input that brings this lane here."""
        return self.paths[other].given(self.paths[lane]) if other in self.paths else FALSE

    def viewpoints(self) -> dict[tuple[Term, Path], int]:
        """One lane for each distinct mask and path."""
        return {(self.masks[lane], path): lane for lane, path in reversed(self.paths.items())}

    def is_whole(self) -> bool:
        """The usual case: all lanes are here, on one path, and each names them all."""
        same = set(self.masks.values()) == {const(bits(self.size), -1)} and len(set(self.paths.values())) == 1
        return same and len(self.paths) == self.size

    def present(self, lane: int) -> Term:
        seen = [self.sees(lane, other) for other in range(self.size)]
        if all(each.value is not None for each in seen):
            return const(bits(self.size), sum(each.value << other for other, each in enumerate(seen)))
        return T.concat(*[T.from_bool(each, bits(1)) for each in reversed(seen)])


def warps_of(paths: dict[int, Path], masks: PerThread, size: int) -> list[Warp]:
    warps: dict[int, Warp] = {}
    for thread, path in sorted(paths.items()):
        lane = thread % size
        if thread - lane not in warps:
            warps[thread - lane] = Warp(thread - lane, {}, {}, size)
        warps[thread - lane].paths[lane], warps[thread - lane].masks[lane] = path, at(masks, thread)
    return list(warps.values())


class _Absence(NamedTuple):
    thread: int
    callers: dict[int, Term]  # when each waited for it in vain
    lane: int
    operation: WarpOperation
    location: Location | None
    since: int  # how many assertions had been reached when the callers came
    moment: Moment
    stuck: list[Term]  # when it has since waited elsewhere for the callers, which is a fault wherever it goes next


class _Skip(NamedTuple):
    """Threads that exited while others waited at a barrier."""

    waiters: Group
    came: dict[Position, Term]  # when any of them executed an assertion that lies after the barrier, in its function
    location: Location | None
    until: int  # how many assertions had been reached when the barrier completed


class Attendance:
    def __init__(self, recorder: Recorder, threads: int, *, follows_the_source: bool) -> None:
        """An optimiser joins the ends of paths, after which to exit before a barrier may look like skipping it."""
        self._recorder = recorder
        self._threads, self._follows_the_source = threads, follows_the_source
        self._skips: list[_Skip] = []
        self._absences: list[_Absence] = []
        self._assertions: list[tuple[Position, Group]] = []
        self._active_masks: dict[int, dict[int, Term]] = {}  # the latest, by a warp's first thread
        self._waiting_since: dict[int, int] = {}

    def note_assertion(self, state: State) -> None:
        self._assertions.append((state.position, state.group))

    def note_active_masks(self, first: int, masks: dict[int, Term]) -> None:
        """By thread. Lanes that one `activemask` puts together get the same mask, which is hard for a solver to see."""
        self._active_masks[first] = masks

    def note_waiting(self, group: Group) -> None:
        for thread in group.paths:
            self._waiting_since.setdefault(thread, len(self._assertions))

    def _fail(self, absence: _Absence, when: Term, kind: Failure = "barrier") -> None:
        name, lane = absence.operation.label, absence.lane
        message = f"lane {lane} is in the member mask of a {name} but does not take part in it"
        if kind == "unsupported":
            # The callers went on without this lane, so nothing that has failed since then counts.
            message = f"lanes may meet at different {name} instructions, depending on the input"
            when = T.and_(when, T.not_(T.any_of(absence.stuck)))
            self._recorder.forbid_at(absence.moment, when, kind, message, absence.location, absence.thread)
        else:
            absence.stuck.append(T.and_(self._recorder.context, when))
            self._recorder.require(when, FALSE, kind, message, absence.location, absence.thread)

    def check_warp(self, warp: Warp, operation: WarpOperation, location: Location | None) -> None:
        require = self._recorder.require
        self._recorder.note_check(Group(warp.paths))
        missed: dict[int, dict[int, Term]] = {}
        since = min(self._waiting_since.pop(warp.first + lane, len(self._assertions)) for lane in warp.paths)
        if not self._absences and warp.is_whole():
            return
        for (_, path), lane in warp.viewpoints().items() if isinstance(operation, MatrixOperation) else ():
            is_whole = T.eq(warp.present(lane), const(bits(warp.size), -1))
            message = f"a {operation.label} is not reached by all lanes of the warp together"
            require(path.term, is_whole, "barrier", message, location, warp.first + lane)
        for lane, path in warp.paths.items():
            message = f"lane {lane} calls {operation.label} but is not in its own member mask"
            require(path.term, T.bit(warp.masks[lane], lane), "barrier", message, location, warp.first + lane)
        active = self._active_masks.get(warp.first, {})
        surely_agree = all(active.get(warp.first + lane) is mask for lane, mask in warp.masks.items())
        for (mask, path), lane in warp.viewpoints().items():
            agree = []
            for other in range(min(warp.size, self._threads - warp.first)):
                named, here = T.bit(mask, other), warp.sees(lane, other)
                agree.append(T.implies(T.and_(named, here), T.eq(mask, warp.masks.get(other, mask))))
                if (in_vain := T.and_(path.term, T.and_(named, T.not_(here)))) is not FALSE:
                    missed.setdefault(warp.first + other, {})[warp.first + lane] = in_vain
            message = "lanes that name each other pass different member masks"
            if not surely_agree:
                require(path.term, T.all_of(agree), "barrier", message, location, warp.first + lane)
        for absence in self._absences:
            if (lane := absence.thread - warp.first) in warp.paths:
                waits = (T.and_(when, T.bit(warp.masks[lane], t - warp.first)) for t, when in absence.callers.items())
                when = T.and_(warp.paths[lane].term, T.any_of(waits))
                self._fail(absence, when, "unsupported" if operation.name == absence.operation.name else "barrier")
        absences = []
        for thread, callers in missed.items():
            # Lanes with one mask and one path share a viewpoint, and each of them is a caller.
            views = {(warp.masks[t - warp.first], warp.paths[t - warp.first]): when for t, when in callers.items()}
            each = {warp.first + n: views.get((warp.masks[n], path), FALSE) for n, path in warp.paths.items()}
            moment = self._recorder.moment()
            absences.append(_Absence(thread, each, thread - warp.first, operation, location, since, moment, []))
            self._check_cycle(absences[-1])
        self._absences += absences

    def _check_cycle(self, absence: _Absence) -> None:
        """Lanes may wait for each other in a ring of three or more, although no two of them name each other."""
        first = absence.thread - absence.lane
        earlier = [each for each in self._absences if each.thread - each.lane == first]
        waited = T.any_of(each.callers.get(absence.thread, FALSE) for each in earlier)
        if waited is not FALSE:
            awaited = (
                T.and_(absence.callers.get(each.thread, FALSE), T.any_of(each.callers.values())) for each in earlier
            )
            message = "lanes with overlapping member masks may wait for each other, which has no model"
            self._recorder.require(
                T.and_(waited, T.any_of(awaited)), FALSE, "unsupported", message, absence.location, None
            )

    def check_barrier(self, state: State, members: list[Group], awaited: Iterable[int]) -> None:
        """For one of the states that pass a barrier, which has waited for some threads to come or to exit."""
        group, now = state.group, len(self._assertions)
        self._recorder.note_check(group)
        for absence in self._absences:
            if absence.thread in group.paths:
                self._fail(absence, T.and_(group.presence(absence.thread), T.any_of(absence.callers.values())))
        since = min(self._waiting_since.pop(thread, now) for thread in group.paths) if self._waiting_since else now
        # To leave a loop early looks just like returning from inside it.
        if since == now or not self._follows_the_source or state.frame.routine.is_in_a_loop(state.frame.counter):
            return
        prefix, came = state.frame.prefix, defaultdict(list)
        for thread in awaited:
            absent = T.not_(T.any_of(each.presence(thread) for each in members))
            for position, others in self._assertions[since:]:
                if position[: len(prefix)] == prefix and position > state.position:
                    came[position].append(T.and_(others.presence(thread), absent))
        self._skips.append(_Skip(group, {place: T.any_of(each) for place, each in came.items()}, state.location, now))

    def finish(self) -> None:
        """Fails each absent thread that went on to an assertion which one that waited for it reached too."""
        for skip in self._skips:
            for position, group in self._assertions[skip.until :]:
                if position in skip.came:
                    both = T.any_of(T.and_(skip.waiters.presence(t), path.term) for t, path in group.paths.items())
                    message = "a barrier is not reached by all of its threads: some skip it, and go on with the others"
                    self._recorder.require(
                        T.and_(skip.came[position], both), FALSE, "barrier", message, skip.location, None
                    )
        for absence in self._absences:
            later: dict[Position, list[Group]] = {}
            for position, group in self._assertions[absence.since :]:
                later.setdefault(position, []).append(group)
            for groups in later.values():
                came = T.any_of(group.presence(absence.thread) for group in groups)
                if came is not FALSE:
                    callers = absence.callers.items()
                    both = T.any_of(T.and_(when, group.presence(t)) for group in groups for t, when in callers)
                    self._fail(absence, T.and_(came, both))
