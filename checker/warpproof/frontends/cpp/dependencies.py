"""What the outcome of a compile rests on: the files that were read, and every place where another could come to be.

Compilers list what they read, but not where they looked in vain. So each name that the files mention is paired with
each folder that may have been searched, and the outcome stands while the same pairs are files.
"""

import hashlib
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from warpproof.frontends.cpp.headers import mentioned_headers

_SYSTEM_FOLDERS = (".", "/usr/local/include", "/usr/include")
_PATH_FLAG = re.compile(r"^-(I|isystem|iquote|idirafter|include)=?")
_QUERY = re.compile(rb"__has_include(?:_next)?\s*\(([^\n]*)")
_PLAIN_NAME = re.compile(rb'\s*("[^"]+"|<[^<>]+>)\s*\)')
_FORWARDING_MACRO = re.compile(rb"#\s*define\s+\w+\((?:(\w+)|\.\.\.)\)\s*__has_include\w*\((?:\1|__VA_ARGS__)\)")
_MACRO_WITH_A_QUERY = re.compile(rb"#\s*define\s+\w+\((?:.*\\\r?\n)*.*__has_include")
_COMMENT_OR_LITERAL = re.compile(rb'//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*")', re.S)
_NOT_REPEATABLE = re.compile(rb"\b__(DATE|TIME|TIMESTAMP)__\b|#\s*embed\b|\.incbin\b")
# File times are coarse, so a file that changed as lately as this may change again without their showing it.
_SETTLED_NS = 2_000_000_000

_digests: dict[tuple[str, int, int, int, int], str] = {}


@dataclass(frozen=True)
class Dependencies:
    files: tuple[str, ...]
    folders: tuple[str, ...]
    names: tuple[str, ...]


def file_digest(path: str) -> str:
    """Of its contents, and of where links lead, since `#pragma once` goes by that. Raises `OSError`."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(f"{path} is no plain file")
    version = path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if version in _digests:
        return _digests[version]
    is_settled = status.st_ctime_ns < time.time_ns() - _SETTLED_NS
    with open(path, "rb") as file:
        digest = hashlib.sha256(os.fsencode(os.path.realpath(path)) + b"\0" + file.read()).hexdigest()
    if is_settled:
        _digests[version] = digest
    return digest


def _is_repeatable(text: bytes) -> bool:
    """False if it tells the time, embeds a file, or asks for a header whose name a macro makes."""
    if not re.search(rb"__has_include|__DATE__|__TIME|embed|incbin", text):
        return True
    code = _FORWARDING_MACRO.sub(b"", _COMMENT_OR_LITERAL.sub(lambda found: found[1] or b" ", text))
    is_plain = all(
        _PLAIN_NAME.match(query) for query in _QUERY.findall(code.replace(b"__has_include", b"\n__has_include"))
    )
    return is_plain and not _MACRO_WITH_A_QUERY.search(code) and not _NOT_REPEATABLE.search(code)


def paths_in(words: Iterable[str]) -> Iterator[str]:
    """Whatever in a command line or an environment may be a path."""
    for word in words:
        for part in {word, *re.split(r"""[,=:\s'"]+""", word)}:
            if (path := _PATH_FLAG.sub("", part).removeprefix("@")) and not path.startswith("-") and "\0" not in path:
                yield path


def find_dependencies(read: Iterable[str], words: Sequence[str], texts: Sequence[bytes]) -> Dependencies | None:
    """None if they cannot be told. `words` are the command line and environment; `texts` the source and the log.

    Raises `OSError`.
    """
    files, named = sorted(set(read)), set(paths_in(words))
    names = named | {name for text in texts for name in mentioned_headers(text, anywhere=True)}
    for file in files:
        with open(file, "rb") as opened:
            text = opened.read()
        if not _is_repeatable(text):
            return None
        names |= mentioned_headers(text)
    if not all(map(_is_repeatable, [texts[0], *map(os.fsencode, words)])):
        return None
    beside = [*files, *(path for path in named if os.path.isfile(path))]
    folders = {*_SYSTEM_FOLDERS, *named, *(os.path.dirname(file) or "." for file in beside)}
    # The name by which a file was found, which a macro may have made.
    names |= {file.removeprefix(f"{folder.rstrip('/')}/") for file in files for folder in folders}
    return Dependencies(
        tuple(files), tuple(sorted(folders)), tuple(sorted(names - {file for file in files if os.path.isabs(file)}))
    )


def _as_tree(names: Iterable[str]) -> dict[str, Any]:
    """Folders within folders, in lower case for the file systems that ignore it. An empty key marks a whole name."""
    tree: dict[str, Any] = {}
    for name in names:
        node = tree
        for part in [*(part for part in name.lower().split("/") if part not in ("", ".")), ""]:
            node = node.setdefault(part, {})
    return tree


def _present(folder: str, tree: dict[str, Any]) -> Iterator[str]:
    """The files in a folder that have a name in the tree."""
    try:
        entries = sorted(each for each in [*os.listdir(folder), ".."] if each.lower() in tree)
    except OSError:
        return
    for entry in entries:
        path, below = os.path.join(folder, entry), tree[entry.lower()]
        if "" in below and os.path.isfile(path):
            yield path
        if below.keys() - {""}:
            yield from _present(path, below)


def present_files(dependencies: Dependencies) -> list[str]:
    """Each file that a search might find."""
    tree = _as_tree(name for name in dependencies.names if not os.path.isabs(name))
    found = [path for folder in dependencies.folders for path in _present(folder, tree)]
    return [*found, *(name for name in dependencies.names if os.path.isabs(name) and os.path.isfile(name))]


def state(dependencies: Dependencies) -> str:
    """It is the same for as long as a compile would be. Raises `OSError`."""
    present, sizes = present_files(dependencies), set(map(os.path.getsize, dependencies.files))
    # `#pragma once` passes over a link to a file that was read, or a copy of one, and no compiler lists that.
    twins = [path for path in present if os.path.getsize(path) in sizes]
    parts = [*map(file_digest, dict.fromkeys([*dependencies.files, *twins])), *present]
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()
