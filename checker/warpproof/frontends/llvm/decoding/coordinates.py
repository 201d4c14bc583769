"""Where a thread is in its launch, in the 64 bits that HIP's and SYCL's libraries give."""

from collections.abc import Callable

from gpuspec.terms import Term, const
from gpuspec.terms import build as T
from warpproof.frontends.llvm.decoding.builder import U32, U64, Leaf, Leaves, equals, resizer
from warpproof.frontends.llvm.decoding.frame import Frame
from warpproof.frontends.llvm.parsing.syntax import Statement
from warpproof.simt import program as ir

Coordinate = Callable[[int], ir.Operand]  # along an axis


def _wide(special: ir.Special) -> ir.Operand:
    return ir.Apply(resizer(64), (special,))


def local_id(axis: int) -> ir.Operand:
    return _wide(ir.Special("thread_index", axis))


def local_size(axis: int) -> ir.Operand:
    return _wide(ir.Special("block_size", axis))


def group_id(axis: int) -> ir.Operand:
    return _wide(ir.Special("block_index", axis))


def group_count(axis: int) -> ir.Operand:
    return _wide(ir.Special("grid_size", axis))


def _product_plus(a: Term, b: Term, c: Term) -> Term:
    return T.add(T.mul(a, b), c)


def global_id(axis: int) -> ir.Operand:
    return ir.Apply(_product_plus, (group_id(axis), local_size(axis), local_id(axis)))


def global_size(axis: int) -> ir.Operand:
    return ir.Apply(T.mul, (group_count(axis), local_size(axis)))


def no_offset(axis: int) -> ir.Operand:
    return const(U64, 0)


LINEAR_ID = ir.Apply(
    _product_plus, (ir.Apply(_product_plus, (local_id(2), local_size(1), local_id(1))), local_size(0), local_id(0))
)
THREADS = ir.Apply(T.mul, (ir.Apply(T.mul, (local_size(0), local_size(1))), local_size(2)))


def along(coordinate: Coordinate, call: Statement, frame: Frame) -> Leaves:
    """A function of the axis. Only the axis that is asked for is read, as the block's index is an input."""
    (axis,), out = frame.arguments(call, U32), frame.out
    if isinstance(axis, Term) and axis.value < 3:
        return (Leaf(out.compute(resizer(64), U64, coordinate(axis.value))),)
    result, holds = out.register(U64), ir.Apply(T.ult, (axis, const(U32, 3)))
    out.emit(ir.Require(condition=holds, message="there is no model of a fourth axis", otherwise="unsupported"))
    out.move(result, const(U64, 0))
    for number in range(3):
        with out.when(equals(axis, U32, number)):
            out.move(result, coordinate(number))
    return (Leaf(result),)
