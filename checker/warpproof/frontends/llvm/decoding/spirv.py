"""The SPIR-V built-ins that DPC++ calls. What they compute is defined in `gpuspec.spirv`."""

import re
from collections.abc import Callable
from functools import partial

from gpuspec import amdgpu, spirv
from gpuspec.terms import BOOL, TRUE, Sort, Term, bits, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding import collectives, coordinates, intrinsics, library, pointers, transfers
from warpproof.frontends.llvm.decoding.arithmetic import element_kind
from warpproof.frontends.llvm.decoding.builder import U32, U64, Leaf, Leaves, equals, resizer, slicer
from warpproof.frontends.llvm.decoding.frame import Decoder, Frame, constant, local_variable, sorts_of
from warpproof.frontends.llvm.parsing.syntax import Scalar, Statement, Value
from warpproof.simt import program as ir

_WORK_GROUP, _SUB_GROUP = 2, 3  # scopes; lower numbers are wider
_ORDERS_BOTH_WAYS, _LOCAL_AND_GLOBAL = 0x18, 0x300  # bits of a barrier's semantics
_COORDINATES = {
    "LocalInvocationId": coordinates.local_id,
    "WorkgroupSize": coordinates.local_size,
    "WorkgroupId": coordinates.group_id,
    "NumWorkgroups": coordinates.group_count,
    "GlobalInvocationId": coordinates.global_id,
    "GlobalSize": coordinates.global_size,
    "GlobalOffset": coordinates.no_offset,
}


def _sub_group_size(lanes: Term, thread: Term, threads: Term) -> Term:
    """The last one has what is left over."""
    return T.umin(lanes, T.sub(threads, T.sub(thread, T.urem(thread, lanes))))


# Each from the most that a sub-group has, the work-item's linear id, and the work-group's size.
_SUB_GROUP_FACTS: dict[str, Callable[[Term, Term, Term], Term]] = {
    "SubgroupMaxSize": lambda lanes, thread, threads: lanes,
    "SubgroupLocalInvocationId": lambda lanes, thread, threads: T.urem(thread, lanes),
    "SubgroupId": lambda lanes, thread, threads: T.udiv(thread, lanes),
    "SubgroupSize": _sub_group_size,
    "NumSubgroups": lambda lanes, thread, threads: T.udiv(T.add(threads, T.sub(lanes, const(U64, 1))), lanes),
}


def _fact(name: str, frame: Frame) -> ir.Operand:
    sources = const(U64, frame.platform.target.lanes), coordinates.LINEAR_ID, coordinates.THREADS
    return frame.out.compute(resizer(32), U32, ir.Apply(_SUB_GROUP_FACTS[name], sources))


def variable(name: str, frame: Frame) -> ir.Variable | None:
    """A built-in variable is a local one, which is filled in before each use."""
    short = name.removeprefix("__spirv_BuiltIn")
    if short == name:
        return None
    if short not in _COORDINATES and short not in _SUB_GROUP_FACTS:
        raise Unsupported(f"there is no model of {name}")
    if short in _COORDINATES:
        pieces, made = [(_COORDINATES[short](axis), 8) for axis in range(3)], local_variable(32, 32)
    else:
        pieces, made = [(_fact(short, frame), 4)], local_variable(4, 4)
    pointers.store_pieces(pointers.place_of(made), pieces, frame)
    frame.built_in.add(made)
    return made


def _whole_sub_group(frame: Frame) -> ir.Operand:
    """The mask of its lanes, all of which must be here."""
    active = collectives.active_lanes(frame)
    holds = ir.Apply(T.eq, (ir.Apply(resizer(32), (ir.Apply(T.popc, (active,)),)), _fact("SubgroupSize", frame)))
    message = "a sub-group function is not reached by all work-items of the sub-group"
    frame.out.emit(ir.Require(condition=holds, message=message, otherwise="barrier"))
    return active


def _whole_work_group(frame: Frame, *, orders: bool) -> None:
    """Unlike a thread of CUDA's, a work-item that has ended is missed."""
    present = collectives.block_vote("group_barrier", frame, TRUE, collectives.count, U32, orders=orders)
    holds = ir.Apply(T.eq, (ir.Apply(resizer(64), (present,)), coordinates.THREADS))
    message = "a work-group function is not reached by all of its work-items"
    frame.out.emit(ir.Require(condition=holds, message=message, otherwise="barrier"))


def _in_order(values: ir.Lanes) -> list[Term]:
    """A lane that is missing has failed the claim already."""
    return [values.get(lane, values[max(values)]) for lane in range(max(values) + 1)]


