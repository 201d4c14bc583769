"""Inline assembly: what warpproof.cuh leaves there, and the empty statements that only hold back the optimiser."""

import re
from typing import get_args

from gpuspec.terms import F32, F64, Term, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.llvm.decoding.arithmetic import element_kind
from warpproof.frontends.llvm.decoding.builder import U32, U64, Leaf, Leaves, into, resizer
from warpproof.frontends.llvm.decoding.frame import Decoder, Frame, constant, sorts_of
from warpproof.frontends.llvm.decoding.intrinsics import nothing
from warpproof.frontends.llvm.parsing.syntax import Assembly, Statement, Value
from warpproof.simt import program as ir

ASSERTION = "// warpproof.assert"
_CHECKED = "is checked by the claim"


def marker_name(statement: Statement) -> str | None:
    found = re.match(r"// warpproof\.(\w+)", statement.callee.text) if isinstance(statement.callee, Assembly) else None
    return found[1] if found else None


def _is_set(flag: Value, frame: Frame) -> ir.Operand:
    return ir.Apply(T.ne, (frame.defined(flag, _CHECKED), const(U32, 0)))


def _assume(call: Statement, frame: Frame) -> Leaves:
    line, flag = call.operands
    frame.out.emit(ir.Assume(condition=_is_set(flag, frame), line=constant(line)))
    return ()


def _assert(call: Statement, frame: Frame) -> Leaves:
    line, flag, *message = call.operands
    text = frame.defined(message[0]) if message else None
    frame.out.emit(ir.Assert(condition=_is_set(flag, frame), line=constant(line), text=text))
    return ()


def _buffer(call: Statement, frame: Frame) -> Leaves:
    pointer, count, _ = frame.arguments(call, U64, U64, element_kind(call.operands[2].type))
    frame.out.emit(ir.Buffer(pointer=pointer, count=count, element_size=constant(call.operands[2])))
    return ()


def _show(call: Statement, frame: Frame) -> Leaves:
    code, width, source = call.operands
    kind = CType.decode(constant(code))
    piece = ir.Apply(resizer(min(constant(width), 8 * kind.size)), (frame.defined(source, _CHECKED),))
    frame.out.emit(ir.Show(type=ir.ValueType(kind.name, kind.size), bits=piece))
    return ()


def _remark(call: Statement, frame: Frame) -> Leaves:
    kind, number, text = call.operands
    answer, named = frame.out.register(U64), get_args(ir.RemarkKind)[constant(kind)]
    frame.out.emit(ir.Remark(kind=named, number=constant(number), text=frame.defined(text), destination=into(answer)))
    return (Leaf(answer),)


def _are_equal(a: Term, b: Term) -> Term:
    kind = F32 if a.sort is U32 else F64
    return T.from_bool(T.feq(T.from_bits(kind, a), T.from_bits(kind, b)), U32)


def _equal(call: Statement, frame: Frame) -> Leaves:
    """IEEE's comparison, which no flag loosens."""
    return (Leaf(frame.out.compute(_are_equal, U32, *[frame.defined(each, _CHECKED) for each in call.operands])),)


def _results(call: Statement, frame: Frame) -> Leaves:
    frame.out.emit(ir.Output())
    return ()


_MARKERS: dict[str, Decoder] = {
    "assume": _assume,
    **dict.fromkeys(("assert", "assert_with_message"), _assert),
    "buffer": _buffer,
    "show": _show,
    "remark": _remark,
    "equal": _equal,
    "results": _results,
    "thread": lambda call, frame: (Leaf(ir.Special("thread_index")),),
    "member": nothing,
}


def assembly(call: Statement, frame: Frame) -> Leaves:
    assert isinstance(call.callee, Assembly)
    if (name := marker_name(call)) in _MARKERS:
        return _MARKERS[name](call, frame)
    constraints = [each for each in call.callee.constraints.split(",") if each and not each.startswith("~")]
    if not call.callee.text.strip():
        if not any("=" in each for each in constraints):
            return ()
        if re.fullmatch(r"=[rvsx],0", ",".join(constraints)) and sorts_of(call.type) == sorts_of(call.operands[0].type):
            return frame.leaves(call.operands[0])
    raise Unsupported(f"there is no model of the inline assembly `{' '.join(call.callee.text.split())[:60]}`")
