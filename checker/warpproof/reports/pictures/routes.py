"""Where byte permutes and shuffles take their results from."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from warpproof.core.results import Result, Routing
from warpproof.reports.pictures.elements import Picture, picture, tag, wires

_MAX_PERMUTES = 4
_MAX_SHUFFLES = 8
_MAX_LANES = 64
_PITCH, _HEIGHT = 16, 48


def _middle(column: int) -> int:
    return column * _PITCH + _PITCH // 2


def _byte_routes(routing: Routing, when: str) -> Picture:
    """Bytes are drawn as hex is written: the most significant on the left."""
    nibbles = [source & 15 for source in routing.sources[:4]]
    used = {nibble & 7 for nibble in nibbles}
    sources = [tag("div", "cell exponent" if byte in used else "cell", byte) for byte in reversed(range(8))]
    curves, results = [], []
    for position, nibble in enumerate(nibbles):
        start, end, half = _middle(7 - (nibble & 7)), _middle(5 - position), _HEIGHT // 2
        curves.append(tag("path", "route", d=f"M{start} 0C{start} {half} {end} {half} {end} {_HEIGHT}"))
        place = f"grid-area: 1 / {6 - position}"
        results.append(tag("div", "cell mantissa", f"{'sign ' if nibble & 8 else ''}{nibble & 7}", style=place))
    parts = [
        tag("div", "columns note", tag("span", "", "second word"), tag("span", "", "first word"), style="--columns: 2"),
        tag("div", "columns", *sources, style="--columns: 8"),
        wires(8 * _PITCH, _HEIGHT, curves),
        tag(
            "div",
            "columns",
            tag("span", "note", "result", style="grid-area: 1 / 1 / 2 / 3"),
            *results,
            style="--columns: 8",
        ),
    ]
    return picture("bytes", f"The bytes that {routing.label} selects, {when}.", parts)


def _shuffle_stage(routing: Routing, columns: int, marked: int | None) -> Iterator[Markup]:
    count, top, bottom = len(routing.sources), 3, _HEIGHT - 3

    def wire(lane: int) -> str:
        source, end = routing.sources[lane], _middle(lane)
        if not 0 <= source < count:
            return f"M{end - 3} {bottom - 8}l6 6m0 -6l-6 6"
        return f"M{_middle(source)} {top}L{end} {bottom}"

    dots = "".join(f"M{_middle(lane)} {y}h0" for y in (top, bottom) for lane in range(count))
    paths = [tag("path", "wires", d="".join(map(wire, range(count)))), tag("path", "dots", d=dots)]
    if marked is not None and 0 <= marked < count:
        paths.append(tag("path", "marked", d=wire(marked)))
    yield tag("div", "label", routing.label)
    yield wires(columns * _PITCH, _HEIGHT, paths)


def _warp_size(arch: str | None, lanes_seen: int) -> int:
    if lanes_seen > 32 or (arch or "").startswith("gfx9"):
        return 64
    return 16 if arch == "sycl16" else 32


def _shuffle_network(shuffles: Sequence[Routing], result: Result, when: str) -> Picture:
    drawn = shuffles[:_MAX_SHUFFLES]
    count = max(len(routing.sources) for routing in drawn)
    thread = result.counterexample.thread if result.counterexample else None
    warp, lane = (0, None) if thread is None else divmod(thread, _warp_size(result.arch, count))
    parts = [part for routing in drawn for part in _shuffle_stage(routing, count, lane)]
    ticks = (tag("span", "", n, style=f"grid-column: {n + 1}") for n in range(0, count, 8 if count > 32 else 4))
    parts.append(tag("div", "columns axis note", *ticks, style=f"--columns: {count}"))
    caption = f"The first {len(drawn)} shuffles" if len(drawn) < len(shuffles) else "Each shuffle in turn"
    caption += f", {when}: a line runs from the source lane, above, to the lane that reads it."
    if lane is not None and lane < count:
        caption += f" Lane {lane}'s reads are bold."
    if warp:
        caption += f" Thread {thread} is lane {lane} of warp {warp}; the lines are those recorded in warp 0."
    return picture("shuffles", caption, parts)


def route_pictures(result: Result) -> Iterator[Picture]:
    when = "at the counterexample" if result.counterexample else "at one input"
    permutes = {(r.label, *r.sources): r for r in result.routings if r.kind == "bytes" and r.sources}
    yield from (_byte_routes(routing, when) for routing in list(permutes.values())[:_MAX_PERMUTES])
    # A 64-bit value is shuffled as two words, which is one exchange to the reader.
    shuffles = [r for r, _ in groupby(result.routings) if r.kind == "lanes"]
    if shuffles := [r for r in shuffles if 0 < len(r.sources) <= _MAX_LANES]:
        yield _shuffle_network(shuffles, result, when)
