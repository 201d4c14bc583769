"""LLVM's intrinsics that no target owns."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from gpuspec import llvm
from gpuspec.llvm.floats import has_class
from gpuspec.terms import BOOL, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.core.results import Cause
from warpproof.frontends.llvm.decoding import pointers, transfers
from warpproof.frontends.llvm.decoding.arithmetic import element_kind, elementwise
from warpproof.frontends.llvm.decoding.builder import U64, Leaf, Leaves, joined, resizer
from warpproof.frontends.llvm.decoding.frame import Decoder, Frame, constant, sorts_of
from warpproof.frontends.llvm.decoding.promises import alignment_in
from warpproof.frontends.llvm.parsing.layout import scalars
from warpproof.frontends.llvm.parsing.syntax import Pointer, Statement, Value
from warpproof.simt import program as ir

MAX_BYTES_UNROLLED = 1 << 16
_TYPE_SUFFIXES = re.compile(r"(\.(v\d+)?(i\d+|b?f\d+|p\d+))+$")
CLASSES = {"isnan": 3, "isinf": 516, "isfinite": 504}  # as llvm.is.fpclass takes them
ELEMENTARY = (
    *("exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "pow", "cbrt", "rsqrt", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
)


def base_name(name: str) -> str:
    return _TYPE_SUFFIXES.sub("", name)


def operation(name: str, *flags: str) -> Decoder:
    """A function that is this operation of `gpuspec.llvm` on its arguments."""

    def decode(call: Statement, frame: Frame) -> Leaves:
        return elementwise(name, call, frame, element_kind(call.type), call.operands, frozenset(flags))

    return decode


def unpredictable(description: str) -> Decoder:
    """A function that reads and writes nothing of the program's, and whose result has no model."""

    def decode(call: Statement, frame: Frame) -> Leaves:
        for each in call.operands:
            frame.passed(each, "is passed to a function")
        results = [frame.out.register(sort) for sort in sorts_of(call.type)]
        for register in results:
            frame.out.move(register, ir.Unpredictable(description, register.sort))
        return tuple(map(Leaf, results))

    return decode


def elementary(name: str) -> Decoder:
    def decode(call: Statement, frame: Frame) -> Leaves:
        if any(isinstance(scalar, Pointer) for each in call.operands for scalar in scalars(each.type)):
            raise Unsupported(f"there is no model of a function {name} that takes a pointer")
        return unpredictable(f"the result of {name}, which has no model on this target")(call, frame)

    return decode


def nothing(call: Statement, frame: Frame) -> Leaves:
    return tuple(Leaf(const(sort, 0)) for sort in sorts_of(call.type))


def failure(message: str, cause: Cause = "assertion") -> Decoder:
    def decode(call: Statement, frame: Frame) -> Leaves:
        frame.out.emit(ir.Fail(cause=cause, message=message))
        return ()

    return decode


def _first_argument(call: Statement, frame: Frame) -> Leaves:
    return frame.leaves(call.operands[0])


def _perhaps_strict(name: str, call: Statement, frame: Frame) -> Leaves:
    value, strict = call.operands
    return operation(name, *["strict"] * constant(strict))(replace(call, operands=(value,)), frame)


def _with_overflow(word: str, call: Statement, frame: Frame) -> Leaves:
    kind = element_kind(call.operands[0].type)
    wrapped = elementwise(word[1:], call, frame, kind, call.operands, frozenset())
    return wrapped + elementwise(f"overflow.{word}", call, frame, BOOL, call.operands, frozenset())


def _reduction(name: str, call: Statement, frame: Frame) -> Leaves:
    kind = element_kind(call.type)
    instruction = llvm.instruction(name, call.flags, (kind, kind), kind)
    return (reduce(lambda a, b: frame.out.apply(instruction, (a, b)), frame.leaves(call.operands[0])),)


