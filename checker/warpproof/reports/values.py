"""Raw bits as a reader wants them: in hex at the type's width, and as a value."""

import math
import re
from typing import Literal, NamedTuple

from warpproof.core.results import Shown

_SIZED_INTEGER = re.compile(r"([us])([1-9][0-9]{0,3})")
_MAX_DECIMAL_BITS = 1024


class FloatLayout(NamedTuple):
    exponent: int
    mantissa: int  # stored bits
    sign: int = 1
    specials: Literal["ieee", "nan", "none"] = "ieee"  # "nan": all ones is NaN, and nothing is infinite

    @property
    def width(self) -> int:
        return self.sign + self.exponent + self.mantissa

    @property
    def bias(self) -> int:
        return (1 << (self.exponent - 1)) - 1

    def split(self, bits: int) -> tuple[int, int, int]:
        rest, mantissa = divmod(bits, 1 << self.mantissa)
        sign, exponent = divmod(rest, 1 << self.exponent)
        return sign, exponent, mantissa

    def special(self, bits: int) -> Literal["NaN", "inf"] | None:
        _, exponent, mantissa = self.split(bits)
        if self.specials == "none" or exponent != (1 << self.exponent) - 1:
            return None
        if self.specials == "nan":
            return "NaN" if mantissa == (1 << self.mantissa) - 1 else None
        return "NaN" if mantissa else "inf"

    def is_normal(self, bits: int) -> bool:
        """A format without a mantissa has no zero and no subnormals."""
        return self.special(bits) is None and (self.split(bits)[1] > 0 or not self.mantissa)


FLOATS = {
    "f16": FloatLayout(5, 10),
    "bf16": FloatLayout(8, 7),
    "f32": FloatLayout(8, 23),
    "f64": FloatLayout(11, 52),
    "e5m2": FloatLayout(5, 2),
    "e4m3": FloatLayout(4, 3, specials="nan"),
    "e3m2": FloatLayout(3, 2, specials="none"),
    "e2m3": FloatLayout(2, 3, specials="none"),
    "e2m1": FloatLayout(2, 1, specials="none"),
    "ue8m0": FloatLayout(8, 0, sign=0, specials="nan"),
}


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
    if special := layout.special(bits):
        return "NaN" if special == "NaN" else f"{sign}inf"
    normal = layout.is_normal(bits)
    step = math.ldexp(1, (exponent if normal else 1) - layout.bias - layout.mantissa)
    value = step * (mantissa + (1 << layout.mantissa if normal else 0))
    text = repr(value)
    if len(text) > 12 and layout.width > 8 and not (value.is_integer() and value < 1e16):
        # The fewest digits that still name this number and no neighbour.
        rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        text = repr(next((near for near in rounded if abs(near - value) * 4 < step), value))
    return f"{sign}{text}{', subnormal' if mantissa and not normal else ''}"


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


def is_integer(shown: Shown) -> bool:
    return (shown.type == "integer" or bool(_SIZED_INTEGER.fullmatch(shown.type))) and bool(value_text(shown))


def sides_text(labels: tuple[str, str], got: Shown, wanted: Shown) -> str:
    return f"{labels[0]} {brief_text(got)}, {labels[1]} {brief_text(wanted)}"
