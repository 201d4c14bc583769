"""The claims in a PTX module, from the records that warpproof.cuh leaves there."""

import os
import re

from warpproof.core.errors import Stopped, UsageError
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.cpp.claims import Kernel, Member, in_source_order, kernels_of
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.syntax import Name, Operand, parts

_TEXT, _MEMBERS, _REFUTED = "wp_text_", "wp_members_", "wp_refuted_"


def _values(module: Module, name: str) -> tuple[Operand, ...]:
    declaration = module.variable(name)
    if declaration is None or declaration.initial is None:
        raise ValueError(f"{name} is missing")
    return parts(declaration.initial, "{")


def _numbers(values: tuple[Operand, ...]) -> list[int]:
    if not all(isinstance(value, int) for value in values):
        raise ValueError("a number is missing")
    return [value for value in values if isinstance(value, int)]


def _members(module: Module, claim: str, records: dict[str, str]) -> list[Kernel]:
    text = os.fsdecode(bytes(value & 255 for value in _numbers(_values(module, records[_TEXT + claim])))).rstrip("\0")
    words, members = _values(module, records.get(_MEMBERS + claim, claim)), []
    while words:
        entry, (x, y, z, count) = words[0], _numbers(words[1:5])
        types, words = [CType.decode(code) for code in _numbers(words[5 : 5 + count])], words[6 + count :]
        if not isinstance(entry, Name):
            raise ValueError("its kernel is missing")
        members.append(Member(entry.text, (x, y, z), types))
    return kernels_of(claim, text, members, expects_refutation=_REFUTED + claim in records)


def _records(module: Module) -> dict[str, str]:
    """The symbol of each variable of ours, by its name. NVRTC mangles those in an unnamed namespace."""
    records: dict[str, str] = {}
    for symbol in module.variable_names():
        mangled = re.search(rf"_GLOBAL__N_.*?\d((?:{_TEXT}|{_MEMBERS}|{_REFUTED})\w+)E$", symbol)
        name = mangled[1] if mangled else symbol
        if name.startswith("wp_") and records.setdefault(name, symbol) != symbol:
            raise UsageError(f"{module.name}: two claims are named {name.split('_', 2)[-1]}")
    return records


def read_claims(module: Module) -> dict[str, Kernel]:
    names = _records(module)
    claims = [name.removeprefix(_TEXT) for name in names if name.startswith(_TEXT)]
    for name in names:
        if name.startswith(_REFUTED) and name.removeprefix(_REFUTED) not in claims:
            raise UsageError(f"{module.name}: WP_EXPECT_REFUTED({name.removeprefix(_REFUTED)}) names no claim")
    if claims and "wp_outcome" in names:
        raise UsageError(f"{module.name} is built with WP_RUN, which leaves nothing to prove; build it without")
    try:
        kernels = [kernel for claim in claims for kernel in _members(module, claim, names)]
    except (ValueError, Stopped) as error:
        raise UsageError(
            f"{module.name}: a claim's record cannot be read ({error}); build it with this warpproof.cuh"
        ) from None
    return in_source_order(kernels)
