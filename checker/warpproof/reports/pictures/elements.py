"""Escaped markup for pictures. The page's style sheet gives the colours."""

from collections.abc import Iterable
from typing import NamedTuple

from markupsafe import Markup, escape

from warpproof.reports.text import printable


class Picture(NamedTuple):
    kind: str
    caption: str
    markup: Markup


def _escaped(value: object) -> Markup:
    return value if isinstance(value, Markup) else escape(printable(str(value)))


def tag(name: str, classes: str = "", /, *content: object, **attributes: object) -> Markup:
    attributes = {"class": classes, **attributes} if classes else attributes
    pairs = "".join(f' {key.replace("_", "-")}="{_escaped(value)}"' for key, value in attributes.items())
    return Markup(f"<{name}{pairs}>{''.join(map(_escaped, content))}</{name}>")


def wires(width: int, height: int, paths: Iterable[Markup]) -> Markup:
    """Lines that stretch to the width of the page."""
    size = {"viewBox": f"0 0 {width} {height}", "height": height, "preserveAspectRatio": "none"}
    return tag("svg", "", *paths, **size)


def picture(kind: str, caption: str, parts: Iterable[Markup]) -> Picture:
    return Picture(kind, printable(caption), tag("div", "drawing", *parts, role="img", aria_label=caption))
