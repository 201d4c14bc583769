"""Symbols as the source names them."""

import re


def source_name(symbol: str) -> str:
    """A mangled variable ends in its own name, after that name's length. Empty for what the compiler made up."""
    if not symbol.startswith("_Z"):
        return "" if symbol.startswith("__") or "$" in symbol else symbol
    for digits in re.finditer(r"(?=([1-9]\d*)([^\W\d]\w*))", symbol):
        length, rest = int(digits[1]), digits[2]
        if len(rest) >= length and re.fullmatch(r"E?(_\d+)?", rest[length:]):
            return rest[:length]
    return ""
