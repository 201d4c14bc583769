"""A launch that fails: its grid with the blocks involved, and its threads above the element that they access."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import prod
from pathlib import PurePath

from markupsafe import Markup

from warpproof.core.results import LaunchFault, LaunchThread
from warpproof.reports.launches import buffer_text, coordinates, thread_action, thread_name
from warpproof.reports.pictures.elements import Picture, picture, tag, wires
from warpproof.reports.text import counted

_MAX_WHOLE = 8  # a longer row shows only its ends and what is marked
_GAP = tag("div", "gap", "\N{HORIZONTAL ELLIPSIS}")


def _with_gaps(length: int, marked: Iterable[int]) -> list[int | None]:
    """The positions to draw, with None for each stretch that is left out."""
    inside = range(length) if length <= _MAX_WHOLE else (0, length - 1)
    kept = sorted({*inside, *marked})
    drawn: list[int | None] = list(kept[:1])
    for before, position in pairwise(kept):
        drawn += [position] if position == before + 1 else [None, position]
    return drawn


def _padded(numbers: list[int], filler: int) -> list[int]:
    return [*numbers, filler, filler, filler][:3]


def _grid(launch: LaunchFault) -> Picture:
    """Layers of a grid in three dimensions lie below one another."""
    width, height, depth = _padded(launch.grid, 1)
    involved: dict[tuple[int, int], list[str]] = {}
    for thread in launch.threads:
        x, y, z = _padded(thread.block, 0)
        involved.setdefault((x, y + height * z), []).append(f"thread {coordinates(thread.thread, launch.block)}")
    columns = _with_gaps(width, (x for x, _ in involved))

    def cell(x: int | None, row: int | None) -> Markup:
        if x is None or row is None:
            return _GAP
        threads = [tag("span", "got", name) for name in dict.fromkeys(involved.get((x, row), []))]
        name = coordinates([x, row % height, row // height], launch.grid)
        return tag(
            "div",
            "cell wrong" if threads else "cell",
            tag("span", "note", f"block {name}" if threads else name),
            *threads,
        )

    cells = [cell(x, row) for row in _with_gaps(height * depth, (row for _, row in involved)) for x in columns]
    caption = f"The grid: {counted(prod(launch.grid), 'block')} of {counted(prod(launch.block), 'thread')}."
    blocks = tag("div", "blocks", *cells, style=f"--columns: {len(columns)}")
    return picture("grid", f"{caption} The blocks involved are marked.", [blocks])


def _thread_card(launch: LaunchFault, thread: LaunchThread) -> Markup:
    lines = [tag("b", "", thread_name(launch, thread)), tag("span", "got", thread_action(launch, thread))]
    if thread.location is not None:
        lines += [
            tag("span", "note", f"{PurePath(thread.location.file).name}:{thread.location.line}"),
            tag("span", "", thread.location.text),
        ]
    return tag("div", "cell card", *lines)


def _access(launch: LaunchFault, cards: list[Markup], index: int, length: int) -> Iterator[Markup]:
    drawn = _with_gaps(length, [index])

    def cell(position: int | None) -> Markup:
        if position is None:
            return _GAP
        return tag("div", "cell" + " outside" * (not 0 <= position < length) + " wrong" * (position == index), position)

    widths = [1 if position is None else 4 for position in drawn]
    if cards:
        end = (sum(widths[: drawn.index(index)]) + 2) / sum(widths) * 100
        starts = [(number + 0.5) / len(cards) * 100 for number in range(len(cards))]
        paths = (f"M{start:.1f} 0C{start:.1f} 16 {end:.1f} 16 {end:.1f} 32" for start in starts)
        yield wires(100, 32, (tag("path", "marked", d=path) for path in paths))
    columns = " ".join(f"minmax(0, {width}fr)" for width in widths)
    yield tag("div", "columns elements", *map(cell, drawn), style=f"grid-template-columns: {columns}")
    yield tag("div", "label", launch.buffer)


def launch_pictures(launch: LaunchFault) -> Iterator[Picture]:
    cards = [_thread_card(launch, thread) for thread in launch.threads]
    parts = [tag("div", "columns", *cards, style=f"--columns: {len(cards)}")] if cards else []
    if launch.index is not None and launch.length is not None:
        parts += _access(launch, cards, launch.index, launch.length)
        yield picture("access", f"{buffer_text(launch)}.", parts)
    elif len(cards) > 1:
        yield picture("access", "Where each thread is.", parts)
    if launch.threads and min(launch.grid, default=0) > 0:
        yield _grid(launch)
