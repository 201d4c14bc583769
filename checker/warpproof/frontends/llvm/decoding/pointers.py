"""Address arithmetic, and the accesses that a load or a store of any size and alignment comes to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpuspec.terms import Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding.builder import U64, Leaf, Leaves, into, joined, resizer, slicer
from warpproof.frontends.llvm.decoding.frame import Frame, allow, sorts_of
from warpproof.frontends.llvm.decoding.variables import indexing
from warpproof.frontends.llvm.parsing.syntax import Array, Pointer, Statement, Struct, Type, Value, Vector
from warpproof.simt import program as ir

MAX_ELEMENT, MAX_ACCESS = 8, 16  # in bytes


def _split(pointer: ir.Operand) -> tuple[ir.Operand, int]:
    match pointer:
        case ir.Apply(T.add, (base, Term(value=int(offset)))):
            return base, offset - (offset >> 63 << 64)
    return pointer, 0


def displaced(pointer: ir.Operand, offset: int) -> ir.Operand:
    base, earlier = _split(pointer)
    return ir.Apply(T.add, (base, const(U64, earlier + offset))) if earlier + offset else base


def variable_under(pointer: ir.Operand) -> ir.Variable | None:
    """The variable that a pointer is a constant distance from, if that is plain to see."""
    match _split(pointer)[0]:
        case ir.AddressOf(variable) | ir.SpaceCast(ir.AddressOf(variable)):
            return variable
    return None


def _indexed(pointer: Term, index: Term, stride: Term) -> Term:
    return T.add(pointer, T.mul(resizer(64, True)(index), stride))


def element_pointer(statement: Statement, frame: Frame) -> Leaves:
    """The flags promise that a pointer stays in its object. It is the accesses through it that are checked."""
    allow(statement, "inbounds", "nuw", "nusw", "inrange")
    base, (offset, scaled) = statement.operands[0], indexing(statement, frame.module.layout)
    leaves, width = [frame.leaf(base)], frame.module.layout.width(base.type)
    pointer = leaves[0].operand
    for index, stride in scaled:
        leaves.append(frame.leaf(index))
        number = leaves[-1].operand
        if frame.module.layout.width(index.type) > width:
            number = ir.Apply(resizer(width), (number,))
        pointer = frame.out.compute(_indexed, U64, pointer, number, const(U64, stride))
    return (Leaf(displaced(pointer, offset), frame.out.shadow(leaves)),)


class Place(NamedTuple):
    pointer: ir.Operand
    alignment: int
    space: ir.Space | None = None  # the one that its type says it is in
    order: ir.Order = "weak"
    scope: ir.Scope = "device"

    def at(self, offset: int) -> "Place":
        alignment = min(self.alignment, offset & -offset or self.alignment)
        return self._replace(pointer=displaced(self.pointer, offset), alignment=alignment)

    def address(self) -> ir.Address:
        (base, offset), variable = _split(self.pointer), variable_under(self.pointer)
        if variable is not None and offset >= 0 and self.space in (None, variable.space):
            return ir.Address(variable, offset)
        within = base if self.space is None else ir.SpaceCast(base, self.space, to_generic=False)
        return ir.Address(within, offset, self.space)


def place_of(variable: ir.Variable) -> Place:
    return Place(ir.AddressOf(variable), variable.alignment)


def _is_aligned(pointer: Term, mask: Term) -> Term:
    return T.eq(T.and_(pointer, mask), const(U64, 0))


def pointed_to(pointer: Value, alignment: int, frame: Frame, order: ir.Order = "weak") -> Place:
    assert isinstance(pointer.type, Pointer)
    number, spaces = pointer.type.space, frame.platform.spaces
    if number not in spaces:
        raise Unsupported(f"there is no model of address space {number}")
    address = frame.defined(pointer, "is an address")
    is_checked = number in frame.platform.exclusive_spaces and variable_under(address) not in frame.built_in
    return Place(address, alignment or 1, spaces[number] if is_checked else None, order)


def check_alignment(place: Place, size: int, frame: Frame) -> None:
    """An access checks its own size. More than that, as of a float4's member, lets a compiler widen it."""
    if place.alignment > max(size, MAX_ELEMENT) and variable_under(place.pointer) is None:
        holds = ir.Apply(_is_aligned, (place.pointer, const(U64, place.alignment - 1)))
        message = f"an address is not aligned to {place.alignment} bytes, as its type says"
        frame.out.emit(ir.Require(condition=holds, message=message, otherwise="alignment"))


