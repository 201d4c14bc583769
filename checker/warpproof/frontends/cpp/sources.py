"""Reading the user's files, and quoting them."""

import codecs
import contextlib
import os
import re
from functools import cached_property
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.core.results import Location

LARGEST_FILE = 64 << 20
MAX_LINES_QUOTED = 200
MAX_STATEMENT_LINES = 24
_COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'""", re.S)


def read_text(path: Path) -> str:
    """With Unix line ends and no byte-order mark. Bytes that are not UTF-8 survive `os.fsencode`."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UsageError(f"{path}: larger than the limit of {LARGEST_FILE >> 20} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16", "replace") if is_wide else data.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise UsageError(f"{path}: not a text file")
    return re.sub(r"\r\n?", "\n", text)


def _blanked(text: str, *, literals: bool) -> str:
    """Without comments, and perhaps without what is in quotes. Everything else keeps its line and column."""

    def blank(found: re.Match[str]) -> str:
        is_comment = found[0].startswith("/")
        return re.sub(r"[^\n]", " " if is_comment else '"', found[0]) if is_comment or literals else found[0]

    return _COMMENT_OR_LITERAL.sub(blank, text)


def _open_brackets(code: str) -> int:
    return sum(map(code.count, "([")) - sum(map(code.count, ")]"))


def _ends_a_statement(line: str) -> bool:
    code = line.strip()
    return (
        not code or code.startswith("#") or code.endswith((";", "{", "}", "\\")) or bool(re.search(r"[\w\"]:$", code))
    )


class SourceFile:
    """A file's lines. They are numbered from 1."""

    def __init__(self, text: str) -> None:
        self._text = text.encode("utf-8", "replace").decode()
        self.lines = self._text.split("\n")

    @cached_property
    def code(self) -> list[str]:
        """The lines without comments or the contents of literals."""
        return _blanked(self._text, literals=True).split("\n")

    @cached_property
    def _uncommented(self) -> list[str]:
        return _blanked(self._text, literals=False).split("\n")

    def line(self, number: int) -> str:
        return self.lines[number - 1].strip() if 0 < number <= len(self.lines) else ""

    def _statement_span(self, number: int) -> range:
        """The indices of the lines over which the statement on this line is wrapped."""
        first, last = number - 1, number
        while last - first < MAX_STATEMENT_LINES:
            unclosed = _open_brackets("".join(self.code[first:last]))
            if first > 0 and (unclosed < 0 or not _ends_a_statement(self.code[first - 1])):
                first -= 1
            elif last < len(self.code) and (unclosed > 0 or not _ends_a_statement(self.code[last - 1])):
                last += 1
            else:
                return range(first, last)
        return range(number - 1, number)

    def statement(self, number: int) -> str:
        """The line; or, if its statement is wrapped, all of that on one line."""
        if not 0 < number <= len(self.lines) or len(span := self._statement_span(number)) == 1:
            return self.line(number)
        return " ".join(filter(None, (self._uncommented[index].strip() for index in span)))

    def call_start(self, number: int) -> int:
        """The line that opens the brackets which this line closes."""
        starts = range(min(number, len(self.code)), max(number - MAX_STATEMENT_LINES, 0), -1)
        return next((n for n in starts if _open_brackets("".join(self.code[n - 1 : number])) >= 0), number)

    def definition(self, number: int, column: int = 0) -> str | None:
        """From this line to the brace that ends the function which starts there. None for a mere declaration."""
        depth, lines = 0, self.code[number - 1 :]
        lines[:1] = [" " * column + line[column:] for line in lines[:1]]
        for index, line in enumerate(lines):
            for token in re.finditer(r"[(){};]", line):
                depth += (token[0] in "({") - (token[0] in ")}")
                if depth == 0 and token[0] == ";":
                    return None
                if depth == 0 and token[0] == "}":
                    following = " ".join([line[token.end() :], *lines[index + 1 : index + 3]]).lstrip()
                    if not following.startswith((",", "{")):  # as after a member's initialiser
                        whole = self.lines[number - 1 : number + index]
                        return "\n".join([*whole[:-1], whole[-1][: token.end()]])
        return None


class Quoter:
    """Finds the text behind locations. A file that is gone, as beside PTX made elsewhere, has none."""

    def __init__(self, main: Path | None = None, text: str | None = None) -> None:
        """`text` is that of the main file, as it was compiled."""
        self._main, self._text = main, text
        self._files: dict[str, SourceFile] = {}
        self._located: dict[Location, Location] = {}

    def _is_main(self, file: str) -> bool:
        return self._main is not None and os.path.realpath(file) == os.path.realpath(self._main)

    def source(self, file: str) -> SourceFile:
        if file not in self._files:
            text = self._text if self._is_main(file) else None
            if text is None and os.path.isfile(file):
                with contextlib.suppress(UsageError):
                    text = read_text(Path(file))
            self._files[file] = SourceFile(text or "")
        return self._files[file]

    def _named(self, file: str) -> str:
        """The main file is named as the user named it."""
        return str(self._main) if self._is_main(file) else file

    def located(self, location: Location) -> Location:
        """With the text of its statement."""
        if location not in self._located:
            file = self._named(location.file)
            self._located[location] = Location(file, location.line, self.source(file).statement(location.line))
        return self._located[location]

    def claim_start(self, location: Location) -> Location:
        """A macro's __LINE__ may be that of its closing parenthesis."""
        file = self._named(location.file)
        line = self.source(file).call_start(location.line)
        return Location(file, line, self.source(file).line(line))

    def statement(self, start: Location) -> str:
        """From a claim's first line to the brace that ends it; or the call of the user's macro that makes it."""
        source = self.source(start.file)
        if "WP_CLAIM" in start.text:
            return "\n".join((source.definition(start.line) or start.text).split("\n")[:MAX_LINES_QUOTED])
        lines = source.code[start.line - 1 :][:MAX_LINES_QUOTED]
        count = next((n for n in range(1, len(lines) + 1) if _open_brackets("".join(lines[:n])) <= 0), 1)
        has_body = "".join(lines[:count]).rpartition(")")[2].lstrip().startswith("{")
        call = "\n".join(source.lines[start.line - 1 :][:count]).strip()
        return (source.definition(start.line) if has_body else None) or call

    def comment_above(self, start: Location) -> str:
        above = [line for line in self.source(start.file).lines[: start.line - 1] if "WP_EXPECT_REFUTED" not in line]
        found = re.search(
            r"(?:^[ \t]*//.*\n)+\Z|^[ \t]*/\*(?:(?!\*/)[\s\S])*\*/[ \t]*\n\Z", "\n".join(above[-40:]) + "\n", re.M
        )
        lines = re.sub(r"(?m)^\s*(//+|/\*+|\*(?!/))|\*+/", "", found[0] if found else "").splitlines()
        return "\n".join(line.strip() for line in lines).strip()
