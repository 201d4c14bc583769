"""What the prover did for one claim, as a table."""

from collections.abc import Iterator
from itertools import groupby

from warpproof.core.results import Result, StepRun
from warpproof.reports.facts import Fact
from warpproof.reports.text import duration


def _lines(runs: list[StepRun]) -> Iterator[str]:
    width = max(len(run.step) for run in runs)
    subjects = list(dict.fromkeys(run.subject for run in runs))
    by_subject = sorted(runs, key=lambda run: subjects.index(run.subject))
    for subject, group in groupby(by_subject, key=lambda run: run.subject):
        yield f"{subject or 'the claim'}:"
        for run in group:
            times = f" ({run.runs:,} times)" if run.runs > 1 else ""
            yield f"  {run.step:{width}} {duration(run.seconds):>7}  {run.outcome}{times}"


def step_facts(result: Result) -> list[Fact]:
    return [Fact("steps", "\n".join(_lines(result.steps)), code=True)] if result.steps else []
