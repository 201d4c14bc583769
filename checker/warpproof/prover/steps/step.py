"""What a step is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from warpproof.prover.goal import Goal
from warpproof.prover.outcome import OUT_OF_TIME, GaveUp, Outcome
from warpproof.solvers.session import Session

State = TypeVar("State")


class Services(Protocol):
    """What the driver does for a step."""

    def run(self, step: "Step", goal: Goal, seconds: float) -> Outcome:
        """Runs another step, so that it is timed, logged and listed among the trusts."""

    def kept(self, make: Callable[[Session], State]) -> State:
        """What `make` gave when it was first asked for: a step's memory from one goal to the next."""


@dataclass(frozen=True)
class Budget:
    seconds: float  # nominal: of work, not of wall time
    session: Session  # the solvers; a long loop calls `session.check_time()`
    driver: Services


def always(goal: Goal) -> bool:
    return True


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str  # as in a result's method
    trusts: str | None  # what its proofs rest on; None if it only refutes, or a solver checks all of its work
    run: Callable[[Goal, Budget], Outcome]
    applies: Callable[[Goal], bool] = always
    # It fits its work or its query to the budget, so the driver need not interrupt it.
    keeps_to_budget: bool = False


def unanswered(reason: str) -> GaveUp:
    """From the reason that a solver gave for its unknown."""
    if reason == "time":
        return OUT_OF_TIME
    return GaveUp("out of memory", "memory") if reason == "memory" else GaveUp(reason, "solver")
