"""Operations on each element of a vector, or on one scalar. What they compute is defined in `gpuspec.llvm`."""

from collections.abc import Sequence

from gpuspec import llvm
from gpuspec.terms import BOOL, Sort
from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding.builder import U64, Compares, Leaf, Leaves, into, joined, resizer, slicer
from warpproof.frontends.llvm.decoding.frame import Frame, allow, kind_of, sorts_of
from warpproof.frontends.llvm.parsing.layout import scalars
from warpproof.frontends.llvm.parsing.parser import FAST_MATH
from warpproof.frontends.llvm.parsing.syntax import Pointer, Statement, Type, Value
from warpproof.simt import program as ir

_SPACES_APART: tuple[ir.Space, ...] = ("global", "shared", "local")


def element_kind(kind: Type) -> Sort:
    kinds = set(map(kind_of, scalars(kind)))
    if len(kinds) != 1:
        raise Unsupported("there is no model of an operation on this type")
    return kinds.pop()


def _compares(name: str, sources: tuple[Sort, ...]) -> Compares:
    if sources != (U64, U64):
        return None
    if name in ("icmp.eq", "icmp.ne"):
        return "equality"
    return "order" if name.startswith("icmp.") else "distance" if name == "sub" else None


def elementwise(
    name: str, statement: Statement, frame: Frame, result: Sort, operands: Sequence[Value], flags: frozenset[str]
) -> Leaves:
    """`flags` are added to the statement's own."""
    sources, own = tuple(element_kind(each.type) for each in operands), statement.flags
    if "flush" in llvm.flags_of(name):
        own = frame.float_flags(statement)
    instruction = llvm.instruction(name, (own | flags) - {name.partition("cmp.")[2]}, sources, result)
    columns = [frame.leaves(each) for each in operands]
    if len({len(column) for column in columns}) != 1:
        raise Unsupported(f"there is no model of {name} on these types")
    return tuple(frame.out.apply(instruction, row, _compares(name, sources)) for row in zip(*columns, strict=True))


def plain(statement: Statement, frame: Frame) -> Leaves:
    result = element_kind(statement.operands[0].type)
    return elementwise(statement.opcode, statement, frame, result, statement.operands, frozenset())


def compare(statement: Statement, frame: Frame) -> Leaves:
    name = ".".join([statement.opcode, *statement.flags.difference(FAST_MATH, ["samesign"])])
    return elementwise(name, statement, frame, BOOL, statement.operands, frozenset())


def convert(statement: Statement, frame: Frame) -> Leaves:
    return elementwise(
        statement.opcode, statement, frame, element_kind(statement.type), statement.operands, frozenset()
    )


def flagged(statement: Statement, frame: Frame, kind: Type, leaves: Leaves) -> Leaves:
    """The result of a phi, a select or a call, which may have fast-math flags."""
    if not (flags := statement.flags.intersection(("nnan", "ninf", "nsz"))):
        return leaves
    sort = element_kind(kind)
    return tuple(frame.out.apply(llvm.instruction("flagged", flags, (sort,), sort), [leaf]) for leaf in leaves)


def select(statement: Statement, frame: Frame) -> Leaves:
    allow(statement, *FAST_MATH)
    (conditions, yes, no), kind = map(frame.leaves, statement.operands), statement.operands[1].type
    rows = zip(conditions * len(yes), yes, no, sorts_of(kind), strict=False)  # one condition may serve all
    return flagged(statement, frame, kind, tuple(frame.out.select(*row) for row in rows))


def freeze(statement: Statement, frame: Frame) -> Leaves:
    (value,) = statement.operands
    return tuple(map(frame.out.frozen, frame.leaves(value), sorts_of(value.type)))


def bitcast(statement: Statement, frame: Frame) -> Leaves:
    (value,), results = statement.operands, sorts_of(statement.type)
    leaves = frame.leaves(value)
    if len(leaves) == len(results):
        return leaves
    given, wanted, cast = sorts_of(value.type)[0].width, results[0].width, []
    for low in range(0, wanted * len(results), wanted):
        parts = leaves[low // given : (low + wanted - 1) // given + 1]
        whole = ir.Apply(joined, tuple(part.operand for part in parts))
        cast.append(
            Leaf(frame.out.compute(slicer(low % given, results[0]), results[0], whole), frame.out.shadow(parts))
        )
    return tuple(cast)


def space_cast(statement: Statement, frame: Frame) -> Leaves:
    """A pointer into another space than its new type says is poison. In an exclusive space, its accesses tell."""
    (value,), kind, platform = statement.operands, statement.type, frame.platform
    if not (frame.is_unoptimised and isinstance(kind, Pointer)) or kind.space in (
        platform.generic_space,
        *platform.exclusive_spaces,
    ):
        return frame.leaves(value)
    pointer, wanted, hazards = frame.leaf(value), platform.spaces.get(kind.space), list[tuple[str, ir.Operand]]()
    for space in _SPACES_APART:
        if space != wanted and (wanted, space) != ("const", "global"):
            inside = frame.out.register(BOOL)
            frame.out.emit(ir.InSpace(destination=into(inside), pointer=pointer.operand, space=space))
            hazards.append((f"a pointer to {space} memory is cast to another address space", inside))
    return (Leaf(pointer.operand, frame.out.shadow([pointer], hazards)),)


def _is_narrow_shared(pointer: Pointer, frame: Frame) -> bool:
    if frame.module.layout.width(pointer) == 64:
        return False
    if frame.platform.spaces.get(pointer.space) != "shared":
        raise Unsupported(f"there is no model of the number of an address in space {pointer.space}")
    return True


def pointer_to_integer(statement: Statement, frame: Frame) -> Leaves:
    (value,), sort = statement.operands, sorts_of(statement.type)[0]
    address, shadow = frame.leaf(value)
    if isinstance(value.type, Pointer) and _is_narrow_shared(value.type, frame):
        address = ir.Apply(resizer(32), (ir.SpaceCast(address, "shared", to_generic=False),))
    return (Leaf(frame.out.compute(slicer(0, sort), sort, ir.Apply(resizer(max(sort.width, 64)), (address,))), shadow),)


def integer_to_pointer(statement: Statement, frame: Frame) -> Leaves:
    number, shadow = frame.leaf(statement.operands[0])
    if isinstance(statement.type, Pointer) and _is_narrow_shared(statement.type, frame):
        number = ir.SpaceCast(ir.Apply(resizer(64), (ir.Apply(resizer(32), (number,)),)), "shared", to_generic=True)
    return (Leaf(frame.out.compute(resizer(64), U64, number), shadow),)
