"""The pytest nodes that the plugin makes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from warpproof.core.errors import UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions, Options
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.translate import claim_task
from warpproof.run.discovery import find_tasks
from warpproof.run.job import run_task
from warpproof.testing.claims import ClaimFiles, failure_text


def _timeout(config: pytest.Config) -> float:
    text = config.getini("warpproof_timeout")
    try:
        if 0 < float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise pytest.Collector.CollectError(f"warpproof_timeout is a positive number of seconds, not {text!r}")


class ClaimItem(pytest.Item):
    """It passes only on the expected verdict: a timeout fails."""

    def __init__(self, *, task: Task, options: Options, **node: Any) -> None:
        super().__init__(**node)
        self._task, self._options = task, options
        self.add_marker("warpproof")

    def runtest(self) -> None:
        try:
            result = run_task(self._task, self._options)
        except UsageError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if result.status == "skipped":
            pytest.skip(result.message)
        if result.status != "ok":
            pytest.fail(failure_text(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        place = self._task.draft.location
        return (self.path, 0, self.name) if place is None else (Path(place.file), place.line - 1, self.name)


def _items(
    parent: pytest.Collector, tasks: Sequence[Task], options: CompileOptions, *, by_arch: bool
) -> Iterator[ClaimItem]:
    settings = Options(timeout=_timeout(parent.config), compile=options)
    for task in tasks:
        suffix = f"[{task.draft.arch}]" if by_arch and task.draft.arch else ""
        yield ClaimItem.from_parent(parent, name=task.draft.name + suffix, task=task, options=settings)


class FilesCollector(pytest.Collector):
    def __init__(self, *, files: ClaimFiles, **node: Any) -> None:
        super().__init__(**node)
        self._files = files

    def collect(self) -> list[ClaimItem]:
        files = self._files
        try:
            tasks = find_tasks(files.paths, files.options, archs=files.archs)
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        return list(_items(self, tasks, files.options, by_arch=len(files.archs) > 1))


def collect(
    collector: pytest.Module | pytest.Class, name: str, found: object
) -> Sequence[pytest.Item | pytest.Collector]:
    if isinstance(found, ClaimFiles):
        return [FilesCollector.from_parent(collector, name=name, files=found)]
    assert isinstance(found, Claim)
    # A claim that is imported, as a lemma is, belongs to its own file's tests.
    if not collector.config.getini("warpproof_collect") or found.function.__module__ != collector.module.__name__:
        return []
    options = CompileOptions()
    return list(_items(collector, [claim_task(member, options) for member in found.members()], options, by_arch=False))