def is_of_class(classes: int, call: Statement, frame: Frame) -> Leaves:
    """Gives a Boolean, or else 1 or 0."""
    value, sort = call.operands[0], element_kind(call.type)
    kind, leaves = element_kind(value.type), frame.leaves(value)
    if kind.kind != "float" or (sort is not BOOL and len(leaves) > 1):
        raise Unsupported("there is no model of this test of a float's class")

    def test(register: Term) -> Term:
        return T.from_bool(has_class(kind, register, classes), sort)

    return tuple(Leaf(frame.out.compute(test, sort, operand), shadow) for operand, shadow in leaves)


def _assume(call: Statement, frame: Frame) -> Leaves:
    (holds,) = frame.arguments(call, BOOL)
    frame.out.emit(ir.Require(condition=holds, message="a __builtin_assume() is false"))
    return ()


def _is_constant(call: Statement, frame: Frame) -> Leaves:
    """The optimised build has what the compiler decided. Without optimisation only a literal is one."""
    return (Leaf(const(BOOL, isinstance(call.operands[0].form, int))),)


def _unknown_object_size(call: Statement, frame: Frame) -> Leaves:
    return (Leaf(const(element_kind(call.type), 0 if constant(call.operands[1]) else -1)),)


def _place(pointer: Value, frame: Frame) -> pointers.Place:
    return pointers.pointed_to(pointer, alignment_in(pointer.attributes), frame)


def _byte_at(place: pointers.Place, index: ir.Operand) -> pointers.Place:
    return place._replace(pointer=ir.Apply(T.add, (place.pointer, index)), alignment=1)


def _length(size: Value, frame: Frame) -> ir.Operand:
    return ir.Apply(resizer(64), (frame.defined(size, "is a size"),))


def _is_apart(distance: Term, length: Term) -> Term:
    is_same = T.eq(distance, const(U64, 0))
    return T.or_(is_same, T.and_(T.ule(length, distance), T.ule(length, T.neg(distance))))


def _backwards(distance: Term, length: Term, index: Term) -> Term:
    """The byte that a memmove takes in this iteration."""
    return T.ite(T.ult(distance, length), T.sub(T.sub(length, const(U64, 1)), index), index)


def _copy(may_overlap: bool, call: Statement, frame: Frame) -> Leaves:
    out, size = frame.out, call.operands[2]
    to, source, length = _place(call.operands[0], frame), _place(call.operands[1], frame), _length(size, frame)
    variables = {pointers.variable_under(place.pointer) for place in (to, source)}
    distance: ir.Operand = const(U64, 0)
    if len(variables) == 1 or None in variables:
        distance = out.compute(T.sub, U64, to.pointer, source.pointer, compares="separation")
        if not may_overlap:
            holds = ir.Apply(_is_apart, (distance, length))
            out.emit(ir.Require(condition=holds, message="the source and the destination of a memcpy overlap"))
    if isinstance(size.form, int) and size.form <= MAX_BYTES_UNROLLED:
        pointers.copy(to, source, size.form, frame)
        return ()
    with out.counting(length) as count:
        index = out.compute(_backwards, U64, distance, length, count) if may_overlap else count
        pointers.copy(_byte_at(to, index), _byte_at(source, index), 1, frame)
    return ()


def _fill(call: Statement, frame: Frame) -> Leaves:
    place, byte, size = _place(call.operands[0], frame), frame.defined(call.operands[1]), call.operands[2]
    if isinstance(size.form, int) and size.form <= MAX_BYTES_UNROLLED:
        for offset in range(0, size.form, pointers.MAX_ELEMENT):
            count = min(size.form - offset, pointers.MAX_ELEMENT)
            pointers.store_pieces(place.at(offset), [(ir.Apply(joined, (byte,) * count), count)], frame)
        return ()
    with frame.out.counting(_length(size, frame)) as index:
        pointers.store_pieces(_byte_at(place, index), [(byte, 1)], frame)
    return ()


