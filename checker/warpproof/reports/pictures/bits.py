"""Values bit by bit: a float by its fields and anything else by its bytes, with the bits that differ marked."""

from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from warpproof.core.results import Counterexample, Shown
from warpproof.reports.inputs import relevant_inputs
from warpproof.reports.pictures.elements import Picture, picture, tag
from warpproof.reports.values import FLOATS, bit_width, full_text

_MAX_FLOAT_INPUTS = 3
_MAX_BITS = 256


class Field(NamedTuple):
    style: str
    length: int
    note: str


def _is_float(shown: Shown) -> bool:
    return shown.type in FLOATS and bit_width(shown) is not None


def _float_fields(shown: Shown) -> list[Field]:
    layout, bits = FLOATS[shown.type], int(shown.bits, 16)
    _, exponent, mantissa = layout.split(bits)
    power = f"2^{exponent - layout.bias}" if layout.is_normal(bits) else ""
    return [
        Field("sign", layout.sign, "\N{PLUS-MINUS SIGN}"),
        Field("exponent", layout.exponent, power),
        Field("mantissa", layout.mantissa, f"{mantissa:#x}"),
    ]


def _byte_fields(width: int) -> list[Field]:
    ends = [(min(low + 7, width - 1), low) for low in reversed(range(0, width, 8))]
    return [Field("byte", high - low + 1, f"{high}..{low}") for high, low in ends]


def _row(name: str, shown: Shown, width: int, differing: int) -> Markup:
    bits, groups, position = int(shown.bits, 16), [], width
    for field in _float_fields(shown) if _is_float(shown) else _byte_fields(width):
        positions = range(position - 1, position - 1 - field.length, -1)
        position -= field.length
        digits = [tag("i", "differs" * (differing >> bit & 1), bits >> bit & 1) for bit in positions]
        if digits:
            groups.append(tag("div", "", tag("div", f"field {field.style}", *digits), tag("span", "note", field.note)))
    return tag("div", "value", tag("div", "label", f"{name} = {full_text(shown)}"), tag("div", "fields", *groups))


def _common_width(got: Shown, wanted: Shown) -> int | None:
    """None where bits are no way to compare the two."""
    values = [int(side.bits, 16) for side in (got, wanted)]
    if {got.type, wanted.type} & {"boolean", "integer"} or min(values) < 0 or bit_width(got) != bit_width(wanted):
        return None
    width = bit_width(got) or -(-max(*values, 1).bit_length() // 8) * 8
    return width if width <= _MAX_BITS else None


def bit_picture(example: Counterexample, labels: tuple[str, str]) -> Iterator[Picture]:
    got, wanted = example.got, example.wanted
    width = _common_width(got, wanted) if got and wanted else None
    differing = int(got.bits, 16) ^ int(wanted.bits, 16) if got and wanted and width else 0
    # The data of a launch that faults are seldom the reason.
    inputs = relevant_inputs(example) if example.launch is None or got else []
    rows = [(value.name, value.shown, 0) for value in inputs if _is_float(value.shown)][:_MAX_FLOAT_INPUTS]
    sides = zip(labels, (got, wanted), strict=True)
    rows += [(name, side, differing) for name, side in sides if side and (differing or _is_float(side))]
    if rows:
        has_floats = any(_is_float(shown) for _, shown, _ in rows)
        caption = "Sign, exponent and mantissa." if has_floats else "The bits, the most significant first."
        parts = (_row(name, shown, bit_width(shown) or width or 0, marks) for name, shown, marks in rows)
        yield picture("bits", caption + " Filled bits differ." * bool(differing), parts)
