"""The settings of each file in a run."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.run.settings.compile_commands import Database
from warpproof.run.settings.files import Project, project_in
from warpproof.run.settings.layers import Layer, combined, compile_options


class Settings:
    """From the weakest: the compilation database, the project's table, its overrides in order, and what is given.

    A file's project is the nearest one above it, or else that of the working folder. Every method may raise
    `UsageError`.
    """

    def __init__(self, given: Layer, *, reads_files: bool = True, cached: bool = True, home: Path = Path()) -> None:
        self._notes: dict[Path | None, list[str]] = defaultdict(list)
        self.memory_mb: int | None = None
        self._given, self._reads_files, self._cached, self._home = given, reads_files, cached, home
        self._project_in, self._database, self._layers = cache(project_in), cache(Database), cache(self._find_layer)

    def project(self, path: Path | None = None) -> Project | None:
        starts = [Path(os.path.abspath(each)) for each in filter(None, [path, self._home]) if self._reads_files]
        return next(filter(None, (self._project_in(up) for start in starts for up in (start, *start.parents))), None)

    def paths(self, given: Sequence[Path]) -> list[Path]:
        """Those given, or else the project's. None stands for the catalogue."""
        project = None if given else self.project()
        return list(given) if project is None else [Path(os.path.relpath(path)) for path in project.paths]

    def _find_layer(self, path: Path | None) -> Layer:
        project = path and self.project(path)
        if project:
            self._notes[path].append(f"the settings are those of {os.path.relpath(project.file)}")
        layer = combined([*(project.layers_for(path) if path and project else ()), self._given])
        if layer.compile_commands is None:
            return layer
        built, notes = self._database(Path(layer.compile_commands)).layer_for(path or self._home)
        self._notes[path] += notes
        return combined([built, layer])

    def notes(self, files: Sequence[Path]) -> list[str]:
        """On where the options that these files were given came from."""
        return list(dict.fromkeys(note for file in (None, *files) for note in self._notes[file]))

    def timeout(self, path: Path | None) -> float | None:
        project = path and self.project(path)
        return combined([*(project.layers_for(path) if path and project else ()), self._given]).timeout

    def compile_options(self, path: Path | None) -> Sequence[CompileOptions]:
        """For each of a file's architectures. None is the catalogue, which is of no project."""
        try:
            return compile_options(self._layers(path), memory_mb=self.memory_mb, cached=self._cached)
        except ValueError as error:
            raise UsageError(f"{path}: {error}" if path else str(error)) from None
