"""The claims that warpproof.cuh's macros record, in whichever form the compiler leaves them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from warpproof.core.errors import UsageError
from warpproof.core.results import Location
from warpproof.frontends.cpp.c_types import CType

MAX_BLOCK = (1024, 1024, 64)
_NOT_A_NAME = re.compile(r"(un)?signed|char|short|int|long|float|double|bool|const|volatile|__restrict(__)?")


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """One claim, or one member of a list of them."""

    name: str
    entry: str  # its symbol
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
        sizes = [re.search(r"wp_claim_\w+?ILi(n?\d+)EEv", entry) for entry in entries]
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


class Pointed(NamedTuple):
    """An address in a record."""

    symbol: str
    offset: int = 0


class Member(NamedTuple):
    entry: str
    shape: tuple[int, int, int]
    types: list[CType]


def kernels_of(claim: str, text: str, members: Sequence[Member], *, expects_refutation: bool) -> list[Kernel]:
    """`text` has a line each for the file, the line number, the list of types or sizes, and the parameters."""
    file, line, listed, declarations = text.rsplit("\n", 3)
    for shape in (member.shape for member in members):
        if not 1 <= prod(shape) <= 1024 or any(n > most for n, most in zip(shape, MAX_BLOCK, strict=True)):
            raise UsageError(f"{file}:{line}: {claim}: a block has 1 to 1024 threads, and at most 64 along z")
    return [
        Kernel(
            name=f"{claim}[{label}]" if listed else claim,
            entry=entry,
            shape=shape,
            parameters=tuple(zip(_parameter_names(declarations, len(types)), types, strict=True)),
            expects_refutation=expects_refutation,
            location=Location(file, int(line)),
        )
        for (entry, shape, types), label in zip(members, _labels(listed, [each.entry for each in members]), strict=True)
    ]


def in_source_order(kernels: Iterable[Kernel]) -> dict[str, Kernel]:
    return {kernel.name: kernel for kernel in sorted(kernels, key=lambda k: (k.location.file, k.location.line))}
