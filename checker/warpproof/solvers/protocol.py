"""What passes between the prover and a solver's process."""

from typing import Literal, NamedTuple


class Query(NamedTuple):
    text: str  # SMT-LIB declarations and assertions
    seconds: float  # by the wall clock
    logic: Literal["ALL", "QF_LRA", "QF_LIA", "QF_NIA"] = "ALL"
    values: tuple[str, ...] = ()  # constants to report from a model
    switches: tuple[str, ...] = ()  # Boolean constants to assume; an unsat reply names those that it needed
    work: float = float("inf")  # in nominal seconds, which a busy machine does not use up any faster
    series: int = 0  # a solver keeps nothing from a query of another series
    seed: int = 0
    simplifies: bool = False  # an integer query with many equations, which are best solved first


class Reply(NamedTuple):
    status: Literal["sat", "unsat", "unknown"]
    values: tuple[int, ...] = ()
    core: tuple[str, ...] = ()
    reason: str = ""  # for unknown: "time", "memory", or what went wrong
    refused: bool = False  # the solver raised an error, as an old version does on an option that it lacks
