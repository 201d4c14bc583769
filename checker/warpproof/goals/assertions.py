"""A claim that is written in the code itself."""

from warpproof.goals.goal import Goal
from warpproof.simt.launch import Execution

_ONE_BLOCK = "one block runs, with each pointer an array of its own that is as long as the code needs"


def assertions_hold(execution: Execution, *, has_pointers: bool) -> Goal:
    """No assertion fails and nothing is undefined, wherever the code's own assumptions hold."""
    trusts = (_ONE_BLOCK,) if has_pointers else ()
    return Goal(execution=execution, checks=execution.checks, witness=execution.witness, own_trusts=trusts)
