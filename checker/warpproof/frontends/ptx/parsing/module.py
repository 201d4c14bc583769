"""A PTX module, indexed by name. A file may hold a thousand things, so each is parsed only when it is reached."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from warpproof.core.errors import Stopped, UsageError
from warpproof.core.results import Location
from warpproof.frontends.ptx.parsing.blocks import Block, basic_blocks
from warpproof.frontends.ptx.parsing.frames import with_separate_locals
from warpproof.frontends.ptx.parsing.parser import MalformedError, parse_function, parse_variables
from warpproof.frontends.ptx.parsing.syntax import Declaration, Function

R = TypeVar("R")
# The comments that warpproof.cuh leaves become instructions; the others go.
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|// (?=warpproof\.\w+ [^;\n]*;)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_LINE_DIRECTIVE = re.compile(r"\.(version|target|address_size|file)\b[ \t]*([^\n]*)")
_NEXT = re.compile(r"\S")
_HEAD_END = re.compile(r"[;{=]")
_BRACE = re.compile(r"[{}]")
_NAME = r"(?<![\w.$%])([A-Za-z_$%][\w$]*)"
_FUNCTION = re.compile(rf"\.(?:entry|func)\b\s*(?:\([^)]*\))?\s*{_NAME}")
_SYMBOL = re.compile(r"(?<![\w.$%])[A-Za-z_$][\w$]*")
_ATTRIBUTE = re.compile(r"\.attribute\s*\((?:[^()]|\([^()]*\))*\)")
_FILE = re.compile(r'(\d+)\s+"((?:[^"\\]|\\.)*)"')


class _Item(NamedTuple):
    start: int
    end: int


def _unescaped(text: str) -> str:
    def byte(found: re.Match[bytes]) -> bytes:
        return bytes([int(found[1], 8) & 255]) if found[1] else found[2]

    return os.fsdecode(re.sub(rb"\\(?:([0-7]{3})|(.))", byte, os.fsencode(text)))


def source_files(ptx: str) -> dict[int, str]:
    """The files that the line table names, by their numbers."""
    return {int(number): _unescaped(name) for number, name in re.findall(rf"(?m)^\s*\.file\s+{_FILE.pattern}", ptx)}


class Module:
    def __init__(self, text: str, name: str) -> None:
        """`name` says in messages where the PTX came from."""
        self.name, self.text = name, text
        self.target = ""
        self.is_debug = False
        self.files: dict[int, str] = {}
        maker = re.search(r"Cuda compilation tools, .*V([\d.]+)", text[:2000])
        self.compiler_version = maker[1] if maker else None
        self._text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        self._functions: dict[str, _Item] = {}
        self._variables: dict[str, _Item] = {}
        self._prototypes: set[str] = set()
        self._declarations: dict[str, Declaration] = {}
        self._index()

    def _line(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _refuse(self, offset: int, reason: str) -> UsageError:
        return UsageError(f"{self.name}:{self._line(offset)}: {reason}")

    def _block_end(self, start: int) -> int:
        depth = 0
        for brace in _BRACE.finditer(self._text, start):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                return brace.end()
        return 0

    def _index(self) -> None:
        text, end = self._text, 0
        if not re.match(r"\s*\.version\b", text):
            raise UsageError(f"{self.name}: not PTX, which starts with .version")
        while first := _NEXT.search(text, end):
            start = first.start()
            if directive := _LINE_DIRECTIVE.match(text, start):
                self._note(directive[1], directive[2].strip(), start)
                end = directive.end()
                continue
            stop = _HEAD_END.search(text, start)
            end = 0 if stop is None else self._block_end(start) if stop[0] == "{" else text.find(";", start) + 1
            if stop is None or not end:
                raise self._refuse(start, "the PTX ends in the middle of this; is the file cut short?")
            head = _ATTRIBUTE.sub("", text[start : stop.start()])
            if function := _FUNCTION.search(head):
                self._prototypes.add(function[1])
                if stop[0] == "{":
                    self._functions[function[1]] = _Item(start, end)
            elif re.search(r"\.(global|const|shared)\b", head):
                self._variables.update(dict.fromkeys(re.findall(_NAME, head), _Item(start, end)))

    def _note(self, directive: str, value: str, offset: int) -> None:
        if directive == "target":
            self.target, self.is_debug = value.partition(",")[0].strip(), "debug" in value
        elif directive == "address_size" and value != "64":
            raise self._refuse(offset, "only PTX with 64-bit addresses is supported")
        elif directive == "file" and (found := _FILE.match(value)):
            self.files[int(found[1])] = _unescaped(found[2])

    def _parsed(self, item: _Item, parse: Callable[[str], R]) -> R:
        text = _ATTRIBUTE.sub("", self._text[item.start : item.end])
        try:
            return parse(text)
        except MalformedError as error:
            # Inline assembly reaches the PTX unchecked, so the fault may well be at a line of the user's.
            places = re.findall(r"\.loc\s+(\d+)\s+([1-9]\d*)", "\n".join(text.splitlines()[: error.line]))
            file, line = map(int, places[-1]) if places else (0, 0)
            in_ptx = Location(self.name, self._line(item.start) + error.line - 1)
            place = Location(self.files[file], line) if file in self.files else in_ptx
            raise Stopped(f"malformed PTX: {error}", place) from None

    def variable_names(self) -> Iterator[str]:
        return iter(self._variables)

    def variable(self, name: str) -> Declaration | None:
        if name in self._variables and name not in self._declarations:
            self._declarations.update(
                {each.name: each for each in self._parsed(self._variables[name], parse_variables)}
            )
        return self._declarations.get(name)

    @cached_property
    def _constness(self) -> dict[str, bool]:
        from warpproof.frontends.ptx.parsing.debug_info import constness  # seldom needed, and slow to import

        return constness(self._text)

    def is_const(self, name: str) -> bool | None:
        """None unless the module has debugging information on this variable."""
        return self._constness.get(name) if self.is_debug else None

    def reachable(self, name: str) -> dict[str, str]:
        """The text of a function, and of each function and variable that it names, directly or not."""
        texts, pending = {}, [name]
        while pending:
            item = self._functions.get(each := pending.pop()) or self._variables.get(each)
            if item is not None and each not in texts:
                texts[each] = self._text[item.start : item.end]
                pending += set(_SYMBOL.findall(texts[each]))
        return texts

    def head(self, name: str) -> str:
        """A function's text up to its body; empty if it has none here."""
        item = self._functions.get(name)
        return "" if item is None else self._text[item.start : self._text.index("{", item.start)]

    def is_kernel(self, name: str) -> bool:
        return re.search(r"\.entry\b", self.head(name)) is not None

    def kernels(self) -> list[str]:
        return list(filter(self.is_kernel, self._functions))

    def declares_function(self, name: str) -> bool:
        return name in self._prototypes

    def function(self, name: str) -> tuple[Function, Block] | None:
        """A function and its entry block; None if it has no body here."""
        if name not in self._functions:
            return None
        item = self._functions[name]
        start = Location(self.name, 0 if self.files else self._line(item.start))

        def parse(text: str) -> tuple[Function, Block]:
            function = with_separate_locals(parse_function(text))
            return function, basic_blocks(function, self.files, start)

        return self._parsed(item, parse)