def _accesses(place: Place, size: int, element: int) -> Iterator[tuple[Place, int, int]]:
    """Aligned accesses that cover these bytes: each with the size and the number of its elements."""
    offset = 0
    while offset < size:
        here = place.at(offset)
        length = min(here.alignment, MAX_ACCESS, 1 << (size - offset).bit_length() - 1)
        step = min(length, element)
        yield here, step, length // step
        offset += length


def load_pieces(place: Place, size: int, frame: Frame, element: int = MAX_ELEMENT) -> list[ir.Register]:
    pieces: list[ir.Register] = []
    for here, step, count in _accesses(place, size, element):
        registers = [frame.out.register(bits(8 * step)) for _ in range(count)]
        destinations = tuple(map(into, registers))
        frame.out.emit(
            ir.Load(
                destinations=destinations, address=here.address(), element_size=step, order=here.order, scope=here.scope
            )
        )
        pieces += registers
    return pieces


def _bytes_of(pieces: Sequence[tuple[ir.Operand, int]], start: int, size: int) -> ir.Operand:
    """Some of the bytes of pieces, each of which is given with its size."""
    offset, parts = 0, []
    for piece, length in pieces:
        low, high = max(start - offset, 0), min(start + size - offset, length)
        if high - low == length:
            parts.append(piece)
        elif low < high:
            parts.append(ir.Apply(slicer(8 * low, bits(8 * (high - low))), (piece,)))
        offset += length
    return parts[0] if len(parts) == 1 else ir.Apply(joined, tuple(parts))


def store_pieces(
    place: Place, pieces: Sequence[tuple[ir.Operand, int]], frame: Frame, element: int = MAX_ELEMENT
) -> None:
    start = 0
    for here, step, count in _accesses(place, sum(size for _, size in pieces), element):
        values = tuple(_bytes_of(pieces, start + step * number, step) for number in range(count))
        frame.out.emit(
            ir.Store(address=here.address(), values=values, element_size=step, order=here.order, scope=here.scope)
        )
        start += step * count


def _runs(kind: Type, place: Place, frame: Frame) -> Iterator[tuple[Place, Type, int]]:
    """Each scalar or vector in a value, with the size of its elements."""
    layout = frame.module.layout
    if isinstance(kind, Array | Struct):
        for offset, member in layout.members(kind):
            yield from _runs(member, place.at(offset), frame)
        return
    element = next(layout.members(kind))[1] if isinstance(kind, Vector) else kind
    if isinstance(element, Pointer) and layout.width(element) != 64:
        raise Unsupported(f"there is no model of a pointer into address space {element.space} in memory")
    yield place, kind, layout.stored_size(element)


def read(kind: Type, place: Place, frame: Frame) -> Leaves:
    leaves = []
    for here, run, size in _runs(kind, place, frame):
        sorts = sorts_of(run)
        loaded = load_pieces(here, size * len(sorts), frame, min(size & -size, MAX_ELEMENT))
        pieces = [(register, register.sort.width // 8) for register in loaded]
        for number, sort in enumerate(sorts):
            value = _bytes_of(pieces, size * number, size)
            is_whole = isinstance(value, ir.Register) and value.sort is sort
            leaves.append(Leaf(value if is_whole else frame.out.compute(slicer(0, sort), sort, value)))
    return tuple(leaves)


def write(kind: Type, place: Place, operands: Sequence[ir.Operand], frame: Frame) -> None:
    remaining = iter(operands)
    for here, run, size in _runs(kind, place, frame):
        pairs = zip(sorts_of(run), remaining, strict=False)
        whole = [each if sort is bits(8 * size) else ir.Apply(resizer(8 * size), (each,)) for sort, each in pairs]
        store_pieces(here, [(each, size) for each in whole], frame, min(size & -size, MAX_ELEMENT))


def copy(to: Place, source: Place, size: int, frame: Frame) -> None:
    """Everything is read before anything is written."""
    element = min(to.alignment, source.alignment, MAX_ELEMENT)
    loaded = load_pieces(source, size, frame, element)
    for start in range(0, len(loaded), MAX_ACCESS):  # in short runs, as finding a piece takes a search
        pieces = [(register, register.sort.width // 8) for register in loaded[start : start + MAX_ACCESS]]
        store_pieces(to.at(start * element), pieces, frame, element)
