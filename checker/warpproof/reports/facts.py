"""A labelled fact about a result, which each format lays out in its own way."""

from collections.abc import Iterator
from typing import NamedTuple

from warpproof.core.results import Location
from warpproof.reports.text import place

_MAX_ROWS = 40


class Fact(NamedTuple):
    label: str
    text: str
    code: bool = False  # whether the text is source, values or a command, and not prose


def capped(lines: list[str], max_rows: int = _MAX_ROWS) -> str:
    if len(lines) > max_rows:
        lines = [*lines[:max_rows], f"and {len(lines) - max_rows:,} more, in the results file"]
    return "\n".join(lines)


def source_text(location: Location) -> str:
    return f"{place(location)}\n{location.text}".rstrip()


def source_facts(label: str, location: Location | None) -> Iterator[Fact]:
    if location is not None:
        yield Fact(label, source_text(location), code=True)
