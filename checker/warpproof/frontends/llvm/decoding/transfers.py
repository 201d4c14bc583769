"""Local variables, loads, stores and atomics."""

from collections.abc import Sequence
from functools import partial

from gpuspec import llvm
from gpuspec.terms import BOOL, Sort, bits
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.core.obligation import UNSET_VARIABLE
from warpproof.frontends.llvm.decoding import pointers
from warpproof.frontends.llvm.decoding.arithmetic import element_kind
from warpproof.frontends.llvm.decoding.builder import Leaf, Leaves, into
from warpproof.frontends.llvm.decoding.frame import Frame, allow, constant, local_variable
from warpproof.frontends.llvm.decoding.promises import with_metadata
from warpproof.frontends.llvm.parsing.syntax import Local, Scalar, Statement, Value
from warpproof.simt import program as ir

MAX_BYTES_RENEWED = 4096
_ORDERS: dict[str, ir.Order] = {
    **dict.fromkeys(("unordered", "monotonic"), "relaxed"),
    "acquire": "acquire",
    "release": "release",
    **dict.fromkeys(("acq_rel", "seq_cst"), "acq_rel"),
    "volatile": "volatile",
}
_SCOPES: dict[str, ir.Scope] = {"": "device", "agent": "device", "workgroup": "block"}
_COMMUTING = ("add", "sub", "min", "max", "umin", "umax", "and", "or", "xor")


def _slots(pointer: Value, frame: Frame) -> Leaves | None:
    return frame.promoted.get(pointer.form.name) if isinstance(pointer.form, Local) else None


def alloca(statement: Statement, frame: Frame) -> Leaves:
    allow(statement)
    if frame.is_in_loop or not all(isinstance(count.form, int) for count in statement.operands):
        raise Unsupported("there is no model of a local array whose size is not a constant")
    count = constant(statement.operands[0]) if statement.operands else 1
    variable = local_variable(count * frame.module.layout.size(statement.type), statement.alignment)
    return (Leaf(ir.AddressOf(variable)),)


def mark_lifetime(begins: bool, call: Statement, frame: Frame) -> Leaves:
    """The optimiser may move a load out of its variable's lifetime, so only the source is held to it."""
    pointer = call.operands[-1]
    if frame.is_unoptimised and _slots(pointer, frame) is None:
        variable = pointers.variable_under(frame.leaf(pointer).operand)
        if variable is not None:
            frame.out.emit(ir.Lifetime(variable=variable, begins=begins))
    return ()


def start_lifetime(call: Statement, frame: Frame) -> Leaves:
    """A variable that is declared in a loop does not keep its value from one iteration to the next."""
    pointer = call.operands[-1]
    mark_lifetime(True, call, frame)
    if not frame.is_in_loop:
        return ()
    if (slots := _slots(pointer, frame)) is not None:
        for slot in slots:
            assert isinstance(slot.operand, ir.Register)
            frame.out.assign(slot, Leaf(frame.out.arbitrary(UNSET_VARIABLE, slot.operand.sort)))
    elif (variable := pointers.variable_under(frame.leaf(pointer).operand)) is not None and variable.size:
        if variable.size > MAX_BYTES_RENEWED:
            raise Unsupported(f"there is no model of a variable of more than {MAX_BYTES_RENEWED} bytes within a loop")
        step = min(variable.alignment, variable.size & -variable.size, pointers.MAX_ELEMENT)
        for offset in range(0, variable.size, step):
            unset = frame.out.arbitrary(UNSET_VARIABLE, bits(8 * step))
            pointers.store_pieces(pointers.place_of(variable).at(offset), [(unset, step)], frame)
    return ()


def _scope(statement: Statement) -> ir.Scope:
    name = statement.scope.removesuffix("one-as").removesuffix("-")
    if name not in _SCOPES:
        raise Unsupported(f"there is no model of an atomic whose scope is {statement.scope}")
    return _SCOPES[name]


