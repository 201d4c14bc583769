"""Finding and reading `warpproof.toml`, or `[tool.warpproof]` in `pyproject.toml`."""

import difflib
import glob
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from warpproof.core.errors import UsageError
from warpproof.run.settings.layers import Layer, compile_options

OWN_FILE, SHARED_FILE = "warpproof.toml", "pyproject.toml"
_TABLE = re.compile(rb"tool\W+warpproof\b|^\s*\W?warpproof\W?\s*(=\s*\{|\.)", re.M)
# What the command line and other tools call some keys, which no likeness of spelling would find.
_OTHER_NAMES = {"arch": "architectures", "archs": "architectures", "standard": "std", "use-fast-math": "fast-math"}


class Override(Layer, frozen=True, kw_only=True):
    files: Annotated[tuple[str, ...], Meta(min_length=1)]


class Table(Layer, frozen=True, kw_only=True):
    paths: Annotated[tuple[str, ...], Meta(min_length=1)] = (".",)
    memory: Annotated[int, Meta(ge=64)] | None = None
    jobs: Annotated[int, Meta(ge=1)] | None = None
    solver: Literal["auto", "z3"] | None = None
    recheck: bool | None = None
    fail_on_skip: bool | None = None
    overrides: tuple[dict[str, Any], ...] = ()


Kind = TypeVar("Kind", bound=Layer)


@dataclass(frozen=True)
class Project:
    file: Path
    table: Table
    paths: tuple[Path, ...]
    overrides: tuple[tuple[frozenset[Path], Layer], ...]  # each with the files and folders that it is for

    def layers_for(self, path: Path) -> list[Layer]:
        real = path.resolve()
        return [self.table, *(layer for places, layer in self.overrides if places & {real, *real.parents})]


def _keys(kind: type[Layer]) -> list[str]:
    return [each.encode_name for each in msgspec.structs.fields(kind)]


def _refuse_unknown_keys(given: dict[str, Any], kind: type[Layer]) -> None:
    known = _keys(kind)
    for key in (key for key in given if key not in known):
        if key in _keys(Table):
            raise ValueError(f"{key} is for the whole run, so an override cannot have it")
        plain = key.lower().replace("_", "-")
        (nearest,) = difflib.get_close_matches(_OTHER_NAMES.get(plain, plain), known, 1, cutoff=0)
        raise ValueError(f"there is no key {key!r}; the nearest is {nearest!r}")


def _layer(given: dict[str, Any], kind: type[Kind], folder: Path) -> Kind:
    _refuse_unknown_keys(given, kind)
    try:
        layer = msgspec.convert(given, kind).normalised().relative_to(folder)
    except msgspec.ValidationError as error:
        said, _, place = str(error).replace(" | null", "").partition(" - at `$.")
        raise ValueError(f"{place.rstrip('`')}: {said}".removeprefix(": ")) from None
    compile_options(layer)
    for each in layer.includes:
        if not os.path.isdir(each):
            raise ValueError(f"includes: there is no folder {each}")
    return layer


def _matches(key: str, patterns: tuple[str, ...], folder: Path) -> list[Path]:
    """A pattern that matches nothing is a mistake, and would leave claims unproved or proved with other flags."""
    found = []
    for pattern in patterns:
        names = [pattern] if os.path.exists(folder / pattern) else glob.glob(pattern, root_dir=folder, recursive=True)
        if not names:
            hint = "; write / between folders" * ("\\" in pattern)
            raise ValueError(f"{key}: nothing in {folder} matches {pattern!r}{hint}")
        found += [folder / name for name in sorted(names)]
    return found


def _table_in(file: Path) -> Any:
    """None if it has none. Another tool's file is parsed only if it seems to have one."""
    if not os.path.isfile(file):
        return None
    data = file.read_bytes()
    if file.name == SHARED_FILE and not _TABLE.search(data.replace(b"\0", b"")):
        return None
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("TOML is written in UTF-8; save it as that") from None
    if file.name == OWN_FILE and "tool" not in document:
        return document
    if file.name == OWN_FILE:
        raise ValueError(f"its keys stand at the top; [tool.warpproof] is for {SHARED_FILE}")
    return document.get("tool", {}).get("warpproof")


def _read(file: Path) -> Project | None:
    try:
        if (given := _table_in(file)) is None:
            return None
        if not isinstance(given, dict):
            raise ValueError("tool.warpproof is one table")
        table = _layer(given, Table, file.parent)
        overrides = [_layer(each, Override, file.parent) for each in table.overrides]
        places = [frozenset(map(Path.resolve, _matches("files", each.files, file.parent))) for each in overrides]
        paths = _matches("paths", table.paths, file.parent)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file}: {error}") from None
    return Project(file, table, tuple(paths), tuple(zip(places, overrides, strict=True)))


def project_in(folder: Path) -> Project | None:
    """That of this very folder. Raises `UsageError`."""
    found = list(filter(None, [_read(folder / OWN_FILE), _read(folder / SHARED_FILE)]))
    if len(found) > 1:
        raise UsageError(f"{folder}: both {OWN_FILE} and {SHARED_FILE} have settings; keep one")
    return found[0] if found else None
