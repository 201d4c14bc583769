"""Raw bits as a reader wants them: in hex at the type's width, and as a value."""

import math
import re
from typing import NamedTuple

from warpproof.core.results import Shown

_SIZED_INTEGER = re.compile(r"([us])([1-9][0-9]{0,3})")
_MAX_DECIMAL_BITS = 1024


class FloatLayout(NamedTuple):
    exponent: int
    mantissa: int  # stored bits

    @property
    def width(self) -> int:
        return 1 + self.exponent + self.mantissa

    @property
    def bias(self) -> int:
        return (1 << (self.exponent - 1)) - 1

    def split(self, bits: int) -> tuple[int, int, int]:
        rest, mantissa = divmod(bits, 1 << self.mantissa)
        sign, exponent = divmod(rest, 1 << self.exponent)
        return sign, exponent, mantissa


FLOATS = {"f16": FloatLayout(5, 10), "bf16": FloatLayout(8, 7), "f32": FloatLayout(8, 23), "f64": FloatLayout(11, 52)}


def bit_width(shown: Shown) -> int | None:
    """None for a type without a fixed width, and for bits that do not fit the type."""
    if shown.type in FLOATS:
        width = FLOATS[shown.type].width
    elif sized := _SIZED_INTEGER.fullmatch(shown.type):
        width = int(sized[2])
    else:
        return None
    return width if 0 <= int(shown.bits, 16) < 1 << width else None


def _float_text(bits: int, layout: FloatLayout) -> str:
    negative, exponent, mantissa = layout.split(bits)
    sign = "-" * negative
    if exponent == (1 << layout.exponent) - 1:
        return "NaN" if mantissa else f"{sign}inf"
    step = math.ldexp(1, max(exponent, 1) - layout.bias - layout.mantissa)
    value = step * (mantissa + (1 << layout.mantissa if exponent else 0))
    text = repr(value)
    if len(text) > 12 and not (value.is_integer() and value < 1e16):
        # The fewest digits that still name this number and no neighbour.
        rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        text = repr(next((near for near in rounded if abs(near - value) * 4 < step), value))
    return f"{sign}{text}{', subnormal' if mantissa and not exponent else ''}"


def hex_text(shown: Shown) -> str:
    width = bit_width(shown)
    return shown.bits if width is None else f"0x{int(shown.bits, 16):0{-(-width // 4)}x}"


def value_text(shown: Shown) -> str:
    """Empty where the type does not say how to read the bits."""
    bits, width = int(shown.bits, 16), bit_width(shown)
    if shown.type == "boolean":
        return "true" if bits else "false"
    if bits.bit_length() > _MAX_DECIMAL_BITS or (width is None and shown.type != "integer"):
        return ""
    if shown.type in FLOATS:
        return _float_text(bits, FLOATS[shown.type])
    negative = width is not None and shown.type.startswith("s") and bits >> (width - 1)
    return str(bits - (1 << (width or 0)) if negative else bits)


def full_text(shown: Shown) -> str:
    value = value_text(shown)
    return f"{hex_text(shown)} ({value})" if value else hex_text(shown)


def brief_text(shown: Shown) -> str:
    """The value alone, where its bits would add nothing."""
    value = value_text(shown)
    return value if value and len(value) <= 5 and value != "NaN" else full_text(shown)
