"""A whole run on this machine."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from warpproof.core.catalogue import catalogues
from warpproof.core.obligation import Task
from warpproof.core.options import Options
from warpproof.core.results import Result
from warpproof.run.cache import Cache, source_digest
from warpproof.run.job import run_task
from warpproof.run.pool import run_in_workers


class _Shortcut:
    """The catalogue's obligations follow from its source alone, so its cached results need no tracing.

    That is not so for a user's claims, or where headers are read. With no include folder, those that need one skip.
    """

    def __init__(self, tasks: Sequence[Task], options: Options) -> None:
        self._keys: dict[int, str] = {}
        own = [index for index, task in enumerate(tasks) if task.draft.origin == "catalogue"]
        if own and options.cache_dir is not None and not options.compile.arguments():
            source = "".join(source_digest(Path(package.__path__[0])) for package in catalogues())
            self._cache = Cache(options)
            self._keys = {index: self._cache.key(tasks[index].draft, source) for index in own}

    def load(self, index: int) -> Result | None:
        return self._cache.load(self._keys[index]) if index in self._keys else None

    def store(self, index: int, result: Result) -> None:
        if index in self._keys and not {"nvrtc", "nvcc"} & {tool.lower() for tool in result.tools}:
            self._cache.store(self._keys[index], result)


def run_tasks(
    tasks: Sequence[Task],
    options: Options,
    *,
    jobs: int,
    started: Callable[[int], None],
    finished: Callable[[int, Result], None],
) -> None:
    if options.cache_dir is not None:
        Cache(options)  # reads the versions once, before the workers fork
    shortcut, pending = _Shortcut(tasks, options), []
    for index in range(len(tasks)):
        if (known := shortcut.load(index)) is not None:
            finished(index, known)
        else:
            pending.append(index)

    def keep(position: int, result: Result) -> None:
        shortcut.store(pending[position], result)
        finished(pending[position], result)

    runner = partial(run_task, options=options)
    run_in_workers(
        [tasks[index] for index in pending],
        runner,
        options,
        jobs=jobs,
        started=lambda position: started(pending[position]),
        finished=keep,
    )
