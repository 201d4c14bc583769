"""The text of an unoptimised build, cut into functions so that guards can be put into them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from warpproof.frontends.ptx.parsing.module import source_files

_HEAD = re.compile(r"^(?:\.\w+ +)?\.(?:func|entry)\b\s*(?:\([^)]*\))?\s*([\w$]+)[^;{]*\{$", re.M)
_BRACE = re.compile(r"//.*|[{}]")
_LOC = re.compile(r"\s*\.loc\s+(\d+)\s+([1-9]\d*)")
NAME = re.compile(r"[\w$]+")


class Place(NamedTuple):
    file: str  # its real path
    line: int


def place_of(file: str, line: int) -> Place:
    return Place(os.path.realpath(file), line)


class Guard(NamedTuple):
    """A check that warpproof adds to the code. It fails where `// warpproof.guard FLAG, NUMBER;` has its flag set."""

    kind: Literal["undefined", "unsupported"]
    message: str


@dataclass
class Function:
    name: str
    head: str
    lines: list[str]  # between its braces
    places: dict[int, Place]  # of each line that is a .loc
    before: dict[int, list[str]] = field(default_factory=dict)  # code to put before a line

    @property
    def start(self) -> Place | None:
        """Where the source defines it. The compiler's built-in functions have no place."""
        return next(iter(self.places.values()), None)

    @property
    def entry(self) -> int:
        """The line at which it starts to run, and has a place."""
        return next(iter(self.places), -1) + 1

    def insert(self, index: int, code: str) -> None:
        self.before.setdefault(index, []).append(code)

    def text(self) -> str:
        lines = [each for index, line in enumerate(self.lines) for each in (*self.before.get(index, ()), line)]
        return "\n".join([self.head, *lines, "}"])


def _body_end(text: str, start: int) -> int:
    depth = 1
    for token in _BRACE.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.start()
    return len(text)


class Listing:
    def __init__(self, text: str) -> None:
        files = {number: os.path.realpath(file) for number, file in source_files(text).items()}
        self.functions: dict[str, Function] = {}
        self.guards: list[Guard] = []
        self._between: dict[str, str] = {}  # the text before each function
        self._mentions: dict[str, list[str]] = {}
        end = 0
        while head := _HEAD.search(text, end):
            self._between[head[1]], end = text[end : head.start()], _body_end(text, head.end()) + 1
            lines = text[head.end() : end - 1].split("\n")
            locs = [(index, found) for index, found in enumerate(map(_LOC.match, lines)) if found]
            places = {index: Place(files.get(int(found[1]), ""), int(found[2])) for index, found in locs}
            self.functions[head[1]] = Function(head[1], head[0], lines, places)
        self._rest = text[end:]
        self.kernels = [name for name, function in self.functions.items() if ".entry" in function.head]
        declarations = re.findall(r"(?m)^.*\.(?:global|const)\b.*;$", "".join(self._between.values()))
        self.variables = {NAME.findall(re.split(r"[\[=;]", each)[0])[-1]: each for each in declarations}

    def text(self) -> str:
        return (
            "".join(self._between.get(name, "\n") + each.text() for name, each in self.functions.items()) + self._rest
        )

    def mentions(self, name: str) -> list[str]:
        """The functions and variables that a function or variable names."""
        if name not in self._mentions:
            text = "\n".join(self.functions[name].lines) if name in self.functions else self.variables[name]
            words = dict.fromkeys(NAME.findall(text))
            self._mentions[name] = [word for word in words if word in self.functions or word in self.variables]
        return self._mentions[name]

    def reached_from(self, names: Iterable[str]) -> Iterator[Function]:
        """These functions, and all that they may call."""
        pending, seen = list(names), set()
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                pending += self.mentions(name)
                if name in self.functions:
                    yield self.functions[name]

    def guard(self, guard: Guard, test: str = "") -> str:
        """PTX that fails the guard where `test` sets the predicate %wp_p, or everywhere. It may use %wp_q and %wp_r."""
        if guard not in self.guards:
            self.guards.append(guard)
        marker = f"// warpproof.guard {'%wp_r' if test else 1}, {self.guards.index(guard)};"
        registers = ".reg .pred %wp_p, %wp_q; .reg .b32 %wp_r;"
        return f"{{ {registers} {test} selp.u32 %wp_r, 1, 0, %wp_p;\n{marker}\n}}" if test else marker
