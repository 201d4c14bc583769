"""Calls. Arguments and results go through parameter variables, one for each."""

from dataclasses import replace

from warpproof.core.errors import Unsupported
from warpproof.frontends.cpp.names import source_name
from warpproof.frontends.cpp.sanitizer import sanitizer_failure
from warpproof.frontends.llvm.decoding import intrinsics, markers, pointers
from warpproof.frontends.llvm.decoding.arithmetic import flagged
from warpproof.frontends.llvm.decoding.builder import Leaves
from warpproof.frontends.llvm.decoding.frame import Decoder, Frame, local_variable, sorts_of
from warpproof.frontends.llvm.decoding.promises import alignment_in, with_attributes, with_metadata
from warpproof.frontends.llvm.parsing.layout import Layout
from warpproof.frontends.llvm.parsing.syntax import (
    VOID,
    Assembly,
    Filler,
    Global,
    Local,
    Pointer,
    Statement,
    Type,
    Value,
)
from warpproof.simt import program as ir

_PASSED = "is passed to a function"


def copied_type(parameter: Value, *, in_kernel: bool = False) -> Type | None:
    """For a pointer that stands for a copy of what it points to."""
    kind = parameter.attributes.get("byval", parameter.attributes.get("byref") if in_kernel else None)
    return None if isinstance(kind, tuple) else kind


def passed_type(kind: Type) -> Type:
    return Pointer() if isinstance(kind, Pointer) else kind


def parameter_variable(parameter: Value, layout: Layout, *, in_kernel: bool = False) -> ir.Variable:
    if (copied := copied_type(parameter, in_kernel=in_kernel)) is not None:
        return local_variable(
            layout.size(copied), max(alignment_in(parameter.attributes), layout.alignment(copied)), "param"
        )
    kind = passed_type(parameter.type)
    return local_variable(layout.size(kind), layout.alignment(kind), "param")


def _argument(value: Value, frame: Frame) -> ir.Variable:
    variable = parameter_variable(value, frame.module.layout)
    if copied_type(value) is None:
        pointers.write(passed_type(value.type), pointers.place_of(variable), frame.passed(value, _PASSED), frame)
    else:
        source = pointers.pointed_to(value, alignment_in(value.attributes), frame)
        pointers.copy(pointers.place_of(variable), source, variable.size or 0, frame)
    return variable


def _callee(call: Statement, frame: Frame) -> str | ir.Operand:
    assert call.callee is not None
    if not isinstance(call.callee, Global):
        return frame.defined(Value(Pointer(), call.callee), "is called")
    name = frame.module.resolved(call.callee.name)
    function = frame.module.function(name)
    if function is None:
        raise Unsupported(f"there is no model of the function {source_name(name) or name}, and its code is not here")
    declared = [function.result.type, *[each.type for each in function.parameters]]
    if declared != [call.type, *[each.type for each in call.operands]]:
        raise Unsupported(f"the call of {source_name(name) or name} does not pass what it declares")
    return name


def _ordinary(call: Statement, frame: Frame) -> Leaves:
    callee = _callee(call, frame)
    if "variadic" in call.flags:
        raise Unsupported("there is no model of a function with a variable number of arguments")
    results = [] if call.type == VOID else [parameter_variable(Value(call.type, Filler.UNDEF), frame.module.layout)]
    arguments = [_argument(each, frame) for each in call.operands]
    frame.out.emit(ir.Call(callee=callee, arguments=(*results, *arguments), results=len(results)))
    if not results:
        return ()
    return flagged(call, frame, call.type, pointers.read(passed_type(call.type), pointers.place_of(results[0]), frame))


def _failed_assert(call: Statement, frame: Frame) -> Leaves:
    text = _argument(call.operands[0], frame)
    frame.out.emit(ir.Fail(cause="assertion", message="an assert() fails", detail=text))
    return ()


def _decoder(call: Statement, frame: Frame) -> Decoder:
    """A function that has a body is never taken for a built-in one, except the report of a failed assert()."""
    if isinstance(call.callee, Assembly):
        return markers.assembly
    name = call.callee.name if isinstance(call.callee, Global) else ""
    if name == "__assert_fail" and call.operands:
        return _failed_assert
    if not name or frame.module.has_body(frame.module.resolved(name)):
        return _ordinary
    if (message := sanitizer_failure(name)) is not None:
        return intrinsics.failure(message, "undefined")
    return intrinsics.intrinsic(name) or frame.platform.functions(name) or _ordinary


def _promised(place: int, value: Value, frame: Frame) -> Value:
    """An argument, under a new name if its attributes say more about it."""
    if not value.attributes or (isinstance(value.form, Local) and value.form.name in frame.promoted):
        return value
    if isinstance(value.form, int) and value.attributes.keys() <= {"noundef", "immarg", "signext", "zeroext"}:
        return value
    if value.form is Filler.POISON and "noundef" not in value.attributes:
        return value
    name = f"argument {place}"
    frame.values[name] = with_attributes(frame.leaves(value), value.type, value.attributes, frame, _PASSED)
    return replace(value, form=Local(name))


def call(statement: Statement, frame: Frame) -> Leaves:
    """An invoke is decoded as a call, as nothing that has a model throws."""
    decoder = _decoder(statement, frame)
    arguments = statement.operands[:-2] if statement.opcode == "invoke" else statement.operands
    promised = tuple(_promised(place, each, frame) for place, each in enumerate(arguments))
    leaves = decoder(replace(statement, operands=promised), frame)
    if len(leaves) != len(sorts_of(statement.type)):
        raise Unsupported(f"there is no model of {getattr(statement.callee, 'name', 'this call')} with this result")
    leaves = with_attributes(leaves, statement.type, statement.attributes, frame, "is returned")
    return with_metadata(leaves, statement, frame)