def _first_difference(earlier: Term, a: Term, b: Term) -> Term:
    return T.ite(T.eq(earlier, const(earlier.sort, 0)), T.sub(T.resize(a, 9), T.resize(b, 9)), earlier)


def _with_sign_of(difference: Term, magnitude: Term) -> Term:
    size, zero = T.umax(T.resize(magnitude, 32), const(bits(32), 1)), const(difference.sort, 0)
    return T.ite(T.eq(difference, zero), const(size.sort, 0), T.ite(T.slt(difference, zero), T.neg(size), size))


def compare_memory(call: Statement, frame: Frame) -> Leaves:
    """memcmp, of whose result only the sign is defined."""
    out, length = frame.out, frame.arguments(call, U64, U64, U64)[2]
    places, difference = [_place(each, frame) for each in call.operands[:2]], out.register(bits(9))
    out.move(difference, const(difference.sort, 0))
    with out.counting(length) as index:
        a, b = (pointers.load_pieces(_byte_at(place, index), 1, frame)[0] for place in places)
        out.move(difference, ir.Apply(_first_difference, (difference, a, b)))
    magnitude = out.arbitrary("the magnitude of a memcmp's result", bits(31))
    return (Leaf(out.compute(_with_sign_of, bits(32), difference, magnitude)),)


def _loosely(name: str) -> Decoder:
    """Intel's llvm.fpbuiltin, whose accuracy an attribute gives."""
    return operation(name, "inexact")


def _each(names: str, decoder: Callable[[str], Decoder], pattern: str) -> dict[str, Decoder]:
    return {pattern.format(name): decoder(name) for name in names.split()}


_DECODERS: dict[str, Decoder] = {
    **{name: operation(name) for name in llvm.names() if name.startswith("llvm.")},
    **{name: partial(_perhaps_strict, name) for name in ("llvm.abs", "llvm.ctlz", "llvm.cttz")},
    **_each("sadd uadd ssub usub smul umul", lambda word: partial(_with_overflow, word), "llvm.{}.with.overflow"),
    **_each("add mul and or xor", lambda name: partial(_reduction, name), "llvm.vector.reduce.{}"),
    **_each("smin smax umin umax", lambda name: partial(_reduction, f"llvm.{name}"), "llvm.vector.reduce.{}"),
    **_each(" ".join(ELEMENTARY), elementary, "llvm.{}"),
    **_each(" ".join(ELEMENTARY), elementary, "llvm.fpbuiltin.{}"),
    "llvm.fpbuiltin.fdiv": _loosely("fdiv"),
    "llvm.fpbuiltin.sqrt": _loosely("llvm.sqrt"),
    "llvm.is.fpclass": lambda call, frame: is_of_class(constant(call.operands[1]), call, frame),
    **dict.fromkeys(("llvm.memcpy", "llvm.memcpy.inline"), partial(_copy, False)),
    "llvm.memmove": partial(_copy, True),
    **dict.fromkeys(("llvm.memset", "llvm.memset.inline"), _fill),
    "llvm.lifetime.start": transfers.start_lifetime,
    "llvm.lifetime.end": partial(transfers.mark_lifetime, False),
    **dict.fromkeys(("llvm.invariant.start", "llvm.invariant.end", "llvm.prefetch"), nothing),
    **dict.fromkeys(("llvm.experimental.noalias.scope.decl", "llvm.donothing", "llvm.sideeffect"), nothing),
    **dict.fromkeys(("llvm.expect", "llvm.expect.with.probability"), _first_argument),
    "llvm.assume": _assume,
    "llvm.is.constant": _is_constant,
    "llvm.objectsize": _unknown_object_size,
    **dict.fromkeys(("llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"), failure("a trap is reached")),
    "llvm.readcyclecounter": unpredictable("a clock"),
}


def intrinsic(name: str) -> Decoder | None:
    if name.startswith("llvm.experimental.constrained."):
        raise Unsupported("there is no model of floats under a rounding mode that may change")
    return _DECODERS.get(base_name(name))
