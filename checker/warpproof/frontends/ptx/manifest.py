"""The claims in a PTX module, from the records that warpproof.cuh leaves there."""

import os
import re
from dataclasses import dataclass
from math import prod

from warpproof.core.errors import Stopped, UsageError
from warpproof.core.results import Location
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.syntax import Name, Operand, parts

_TEXT, _MEMBERS, _REFUTED = "wp_text_", "wp_members_", "wp_refuted_"
_LARGEST_BLOCK = (1024, 1024, 64)
_NOT_A_NAME = re.compile(r"(un)?signed|char|short|int|long|float|double|bool|const|volatile|__restrict(__)?")


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """One claim, or one member of a list of them."""

    name: str
    entry: str  # in the PTX
    shape: tuple[int, int, int]
    parameters: tuple[tuple[str, CType], ...]
    expects_refutation: bool
    location: Location


def split_list(text: str) -> list[str]:
    """C++ text, cut at the commas that no bracket encloses."""
    items, depth = [""], 0
    for token in re.findall(r"<<|<=|>=|->|.", text, re.S):
        depth = max(depth + (token in "([{<") - (token in ")]}>"), 0)
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items if item.strip()]


def _parameter_names(text: str, count: int) -> list[str]:
    declarations = split_list(text)
    names: list[str] = []
    for place in range(count):
        declaration = declarations[place] if len(declarations) == count else ""
        found = re.search(r"[\s*&>]([^\W\d]\w*)[\s)]*$", re.sub(r"\[[^\]]*\]|=.*", "", declaration))
        is_named = found and not _NOT_A_NAME.fullmatch(found[1]) and found[1] not in names
        names.append(found[1] if found and is_named else f"parameter {place + 1}")
    return names


def _values(module: Module, name: str) -> tuple[Operand, ...]:
    declaration = module.variable(name)
    if declaration is None or declaration.initial is None:
        raise ValueError(f"{name} is missing")
    return parts(declaration.initial, "{")


def _numbers(values: tuple[Operand, ...]) -> list[int]:
    if not all(isinstance(value, int) for value in values):
        raise ValueError("a number is missing")
    return [value for value in values if isinstance(value, int)]


def _members(module: Module, claim: str) -> list[Kernel]:
    text = os.fsdecode(bytes(value & 255 for value in _numbers(_values(module, _TEXT + claim)))).rstrip("\0")
    file, line, labels, declarations = text.rsplit("\n", 3)
    location, words = Location(file, int(line)), _values(module, _MEMBERS + claim)
    kernels: list[Kernel] = []
    while words:
        entry, (x, y, z, count) = words[0], _numbers(words[1:5])
        types, words = [CType.decode(code) for code in _numbers(words[5 : 5 + count])], words[6 + count :]
        if not isinstance(entry, Name):
            raise ValueError("its kernel is missing")
        if not 1 <= prod((x, y, z)) <= 1024 or any(
            not 0 < n <= most for n, most in zip((x, y, z), _LARGEST_BLOCK, strict=True)
        ):
            raise UsageError(f"{file}:{line}: {claim}: a block has 1 to 1024 threads, and at most 64 along z")
        each = split_list(labels)
        label = each[len(kernels)] if len(kernels) < len(each) else str(len(kernels))
        kernels.append(
            Kernel(
                name=f"{claim}[{label}]" if labels else claim,
                entry=entry.text,
                shape=(x, y, z),
                parameters=tuple(zip(_parameter_names(declarations, count), types, strict=True)),
                expects_refutation=module.variable(_REFUTED + claim) is not None,
                location=location,
            )
        )
    return kernels


def read_claims(module: Module) -> dict[str, Kernel]:
    names = list(module.variable_names())
    claims = [name.removeprefix(_TEXT) for name in names if name.startswith(_TEXT)]
    for name in names:
        if name.startswith(_REFUTED) and name.removeprefix(_REFUTED) not in claims:
            raise UsageError(f"{module.name}: WP_EXPECT_REFUTED({name.removeprefix(_REFUTED)}) names no claim")
    if claims and "wp_outcome" in names:
        raise UsageError(f"{module.name} is built with WP_RUN, which leaves nothing to prove; build it without")
    try:
        kernels = [kernel for claim in claims for kernel in _members(module, claim)]
    except (ValueError, Stopped) as error:
        raise UsageError(
            f"{module.name}: a claim's record cannot be read ({error}); build it with this warpproof.cuh"
        ) from None
    return {kernel.name: kernel for kernel in sorted(kernels, key=lambda k: (k.location.file, k.location.line))}