def _order(statement: Statement) -> ir.Order:
    """The weakest that it names, since a cmpxchg names two."""
    return next((order for word, order in _ORDERS.items() if word in statement.flags), "weak")


def _place(statement: Statement, pointer: Value, size: int, frame: Frame) -> pointers.Place:
    allow(statement, "atomic", *_ORDERS)
    place = pointers.pointed_to(pointer, statement.alignment, frame, _order(statement))._replace(
        scope=_scope(statement)
    )
    if "atomic" in statement.flags and size > min(place.alignment, pointers.MAX_ELEMENT):
        raise Unsupported("there is no model of an atomic access that is wider than its alignment, or than 8 bytes")
    pointers.check_alignment(place, size, frame)
    return place


def load(statement: Statement, frame: Frame) -> Leaves:
    (pointer,) = statement.operands
    if (slots := _slots(pointer, frame)) is not None:
        return with_metadata(tuple(map(frame.out.copy, slots)), statement, frame)
    place = _place(statement, pointer, frame.module.layout.stored_size(statement.type), frame)
    return with_metadata(pointers.read(statement.type, place, frame), statement, frame)


def store(statement: Statement, frame: Frame) -> Leaves:
    value, pointer = statement.operands
    if (slots := _slots(pointer, frame)) is not None:
        for slot, leaf in zip(slots, frame.leaves(value), strict=True):
            frame.out.assign(slot, leaf)
    else:
        place = _place(statement, pointer, frame.module.layout.stored_size(value.type), frame)
        pointers.write(value.type, place, frame.passed(value, "is stored in memory"), frame)
    return ()


def update(
    name: str, kind: Sort, place: pointers.Place, operands: Sequence[ir.Operand], scope: ir.Scope, frame: Frame
) -> ir.Operand:
    """One atomic read and write. Gives the old value."""
    sort, change = llvm.register_sort(kind), partial(llvm.atomic, name, kind)
    if place.alignment < sort.width // 8 or sort.width not in (8, 16, 32, 64):
        raise Unsupported(f"there is no model of an atomic {name} on this type")
    if frame.platform.target.max_threads == 1:  # there it may be on a local variable
        ((old, _),) = pointers.read(Scalar(sort), place, frame)
        pointers.write(Scalar(sort), place, [frame.out.compute(change, sort, old, *operands)], frame)
        return old
    if name == "sub":
        return update("add", kind, place, [ir.Apply(T.neg, tuple(operands))], scope, frame)
    result = frame.out.register(sort)
    instruction = ir.Atomic(
        destination=into(result),
        address=place.address(),
        operands=tuple(operands),
        size=sort.width // 8,
        operation=f"{'cas' if name == 'cmpxchg' else name}.{sort.width}",
        update=change,
        commutes=name in _COMMUTING,
        is_integer_sum=name == "add",
        scope=scope,
        order=place.order,
    )
    frame.out.emit(instruction)
    return result


def atomic(statement: Statement, frame: Frame) -> Leaves:
    """A weak cmpxchg is taken as a strong one, as every target here compiles it."""
    exchanges = statement.opcode == "cmpxchg"
    names = ["cmpxchg"] if exchanges else [word for word in statement.flags if word in llvm.ATOMICS]
    allow(statement, "weak", *_ORDERS, *names)
    pointer, *values = statement.operands
    place, kind = (
        pointers.pointed_to(pointer, statement.alignment, frame, _order(statement)),
        element_kind(values[0].type),
    )
    operands = [frame.defined(value, "is stored in memory") for value in values]
    old = update(names[0], kind, place, operands, _scope(statement), frame)
    if not exchanges:
        return (Leaf(old),)
    return Leaf(old), Leaf(frame.out.compute(T.eq, BOOL, old, operands[0]))


def fence(statement: Statement, frame: Frame) -> Leaves:
    frame.out.emit(ir.Fence())
    return ()
