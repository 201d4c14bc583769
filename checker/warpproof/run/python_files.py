"""The tasks of a Python file, and of the catalogue."""

import ast
import codecs
import importlib
import importlib.util
import pkgutil
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType

from warpproof.core.catalogue import catalogues
from warpproof.core.errors import UsageError
from warpproof.core.obligation import Problem, Task
from warpproof.core.options import CompileOptions
from warpproof.frontends.python.claim import Claim, identity, is_imported, module_claims
from warpproof.frontends.python.registry import registered
from warpproof.frontends.python.source import error_location
from warpproof.run.architectures import tasks_for_each_arch
from warpproof.run.imports import ImportScope, SourceOnlyLoader


@dataclass(frozen=True)
class ImportedTask(Task):
    """Of a claim that a file imports and never mentions again, which can only be so that it runs."""

    home: Path  # the file that makes it


def catalogue_claims() -> list[Claim]:
    names = [
        module.name
        for package in catalogues()
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        if not module.ispkg
    ]
    return [claim for name in sorted(names) for claim in module_claims(importlib.import_module(name))]


def import_root(path: Path) -> Path:
    """The folder that goes on `sys.path`: the file's own, or the one that holds its outermost package."""
    root = path.resolve().parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    return root


def _import_file(path: Path, root: Path) -> ModuleType:
    if root != path.parent:
        parts = path.relative_to(root).with_suffix("").parts
        module = importlib.import_module(".".join(parts[:-1] if path.stem == "__init__" else parts))
        if Path(module.__file__ or "").resolve() == path:
            return module
    name = f"warpproof_claims_{zlib.crc32(bytes(path)):08x}"
    loader = SourceOnlyLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _idle_imports(module: ModuleType, source: bytes) -> list[tuple[Claim, Path]]:
    """The claims that it imports, alone or with their module, and never mentions again; each with its file."""
    nodes = list(ast.walk(ast.parse(source)))
    mentioned = {node.id for node in nodes if isinstance(node, ast.Name)}
    idle = [value for name, value in vars(module).items() if name not in mentioned]
    # `import kit.checks` binds only `kit`.
    aliases = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names if not alias.asname]
    idle += [sys.modules.get(alias.name) for alias in aliases if alias.name.partition(".")[0] not in mentioned]
    claims: list[tuple[Claim, Path]] = []
    for value in idle:
        if type(value) is Claim and is_imported(value, module):
            claims += [(member, Path(value.function.__code__.co_filename)) for member in value.members()]
        elif type(value) is ModuleType and registered(value):
            claims += [(claim, Path(value.__file__ or "")) for claim in module_claims(value)]
    return list({identity(claim): (claim, home) for claim, home in claims}.values())


def _build_in(scope: ImportScope, task: Task) -> Problem:
    with scope.active():
        return task.build()


def python_tasks(path: Path, each_arch: Sequence[CompileOptions]) -> list[Task]:
    """Runs the file. Raises `UsageError`."""
    resolved, root = path.resolve(), import_root(path)
    source = path.read_bytes()
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{path}: Python cannot run a file in UTF-16; save it as UTF-8")
    scope = ImportScope(root)
    try:
        with scope.active():
            module = _import_file(resolved, root)
            tasks = [task for claim in module_claims(module) for task in tasks_for_each_arch(claim, each_arch)]
            for claim, home in _idle_imports(module, source):
                tasks += [
                    ImportedTask(task.draft, task.build, home.resolve())
                    for task in tasks_for_each_arch(claim, each_arch)
                ]
    except SyntaxError as error:
        raise UsageError(f"{error.filename or path}:{error.lineno or 1}: syntax error: {error.msg}") from None
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # `sys.exit` and `pytest.skip` raise no `Exception`
        place = error_location(error, str(resolved))
        raise UsageError(f"{path}{f':{place.line}' if place else ''}: {type(error).__name__}: {error}") from None
    scope.refuse_wrong_imports(str(resolved))
    return [replace(task, build=partial(_build_in, scope, task)) for task in tasks]
