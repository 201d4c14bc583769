"""Which threads have heard of what another did, through a chain of barriers. A shuffle orders nothing."""

from collections.abc import Sequence
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term
from gpuspec.terms import build as T
from warpproof.simt.groups import Group

_BARRIERS_RECALLED = 32


class _Barrier(NamedTuple):
    members: dict[int, Term] | None  # when each took part; None for the whole block
    when: Term = TRUE
    groups: Sequence[Group] = ()  # those that passed a barrier of the whole block


class _Heard:
    """When each thread has passed a chain of barriers that starts at one thread."""

    def __init__(self, thread: int, time: int) -> None:
        self.threads = {thread: TRUE}
        self.everyone = FALSE
        self.time = time


class Ordering:
    def __init__(self) -> None:
        self._barriers: list[_Barrier] = []
        self._heard: dict[tuple[int, int], _Heard] = {}
        self.settled = 0  # an access from before this time is ordered before every later one

    @property
    def time(self) -> int:
        return len(self._barriers)

    def block_barrier(self, when: Term, groups: Sequence[Group] = ()) -> None:
        self._barriers.append(_Barrier(None, when, groups))
        if when is TRUE:
            self.settled = self.time
            self._heard.clear()

    def barrier(self, members: dict[int, Term]) -> None:
        self._barriers.append(_Barrier(members))

    def settled_for(self, group: Group) -> int:
        """An access from before this time is ordered before whatever this group does now."""
        for time in range(self.time, max(self.settled, self.time - _BARRIERS_RECALLED), -1):
            if any(each.covers(group) for each in self._barriers[time - 1].groups):
                return time
        return self.settled

    def ordered(self, earlier: int, time: int, later: int) -> Term:
        """When what one thread did at `time` comes before what another does now."""
        if time == self.time:
            return FALSE
        if (earlier, time) not in self._heard:
            self._heard[earlier, time] = _Heard(earlier, time)
        heard = self._heard[earlier, time]
        for members, when, _ in self._barriers[heard.time :]:
            if members is None:
                heard.everyone = T.or_(heard.everyone, when)
                continue
            told = T.any_of(T.and_(members[t], heard.threads[t]) for t in members if t in heard.threads)
            if told is not FALSE:
                for thread, took_part in members.items():
                    heard.threads[thread] = T.or_(heard.threads.get(thread, FALSE), T.and_(told, took_part))
        heard.time = self.time
        return T.or_(heard.everyone, heard.threads.get(later, FALSE))
