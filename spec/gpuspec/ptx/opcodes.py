"""An opcode taken apart: its name, modifiers and types."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, cast

from gpuspec.terms import BF16, BOOL, F16, F32, F64, Rounding, Sort, Term, bits
from gpuspec.terms import build as T

_FORMATS = {"f16": F16, "bf16": BF16, "f32": F32, "f64": F64}
_NARROW_WIDTHS = {"e4m3": 8, "e5m2": 8, "e2m3": 8, "e3m2": 8, "ue8m0": 8, "e2m1": 4}  # as packed in a register


class Type(NamedTuple):
    """A PTX type: `count` elements of `width` bits each."""

    element: str
    width: int
    count: int = 1  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return self.element if self.count == 1 else f"{self.element}x{self.count}"

    @property
    def sort(self) -> Sort:
        return BOOL if self.element == "pred" else bits(self.width * self.count)

    @property
    def signed(self) -> bool:
        return self.element.startswith("s")

    @property
    def is_float(self) -> bool:
        return self.element in _FORMATS

    @property
    def format(self) -> Sort:
        return _FORMATS[self.element]

    def split(self, register: Term) -> list[Term]:
        """The elements, lowest first."""
        return [T.extract(register, i * self.width, self.width) for i in range(self.count)]

    def each(self, function: Callable[..., Term], *registers: Term) -> Term:
        """Apply a function to the elements in each position, and pack its results."""
        return pack([function(*elements) for elements in zip(*map(self.split, registers), strict=True)])


def pack(elements: list[Term]) -> Term:
    """The first element fills the lowest bits."""
    return T.concat(*reversed(elements))


TYPES = {
    kind.name: kind
    for kind in [
        Type("pred", 1),
        Type("tf32", 32),
        *[Type(f"{letter}{width}", width) for letter in "bus" for width in (2, 4, 8, 16, 32, 64, 128)],
        *[Type(f"{letter}16", 16, 2) for letter in "us"],
        *[Type(name, sort.width, count) for name, sort in _FORMATS.items() for count in (1, 2)],
        *[Type(name, width, 2) for name, width in _NARROW_WIDTHS.items()],
    ]
}


@dataclass(frozen=True)
class Opcode:
    """Equal opcodes may list their modifiers in any order, as the assembler allows."""

    name: str
    modifiers: tuple[str, ...]
    types: tuple[Type, ...]

    @classmethod
    def parse(cls, text: str) -> "Opcode":
        name, *parts = text.split(".")
        types = tuple(TYPES[part] for part in parts if part in TYPES)
        return cls(name, tuple(sorted(part for part in parts if part not in TYPES)), types)

    @property
    def type(self) -> Type:
        """The last type named, which is that of the sources."""
        return self.types[-1]

    @property
    def target(self) -> Type:
        return self.types[0]

    def has(self, modifier: str) -> bool:
        return modifier in self.modifiers

    def which(self, options: Collection[str]) -> str | None:
        return next((modifier for modifier in self.modifiers if modifier in options), None)

    @property
    def rounding(self) -> Rounding | None:
        return cast(Rounding | None, self.which(("rn", "rna", "rz", "rm", "rp")))

    @property
    def integer_rounding(self) -> Rounding | None:
        modifier = self.which(("rni", "rzi", "rmi", "rpi"))
        return None if modifier is None else cast(Rounding, modifier[:2])
