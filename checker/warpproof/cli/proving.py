"""What the commands that prove have in common: from their options to an exit status."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from warpproof.cli.groups import Compiling, Proving
from warpproof.cli.reporting import cores, ready_outputs, run_and_report, show_problems
from warpproof.core.folders import cache_dir
from warpproof.core.obligation import Task
from warpproof.core.options import Options
from warpproof.core.results import Result
from warpproof.reports.outputs import Outputs
from warpproof.run.settings.files import Table
from warpproof.solvers.process import require_solvers

Started = Callable[[int], None]
Finished = Callable[[int, Result], None]


class Run:
    """Make it before any slow work, since it refuses bad options. With no `paths` it is the project's run."""

    def __init__(self, paths: Sequence[Path], proving: Proving, compiling: Compiling) -> None:
        self._start, self._proving = time.monotonic(), proving
        self.results: list[Result] = []
        self.settings = compiling.settings(timeout=proving.timeout, check_ub=proving.check_ub or None)
        self.paths = self.settings.paths(paths)
        project = self.settings.project(self.paths[0] if paths else None)
        table = project.table if project else Table()
        self.settings.memory_mb = proving.memory or table.memory or Options.memory_mb
        self._jobs = proving.jobs or table.jobs or cores()
        self._fail_on_skip = proving.fail_on_skip or bool(table.fail_on_skip)
        self._options = Options(
            memory_mb=self.settings.memory_mb,
            solver=proving.solver.value if proving.solver else table.solver or Options.solver,
            recheck=proving.recheck or bool(table.recheck),
            explore=proving.explore,
            cache_dir=None if compiling.no_cache else cache_dir() / "results",
            compile=Options().compile if self.paths else self.settings.compile_options(None)[0],
        )
        files = {name: getattr(proving, name) for name in ("json", "junit", "html", "sarif", "markdown")}
        self._outputs = ready_outputs(Outputs(**files), self.paths)
        require_solvers(recheck=self._options.recheck)

    def _timeout(self, draft: Result) -> float:
        file = Path(draft.location.file) if draft.location and draft.origin != "catalogue" else None
        return self.settings.timeout(file) or Options.timeout

    def _prove_some(self, tasks: Sequence[Task], options: Options, started: Started, finished: Finished) -> None:
        if (scheduler := self._proving.scheduler) is None:
            from warpproof.run.local import run_tasks

            run_tasks(tasks, options, jobs=self._jobs, started=started, finished=finished)
        else:
            from warpproof.run.cluster import run_on_cluster

            run_on_cluster(tasks, options, scheduler, jobs=self._jobs, started=started, finished=finished)

    def _prove_all(self, tasks: Sequence[Task], started: Started, finished: Finished) -> None:
        by_timeout: dict[float, list[int]] = defaultdict(list)
        for index, task in enumerate(tasks):
            by_timeout[self._timeout(task.draft)].append(index)

        def keep(index: int, result: Result) -> None:
            self.results.append(result)
            finished(index, result)

        for timeout, indices in by_timeout.items():
            self._prove_some(
                [tasks[index] for index in indices],
                replace(self._options, timeout=timeout),
                partial(_at_index, started, indices),
                partial(_at_index, keep, indices),
            )

    def prove(self, tasks: Sequence[Task], notes: Sequence[str] = (), broken: Sequence[Result] = ()) -> int:
        """Proves and reports, and gives the exit status."""
        show_problems(broken, notes)
        if self._fail_on_skip:
            tasks = [replace(task, draft=replace(task.draft, fail_on_skip=True)) for task in tasks]
        names, work = [task.draft.name for task in tasks], partial(self._prove_all, tasks)
        return run_and_report(
            names, work, self._outputs, verbose=self._proving.verbose, start=self._start, broken=broken
        )


def _at_index(report: Callable[..., None], indices: Sequence[int], place: int, *rest: object) -> None:
    report(indices[place], *rest)
