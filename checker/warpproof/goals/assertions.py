"""A claim that is written in the code itself."""

from dataclasses import replace

from warpproof.goals.goal import Goal
from warpproof.simt.launch import Execution

_ONE_BLOCK = "one block runs, with each pointer an array of its own, as long as WP_BUFFER says or the code needs"


def assertions_hold(execution: Execution, *, has_pointers: bool, is_last_build: bool = True) -> Goal:
    """No assertion fails and nothing is undefined, wherever the code's own assumptions hold."""
    trusts = (_ONE_BLOCK,) if has_pointers else ()
    # The optimiser removes an assert() that holds, so whether any check is reached is left to the -G build.
    witness = execution.witness if execution.has_assertions or is_last_build else execution.assumed
    return Goal(execution=execution, checks=execution.checks, witness=witness, own_trusts=trusts)


def without_assertions(goal: Goal) -> Goal:
    """Only that nothing is undefined, for a build whose assertions another build answers for."""
    checks = tuple(check for check in goal.checks if "assertion" not in (check.kind, check.cause))
    return replace(goal, checks=checks, witness=goal.execution.assumed)
