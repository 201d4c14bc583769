"""Under pytest, the claims at the paths of a project's settings."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from warpproof.run.discovery import NoClaimsError
from warpproof.run.settings.files import Project
from warpproof.run.settings.layers import Layer
from warpproof.testing.claims import ClaimFiles
from warpproof.testing.collection import ClaimItem, FilesCollector


def _chosen(paths: Sequence[Path], config: pytest.Config) -> list[Path]:
    """All of them, unless pytest was given arguments: then what lies in the folders among those."""
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        return list(paths)
    folders = [each.resolve() for name in config.args if (each := config.invocation_params.dir / name).is_dir()]
    inside = [path for path in paths if any(path.resolve().is_relative_to(folder) for folder in folders)]
    return inside + [each for each in folders if any(path.resolve() in each.parents for path in paths)]


class _ProjectCollector(FilesCollector):
    def no_claims(self, error: NoClaimsError) -> list[pytest.Item]:
        return []  # a project may have settings only for the commands that need no claims


def project_collectors(session: pytest.Session, project: Project) -> list[pytest.Collector]:
    files, name = ClaimFiles(tuple(_chosen(project.paths, session.config)), Layer()), project.file.name
    return [_ProjectCollector.from_parent(session, name=name, nodeid=name, files=files)] if files.paths else []


def drop_repeats(items: list[pytest.Item], collectors: Sequence[pytest.Collector]) -> None:
    """A claim that a test file already gives is not proved again for the project."""

    def identity(item: pytest.Item) -> object:
        if not isinstance(item, ClaimItem) or (place := item.draft.location) is None:
            return item
        return item.draft.name, Path(place.file).resolve(), place.line, *item.draft.compile_args

    in_tests = {identity(item) for item in items if item.parent not in collectors}
    items[:] = [item for item in items if item.parent not in collectors or identity(item) not in in_tests]
