"""For each function of a header, the claim that no input makes it fail."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from gpuspec import tracing
from gpuspec.terms import FALSE
from warpproof.compiled.headers import callers
from warpproof.compiled.headers.compiled_header import (
    NEEDS_A_BLOCK,
    CompiledHeader,
    caveats_of,
    how_it_is_called,
    lanes_share_an_element,
    stopped_task,
)
from warpproof.compiled.headers.deepening import unrolled_as_needed
from warpproof.compiled.headers.listing import list_functions, refuse_missing_instances, result_names
from warpproof.compiled.headers.requests import Request
from warpproof.core.errors import Skipped
from warpproof.core.obligation import Check, Problem, Task, unless_the_host_differs
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.declarations import Call, Function
from warpproof.frontends.cpp.sanitizer import SANITISED
from warpproof.goals.goal import Goal
from warpproof.simt.machine import execute

_CLAIM = "No input makes it divide by zero, overflow, shift too far, index outside an array or trip an assertion."


def _spellings(call: Call) -> Iterator[tuple[str, str]]:
    """The inputs that a caller can name, each as a number in C++."""
    for name, _, field in callers.inputs(call):
        if field is not None and field.form != "word" and not field.is_hidden:
            yield name, f"({field.type}){name}" if field.form == "enum" else name
    for variable in ("threadIdx", "blockDim", "blockIdx", "gridDim"):
        yield from ((f"{variable}.{axis}", f"{variable}.{axis}") for axis in "xyz")


def _problem(header: CompiledHeader, number: int, function: Function, call: Call, iterations: int) -> Problem:
    needs = header.needs(number)
    if needs.block:
        raise Skipped(NEEDS_A_BLOCK)
    threads = header.lanes if needs.warp else 1
    given = header.inputs(number, call, threads)
    trusts = [*header.trusts(number, threads), *how_it_is_called(given, threads)]
    obligations, models = [], list[str]()
    # Undefined behaviour is reported at its own line, before whatever it leads to.
    for build in sorted(header.builds(number, threads), key=lambda build: build != SANITISED):
        with tracing.tracing():
            execution = execute(header.unit.program(build), header.launch(number, build, given, threads, iterations))
        checks = header.checks(execution, function, build)
        if why := lanes_share_an_element(execution):
            checks.append(Check(reached=execution.assumed, holds=FALSE, kind="unsupported", message=why))
        goal = Goal(execution=execution, checks=tuple(checks), witness=execution.assumed)
        obligations.append(goal.obligation(given, build))
        trusts += goal.trusts
        models += goal.models
    return Problem(
        obligations=unless_the_host_differs(obligations),
        trusts=tuple(dict.fromkeys(trusts)),
        caveats=tuple(caveats_of(call)),
        models=tuple(dict.fromkeys(models)),
        tools=header.unit.tools,
        domain_inputs=dict(_spellings(call)),
    )


class Audit:
    def __init__(self, request: Request, options: CompileOptions) -> None:
        """Raises `UsageError`."""
        (path,), options = request.headers, replace(options, check_ub=True)
        self._listing = listing = list_functions(path, request.instances, options)
        refuse_missing_instances([listing])
        self.functions = dict(zip(result_names(listing.functions), listing.functions, strict=True))
        calls = {number: each.call for number, each in enumerate(listing.functions) if each.call}
        self.header = CompiledHeader(path, options, calls)

    def tasks(self) -> Iterator[Task]:
        for number, (name, function) in enumerate(self.functions.items()):
            draft = self.header.draft_for(name, function, _CLAIM)
            if function.call is None or number in self.header.refused:
                yield stopped_task(draft, Skipped(function.reason or self.header.refused[number]))
            else:
                build = partial(_problem, self.header, number, function, function.call)
                yield Task(draft, partial(unrolled_as_needed, build, self.header.options.max_turns))
        yield from self.header.gap_tasks(self._listing)


def audit_tasks(request: Request, options: CompileOptions) -> tuple[list[Task], list[str]]:
    return list(Audit(request, options).tasks()), []
