"""The pytest nodes that the plugin makes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from warpproof.core.errors import UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import Options
from warpproof.frontends.python.claim import Claim, identity, module_claims
from warpproof.frontends.python.registry import Registry
from warpproof.run.architectures import tasks_for_each_arch
from warpproof.run.discovery import NoClaimsError, discover_with
from warpproof.run.imports import refuse_stale_bytecode
from warpproof.run.job import run_in_this_process
from warpproof.run.settings.files import Table
from warpproof.run.settings.layers import Layer
from warpproof.run.settings.lookup import Settings
from warpproof.testing.claims import ClaimFiles, failure_text

_OWN_CLAIMS = pytest.StashKey[dict[tuple[object, ...], Claim]]()


def _timeout(config: pytest.Config) -> float | None:
    if not (text := config.getini("warpproof_timeout")):
        return None
    try:
        if 0 < float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise pytest.Collector.CollectError(f"warpproof_timeout is a positive number of seconds, not {text!r}")


class ClaimItem(pytest.Item):
    """It passes only on the expected verdict: a timeout fails."""

    def __init__(self, *, task: Task, options: Options, may_skip: bool, **node: Any) -> None:
        super().__init__(**node)
        self._task, self._options, self._may_skip = task, options, may_skip
        self.draft = task.draft
        self.add_marker("warpproof")

    def runtest(self) -> None:
        try:
            refuse_stale_bytecode()
            result = run_in_this_process(self._task, self._options)
        except UsageError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if result.status == "skipped" and self._may_skip:
            pytest.skip(result.message)
        if result.status != "ok":
            pytest.fail(failure_text(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        place = self._task.draft.location
        return (self.path, 0, self.name) if place is None else (Path(place.file), place.line - 1, self.name)


def _items(parent: pytest.Collector, tasks: Sequence[Task], settings: Settings) -> Iterator[ClaimItem]:
    repeats = Counter((task.draft.name, task.draft.location) for task in tasks)
    for task in tasks:
        draft = task.draft
        file = Path(draft.location.file) if draft.location else parent.path
        project = settings.project(file)
        table = project.table if project else Table()
        options = Options(
            timeout=_timeout(parent.config) or settings.timeout(file) or Options.timeout,
            solver=table.solver or Options.solver,
            recheck=bool(table.recheck),
        )
        may_skip = not (parent.config.getini("warpproof_fail_on_skip") or table.fail_on_skip)
        suffix = f"[{draft.arch}]" if draft.arch and repeats[draft.name, draft.location] > 1 else ""
        yield ClaimItem.from_parent(parent, name=draft.name + suffix, task=task, options=options, may_skip=may_skip)


class BrokenFileItem(pytest.Item):
    """It fails in the place of a file's claims, so that those of other files still run."""

    def __init__(self, *, message: str, **node: Any) -> None:
        super().__init__(**node)
        self._message = message
        self.add_marker("warpproof")

    def runtest(self) -> None:
        pytest.fail(self._message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class FilesCollector(pytest.Collector):
    def __init__(self, *, files: ClaimFiles, **node: Any) -> None:
        super().__init__(**node)
        self._files = files

    def no_claims(self, error: NoClaimsError) -> list[pytest.Item]:
        raise self.CollectError(str(error)) from None

    def collect(self) -> list[pytest.Item]:
        files, settings = self._files, Settings(self._files.given, home=self.config.rootpath)
        try:
            found = discover_with(files.paths, settings.compile_options)
        except NoClaimsError as error:
            return self.no_claims(error)
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        broken = [
            BrokenFileItem.from_parent(self, name=f"load[{Path(each.name).name}]", message=each.message)
            for each in found.broken
        ]
        return [*broken, *_items(self, found.tasks, settings)]


def _claim_items(collector: pytest.Module | pytest.Class, claims: Sequence[Claim]) -> list[ClaimItem]:
    if not collector.config.getini("warpproof_collect"):
        return []
    settings = Settings(Layer(), home=collector.config.rootpath)
    try:
        each_arch = settings.compile_options(collector.path)
    except UsageError as error:
        raise collector.CollectError(str(error)) from None
    return list(
        _items(collector, [task for claim in claims for task in tasks_for_each_arch(claim, each_arch)], settings)
    )


def _named_objects(collector: pytest.Module | pytest.Class, holder: object) -> Iterator[object]:
    """What pytest itself offers to `collect`: the values of a module and of its test classes."""
    for name, value in vars(holder).items():
        yield value
        if type(value) is type and collector.istestclass(value, name) and value is not holder:
            # pytest passes over a class that has a constructor.
            is_collected = getattr(value, "__test__", True) and not {"__init__", "__new__"} & {
                attribute for base in value.__mro__[:-1] for attribute in vars(base)
            }
            yield from _named_objects(collector, value) if is_collected else ()


def _unnamed(collector: pytest.Module | pytest.Class, made: Registry) -> list[pytest.Item | pytest.Collector]:
    """Those in lists and plain classes, those that a factory made, and those whose name was used again."""
    named = list(_named_objects(collector, collector.module))
    named_ids = set(map(id, named))
    named_claims = {identity(member) for each in named if type(each) is Claim for member in each.members()}
    claims = [claim for claim in _own_claims(collector).values() if identity(claim) not in named_claims]
    files = [each for each in made if isinstance(each, ClaimFiles) and id(each) not in named_ids]
    collectors = [FilesCollector.from_parent(collector, name=each.paths[0].name, files=each) for each in files]
    return [*_claim_items(collector, claims), *collectors]


def _own_claims(collector: pytest.Module | pytest.Class) -> dict[tuple[object, ...], Claim]:
    if _OWN_CLAIMS not in collector.stash:
        collector.stash[_OWN_CLAIMS] = {identity(claim): claim for claim in module_claims(collector.module)}
    return collector.stash[_OWN_CLAIMS]


def collect(
    collector: pytest.Module | pytest.Class, name: str, found: object
) -> Sequence[pytest.Item | pytest.Collector]:
    if isinstance(found, ClaimFiles):
        return [FilesCollector.from_parent(collector, name=name, files=found)]
    if isinstance(found, Registry):
        return _unnamed(collector, found)
    assert isinstance(found, Claim)
    # A claim that is imported, as a lemma is, belongs to its own file's tests.
    return _claim_items(collector, [member for member in found.members() if identity(member) in _own_claims(collector)])
