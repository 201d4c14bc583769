"""A function's parameters, blocks and branches."""

from collections.abc import Sequence
from itertools import takewhile

from gpuspec import tracing
from gpuspec.llvm import UnknownInstruction
from gpuspec.terms import build as T
from gpuspec.terms import const
from warpproof.core.errors import Unsupported
from warpproof.frontends.cpp.names import source_name
from warpproof.frontends.llvm.decoding import calls, coordinates, pointers
from warpproof.frontends.llvm.decoding.arithmetic import flagged
from warpproof.frontends.llvm.decoding.builder import U64, Leaf, Leaves
from warpproof.frontends.llvm.decoding.frame import Frame, allow, sorts_of
from warpproof.frontends.llvm.decoding.opcodes import decode, refuse_unknown
from warpproof.frontends.llvm.decoding.poison import SetShadow
from warpproof.frontends.llvm.decoding.promises import with_attributes
from warpproof.frontends.llvm.decoding.promotion import promotable
from warpproof.frontends.llvm.parsing.parser import FAST_MATH
from warpproof.frontends.llvm.parsing.syntax import LABEL, VOID, Filler, Function, Local, Statement, Value
from warpproof.simt import program as ir
from warpproof.simt.layout import lay_out

_UNREACHABLE = "a __builtin_unreachable() is reached, or a function ends without returning its value"


def _name(value: Value) -> str:
    assert isinstance(value.form, Local)
    return value.form.name


def _in_loops(function: Function) -> set[str]:
    """The blocks that lie on a cycle, and perhaps some between two cycles."""
    after = {
        label: {_name(each) for each in block[-1].operands if each.type == LABEL}
        for label, block in function.blocks.items()
    }
    remaining = set(after)
    while True:
        entered = {target for label in remaining for target in after[label]}
        kept = {label for label in remaining & entered if not after[label].isdisjoint(remaining)}
        if kept == remaining:
            return kept
        remaining = kept


