"""The C types of parameters and of shown values, as warpproof.cuh encodes them."""

import struct
from dataclasses import dataclass
from functools import cache

from gpuspec.terms import BOOL, Sort, Term, bits, const
from gpuspec.terms import build as T

_PREFIXES = ("u", "u", "s", "", "f", "bf")  # in the order of wp::detail::Kind; a struct is shown as its bits
_RAW, _BOOLEAN, _POINTER = 0, 3, 8


def words_of(data: bytes) -> list[int]:
    """The numbers in a record of warpproof.cuh's."""
    return [word for (word,) in struct.iter_unpack("<Q", data)]


@dataclass(frozen=True)
class CType:
    """A pointer is described by its element."""

    name: str  # of the matching value type, such as u32
    size: int
    alignment: int
    is_pointer: bool
    is_struct: bool = False

    @staticmethod
    @cache
    def decode(code: int) -> "CType":
        kind, alignment, size = code & 7, code >> 8 & 0xFFF, code >> 20
        if kind >= len(_PREFIXES) or not alignment or not 0 < size < 1 << 16:
            raise ValueError(f"{code} is not the code of a type of under 64 KiB")
        name = "boolean" if kind == _BOOLEAN else f"{_PREFIXES[kind]}{8 * size}"
        return CType(name, size, alignment, bool(code & _POINTER), kind == _RAW)

    @property
    def sort(self) -> Sort:
        return BOOL if self.name == "boolean" else bits(8 * self.size)

    def to_memory(self, value: Term) -> Term:
        return T.from_bool(value, bits(8)) if self.sort is BOOL else value

    def from_memory(self, stored: Term) -> Term:
        return T.ne(stored, const(stored.sort, 0)) if self.sort is BOOL else stored
