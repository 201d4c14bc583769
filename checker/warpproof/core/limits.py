"""The limits that make a claim unknown."""

import math
from contextvars import ContextVar
from typing import Literal, NamedTuple

# When the claim that is being built runs out of time, on the monotonic clock.
DEADLINE = ContextVar("deadline", default=math.inf)

# As a value that code can test. The advice that a result gives is chosen by it.
Limit = Literal[
    "time",
    "memory",
    "iterations",  # a loop may still be running
    "call depth",
    "instructions",  # executed, or values computed
    "size",  # any other fixed capacity, such as the number of variables
    "invariant",  # an invariant or a lemma's assumption does not hold, or they do not imply the claim
    "lemma",  # a lemma is itself refuted or open
    "over-approximation",
    "approximation",  # it depends on the last bits of an approximate instruction
    "elementary function",
    "solver",  # it crashed, or cannot take the query
    "second solver",  # under --recheck
]


class Stall(NamedTuple):
    """What the prover could not get past."""

    kind: Literal["integer arithmetic", "equal floats", "float bounds", "size"]
    operations: str  # as a message lists them
    seconds_to_enumerate: float  # infinite if the inputs are too many
