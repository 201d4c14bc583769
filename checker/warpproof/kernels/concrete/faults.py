"""How a run ends early."""

from dataclasses import dataclass, field

from warpproof.core.results import Cause, LaunchThread, Location


class Inconclusive(Exception):
    """The run cannot tell what happens next."""


@dataclass(kw_only=True, eq=False)
class Fault(Exception):
    cause: Cause
    message: str
    location: Location | None = None
    threads: list[LaunchThread] = field(default_factory=list)  # the one at fault comes last
    buffer: str = ""
    index: int | None = None
    length: int | None = None
    wrapped: Location | None = None
