"""Why a claim is unknown, as a value that code can test. The advice that a result gives is chosen by it."""

from typing import Literal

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
