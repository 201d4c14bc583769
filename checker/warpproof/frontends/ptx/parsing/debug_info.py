"""Which variables are const. PTX's declarations do not say, but the DWARF of a -G build does."""

import inspect
import io
import re
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.die import DIE
from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

_DATA = re.compile(r"\.b(8|16|32|64)\s+([^\n]+)")
_ADDRESS_OPERATION = 0x03
_SAME_OBJECT = ("DW_TAG_const_type", "DW_TAG_typedef", "DW_TAG_array_type")


def _section(ptx: str, name: str, symbols: dict[str, int]) -> DebugSectionDescriptor:
    """Assembles one. A symbol's address is its number in `symbols`, and a section's is zero."""
    data = bytearray()
    for body in re.findall(rf"\.section\s+\.{name}\s*\{{([^}}]*)\}}", ptx):
        for width, items in _DATA.findall(body):
            for item in map(str.strip, items.split(",")):
                is_address = width == "64" and not item.isdigit()
                value = symbols.setdefault(item, len(symbols) + 1) if is_address else int(item) if item.isdigit() else 0
                data += (value % (1 << int(width))).to_bytes(int(width) // 8, "little")
    return DebugSectionDescriptor(io.BytesIO(data), name, 0, len(data), 0)


def _is_const(variable: DIE) -> bool:
    tags: list[str | int | None] = []
    entry = variable
    if "DW_AT_specification" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_specification")
    while "DW_AT_type" in entry.attributes and (not tags or tags[-1] in _SAME_OBJECT):
        entry = entry.get_DIE_from_attribute("DW_AT_type")
        tags.append(entry.tag)
    return "DW_TAG_const_type" in tags and "DW_TAG_volatile_type" not in tags


def constness(ptx: str) -> dict[str, bool]:
    """By symbol, for the variables that the debugging information describes."""
    symbols: dict[str, int] = {}
    sections: dict[str, Any] = dict.fromkeys(inspect.signature(DWARFInfo).parameters)
    sections |= {f"{name}_sec": _section(ptx, name, symbols) for name in ("debug_info", "debug_abbrev")}
    sections["config"] = DwarfConfig(little_endian=True, machine_arch="x64", default_address_size=8)
    located = {(_ADDRESS_OPERATION, *number.to_bytes(8, "little")): symbol for symbol, number in symbols.items()}
    found = {}
    try:
        for unit in DWARFInfo(**sections).iter_CUs():
            for entry in unit.iter_DIEs():
                place = entry.attributes.get("DW_AT_location") if entry.tag == "DW_TAG_variable" else None
                if place is not None and isinstance(place.value, list) and tuple(place.value) in located:
                    found[located[tuple(place.value)]] = _is_const(entry)
    except (DWARFError, ELFError, KeyError):
        return {}  # so that nothing is taken to be const
    return found