def _shuffle(mode: str, is_uniform: bool, value: Value, operand: Value, frame: Frame) -> Leaves:
    def rule(lane: int, _: Term, values: ir.Lanes, operands: ir.Lanes) -> tuple[Term]:
        return (spirv.read_item(_in_order(values), spirv.shuffle_source(mode, const(U32, lane), operands[lane])),)

    def route(lane: Term, operand: Term) -> tuple[Term]:
        return (spirv.shuffle_source(mode, lane, operand),)

    name, mask, given = f"spirv.shuffle.{mode}", _whole_sub_group(frame), frame.defined(operand)
    if is_uniform:
        (agreed,) = collectives.together(
            name, frame, mask, [given], [BOOL], lambda *each: (collectives.agree(*each),), is_uniform=True
        )
        frame.out.emit(ir.Require(condition=agreed, message="a group function's argument differs between work-items"))
    return tuple(
        Leaf(collectives.together(name, frame, mask, [each, given], [sort], rule, route=route)[0])
        for each, sort in zip(frame.passed(value, "is passed to a function"), sorts_of(value.type), strict=True)
    )


def _intel_shuffle(mode: str, call: Statement, frame: Frame) -> Leaves:
    """Of two values, the one for beyond the sub-group is never read: SYCL leaves that result unspecified."""
    value = call.operands[1 if mode == "up" else 0]
    return _shuffle(mode, mode != "index", value, call.operands[-1], frame)


def _refuse_work_group(call: Statement, name: str) -> None:
    if constant(call.operands[0]) != _SUB_GROUP:
        raise Unsupported(f"there is no model of Group{name} across a work-group")


def _broadcast(call: Statement, frame: Frame) -> Leaves:
    _refuse_work_group(call, "Broadcast")
    return _shuffle("index", True, call.operands[1], call.operands[2], frame)


def _across_sub_group(name: str, kind: Sort, mode: int, value: ir.Operand, frame: Frame) -> ir.Operand:
    """`mode` is 0 for a reduction, 1 for an inclusive scan and 2 for an exclusive one."""

    def rule(lane: int, _: Term, values: ir.Lanes) -> tuple[Term]:
        ordered = _in_order(values)
        return (spirv.combine(name, kind, ordered[: lane + (mode == 1)] if mode else ordered),)

    mask, sorts = _whole_sub_group(frame), sorts_of(Scalar(kind))
    return collectives.together(f"spirv.Group{name}", frame, mask, [value], sorts, rule, is_uniform=mode == 0)[0]


def _vote(name: str, call: Statement, frame: Frame) -> Leaves:
    _, predicate = frame.arguments(call, U32, BOOL)
    if constant(call.operands[0]) == _SUB_GROUP:
        return (Leaf(_across_sub_group(name, BOOL, 0, predicate, frame)),)
    _whole_work_group(frame, orders=False)
    reduce = T.all_of if name == "All" else T.any_of
    return (Leaf(collectives.block_vote(f"Group{name}", frame, predicate, reduce, BOOL, orders=False)),)


def _group_operation(name: str, call: Statement, frame: Frame) -> Leaves:
    _refuse_work_group(call, name)
    kind = element_kind(call.type)
    value, mode = frame.arguments(call, U32, U32, kind)[2], constant(call.operands[1])
    if mode > 2:
        raise Unsupported(f"there is no model of a clustered Group{name}")
    return (Leaf(_across_sub_group(name, kind, mode, value, frame)),)


def _ballot(call: Statement, frame: Frame) -> Leaves:
    def rule(_: int, active: Term, predicates: ir.Lanes) -> tuple[Term]:
        return (T.resize(amdgpu.ballot(predicates, active), 128),)

    _refuse_work_group(call, "NonUniformBallot")
    predicate, mask = frame.arguments(call, U32, BOOL)[1], _whole_sub_group(frame)
    (votes,) = collectives.together("spirv.ballot", frame, mask, [predicate], [bits(128)], rule, is_uniform=True)
    return tuple(Leaf(frame.out.compute(slicer(32 * word, U32), U32, votes)) for word in range(4))


def _has_a_model(scope: Term, memory_scope: Term, semantics: Term) -> Term:
    def some(mask: int) -> Term:
        return T.and_(semantics, const(U32, mask))

    is_of_a_group = T.or_(T.eq(scope, const(U32, _WORK_GROUP)), T.eq(scope, const(U32, _SUB_GROUP)))
    orders = T.ne(some(_ORDERS_BOTH_WAYS), const(U32, 0))
    covers = T.eq(some(_LOCAL_AND_GLOBAL), const(U32, _LOCAL_AND_GLOBAL))
    return T.all_of([is_of_a_group, T.ule(memory_scope, scope), orders, covers])