class _Decoding:
    def __init__(self, frame: Frame) -> None:
        self._frame, self._out, self._function = frame, frame.out, frame.function
        self._starts: dict[str, ir.BasicBlock] = {}
        self._pending: list[str] = []
        self._incoming: dict[Statement, Leaves] = {}  # for each phi, where the blocks before it leave its value
        self._results: tuple[ir.Variable, ...] = ()

    def _start(self, label: str) -> ir.BasicBlock:
        if label not in self._starts:
            self._starts[label] = self._out.new_block()
            self._pending.append(label)
        return self._starts[label]

    def _slots(self, phi: Statement) -> Leaves:
        if phi not in self._incoming:
            self._incoming[phi] = tuple(map(self._out.slot, sorts_of(phi.type)))
        return self._incoming[phi]

    def _towards(self, target: Value, origin: str) -> ir.BasicBlock:
        """Hands over the values of the target's phis. That does no harm if another way is taken."""
        for phi in takewhile(lambda each: each.opcode == "phi", self._function.blocks[_name(target)]):
            refuse_unknown(phi)
            given = dict(zip(map(_name, phi.operands[1::2]), phi.operands[::2], strict=True))
            for slot, leaf in zip(self._slots(phi), self._frame.leaves(given[origin]), strict=True):
                self._out.assign(slot, leaf)
        return self._start(_name(target))

    def _switch(self, statement: Statement, label: str) -> None:
        value, default, *cases = statement.operands
        number = self._frame.defined(value, "decides a branch")
        targets = {target: self._towards(target, label) for target in dict.fromkeys([default, *cases[1::2]])}
        for case, target in zip(cases[::2], cases[1::2], strict=True):
            following = self._out.new_block()
            self._out.branch(ir.Apply(T.eq, (number, self._frame.leaf(case).operand)), targets[target], following)
            self._out.block = following
        self._out.jump(targets[default])

    def _end(self, statement: Statement, label: str) -> None:
        frame, out = self._frame, self._out
        match statement.opcode, statement.operands:
            case ("br", (target,)) | ("invoke", (*_, target, _)):
                out.jump(self._towards(target, label))
            case "br", (condition, yes, no):
                holds = frame.defined(condition, "decides a branch")
                out.branch(holds, self._towards(yes, label), self._towards(no, label))
            case "switch", _:
                self._switch(statement, label)
            case "ret", values:
                for value, variable in zip(values, self._results, strict=True):
                    operands = frame.passed(value, "is returned")
                    pointers.write(calls.passed_type(value.type), pointers.place_of(variable), operands, frame)
                out.emit(ir.Return())
            case "unreachable", _:
                out.emit(ir.Fail(cause="undefined", message=_UNREACHABLE))
            case _:
                raise Unsupported(f"there is no model of {statement.opcode}")

    def _statement(self, statement: Statement) -> None:
        frame = self._frame
        if statement.opcode == "phi":
            allow(statement, *FAST_MATH)
            leaves = flagged(statement, frame, statement.type, tuple(map(self._out.copy, self._slots(statement))))
        else:
            leaves = () if statement.result in frame.promoted else decode(statement, frame)
        if statement.result is not None:
            frame.values[statement.result] = leaves

    def _block(self, label: str) -> None:
        """What cannot be decoded becomes an instruction that says so, since code that no input reaches does no harm."""
        frame, out = self._frame, self._out
        frame.block, out.block = self._function.blocks[label], self._starts[label]
        try:
            for statement in frame.block:
                out.location = frame.module.lines.location(statement.metadata.get("dbg"))
                refuse_unknown(statement)
                if statement is not frame.block[-1] or statement.opcode == "invoke":
                    self._statement(statement)
                if out.has_failed():
                    return
            self._end(frame.block[-1], label)
        except (Unsupported, UnknownInstruction) as error:
            out.emit(ir.Unmodelled(message=str(error)))

    def _parameter(self, parameter: Value) -> ir.Variable:
        """A call has checked what the attributes promise, but nothing has for a kernel."""
        frame, in_kernel = self._frame, self._function.is_kernel
        variable = calls.parameter_variable(parameter, frame.module.layout, in_kernel=in_kernel)
        leaves: Leaves = (Leaf(ir.AddressOf(variable)),)
        if calls.copied_type(parameter, in_kernel=in_kernel) is None:
            leaves = pointers.read(calls.passed_type(parameter.type), pointers.place_of(variable), frame)
        if in_kernel:
            leaves = with_attributes(leaves, parameter.type, parameter.attributes, frame, "is passed to the kernel")
        frame.values[_name(parameter)] = leaves
        return variable

    def _check_entry(self) -> None:
        function, out = self._function, self._out
        if function.is_weak:
            name = source_name(function.name) or function.name
            out.emit(ir.Unmodelled(message=f"{name} is weak, so another definition may take its place"))
        least = int(function.settings.get("amdgpu-flat-work-group-size", "1").partition(",")[0])
        if least > 1:
            holds = ir.Apply(T.ule, (const(U64, least), coordinates.THREADS))
            message = f"the kernel requires blocks of at least {least} threads"
            out.emit(ir.Require(condition=holds, message=message, otherwise="launch"))

    def routine(self, referents: Sequence[ir.Variable] | None) -> ir.Routine:
        frame, function = self._frame, self._function
        if referents is None:
            parameters = tuple(map(self._parameter, function.parameters))
        else:
            parameters = tuple(referents)
            for parameter, variable in zip(function.parameters, parameters, strict=True):
                frame.values[_name(parameter)] = (Leaf(ir.AddressOf(variable)),)
        if function.result.type != VOID:
            self._results = (calls.parameter_variable(Value(function.result.type, Filler.UNDEF), frame.module.layout),)
        for kind, names in promotable(function):
            slot = self._out.slot(*sorts_of(kind))
            assert slot.shadow is not None
            self._out.emit(SetShadow(shadow=slot.shadow))
            frame.promoted |= dict.fromkeys(names, (slot,))
        self._check_entry()
        self._out.jump(self._start(next(iter(function.blocks))))
        in_loops = _in_loops(function)
        # A block is found through those that dominate it, so each value is defined before it is used.
        while self._pending:
            label = self._pending.pop()
            frame.is_in_loop = label in in_loops
            self._block(label)
        return lay_out(function.name, self._out.finish(), parameters, self._results)


def decode_routine(frame: Frame, referents: Sequence[ir.Variable] | None = None) -> ir.Routine:
    """With `referents`, the function's parameters are references, and the routine's are what they refer to."""
    with tracing.apart():  # a model that is only tried is nothing that a verdict trusts
        return _Decoding(frame).routine(referents)
