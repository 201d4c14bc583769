"""Which instructions the rows recorded on hardware cover. Each proof asks, so this imports nothing heavy.

`recorded_rows.gz` is lines of tab-separated fields:

    format   1
    tool     NAME   VERSION
    inputs   ID     COLUMNS          many instructions share one set of inputs
    OPCODE   ID     COLUMNS          the results, under a name that starts with "ptx."

COLUMNS has a word for each operand or lane, which holds a value for each row, in hex, between commas.
"""

import gzip
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from warpproof.core.errors import UsageError

FORMAT = 1
PACKAGED = Path(__file__).with_name("recorded_rows.gz")
Columns = list[list[int]]


class Recording(NamedTuple):
    tools: dict[str, str]
    rows: dict[str, tuple[str, str]]  # by instruction: its inputs and its results, still as text

    def columns(self, name: str) -> tuple[Columns, ...]:
        return tuple([[int(x, 16) for x in word.split(",")] for word in text.split()] for text in self.rows[name])


@cache
def read(path: Path = PACKAGED) -> Recording:
    try:
        head, *lines = [line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
        if head != ["format", str(FORMAT)]:
            raise ValueError(f"it does not start with format {FORMAT}")
        inputs = {key: text for name, key, text in lines if name == "inputs"}
        return Recording(
            {key: text for name, key, text in lines if name == "tool"},
            {name: (inputs[key], text) for name, key, text in lines if name.startswith("ptx.")},
        )
    except (OSError, EOFError, ValueError, KeyError) as error:
        raise UsageError(f"{path}: cannot read the recorded rows: {error}") from None


def encode(tools: Mapping[str, str], rows: Mapping[str, tuple[Columns, Columns]]) -> bytes:
    def text(columns: Columns) -> str:
        return " ".join(",".join(f"{x:x}" for x in column) for column in columns)

    keys: dict[str, int] = {}
    lines = [f"{name}\t{keys.setdefault(text(given), len(keys))}\t{text(got)}" for name, (given, got) in rows.items()]
    head = [f"format\t{FORMAT}", *(f"tool\t{name}\t{version}" for name, version in tools.items())]
    shared = [f"inputs\t{key}\t{given}" for given, key in keys.items()]
    return gzip.compress("\n".join([*head, *shared, *lines, ""]).encode(), mtime=0)


def _spelling(name: str) -> tuple[str, ...]:
    """The assembler takes modifiers in any order, but not types, which are the words with a digit."""
    words = name.split(".")
    return tuple(sorted(words, key=lambda word: "" if any(map(str.isdigit, word)) else word))


@cache
def _covered() -> frozenset[tuple[str, ...]]:
    return frozenset(map(_spelling, read().rows))


def unchecked(models: Iterable[str]) -> list[str]:
    """The names of instructions, such as "ptx.add.f32x2", that no recorded row has checked."""
    missing = [name for name in models if name.startswith("ptx.") and name not in read().rows]
    return [name for name in missing if _spelling(name) not in _covered()]
