"""Running a saved counterexample against the code as it is now."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpuspec.terms import evaluate
from warpproof.core.errors import LimitReached, Stopped, Unsupported, UsageError
from warpproof.core.obligation import Obligation, Problem, Task
from warpproof.core.options import CompileOptions, Options
from warpproof.core.results import Counterexample, Result, Verdict
from warpproof.prover import Driver, counterexamples, failure_at_input
from warpproof.run.discovery import find_tasks
from warpproof.solvers.session import Session

NO_LONGER_FAILS = "the saved input no longer fails"
NO_LONGER_ASSUMED = "the saved input no longer meets the assumptions"


def parse_arguments(words: Sequence[str], folder: Path = Path()) -> CompileOptions:
    """The inverse of `CompileOptions.arguments`. Include folders are relative to `folder`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for flag, name in (("-I", "include_dirs"), ("-D", "defines"), ("--compiler-flag", "flags")):
        parser.add_argument(flag, dest=name, action="append", default=[])
    parser.add_argument("--arch", default=CompileOptions.arch)
    parser.add_argument("--compiler", choices=("auto", "nvrtc", "nvcc"), default=CompileOptions.compiler)
    parser.add_argument("--max-turns", type=int, default=CompileOptions.max_turns)
    parser.add_argument("--no-debug-build", dest="debug_build", action="store_false")
    parser.add_argument("--check-ub", action="store_true")
    try:
        given, unknown = parser.parse_known_args(words)
    except argparse.ArgumentError as error:
        raise UsageError(f"the saved compile options cannot be read: {error}") from None
    if unknown:
        raise UsageError(f"the saved compile options hold {unknown[0]}, which this warpproof does not know")
    lists = {
        "include_dirs": [folder / name for name in given.include_dirs],
        "defines": given.defines,
        "flags": given.flags,
    }
    fields: dict[str, Any] = vars(given) | {name: tuple(items) for name, items in lists.items()}
    return CompileOptions(**fields)


def tasks_in(path: Path | None, options: CompileOptions) -> list[Task]:
    """The claims of a file, or with None of the catalogue."""
    return find_tasks([] if path is None else [path], options)


def tasks_of(command: tuple[str, ...], path: Path | None, options: CompileOptions) -> list[Task]:
    """Those that a result's command writes, if it has one; else those of its file."""
    if not command:
        return tasks_in(path, options)
    from warpproof.run.header_commands import header_tasks, parse_request

    return header_tasks(parse_request(command), [options]).tasks


def named(tasks: Sequence[Task], name: str) -> Task:
    for task in tasks:
        if task.draft.name == name:
            return task
    raise UsageError(f"there is no claim named {name} any more")


def checks_a_model(result: Result) -> bool:
    return result.kind == "crosscheck" and result.origin == "catalogue" and not result.statement


def source_of(result: Result) -> Path | None:
    if result.origin == "catalogue":
        return None
    if result.location is None:
        raise UsageError(f"the result of {result.name} does not say which file the claim is in")
    return Path(result.location.file)


def options_of(result: Result) -> CompileOptions:
    options = parse_arguments(result.compile_args)
    return (
        replace(options, arch=result.arch)
        if result.arch and result.origin in ("cuda", "llvm") and not result.command
        else options
    )


def _failure(obligation: Obligation, example: Counterexample) -> Counterexample | None:
    """Nondeterministic values are saved by number, and an edit or an upgrade may number them differently."""
    try:
        again = counterexamples.replay(obligation, example)
        return again or failure_at_input(obligation, example, Driver(Session(Options())))
    except LimitReached:
        if example.choices:
            raise
        return None  # it was saved as failing at the ordinary values, and there it does not


def outcome_in_evaluator(draft: Result, problem: Problem, example: Counterexample) -> Result:
    """The input passes only if it fails on no build, and runs to the end on each."""
    met = False
    for stated in sorted(problem.obligations, key=lambda obligation: obligation.build != example.build):
        obligation = counterexamples.concretised(stated, example)
        if (again := _failure(obligation, example)) is not None:
            return replace(draft, verdict=Verdict.REFUTED, counterexample=again)
        assignment = counterexamples.restore(obligation, example)
        if (check := counterexamples.first_failure(obligation, *assignment)) is not None:
            raise (Unsupported if check.kind == "unsupported" else LimitReached)(check.message, check.location)
        met = met or evaluate([obligation.witness], *assignment)[0]
    return replace(draft, verdict=Verdict.SAMPLED, message=NO_LONGER_FAILS if met else NO_LONGER_ASSUMED)


def replay_in_evaluator(task: Task, example: Counterexample) -> Result:
    start = time.perf_counter()
    draft = replace(task.draft, kind="crosscheck", method="replayed in the evaluator")
    try:
        result = outcome_in_evaluator(draft, task.build(), example)
    except Stopped as stop:
        result = replace(draft, verdict=stop.verdict, message=str(stop), message_location=stop.location)
    return replace(result, seconds=time.perf_counter() - start)
