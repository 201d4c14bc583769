"""Taking vectors and structs apart, and putting them together."""

from gpuspec.terms import build as T
from gpuspec.terms import const
from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding.builder import U64, Leaf, Leaves, equals, resizer
from warpproof.frontends.llvm.decoding.frame import Frame, sorts_of
from warpproof.frontends.llvm.parsing.layout import scalars
from warpproof.frontends.llvm.parsing.syntax import Array, Filler, Statement, Struct, Type, Value, Vector
from warpproof.simt import program as ir


def _span(kind: Type, indices: tuple[int, ...]) -> slice:
    """Where a member's scalars lie among all."""
    start = 0
    for index in indices:
        if isinstance(kind, Struct):
            start, kind = start + len(scalars(Struct(kind.fields[:index]))), kind.fields[index]
        elif isinstance(kind, Array):
            start, kind = start + index * len(scalars(kind.element)), kind.element
    return slice(start, start + len(scalars(kind)))


def extract_value(statement: Statement, frame: Frame) -> Leaves:
    (whole,) = statement.operands
    return frame.leaves(whole)[_span(whole.type, statement.indices)]


def insert_value(statement: Statement, frame: Frame) -> Leaves:
    whole, member = statement.operands
    leaves = list(frame.leaves(whole))
    leaves[_span(whole.type, statement.indices)] = frame.leaves(member)
    return tuple(leaves)


def _matches(index: Value, count: int, frame: Frame) -> list[Leaf]:
    """Whether the index is each of the places. All are poison if it is none."""
    given = frame.leaf(index)
    if sorts_of(index.type)[0].width > 64:
        raise Unsupported("there is no model of an index of more than 64 bits")
    number = ir.Apply(resizer(64), (given.operand,))
    outside = ir.Apply(T.ule, (const(U64, count), number))
    shadow = frame.out.shadow([given], [("an index is outside its vector", outside)])
    return [Leaf(equals(number, U64, place), shadow) for place in range(count)]


def extract_element(statement: Statement, frame: Frame) -> Leaves:
    vector, index = statement.operands
    leaves = frame.leaves(vector)
    if isinstance(index.form, int) and index.form < len(leaves):
        return (leaves[index.form],)
    result = leaves[0]
    for matches, leaf in zip(_matches(index, len(leaves), frame), leaves, strict=True):
        result = frame.out.select(matches, leaf, result, sorts_of(vector.type)[0])
    return (result,)


def insert_element(statement: Statement, frame: Frame) -> Leaves:
    vector, element, index = statement.operands
    leaves, new, sort = frame.leaves(vector), frame.leaf(element), sorts_of(element.type)[0]
    if isinstance(index.form, int) and index.form < len(leaves):
        return (*leaves[: index.form], new, *leaves[index.form + 1 :])
    pairs = zip(_matches(index, len(leaves), frame), leaves, strict=True)
    return tuple(frame.out.select(matches, new, old, sort) for matches, old in pairs)


def shuffle_vector(statement: Statement, frame: Frame) -> Leaves:
    first, second, mask = statement.operands
    assert isinstance(mask.type, Vector) and isinstance(first.type, Vector)
    options, unset = frame.leaves(first) + frame.leaves(second), Value(first.type.element, Filler.UNDEF)
    if isinstance(mask.form, tuple):
        picks = [each.form for each in mask.form]
    else:
        picks = [0 if mask.form is Filler.ZERO else Filler.POISON] * mask.type.count
    return tuple(options[pick] if isinstance(pick, int) else frame.leaf(unset) for pick in picks)
