"""A function that a claim calls: its results, and when they have no meaning."""

from gpuspec import Value
from gpuspec.terms import FALSE, TRUE, Term, const
from gpuspec.terms import build as T
from gpuspec.values.base import Fault, Faults
from warpproof.core.obligation import Check
from warpproof.goals.goal import Goal
from warpproof.simt.groups import at
from warpproof.simt.launch import Execution


def call_returns(execution: Execution) -> Goal:
    """Nothing happens that would fail a compiled claim; and a function has no say in what its caller assumes."""
    if execution.inputs:
        message = f"the function reads {', '.join(each.name for each in execution.inputs)}; make it a parameter"
        checks = [Check(reached=TRUE, holds=FALSE, kind="unsupported", message=message)]
    else:
        exits = T.any_of(group.anyone() for group in execution.exits)
        checks = [
            *execution.checks,
            Check(reached=TRUE, holds=execution.assumed, kind="undefined", message="the function's WP_ASSUME is false"),
            Check(reached=exits, holds=FALSE, kind="undefined", message="a thread exits inside the function"),
        ]
    return Goal(execution=execution, checks=tuple(checks), witness=TRUE)


def faults(goal: Goal, generated_file: str) -> Faults:
    """The goal's checks, as a value carries them. A place in the generated file is not worth naming."""
    whens: dict[Fault, list[Term]] = {}
    for check in goal.checks:
        place = check.location
        where = f" at {place.file}:{place.line}" if place and place.file != generated_file else ""
        reason = f"{check.message or 'an assertion fails'}{where}"
        if check.kind == "limit" or check.kind == "unsupported":
            fault = Fault(check.kind, reason, limit=check.limit)
        else:
            fault = Fault("undefined", reason, "assertion" if check.kind == "assertion" else check.cause)
        whens.setdefault(fault, []).append(check.fails)
    return {fault: when for fault, each in whens.items() if (when := T.any_of(each)) is not FALSE}


def result(execution: Execution, place: int, kind: type[Value], thread: int) -> Value:
    """One of the values that a thread handed back."""
    term = None
    for group, shown in execution.outputs:
        if thread in group.paths and place < len(shown):
            value = at(shown[place].values, thread)
            term = value if term is None else T.ite(group.presence(thread), value, term)
    return kind.of(const(kind.sort, 0) if term is None else term)  # a fault says why there is none
