"""Reading the user's files, and quoting them."""

import codecs
import re
from functools import cached_property
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.core.results import Location

LARGEST_FILE = 64 << 20
_MOST_LINES_QUOTED = 200
_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|[(){}]""", re.S)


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


class Quoter:
    """Finds the text behind locations. A file that is gone, as beside PTX made elsewhere, has none."""

    def __init__(self, main: Path | None = None) -> None:
        self._main = main
        self._lines: dict[str, list[str]] = {}
        self._located: dict[Location, Location] = {}

    @cached_property
    def _main_resolved(self) -> Path | None:
        return self._main and self._main.resolve()

    def _lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            try:
                text = read_text(Path(file)) if Path(file).is_file() else ""
            except (UsageError, OSError):
                text = ""
            self._lines[file] = text.encode("utf-8", "replace").decode().split("\n")
        return self._lines[file]

    def located(self, location: Location) -> Location:
        """With its line's text, and the main file named as the user named it."""
        if location not in self._located:
            file = str(self._main) if Path(location.file).resolve() == self._main_resolved else location.file
            text = "".join(self._lines_of(file)[location.line - 1 : location.line]).strip()
            self._located[location] = Location(file, location.line, text)
        return self._located[location]

    def claim_start(self, location: Location) -> Location:
        """A macro's __LINE__ may be that of its closing parenthesis."""
        lines = self._lines_of(location.file)
        earlier = range(min(location.line, len(lines)), max(location.line - 8, 0), -1)
        own = lines[location.line - 1 : location.line]
        balanced = all(line.count("(") >= line.count(")") for line in own)
        line = location.line if balanced else next((n for n in earlier if "WP_CLAIM" in lines[n - 1]), location.line)
        return self.located(Location(location.file, line))

    def statement(self, start: Location) -> str:
        """From a claim's first line to the brace that ends it."""
        text = "\n".join(self._lines_of(start.file)[start.line - 1 :][:_MOST_LINES_QUOTED])
        if "WP_CLAIM" not in start.text:  # made by a macro of the user's
            return start.text
        depth = 0
        for token in _TOKEN.finditer(text):
            depth += (token[0] in ("(", "{")) - (token[0] in (")", "}"))
            if depth == 0 and token[0] == "}":
                return text[: token.end()]
        return text

    def comment_above(self, start: Location) -> str:
        above = [line for line in self._lines_of(start.file)[: start.line - 1] if "WP_EXPECT_REFUTED" not in line]
        found = re.search(
            r"(?:^[ \t]*//.*\n)+\Z|^[ \t]*/\*(?:(?!\*/)[\s\S])*\*/[ \t]*\n\Z", "\n".join(above[-40:]) + "\n", re.M
        )
        lines = re.sub(r"(?m)^\s*(//+|/\*+|\*(?!/))|\*+/", "", found[0] if found else "").splitlines()
        return "\n".join(line.strip() for line in lines).strip()
