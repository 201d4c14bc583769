"""Importing a claim file as `python FILE` would, with helper modules that are its own and are up to date."""

import ast
import linecache
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from warpproof.core.errors import UsageError
from warpproof.frontends.python.user_code import is_user_file

# These are never hidden, since warpproof and its libraries go on importing while a claim is traced.
_NEVER_HIDDEN = frozenset({"gpuspec", "warpproof", "__main__", *sys.stdlib_module_names})


class SourceOnlyLoader(SourceFileLoader):
    """Cached bytecode is trusted by size and time, so it can miss an edit made within a second of the last."""

    def get_code(self, fullname: str) -> CodeType:
        linecache.cache.pop(self.path, None)
        return self.source_to_code(self.get_data(self.path), self.path)


class _SourceOnlyFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if not isinstance(finder, _SourceOnlyFinder) and (spec := finder.find_spec(name, path, target)) is not None:
                if type(spec.loader) is SourceFileLoader and is_user_file(spec.loader.path):
                    spec.loader = SourceOnlyLoader(name, spec.loader.path)
                return spec
        return None


def _spec_of(module: object) -> ModuleSpec | None:
    """Without touching the module, which may be a lazy one."""
    is_module = issubclass(type(module), ModuleType)
    spec: ModuleSpec | None = object.__getattribute__(module, "__dict__").get("__spec__") if is_module else None
    return spec


def _places(spec: ModuleSpec | None) -> list[str]:
    """A package's folders, or a module's file."""
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    return [os.path.realpath(place) for place in places]


def _with_submodules(packages: set[str]) -> dict[str, ModuleType]:
    return {name: module for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages}


def _imported_packages(file: str) -> set[str]:
    names: list[str] = []
    for node in ast.walk(ast.parse(Path(file).read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level == 0 and node.module:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


class ImportScope:
    """One file's `sys.path`, helper modules and working folder. They are in force while it loads and is traced."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._path = [self._root, *sys.path]
        self._folder = os.getcwd()
        self._modules: dict[str, ModuleType] = {}
        sys.path_importer_cache.pop(self._root, None)  # it may list the folder as it once was

    def _shadowed(self) -> set[str]:
        """Modules that are loaded already, under a name that this folder gives to something else."""
        names = {entry.partition(".")[0] for entry in os.listdir(self._root)} & sys.modules.keys()
        return {
            name
            for name in names - _NEVER_HIDDEN
            if all(map(is_user_file, loaded := _places(_spec_of(sys.modules[name]))))
            and (spec := PathFinder.find_spec(name, self._path)) is not None
            and _places(spec) != loaded
        }

    def _is_private(self, package: str, outer_path: Sequence[str]) -> bool:
        """Whether only this file can import it. An extension module cannot be loaded twice, so its package stays."""
        places = _places(_spec_of(sys.modules[package]))
        shared_folders = {os.path.realpath(folder) for folder in outer_path} - {self._root}
        if not any(is_user_file(place) and os.path.dirname(place) not in shared_folders for place in places):
            return False
        specs = map(_spec_of, _with_submodules({package}).values())
        return not any(spec is not None and isinstance(spec.loader, ExtensionFileLoader) for spec in specs)

    @contextmanager
    def active(self) -> Iterator[None]:
        hidden = _with_submodules(self._shadowed() | self._modules.keys())
        for name in hidden:
            del sys.modules[name]
        outer_names, outer_path, finder = set(sys.modules), list(sys.path), _SourceOnlyFinder()
        sys.modules.update(self._modules)
        sys.path[:] = self._path
        sys.meta_path.insert(0, finder)
        try:
            with chdir(self._folder):
                yield
                self._folder = os.getcwd()
        finally:
            new = {name for name in sys.modules.keys() - outer_names if "." not in name}
            self._modules = _with_submodules({name for name in new if self._is_private(name, outer_path)})
            for name in self._modules:
                del sys.modules[name]
            sys.modules.update(hidden)
            sys.meta_path.remove(finder)
            self._path, sys.path[:] = list(sys.path), outer_path

    def refuse_wrong_imports(self, file: str) -> None:
        """An import gets a module that is loaded already, even where the user's folder has one of that name."""
        helpers = [spec.origin for spec in map(_spec_of, self._modules.values()) if spec is not None]
        for importer in {file, *(origin for origin in helpers if origin and origin.endswith(".py"))}:
            for name in _imported_packages(importer) - self._modules.keys():
                loaded, meant = _spec_of(sys.modules.get(name)), PathFinder.find_spec(name, self._path)
                if loaded is None or meant is None or meant.origin in (None, importer):
                    continue
                is_python = (loaded.origin or "").endswith(".py")
                if is_python and is_user_file(meant.origin or "") and _places(meant) != _places(loaded):
                    raise UsageError(f"{importer}: `import {name}` gives {loaded.origin}; rename {meant.origin}")


_up_to_date: "weakref.WeakSet[ModuleType]" = weakref.WeakSet()


def refuse_stale_bytecode() -> None:
    """For the user's modules that Python imported itself, as under `prove` and pytest."""
    for name, module in list(sys.modules.items()):
        spec = _spec_of(module)
        if spec is None or type(spec.loader) is not SourceFileLoader or not is_user_file(spec.loader.path):
            continue
        if module not in _up_to_date and name != "__main__":
            with suppress(OSError, ImportError, SyntaxError):  # it has been removed or is being edited
                source = spec.loader.source_to_code(spec.loader.get_data(spec.loader.path), spec.loader.path)
                if spec.loader.get_code(spec.loader.name) != source:
                    raise UsageError(
                        f"{spec.origin} was loaded from bytecode that is out of date; delete {spec.cached}"
                    )
            _up_to_date.add(module)
