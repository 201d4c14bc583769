"""Finding the user's headers, and telling whether any has changed since a compile."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR

_DIRECTIVE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(?:include|define|if|elif)(?:.*\\\r?\n)*.*", re.M)
# "a.h" and <a.h>; and a bare a.h, which a macro may put in quotes.
_HEADER_NAME = re.compile(rb'"([^"\n\0]+)"|<([^<>\n\0]+)>|([\w./-]+\.(?:h|hh|hpp|hxx|cuh|inc|inl|def))\b')


def _values(prefix: str, options: CompileOptions) -> list[str]:
    return [flag.removeprefix(prefix) for flag in options.flags if flag.startswith(prefix)]


def search_path(options: CompileOptions) -> list[Path]:
    """The user's include folders, in the order of the search."""
    return [*options.include_dirs, *map(Path, _values("-I", options)), *map(Path, _values("-isystem=", options))]


def find_header(header: str, options: CompileOptions) -> Path | None:
    """Where the include path has it. The working folder is not looked in, unless it is on that path."""
    places = [Path(header)] if os.path.isabs(header) else [folder / header for folder in search_path(options)]
    return next((place.absolute() for place in places if os.path.isfile(place)), None)


def _contents(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes() if os.path.isfile(path) else None
    except OSError:
        return None


def _digest(contents: bytes | None) -> bytes | None:
    return None if contents is None else hashlib.sha256(contents).digest()


def _named_in(lines: Iterable[bytes]) -> set[str]:
    return {os.fsdecode(b"".join(groups)) for line in lines for groups in _HEADER_NAME.findall(line)}


def mentioned_headers(text: bytes, *, anywhere: bool = False) -> set[str]:
    """The names that a file may include or ask about."""
    return _named_in([text] if anywhere else [*_DIRECTIVE.findall(text), *re.findall(rb"__has_include.*", text)])


class Headers:
    """Each header of the user's that a source can include, and each place where another could come to hide it.

    It is needed before any compiler has run, so it follows every directive, whatever #if it stands under.
    """

    def __init__(self, source: str, folder: Path, options: CompileOptions) -> None:
        self._texts = [os.fsencode(source)]
        self._digests: dict[str, bytes | None] = {}
        self._folders = [str(each) for each in search_path(options)]
        defined = _named_in(map(os.fsencode, (*options.defines, *options.flags)))
        self._follow(self._places(_values("-include=", options), os.curdir))
        self._follow(self._places(defined | _named_in(_DIRECTIVE.findall(self._texts[0])), str(folder)))

    def _places(self, names: Iterable[str], beside: str) -> list[str]:
        return [os.path.join(folder, name) for name in names for folder in (beside, *self._folders)]

    def _follow(self, pending: list[str]) -> None:
        followed = set()  # by real path, since "../a/b.h" gives one file ever more names
        while pending:
            path = pending.pop()
            if path in self._digests or os.path.dirname(path) == str(INCLUDE_DIR):
                continue
            contents = _contents(path)
            self._digests[path] = _digest(contents)
            if contents is None:
                continue
            folder = os.path.realpath(os.path.dirname(path))
            if (folder, os.path.basename(path)) not in followed:
                followed.add((folder, os.path.basename(path)))
                self._texts.append(contents)
                pending += self._places(_named_in(_DIRECTIVE.findall(contents)), folder)

    def add(self, paths: Sequence[str]) -> None:
        """Files that the compiler is known to have read, whose names a macro may have hidden."""
        self._follow(list(paths))

    def are_unchanged(self) -> bool:
        return all(_digest(_contents(path)) == digest for path, digest in self._digests.items())

    def mention(self, pattern: bytes) -> bool:
        """Whether the source or any of its headers matches."""
        return any(re.search(pattern, text) for text in self._texts)

    def matches(self, pattern: bytes) -> list[tuple[bytes, ...]]:
        """The groups of each match in the source and its headers."""
        return [found.groups(b"") for text in self._texts for found in re.finditer(pattern, text)]
