"""The line table."""

import os
import re
from collections.abc import Callable, Mapping

from warpproof.core.results import Location
from warpproof.frontends.llvm.parsing.tokens import unescaped


class LineTable:
    def __init__(self, metadata: Mapping[str, str], is_the_users: Callable[[str], bool]) -> None:
        self._metadata, self._is_the_users = metadata, is_the_users
        self._found: dict[str | None, Location | None] = {None: None}

    def _field(self, node: str | None, name: str) -> str | None:
        found = re.search(rf'[( ]{name}: ("[^"]*"|[!\d]+)', self._metadata.get(node or "", ""))
        return found[1] if found else None

    def _path(self, file: str | None) -> str:
        folder, name = (os.fsdecode(unescaped(self._field(file, each) or '""')) for each in ("directory", "filename"))
        return name if folder == "." or not name else os.path.join(folder, name)

    def files(self) -> list[str]:
        """The user's files that have code in the module."""
        paths = [self._path(node) for node, text in self._metadata.items() if text.startswith("!DIFile(")]
        return [path for path in paths if self._is_the_users(path)]

    def location(self, node: str | None) -> Location | None:
        """The innermost line of the user's that the code was inlined into. None stands for the line of the call."""
        if node not in self._found:
            path, line = self._path(self._field(self._field(node, "scope"), "file")), self._field(node, "line")
            if path and line not in (None, "0") and self._is_the_users(path):
                self._found[node] = Location(path, int(line or 0))
            else:
                self._found[node] = self.location(self._field(node, "inlinedAt"))
        return self._found[node]
