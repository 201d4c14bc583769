"""From paths to tasks."""

import importlib
import importlib.util
import pkgutil
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from warpproof.core.catalogue import catalogues
from warpproof.core.errors import UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.source import error_location
from warpproof.frontends.python.translate import claim_task

# In a folder, only files that mention claims are loaded: importing a Python file runs it.
_MENTIONS = {".py": re.compile(rb"\bwarpproof\b"), ".cu": re.compile(rb"\bWP_\w*CLAIM|warpproof\.cuh")}
_MENTIONS[".ptx"] = re.compile(rb"wp_|warpproof")


def module_claims(module: ModuleType) -> list[Claim]:
    """The claims that a module defines, with families expanded; not those that it imports as lemmas."""
    found = dict.fromkeys(value for value in vars(module).values() if isinstance(value, Claim))
    own = [claim for claim in found if claim.function.__module__ == module.__name__ or _is_made_here(claim)]
    return [member for claim in own for member in claim.members()]


def _is_made_here(claim: Claim) -> bool:
    """Whether a factory in another module made it, in which case no other module will list it."""
    return not any(value is claim for value in claim.function.__globals__.values())


def catalogue_claims() -> list[Claim]:
    names = [
        module.name
        for package in catalogues()
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        if not module.ispkg
    ]
    return [claim for name in sorted(names) for claim in module_claims(importlib.import_module(name))]


def _import_file(path: Path) -> ModuleType:
    """As `python FILE` would, with its folder on the path; but a file inside a package keeps its package."""
    path = path.resolve()
    root = path.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    sys.path[:0] = [str(folder) for folder in [root] if str(folder) not in sys.path]
    if root != path.parent:
        module = importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
        if Path(module.__file__ or "") == path:
            return module
    name = f"warpproof_claims_{zlib.crc32(bytes(path)):08x}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    # Compiled here, since cached bytecode can miss an edit made within a second of the last.
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


def python_claims(path: Path) -> list[Claim]:
    try:
        return module_claims(_import_file(path))
    except SyntaxError as error:
        raise UsageError(f"{error.filename or path}:{error.lineno}: syntax error: {error.msg}") from None
    except (Exception, SystemExit) as error:
        place = error_location(error, str(path.resolve()))
        raise UsageError(f"{path}{f':{place.line}' if place else ''}: {type(error).__name__}: {error}") from None


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or (path / "pyvenv.cfg").exists():
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files_in(path)
        elif path.is_file() and path.suffix in _MENTIONS and _MENTIONS[path.suffix].search(path.read_bytes()):
            yield path


def claim_files(paths: Sequence[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        if not path.is_dir() and path.suffix not in _MENTIONS:
            raise UsageError(f"{path}: claims live in .py, .cu and .ptx files; include a header from a .cu file")
        try:
            for file in _files_in(path) if path.is_dir() else [path]:
                files.setdefault(file.resolve(), file)
        except OSError as error:
            raise UsageError(f"{error.filename}: {error.strerror}") from None
    return list(files.values())


def find_tasks(
    paths: Sequence[Path], options: CompileOptions, *, archs: Sequence[str] = (), keyword: str = ""
) -> list[Task]:
    """The claims in these files and folders, or the catalogue's if there are none. Never empty."""
    each_arch = [replace(options, arch=arch) for arch in dict.fromkeys(archs)] or [options]
    tasks = [] if paths else [claim_task(claim, each_arch[0], "catalogue") for claim in catalogue_claims()]
    for file in claim_files(paths):
        if file.suffix == ".py":
            tasks += [claim_task(claim, each_arch[0]) for claim in python_claims(file)]
        else:
            from warpproof.compiled.tasks import load_tasks

            for settings in each_arch if file.suffix == ".cu" else each_arch[:1]:
                tasks += load_tasks(file, settings)
    if not tasks:
        raise UsageError(f"no claims in {', '.join(map(str, paths))}")
    chosen = [task for task in tasks if keyword.lower() in task.draft.name.lower()]
    if not chosen:
        raise UsageError(f"no claim's name contains {keyword!r}; `warpproof list` shows all {len(tasks)}")
    return chosen
