"""The lanes or threads that reach a failing assertion."""

from collections import Counter
from collections.abc import Iterator

from markupsafe import Markup

from warpproof.core.results import Counterexample, LaneOutcome, Shown
from warpproof.reports.pictures.elements import Picture, picture, tag
from warpproof.reports.text import spans
from warpproof.reports.values import full_text, hex_text, value_text

_MAX_LANES_WITH_VALUES = 64
_MAX_CELL_LENGTH = 24  # a longer value wraps


def _cell_texts(lanes: list[LaneOutcome]) -> dict[Shown, str]:
    """Each value whole. Those that would read the same, as two NaNs do, are given as bits."""
    sides = {side for lane in lanes for side in (lane.got, lane.wanted) if side}
    texts = {side: value_text(side).partition(",")[0] or hex_text(side) for side in sides}
    uses = Counter(text for text, _ in {(text, int(side.bits, 16)) for side, text in texts.items()})
    return {side: text if uses[text] == 1 else hex_text(side) for side, text in texts.items()}


def _cell(lane: LaneOutcome, texts: dict[Shown, str], labels: tuple[str, str]) -> Markup:
    sides = [(name, side) for name, side in (("got", lane.got), ("wanted", lane.wanted)) if side]
    title = [f"{lane.lane} {'fails' if lane.failed else 'passes'}"]
    title += [f"{labels[name == 'wanted']} {full_text(side)}" for name, side in sides]
    values = [tag("span", name, texts[side]) for name, side in sides if texts and (lane.failed or name == "got")]
    style = "cell wrong" if lane.failed else "cell right"
    return tag("div", style, tag("span", "note", lane.lane), *values, title=", ".join(title))


def lane_grid(example: Counterexample, noun: str, labels: tuple[str, str]) -> Iterator[Picture]:
    lanes = example.lanes
    if len(lanes) < 2:
        return
    texts = _cell_texts(lanes) if len(lanes) <= _MAX_LANES_WITH_VALUES else {}
    length = min(max(3, *map(len, texts.values()), len(str(lanes[-1].lane))), _MAX_CELL_LENGTH)
    failed = [lane.lane for lane in lanes if lane.failed]
    caption = f"Of the {len(lanes)} {noun}s that reach the assertion, these fail: {spans(failed)}."
    caption += f" They show {labels[0]} above {labels[1]}." * bool(texts)
    style = f"--length: {length}; --columns: {8 if texts else 16}"
    yield picture("lanes", caption, [tag("div", "cells", *(_cell(lane, texts, labels) for lane in lanes), style=style)])
