"""Inline SVG drawn from a result's own data. The page's style sheet gives the colours."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup, escape

from warpproof.core.results import Counterexample, LaneOutcome, Result, Routing, Shown
from warpproof.reports.explain import NamedValue, relevant_inputs, thread_noun
from warpproof.reports.text import printable, spans
from warpproof.reports.values import FLOATS, bit_width, full_text, hex_text, value_text

_MAX_FLOAT_INPUTS = 3
_MAX_PERMUTES = 4
_PHONE_LIMIT = 520  # a wider picture scrolls on a phone, where it would be too small to read
_MAX_SHUFFLES = 8
_MAX_LANES_WITH_VALUES = 64
_MAX_LANES_IN_A_SHUFFLE = 64


class Picture(NamedTuple):
    kind: str
    caption: str
    svg: Markup


def _tag(name: str, content: str = "", /, **attributes: object) -> Markup:
    pairs = "".join(f' {key.strip("_").replace("_", "-")}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{pairs}>{escape(content)}</{name}>")


def _text(x: float, y: float, words: object, style: str = "") -> Markup:
    return _tag("text", printable(str(words)), x=x, y=y, class_=style)


def _box(x: float, y: float, width: float, height: float, style: str) -> Markup:
    return _tag("rect", x=x, y=y, width=width, height=height, rx=3, class_=style)


def _picture(kind: str, caption: str, width: int, height: int, parts: Iterable[Markup]) -> Picture:
    size = {"viewBox": f"-2 -2 {width + 4} {height + 4}", "width": width + 4, "height": height + 4}
    svg = _tag(
        "svg", Markup().join(parts), role="img", aria_label=caption, class_="wide" * (width > _PHONE_LIMIT), **size
    )
    return Picture(kind, caption, svg)


_BIT, _FIELD_GAP, _FLOAT_ROW = 15, 8, 68


def _float_row(top: int, name: str, shown: Shown, differing: int) -> Iterator[Markup]:
    layout, bits = FLOATS[shown.type], int(shown.bits, 16)
    _, exponent, mantissa = layout.split(bits)
    normal = 0 < exponent < (1 << layout.exponent) - 1
    power = f" 2^{exponent - layout.bias}" if normal else ""
    fields = (
        ("sign", 1, "\N{PLUS-MINUS SIGN}"),
        ("exponent", layout.exponent, ("exponent" if layout.exponent > 5 else "exp") + power),
        ("mantissa", layout.mantissa, f"mantissa {mantissa:#x}"),
    )
    yield _text(0, top + 12, f"{name} = {full_text(shown)}", "label")
    left, position = 0, layout.width
    for style, length, note in fields:
        yield _text(left + 3 * (length == 1), top + 55, note, "note")
        for _ in range(length):
            position -= 1
            marked = " differs" * (differing >> position & 1)
            yield _box(left, top + 20, _BIT - 1, 22, style + marked)
            yield _text(left + 7, top + 35, bits >> position & 1, "mid" + marked)
            left += _BIT
        left += _FIELD_GAP


def _float_bits(example: Counterexample) -> Iterator[Picture]:
    def floats(values: Iterable[NamedValue]) -> list[NamedValue]:
        return [value for value in values if value.shown.type in FLOATS and bit_width(value.shown)]

    sides = floats(NamedValue(name, side) for name, side in (("got", example.got), ("wanted", example.wanted)) if side)
    comparable = len(sides) == 2 and sides[0].shown.type == sides[1].shown.type
    differing = int(sides[0].shown.bits, 16) ^ int(sides[1].shown.bits, 16) if comparable else 0
    rows = [(value, 0) for value in floats(relevant_inputs(example))[:_MAX_FLOAT_INPUTS]]
    rows += [(side, differing) for side in sides]
    if rows:
        width = max(32, *(FLOATS[value.shown.type].width for value, _ in rows)) * _BIT + 2 * _FIELD_GAP
        parts = (part for i, (value, marks) in enumerate(rows) for part in _float_row(i * _FLOAT_ROW, *value, marks))
        caption = "Sign, exponent and mantissa." + " Filled bits differ." * bool(differing)
        yield _picture("floats", caption, width, len(rows) * _FLOAT_ROW - 8, parts)


def _cell_text(shown: Shown) -> str:
    value = value_text(shown).partition(",")[0] or hex_text(shown)
    return value if len(value) <= 8 else f"{value[:3]}\N{HORIZONTAL ELLIPSIS}{value[-4:]}"


def _lane_cell(left: int, top: int, size: tuple[int, int], lane: LaneOutcome, with_values: bool) -> Iterator[Markup]:
    sides = [f"{name} {full_text(side)}" for name, side in (("got", lane.got), ("wanted", lane.wanted)) if side]
    yield _tag("title", printable(", ".join([f"{lane.lane} {'fails' if lane.failed else 'passes'}", *sides])))
    yield _box(left, top, size[0] - 3, size[1] - 3, "cell")
    middle = left + (size[0] - 3) / 2
    if not with_values:
        yield _text(middle, top + 14, lane.lane, "mid small")
        return
    yield _text(left + 4, top + 11, lane.lane, "small note")
    if lane.got and lane.failed and lane.wanted:
        yield _text(middle, top + 25, _cell_text(lane.got), "mid got")
        yield _text(middle, top + 39, _cell_text(lane.wanted), "mid note")
    elif lane.got:
        yield _text(middle, top + 29, _cell_text(lane.got), "mid")


def _lane_grid(example: Counterexample, noun: str) -> Iterator[Picture]:
    lanes = example.lanes
    if len(lanes) < 2:
        return
    with_values = len(lanes) <= _MAX_LANES_WITH_VALUES and any(lane.got for lane in lanes)
    columns, size = (8, (62, 48)) if with_values else (16, (31, 23))
    cells = (
        _tag(
            "g",
            Markup().join(_lane_cell(i % columns * size[0], i // columns * size[1], size, lane, with_values)),
            class_="wrong" if lane.failed else "right",
        )
        for i, lane in enumerate(lanes)
    )
    failed = [lane.lane for lane in lanes if lane.failed]
    caption = f"Of the {len(lanes)} {noun}s that reach the assertion, these fail: {spans(failed)}."
    caption += " They show got above wanted." * with_values
    yield _picture("lanes", caption, columns * size[0], -(-len(lanes) // columns) * size[1], cells)


def _curve(start: float, top: int, end: float, bottom: int) -> str:
    return f"M{start:g} {top}C{start:g} {(top + bottom) // 2} {end:g} {(top + bottom) // 2} {end:g} {bottom}"


def _byte_routes(routing: Routing, when: str) -> Picture:
    """Bytes are drawn as hex is written: the most significant on the left."""
    cell, nibbles = 62, [source & 15 for source in routing.sources[:4]]
    parts = [_text(0, 11, "second word", "note"), _text(4 * cell, 11, "first word", "note")]
    for byte in range(8):
        left, used = (7 - byte) * cell, byte in [nibble & 7 for nibble in nibbles]
        parts += [
            _box(left, 18, cell - 4, 26, "exponent" if used else "cell"),
            _text(left + 29, 35, f"byte {byte}", "mid"),
        ]
    for position, nibble in enumerate(nibbles):
        left = (5 - position) * cell
        parts += [
            _tag("path", d=_curve((7 - (nibble & 7)) * cell + 29, 44, left + 29, 100), class_="route"),
            _box(left, 100, cell - 4, 26, "mantissa"),
            _text(left + 29, 117, f"{'sign' if nibble & 8 else 'byte'} {nibble & 7}", "mid"),
        ]
    parts.append(_text(2 * cell - 48, 117, "result", "note"))
    return _picture("bytes", printable(f"The bytes that {routing.label} selects, {when}."), 8 * cell, 126, parts)


_STAGE = 74


def _shuffle_stage(top: int, pitch: int, routing: Routing, marked: int | None) -> Iterator[Markup]:
    count = len(routing.sources)

    def wire(lane: int) -> str:
        source, end = routing.sources[lane], lane * pitch + pitch // 2
        if not 0 <= source < count:
            return f"M{end - 3} {top + 52}l6 6m0 -6l-6 6"
        return f"M{source * pitch + pitch // 2} {top + 18}L{end} {top + 60}"

    yield _text(0, top + 11, routing.label, "label")
    yield _tag("path", d="".join(map(wire, range(count))), class_="wires")
    for y in (top + 18, top + 60):
        yield _tag(
            "path", d=f"M{pitch // 2} {y}h{(count - 1) * pitch + 1}", class_="dots", stroke_dasharray=f"0 {pitch}"
        )
    if marked is not None and 0 <= marked < count:
        yield _tag("path", d=wire(marked), class_="marked")


def _shuffle_network(shuffles: Sequence[Routing], marked: int | None, when: str) -> Picture:
    drawn = shuffles[:_MAX_SHUFFLES]
    count = max(len(routing.sources) for routing in drawn)
    pitch = min(max(496 // count, 10), 31)
    parts = [part for i, routing in enumerate(drawn) for part in _shuffle_stage(i * _STAGE, pitch, routing, marked)]
    bottom = len(drawn) * _STAGE
    parts += [_text(lane * pitch + pitch // 2, bottom + 2, lane, "mid note") for lane in range(0, count, 4)]
    caption = f"The first {len(drawn)} shuffles" if len(drawn) < len(shuffles) else "Each shuffle in turn"
    caption += f", {when}: a line runs from the source lane, above, to the lane that reads it."
    caption += "" if marked is None or marked >= count else f" Lane {marked}'s reads are bold."
    return _picture("shuffles", caption, max(count * pitch, 240), bottom + 4, parts)


def pictures(result: Result) -> Iterator[Picture]:
    example = result.counterexample
    if example is not None:
        yield from _float_bits(example)
        yield from _lane_grid(example, thread_noun(result))
    when = "at the counterexample" if example else "at one input"
    permutes = {(r.label, *r.sources): r for r in result.routings if r.kind == "bytes" and r.sources}
    yield from (_byte_routes(routing, when) for routing in list(permutes.values())[:_MAX_PERMUTES])
    # A 64-bit value is shuffled as two words, which is one exchange to the reader.
    shuffles = [r for r, _ in groupby(result.routings) if r.kind == "lanes"]
    if shuffles := [r for r in shuffles if 0 < len(r.sources) <= _MAX_LANES_IN_A_SHUFFLE]:
        yield _shuffle_network(shuffles, example.thread if example else None, when)
