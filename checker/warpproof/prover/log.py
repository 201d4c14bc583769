"""Which steps ran on which assertion, for how long, and with what outcome."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

from warpproof.core.results import StepRun
from warpproof.prover.goal import Goal

_MAX_ENTRIES = 100


@dataclass
class Entry:
    outcome: str = "stopped"
    inner_seconds: float = 0.0  # spent in the steps that this one called


def _assertions(goal: Goal) -> str:
    places = {(case.location.file, case.location.line) for case in goal.cases if case.location is not None}
    if len(places) != 1:
        return f"{len(places)} assertions" if places else ""
    ((file, line),) = places
    return f"{PurePath(file).name}:{line}"


class Log:
    """Runs of one step on one subject with one outcome share an entry."""

    def __init__(self) -> None:
        self._totals: dict[tuple[str, str, str], tuple[int, float]] = {}
        self._topics: list[str] = []
        self._open: list[Entry] = []

    @contextmanager
    def about(self, topic: str) -> Iterator[None]:
        """Names what the goals in this block belong to, such as a build or a lemma."""
        self._topics.append(topic)
        try:
            yield
        finally:
            self._topics.pop()

    @contextmanager
    def timing(self, step: str, goal: Goal | None = None) -> Iterator[Entry]:
        entry, start = Entry(), time.monotonic()
        self._open.append(entry)
        try:
            yield entry
        finally:
            elapsed = time.monotonic() - start
            self._open.pop()
            if self._open:
                self._open[-1].inner_seconds += elapsed
            subject = ", ".join(part for part in [*self._topics, "" if goal is None else _assertions(goal)] if part)
            runs, seconds = self._totals.get((subject, step, entry.outcome), (0, 0.0))
            self._totals[subject, step, entry.outcome] = runs + 1, seconds + elapsed - entry.inner_seconds

    def entries(self) -> list[StepRun]:
        """In the order in which they first ended; of very many, the slowest."""
        kept = set(sorted(self._totals, key=lambda key: -self._totals[key][1])[:_MAX_ENTRIES])
        return [
            StepRun(step=step, subject=subject, outcome=outcome, runs=runs, seconds=round(seconds, 4))
            for (subject, step, outcome), (runs, seconds) in self._totals.items()
            if (subject, step, outcome) in kept
        ]
