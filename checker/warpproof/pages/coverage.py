"""Generates the coverage page from the catalogue: `python -m warpproof.pages.coverage docs`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from warpproof.core.catalogue import catalogue_coverage
from warpproof.core.coverage import CoveredFunction
from warpproof.core.errors import Stopped
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Verdict
from warpproof.reports.markdown import escaped, table
from warpproof.reports.outputs import write_atomically
from warpproof.reports.text import family
from warpproof.run.discovery import find_tasks

PAGE = "coverage.md"
COMMAND = "python -m warpproof.pages.coverage docs"
_INTRODUCTION = f"""\
<!-- Generated from the catalogue by `{COMMAND}`. -->

# Coverage

Each function of the [upstream headers](catalogue.md#the-upstream-headers), with its model in `gpuspec` \
and the claims that call that model, or the \
reason that it computes nothing. A family of claims is listed once; `warpproof prove -v -k NAME` shows any of them. \
Findings are expected refutations, which [findings.md](findings.md) explains.

A branch is **tied** when `warpproof prove -I HEADERS` proves its model equal to the function compiled from the real \
header, at chosen arguments for compile-time templates and `constexpr_gcd`. An approximation is tied by its bound \
and its special values. Without the headers those claims are skipped, and they are not \
listed here. A branch is **read** when its model was made by reading the source, and no compiler has checked that."""

# For each model, the claims or families that call it, with what is expected of them.
Callers = Mapping[str, Mapping[str, Verdict]]


def callers_of_models(tasks: Sequence[Task]) -> Callers:
    """Traces the claims, and proves none."""
    callers: dict[str, dict[str, Verdict]] = {}
    for task in tasks:
        try:
            models = task.build().models
        except Stopped as stop:
            if stop.verdict is not Verdict.SKIPPED:
                raise
            continue
        for model in models:
            callers.setdefault(model, {})[family(task.draft.name)] = task.draft.expected
    return callers


def _code(names: Sequence[str]) -> str:
    return "<br>".join(f"`{name}`" for name in names)


def _cells(row: CoveredFunction, callers: Callers) -> tuple[str, ...]:
    claims = {name: expected for model in row.models for name, expected in callers.get(model, {}).items()}
    theorems = [name for name, expected in claims.items() if expected is Verdict.PROVED]
    findings = [name for name in claims if name not in theorems]
    model = _code(row.models) or escaped(row.reason)
    branches = ", ".join(row.tied), ", ".join(row.read)
    return _code(row.function.split(", ")), model, *branches, _code(theorems), _code(findings)


def _blocks(callers: Callers) -> Iterator[str]:
    yield _INTRODUCTION
    for header, rows in groupby(catalogue_coverage().functions, lambda row: row.header):
        yield f"## `{header}`"
        columns = ("Function", "Model", "Tied", "Read", "Theorems", "Findings")
        yield table(columns, [_cells(row, callers) for row in rows])


def page(callers: Callers) -> str:
    return "\n\n".join(_blocks(callers)) + "\n"


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(f"usage, from the repository's root: {COMMAND}")
    write_atomically(Path(sys.argv[1]) / PAGE, page(callers_of_models(find_tasks([], CompileOptions()))))
