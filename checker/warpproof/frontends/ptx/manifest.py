"""The claims in a PTX module, from the records that warpproof.cuh leaves there."""

import os
import re
from dataclasses import dataclass, replace
from math import prod

from warpproof.core.errors import Stopped, UsageError
from warpproof.core.results import Location
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.syntax import Name, Operand, parts

_TEXT, _MEMBERS, _REFUTED = "wp_text_", "wp_members_", "wp_refuted_"
MAX_BLOCK = (1024, 1024, 64)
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
    """C++ text, cut at the commas that no bracket encloses. A `<` that no `>` closes is taken for an operator."""
    commas: list[int] = []
    opened: list[tuple[str, int]] = []  # each bracket, and how many commas came before it
    for token in re.finditer(r"'(?:\\.|[^'\\])'|<<|<=|>=|->|[][(){}<>,]", text):
        mark = token[0]
        if mark == ",":
            commas.append(token.start())
        elif mark in ("(", "[", "{", "<"):
            opened.append((mark, len(commas)))
        elif mark in (")", "]", "}", ">"):
            while mark != ">" and opened and opened[-1][0] == "<":
                opened.pop()
            if opened and (mark != ">" or opened[-1][0] == "<"):
                del commas[opened.pop()[1] :]
    items = [text[start + 1 : end].strip() for start, end in zip([-1, *commas], [*commas, len(text)], strict=True)]
    return list(filter(None, items))


def _labels(text: str, entries: list[str]) -> list[str]:
    """A different label for each member: as the user wrote it, or else its size, or else its place in the list."""
    labels = split_list(text)
    if len(labels) != len(entries):
        sizes = [re.search(r"ILi(n?\d+)EEv", entry) for entry in entries]
        labels = [size[1].replace("n", "-") if size else f"#{place}" for place, size in enumerate(sizes, 1)]
    return [f"{label} #{place + 1}" if label in labels[:place] else label for place, label in enumerate(labels)]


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


def _members(module: Module, claim: str, records: dict[str, str]) -> list[Kernel]:
    text = os.fsdecode(bytes(value & 255 for value in _numbers(_values(module, records[_TEXT + claim])))).rstrip("\0")
    file, line, labels, declarations = text.rsplit("\n", 3)
    location, words = Location(file, int(line)), _values(module, records.get(_MEMBERS + claim, claim))
    kernels: list[Kernel] = []
    while words:
        entry, (x, y, z, count) = words[0], _numbers(words[1:5])
        types, words = [CType.decode(code) for code in _numbers(words[5 : 5 + count])], words[6 + count :]
        if not isinstance(entry, Name):
            raise ValueError("its kernel is missing")
        if not 1 <= prod((x, y, z)) <= 1024 or any(
            not 0 < n <= most for n, most in zip((x, y, z), MAX_BLOCK, strict=True)
        ):
            raise UsageError(f"{file}:{line}: {claim}: a block has 1 to 1024 threads, and at most 64 along z")
        kernels.append(
            Kernel(
                name=claim,
                entry=entry.text,
                shape=(x, y, z),
                parameters=tuple(zip(_parameter_names(declarations, count), types, strict=True)),
                expects_refutation=_REFUTED + claim in records,
                location=location,
            )
        )
    if not labels:
        return kernels
    each = _labels(labels, [kernel.entry for kernel in kernels])
    return [replace(kernel, name=f"{claim}[{label}]") for kernel, label in zip(kernels, each, strict=True)]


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
    return {kernel.name: kernel for kernel in sorted(kernels, key=lambda k: (k.location.file, k.location.line))}
