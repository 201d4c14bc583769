"""What a step can answer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gpuspec.terms import Term
from warpproof.core.limits import Limit
from warpproof.prover.goal import Goal


@dataclass(frozen=True)
class Proved:
    """No input meets the goal's facts and one of its cases."""


@dataclass(frozen=True)
class Model:
    """An input that meets the facts and a case: a counterexample, once it has been replayed."""

    point: dict[Term, int]
    method: str = ""  # the driver fills in the step's name


@dataclass(frozen=True)
class Simplified:
    """A goal with exactly the same models. The schedule goes on with it."""

    goal: Goal


@dataclass(frozen=True)
class Subgoal:
    goal: Goal
    fixed: Mapping[Term, int] = field(default_factory=dict)  # makes a model of it one of the goal above


@dataclass(frozen=True)
class Subgoals:
    """The goal holds if all of these do. Each goes through the whole schedule, within the step's budget."""

    parts: Iterable[Subgoal]


@dataclass(frozen=True)
class GaveUp:
    reason: str
    limit: Limit | None = None  # None: a larger budget would not help


Outcome = Proved | Model | Simplified | Subgoals | GaveUp

OUT_OF_TIME = GaveUp("out of time", "time")


class Found(Exception):
    """Carries a model out of a search, from any depth."""

    def __init__(self, point: dict[Term, int], method: str) -> None:
        self.model = Model(point, method)
