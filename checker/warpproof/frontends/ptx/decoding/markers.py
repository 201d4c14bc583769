"""What warpproof.cuh leaves in the PTX: assumptions, assertions, and the values that they show."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from gpuspec import tracing
from gpuspec.terms import BF16, F16, F32, F64, Term, bits, const
from gpuspec.terms import build as T
from warpproof.analysis.products import Products
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.ptx.decoding.operands import U32, Decoder, Names, destination, expect
from warpproof.frontends.ptx.parsing.blocks import Operation
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Operand
from warpproof.simt import program as ir

_FLOATS = {"f16": F16, "bf16": BF16, "f32": F32, "f64": F64}
_SAME_PRODUCTS = (
    "WP_ASSERT_SAME_PRODUCTS showed that floats add the same products, in some order: not that they are equal"
)


def _constant(operand: Operand) -> int:
    if not isinstance(operand, int):
        raise MalformedError("an operand is no constant")
    return operand


def _is_set(flag: Operand, names: Names) -> ir.Operand:
    return ir.Apply(T.ne, (names.source(flag, U32), const(U32, 0)))


def _assume(operation: Operation, names: Names) -> list[ir.Instruction]:
    line, flag = expect(operation.operands, 2)
    return [ir.Assume(condition=_is_set(flag, names), line=_constant(line))]


def _assert(operation: Operation, names: Names) -> list[ir.Instruction]:
    line, flag = expect(operation.operands, 2)
    return [ir.Assert(condition=_is_set(flag, names), line=_constant(line))]


def _assert_with_message(operation: Operation, names: Names) -> list[ir.Instruction]:
    line, flag, text = expect(operation.operands, 3)
    return [ir.Assert(condition=_is_set(flag, names), line=_constant(line), text=names.source(text, bits(64)))]


def _assert_same_products(operation: Operation, names: Names) -> list[ir.Instruction]:
    line, *sides = expect(operation.operands, 5)
    got, wanted = (_FLOATS.get(CType.decode(_constant(code)).name) for code in sides[::2])
    if got is None or wanted is None:
        raise MalformedError("a side is no float")
    products = Products()
    patterns = names.source(sides[1], bits(got.width)), names.source(sides[3], bits(wanted.width))
    holds = ir.Apply(lambda a, b: products.same(a, got, b, wanted), patterns)
    message = "the two sides do not add the same products"
    return [ir.Assert(condition=holds, line=_constant(line), message=message, caveat=_SAME_PRODUCTS)]


def _buffer(operation: Operation, names: Names) -> list[ir.Instruction]:
    pointer, count, size = expect(operation.operands, 3)
    given = names.source(pointer, bits(64)), names.source(count, bits(64))
    return [ir.Buffer(pointer=given[0], count=given[1], element_size=_constant(size))]


def _guard(operation: Operation, names: Names) -> list[ir.Instruction]:
    flag, number = expect(operation.operands, 2)
    if not 0 <= _constant(number) < len(names.guards):
        raise MalformedError("there is no such guard")
    kind, message = names.guards[_constant(number)]
    return [ir.Require(condition=ir.Apply(T.not_, (_is_set(flag, names),)), message=message, otherwise=kind)]


def _show(operation: Operation, names: Names) -> list[ir.Instruction]:
    code, width, source = expect(operation.operands, 3)
    kind = CType.decode(_constant(code))
    piece = names.source(source, bits(min(_constant(width), 8 * kind.size)))
    return [ir.Show(type=ir.ValueType(kind.name, kind.size), bits=piece)]


def _remark(operation: Operation, names: Names) -> list[ir.Instruction]:
    target, kind, number, text = expect(operation.operands, 4)
    if not 0 <= _constant(kind) < len(kinds := get_args(ir.RemarkKind)):
        raise MalformedError("this version of warpproof does not know it")
    into, address = destination(target, bits(64)), names.source(text, bits(64))
    return [ir.Remark(kind=kinds[_constant(kind)], number=_constant(number), text=address, destination=into)]


def _as_it_is(value: Term) -> Term:
    return value


def _from_the_compilers_routine(value: Term) -> Term:
    tracing.trust("that the compiler's routine for / and % on 128 bits is exact: the operation stood in its place")
    return value


def _divide(operation: Operation, names: Names, noted: Callable[[Term], Term] = _as_it_is) -> list[ir.Instruction]:
    target, a, b, signed, remainder = expect(operation.operands, 5)
    wide = bits(128)
    dividend, divisor = names.source(a, wide), names.source(b, wide)
    quotient_of, remainder_of = (T.sdiv, T.srem) if signed else (T.udiv, T.urem)
    result = ir.Apply(remainder_of if remainder else quotient_of, (dividend, divisor))
    return [
        ir.Require(condition=ir.Apply(T.ne, (divisor, const(wide, 0))), message="a wide division by zero"),
        ir.Move(destination=destination(target, wide), source=ir.Apply(noted, (result,))),
    ]


def _unreachable(operation: Operation, names: Names) -> list[ir.Instruction]:
    message = "a __builtin_assume() is false, or a __builtin_unreachable() is reached"
    return [ir.Fail(cause="undefined", message=message)]


def _results(operation: Operation, names: Names) -> list[ir.Instruction]:
    return [ir.Output()]


_MARKERS: dict[str, Decoder] = {
    "assume": _assume,
    "assert": _assert,
    "assert_with_message": _assert_with_message,
    "assert_same_products": _assert_same_products,
    "buffer": _buffer,
    "guard": _guard,
    "show": _show,
    "remark": _remark,
    "divide": _divide,
    "divide_routine": partial(_divide, noted=_from_the_compilers_routine),
    "unreachable": _unreachable,
    "results": _results,
}


def marker(operation: Operation, names: Names) -> list[ir.Instruction]:
    decode = _MARKERS.get(operation.opcode.removeprefix("warpproof."))
    if decode is None:
        raise MalformedError("this version of warpproof does not know it")
    return decode(operation, names)