def _barrier(call: Statement, frame: Frame) -> Leaves:
    arguments, out = frame.arguments(call, U32, U32, U32), frame.out
    message = "there is no model of a barrier that does not order both local and global memory for its group"
    out.emit(ir.Require(condition=ir.Apply(_has_a_model, tuple(arguments)), message=message, otherwise="unsupported"))
    with out.when(equals(arguments[0], U32, _WORK_GROUP)):
        _whole_work_group(frame, orders=True)
    with out.when(equals(arguments[0], U32, _SUB_GROUP)):
        collectives.order_lanes("spirv.group_barrier", frame, _whole_sub_group(frame))
    return ()


def _atomic_place(call: Statement, kind: Sort, frame: Frame) -> pointers.Place:
    is_wide = ir.Apply(T.ule, (frame.defined(call.operands[1]), const(U32, _WORK_GROUP)))
    message = "there is no model of an atomic whose scope is less than the work-group"
    frame.out.emit(ir.Require(condition=is_wide, message=message, otherwise="unsupported"))
    return pointers.pointed_to(call.operands[0], kind.width // 8, frame, "relaxed")


def _atomic(name: str, call: Statement, frame: Frame) -> Leaves:
    """A compare-exchange has the new value before the expected one."""
    kind, values = element_kind(call.type), call.operands[: -3 if name == "cmpxchg" else -2 : -1]
    operands = [frame.defined(each) for each in values]
    return (Leaf(transfers.update(name, kind, _atomic_place(call, kind, frame), operands, "block", frame)),)


def _atomic_load(call: Statement, frame: Frame) -> Leaves:
    return pointers.read(call.type, _atomic_place(call, element_kind(call.type), frame), frame)


def _atomic_store(call: Statement, frame: Frame) -> Leaves:
    value = call.operands[-1]
    pointers.write(value.type, _atomic_place(call, element_kind(value.type), frame), [frame.defined(value)], frame)
    return ()


_ATOMICS = {
    **{"IAdd": "add", "ISub": "sub", "SMin": "min", "SMax": "max", "UMin": "umin", "UMax": "umax"},
    **{"And": "and", "Or": "or", "Xor": "xor", "Exchange": "xchg", "CompareExchange": "cmpxchg"},
    **{"FAddEXT": "fadd", "FMinEXT": "fmin", "FMaxEXT": "fmax"},
}
_OPENCL = {
    **library.EXACT,
    **{"s_min": "llvm.smin", "s_max": "llvm.smax", "u_min": "llvm.umin", "u_max": "llvm.umax", "s_abs": "llvm.abs"},
    **{
        "s_mul_hi": "mul_hi.s",
        "u_mul_hi": "mul_hi.u",
        "clz": "llvm.ctlz",
        "ctz": "llvm.cttz",
        "popcount": "llvm.ctpop",
    },
    **{f"{sign}_{name}_sat": f"llvm.{sign}{name}.sat" for sign in "su" for name in ("add", "sub")},
}
_INEXACT = (*intrinsics.ELEMENTARY, "sqrt")
_DECODERS: dict[str, Decoder] = {
    **{f"BuiltIn{name}": partial(coordinates.along, each) for name, each in _COORDINATES.items()},
    **{
        f"BuiltIn{name}": partial(lambda name, _, frame: (Leaf(_fact(name, frame)),), name) for name in _SUB_GROUP_FACTS
    },
    **{f"SubgroupShuffle{mode.title()}INTEL": partial(_intel_shuffle, mode) for mode in ("xor", "down", "up")},
    "SubgroupShuffleINTEL": partial(_intel_shuffle, "index"),
    "GroupBroadcast": _broadcast,
    **{
        f"Group{name}{suffix}": partial(_group_operation, name) for name in spirv.COMBINATIONS for suffix in ("", "KHR")
    },
    **{f"Group{name}": partial(_vote, name) for name in ("All", "Any")},
    "GroupNonUniformBallot": _ballot,
    "ControlBarrier": _barrier,
    "MemoryBarrier": transfers.fence,
    **{f"Atomic{name}": partial(_atomic, operation) for name, operation in _ATOMICS.items()},
    "AtomicLoad": _atomic_load,
    "AtomicStore": _atomic_store,
    **{f"ocl_{name}": intrinsics.operation(operation) for name, operation in _OPENCL.items()},
    **{f"ocl_{prefix}{name}": intrinsics.elementary(name) for name in _INEXACT for prefix in ("", "native_")},
    "ocl_printf": intrinsics.unpredictable("the result of printing"),
    **{
        name: partial(intrinsics.is_of_class, intrinsics.CLASSES[name.lower()])
        for name in ("IsNan", "IsInf", "IsFinite")
    },
}


def function(name: str) -> Decoder | None:
    """The name is mangled, with its length before it."""
    found = re.match(r"_Z(\d+)(__spirv_\w+)", name)
    return _DECODERS.get(found[2][: int(found[1])].removeprefix("__spirv_")) if found else None
