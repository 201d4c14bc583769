"""Where the parts of a type lie in memory, by the module's data layout."""

import re
from collections.abc import Iterator

from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.parsing.syntax import Array, Opaque, Pointer, Scalar, Struct, Type, Vector

MAX_SCALARS = 4096  # in one value
_DEFAULTS = "i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-p:64:64"
_WIDE_FLOATS = {"x86_fp80": 80, "fp128": 128}


def _rounded_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


class Layout:
    """Sizes and alignments are in bytes."""

    def __init__(self, description: str) -> None:
        text = f"{_DEFAULTS}-{description}"
        stated = re.findall(r"\b([ifv])(\d+):(\d+)", text)
        self._alignments = {(letter, int(width)): int(alignment) // 8 for letter, width, alignment in stated}
        stated = re.findall(r"\bp(\d*):(\d+):(\d+)", text)
        self._pointers = {int(space or 0): (int(width), int(alignment) // 8) for space, width, alignment in stated}

    def width(self, kind: Type) -> int:
        """In bits, of a scalar, a pointer or a vector."""
        match kind:
            case Scalar(sort):
                return sort.width
            case Pointer(space):
                return self._pointers.get(space, self._pointers[0])[0]
            case Vector(count, element):
                return count * self.width(element)
            case Opaque(name) if name in _WIDE_FLOATS:
                return _WIDE_FLOATS[name]
        raise Unsupported(f"there is no model of the type {getattr(kind, 'name', 'of this value')}")

    def alignment(self, kind: Type) -> int:
        match kind:
            case Pointer(space):
                return self._pointers.get(space, self._pointers[0])[1]
            case Array(_, element):
                return self.alignment(element)
            case Struct(fields, packed):
                return 1 if packed else max(map(self.alignment, fields), default=1)
            case Scalar(sort) if sort.kind != "float":
                widths = [width for letter, width in self._alignments if letter == "i"]
                return self._alignments["i", min((w for w in widths if w >= sort.width), default=max(widths))]
        natural = 1 << (self.stored_size(kind) - 1).bit_length()
        return self._alignments.get(("v" if isinstance(kind, Vector) else "f", self.width(kind)), natural)

    def stored_size(self, kind: Type) -> int:
        """What a store of it may overwrite."""
        return self.size(kind) if isinstance(kind, Array | Struct) else -(-self.width(kind) // 8)

    def size(self, kind: Type) -> int:
        """The distance between two in an array."""
        match kind:
            case Array(count, element):
                return count * self.size(element)
            case Struct():
                return _rounded_up(self.offsets(kind)[-1], self.alignment(kind))
        return _rounded_up(self.stored_size(kind), self.alignment(kind))

    def offsets(self, kind: Struct) -> list[int]:
        """Of each field, and then of the end of the last."""
        starts, end = [], 0
        for each in kind.fields:
            starts.append(end if kind.packed else _rounded_up(end, self.alignment(each)))
            end = starts[-1] + self.size(each)
        return [*starts, end]

    def members(self, kind: Vector | Array | Struct) -> Iterator[tuple[int, Type]]:
        """Each with its offset."""
        if isinstance(kind, Struct):
            return zip(self.offsets(kind), kind.fields, strict=False)
        if isinstance(kind, Vector) and self.width(kind.element) % 8:
            raise Unsupported("there is no model of a vector of bits in memory")
        stride = self.size(kind.element) if isinstance(kind, Array) else self.width(kind.element) // 8
        return ((place * stride, kind.element) for place in range(kind.count))


def scalars(kind: Type) -> list[Scalar | Pointer]:
    """Those that a value of this type is made of, in order."""
    match kind:
        case Scalar() | Pointer():
            return [kind]
        case Struct(fields):
            return [scalar for each in fields for scalar in scalars(each)]
        case Vector(count, element) | Array(count, element):
            if count * len(inner := scalars(element)) > MAX_SCALARS:
                raise Unsupported(f"there is no model of a value with more than {MAX_SCALARS} parts")
            return inner * count
    if kind.name == "void":
        return []
    raise Unsupported(f"there is no model of the type {kind.name}")
