"""Which files of a folder may hold claims, judged by their text alone: loading a Python file runs it."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from warpproof.core.options import CompileOptions
from warpproof.frontends.python.user_code import is_user_file
from warpproof.run.python_files import import_root

_OWN_HEADER = "warpproof.cuh"
_PYTHON_IMPORT = re.compile(r"(?m)(?:^|[;:])[ \t]*(?:from|import)\b((?:\([^)]*\)|\\\r?\n|[^\n])*)")
_CLAIM_DECORATOR = re.compile(r"(?m)^[ \t]*@[\w.]*\bclaim\b")
_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)')
_COMPUTED_INCLUDE = re.compile(r"(?m)^[ \t]*#[ \t]*include[ \t]+\w")
_CLAIM_MACRO = re.compile(r"\bWP_\w*CLAIM")
_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|^[ \t]*#(?:\\\r?\n|[^\n])*', re.S | re.M)
_WRITTEN_CLAIM = re.compile(r"\bWP_CLAIM(?:_THREADS|_TYPES|_SIZES)?\s*\(\s*(\w+)")


def files_under(folder: Path, visited: set[Path], failed: Callable[[Path, OSError], None]) -> Iterator[Path]:
    """Links are followed, each folder once. Hidden files and virtual environments are passed over."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        failed(folder, error)
        return
    for path in entries:
        if path.name.startswith(".") or os.path.exists(path / "pyvenv.cfg"):
            continue
        if os.path.isdir(path):
            yield from files_under(path, visited, failed)
        elif os.path.isfile(path) or not os.path.exists(path):  # a broken link is reported when it is read
            yield path


def _reachable(start: Path, neighbours: Callable[[Path], Iterable[Path]]) -> list[Path]:
    """Other than `start`."""
    found = [start.resolve()]
    seen = set(found)
    for path in found:  # it grows meanwhile
        new = set(neighbours(path)) - seen
        seen |= new
        found += sorted(new)
    return found[1:]


class Survey:
    """It errs towards yes. A name that is imported or included stands for every surveyed file of that name."""

    def __init__(self, files: Sequence[Path], options: CompileOptions) -> None:
        self._options = options
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for file in files:
            self._by_name[f"{file.parent.name}.py" if file.name == "__init__.py" else file.name].append(file)
        self._user_path = [Path(folder) for folder in sys.path if is_user_file(os.path.join(folder, "module.py"))]
        self._texts: dict[Path, str] = {}
        self._imports, self._includes = cache(self._find_imports), cache(self._find_includes)

    def text(self, path: Path) -> str:
        """Enough for a search: without its zero bytes, ASCII reads the same in UTF-8, UTF-16 and UTF-32."""
        if path not in self._texts:
            self._texts[path] = path.read_bytes().replace(b"\0", b"").decode("ascii", "ignore")
        return self._texts[path]

    def _readable(self, candidates: Iterable[Path]) -> list[Path]:
        return [path.resolve() for path in candidates if os.path.isfile(path) and os.access(path, os.R_OK)]

    def _find_imports(self, path: Path) -> list[Path]:
        folders = [path.parent, import_root(path), *self._user_path]
        candidates: list[Path] = []
        for statement in _PYTHON_IMPORT.findall(self.text(path)):
            names = [name for name in re.findall(r"\w+", statement) if name != "import"]
            candidates += [file for name in names for file in self._by_name.get(f"{name}.py", ())]
            stems = [*names, *("/".join(names[:end]) for end in range(2, min(len(names), 8) + 1))]
            candidates += [
                folder / f"{stem}{end}" for folder in folders for stem in stems for end in (".py", "/__init__.py")
            ]
        return self._readable(candidates)

    def _find_includes(self, path: Path) -> list[Path]:
        candidates: list[Path] = []
        for name in _INCLUDE.findall(self.text(path)):
            if (last := name.rpartition("/")[2]) != _OWN_HEADER:
                beside = self._readable(folder / name for folder in (path.parent, *self._options.include_dirs))
                candidates += beside or self._by_name.get(last, ())
        return self._readable(candidates)

    def included_by(self, path: Path) -> list[Path]:
        with suppress(OSError):
            return _reachable(path, self._includes)
        return []

    def written_claims(self, path: Path) -> list[tuple[str, int]]:
        """The name and line of each claim that C++ source spells out, whether or not the preprocessor keeps it."""
        text = self.text(path)
        code = _NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"), text) if "WP_CLAIM" in text else ""
        return [(found[1], code.count("\n", 0, found.start()) + 1) for found in _WRITTEN_CLAIM.finditer(code)]

    def python_may_hold_claims(self, path: Path) -> bool:
        if re.search(r"\bwarpproof\b", self.text(path)) or _CLAIM_DECORATOR.search(self.text(path)):
            return True
        helpers = map(self.text, _reachable(path, self._imports))
        return any(
            re.search(r"\bclaim\b", text) and re.search(r"\b(from|import) +warpproof\b", text) for text in helpers
        )

    def cpp_may_hold_claims(self, path: Path) -> bool:
        text, command_line = self.text(path), " ".join([*self._options.defines, *self._options.flags])
        if (
            _OWN_HEADER in text
            or _COMPUTED_INCLUDE.search(text)
            or re.search(r"WP_|-(pre-)?include\b(?!-)", command_line)
        ):
            return True
        return any(_CLAIM_MACRO.search(self.text(file)) for file in (path, *self.included_by(path)))

    def ptx_may_hold_claims(self, path: Path) -> bool:
        return re.search(r"wp_|warpproof", self.text(path)) is not None
