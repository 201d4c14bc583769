"""Generates the page of findings from the catalogue: `python -m warpproof.pages.findings docs`.

Solvers differ in the counterexample that they give, so the chosen ones are kept in `findings.json` beside the page.
The page is then a function of the catalogue and that file, and needs no solver to be checked.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from warpproof.core import results_file
from warpproof.core.catalogue import catalogue_coverage
from warpproof.core.errors import UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions, Options
from warpproof.core.results import Counterexample, Result, Verdict
from warpproof.prover.counterexamples import replay
from warpproof.reports.explain import explain, facts_text
from warpproof.reports.markdown import escaped, fenced, table
from warpproof.reports.outputs import write_atomically
from warpproof.reports.text import counted, family, first_paragraph
from warpproof.run.discovery import find_tasks
from warpproof.run.job import run_task

PAGE, STORE = "findings.md", "findings.json"
COMMAND = "python -m warpproof.pages.findings docs"
_KINDS = {
    "bug": ("Bugs", "The code gives a wrong result for an input that it should take."),
    "precondition": ("Preconditions", "The code has a limit that it does not state. Its known callers meet it."),
}
_NOT_REPEATED = ("at", "replay", "repair", *_KINDS)
_INTRODUCTION = f"""\
<!-- Generated from the catalogue by `{COMMAND}`. -->

# Findings

Each finding is a claim that is refuted, with a counterexample, and a second claim that is proved, which gives the \
repair or the valid domain. `warpproof prove -v -k NAME` shows either. A family of claims is one finding, shown by \
its first member."""


class StaleError(UsageError):
    def __init__(self, name: str, fault: str) -> None:
        super().__init__(f"{name}: {fault}; run `{COMMAND}`")


def _findings(tasks: Sequence[Task]) -> dict[str, list[Task]]:
    families: dict[str, list[Task]] = {}
    for task in tasks:
        if task.draft.finding is not None:
            families.setdefault(family(task.draft.name), []).append(task)
    return families


def _refute(task: Task) -> Result:
    """Only what a replay needs, so that the store holds no path, time or version."""
    result = run_task(task, Options(timeout=300))
    found = result.counterexample
    if result.verdict is not Verdict.REFUTED or found is None:
        raise UsageError(f"{result.name} is {result.verdict}, not refuted. {result.message}")
    kept = Counterexample(
        inputs=found.inputs,
        irrelevant=found.irrelevant,
        choices=found.choices,
        first_failing=found.first_failing,
        build=found.build,
    )
    return Result(name=result.name, verdict=result.verdict, expected=result.expected, counterexample=kept)


def _replayed(task: Task, stored: Counterexample | None) -> Result:
    if stored is None:
        raise StaleError(task.draft.name, "no counterexample is stored")
    again = next((replay(o, stored) for o in task.build().obligations if o.build == stored.build), None)
    if again is None:
        raise StaleError(task.draft.name, "the stored counterexample no longer fails")
    example = replace(again, choices=stored.choices, first_failing=stored.first_failing)
    return replace(task.draft, verdict=Verdict.REFUTED, counterexample=example)


def _prose(words: str) -> str:
    """The catalogue's own sentences, whose backticks do mark code."""
    return "`".join(part if index % 2 else escaped(part) for index, part in enumerate(words.split("`")))


def _link(draft: Result, label: str, folder: Path) -> str:
    assert draft.location is not None
    return f"[{label}]({Path(os.path.relpath(draft.location.file, folder)).as_posix()})"


def _entry(result: Result, members: int, drafts: dict[str, Result], folder: Path) -> Iterator[str]:
    assert result.finding is not None
    repair = drafts.get(result.finding.repair)
    if repair is None or repair.expected is not Verdict.PROVED:
        raise UsageError(f"{result.name}: its repair, {result.finding.repair}, is no theorem of the catalogue")
    yield f"### `{family(result.name)}`"
    yield _prose(result.finding.consequence)
    member = f" (`{result.name}`, one of {members})" if members > 1 else ""
    yield f"Counterexample to {_link(result, 'the claim', folder)}{member}:"
    yield fenced(facts_text([fact for fact in explain(result) if fact.label not in _NOT_REPEATED]))
    gist = _prose(first_paragraph(repair.description))
    yield f"Repair or domain: {_link(repair, f'`{result.finding.repair}`', folder)}. {gist}".rstrip()


def _blocks(tasks: Sequence[Task], stored: Sequence[Result], folder: Path) -> Iterator[str]:
    examples = {result.name: result.counterexample for result in stored}
    drafts = {name: task.draft for task in tasks for name in (task.draft.name, family(task.draft.name))}
    by_kind: dict[str, list[list[Task]]] = {kind: [] for kind in _KINDS}
    for members in _findings(tasks).values():
        assert members[0].draft.finding is not None
        by_kind[members[0].draft.finding.kind].append(members)
    readings = sorted(catalogue_coverage().found_by_reading, key=lambda found: found.kind)
    yield _INTRODUCTION
    counts = [f"[{counted(len(by_kind[kind]), kind)}](#{kind}s)" for kind in _KINDS]
    yield f"There are {', '.join(counts)}, and [{len(readings)} more found by reading](#found-by-reading)."
    for kind, (heading, meaning) in _KINDS.items():
        yield from (f"## {heading}", meaning)
        for first, *others in by_kind[kind]:
            yield from _entry(_replayed(first, examples.get(first.draft.name)), 1 + len(others), drafts, folder)
    yield from ("## Found by reading", "No claim can state these, so nothing has checked them.")
    rows = [(f"`{r.header}`", f"`{r.function}`", r.kind, _prose(r.consequence)) for r in readings]
    yield table(("Header", "Function", "Kind", "Consequence"), rows)


def page(tasks: Sequence[Task], stored: Sequence[Result], folder: Path) -> str:
    """Replays each stored counterexample, and raises `StaleError` for one that is missing or no longer fails."""
    return "\n\n".join(_blocks(tasks, stored, folder)) + "\n"


def generate(tasks: Sequence[Task], folder: Path) -> None:
    stored = [_refute(members[0]) for members in _findings(tasks).values()]
    text = page(tasks, stored, folder)
    write_atomically(folder / STORE, results_file.render(results_file.Run(stored)))
    write_atomically(folder / PAGE, text)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(f"usage, from the repository's root: {COMMAND}")
    try:
        generate(find_tasks([], CompileOptions()), Path(sys.argv[1]))
    except UsageError as error:
        sys.exit(str(error))
