"""A budget in units of work, so that an analysis gets equally far on a loaded machine."""

from collections.abc import Callable

_BETWEEN_POLLS = 2000


class OutOfWork(Exception):
    pass


class Work:
    """A unit is about fifteen microseconds. `poll` is told now and then how many were spent, and may raise."""

    def __init__(self, units: float, poll: Callable[[int], None] = lambda units: None) -> None:
        self.left = units
        self._poll, self._until_poll = poll, _BETWEEN_POLLS

    def spend(self, units: int = 1) -> None:
        self.left -= units
        if self.left < 0:
            raise OutOfWork
        self._until_poll -= units
        if self._until_poll < 0:
            self._poll(_BETWEEN_POLLS - self._until_poll)
            self._until_poll = _BETWEEN_POLLS
