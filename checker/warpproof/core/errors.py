"""Errors whose message is for the user, with no traceback."""

from warpproof.core.limits import Limit, Stall
from warpproof.core.results import Location, Verdict


class UsageError(Exception):
    """Bad input or a missing dependency. The command line prints it and exits with 2."""


class Stopped(Exception):
    """One claim cannot go on. It gets this verdict and message, and the others still run."""

    verdict = Verdict.ERROR

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.location = location


class Unsupported(Stopped):
    verdict = Verdict.UNSUPPORTED


class LimitReached(Stopped):
    verdict = Verdict.UNKNOWN

    def __init__(self, message: str, location: Location | None = None, *, limit: Limit | None = None) -> None:
        super().__init__(message, location)
        self.limit = limit
        self.stall: Stall | None = None
        self.places: list[str] = []  # such as a case and a build, the innermost first

    def within(self, place: str) -> "LimitReached":
        self.places += [place] * (place not in self.places)
        return self


class Skipped(Stopped):
    verdict = Verdict.SKIPPED
