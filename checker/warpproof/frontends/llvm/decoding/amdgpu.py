"""AMD's intrinsics, and the functions of its device libraries. What they compute is defined in `gpuspec.amdgpu`."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from gpuspec import amdgpu
from gpuspec.llvm.integers import COMPARISONS
from gpuspec.terms import BOOL, Sort, Term, const
from gpuspec.terms import build as T
from warpproof.core.errors import Unsupported
from warpproof.frontends.llvm.decoding import coordinates, intrinsics, library, transfers
from warpproof.frontends.llvm.decoding.arithmetic import element_kind
from warpproof.frontends.llvm.decoding.builder import U32, Leaf, Leaves, into, resizer
from warpproof.frontends.llvm.decoding.collectives import active_lanes, agree, block_vote, count, order_lanes, together
from warpproof.frontends.llvm.decoding.frame import Decoder, Frame, constant, sorts_of
from warpproof.frontends.llvm.parsing.syntax import Global, Local, Statement
from warpproof.simt import program as ir

_PREDICATES = dict(enumerate(("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"), 32))
_WORK_ITEM_FENCE = "__atomic_work_item_fence"
_C_ORDERS = dict(enumerate(("acquire", "release", "acq_rel", "seq_cst"), 2))


def _words(function: Callable[..., Term], arguments: int, *first: ir.Operand) -> Decoder:
    """A function of 32-bit numbers."""

    def decode(call: Statement, frame: Frame) -> Leaves:
        return (Leaf(frame.out.compute(function, U32, *first, *frame.arguments(call, *[U32] * arguments))),)

    return decode


def _as_result(operand: ir.Operand, call: Statement, frame: Frame) -> Leaves:
    sort = element_kind(call.type)
    return (Leaf(operand if sort is BOOL else frame.out.compute(resizer(sort.width), sort, operand)),)


def _special(special: ir.Special) -> Decoder:
    return partial(_as_result, special)


def _in_space(space: ir.Space, call: Statement, frame: Frame) -> Leaves:
    result = frame.out.register(BOOL)
    frame.out.emit(ir.InSpace(destination=into(result), pointer=frame.defined(call.operands[0]), space=space))
    return (Leaf(result),)


def _permute(call: Statement, frame: Frame) -> Leaves:
    (address, value), lanes = frame.arguments(call, U32, U32), frame.platform.target.lanes

    def rule(lane: int, active: Term, values: ir.Lanes, addresses: ir.Lanes) -> tuple[Term]:
        return (amdgpu.backward_permute(values, active, addresses[lane]),)

    def route(_: Term, address: Term) -> tuple[Term]:
        return (amdgpu.permute_source(lanes, address),)

    results = together("amdgpu.ds.bpermute", frame, active_lanes(frame), (value, address), [U32], rule, route=route)
    return (Leaf(results[0]),)


def _uniform(
    name: str, compute: Callable[[ir.Lanes, Term], Term], source: ir.Operand, sort: Sort, frame: Frame
) -> Leaf:
    def rule(_: int, active: Term, values: ir.Lanes) -> tuple[Term]:
        return (compute(values, active),)

    return Leaf(together(name, frame, active_lanes(frame), [source], [sort], rule, is_uniform=True)[0])


def _votes(predicate: ir.Operand, frame: Frame) -> ir.Operand:
    return _uniform("amdgpu.ballot", amdgpu.ballot, predicate, frame.platform.target.mask_sort, frame).operand


def _ballot(call: Statement, frame: Frame) -> Leaves:
    return _as_result(_votes(frame.arguments(call, BOOL)[0], frame), call, frame)


def _read_register(call: Statement, frame: Frame) -> Leaves:
    """The optimiser's form of a ballot of true."""
    node = call.operands[0].form
    if not isinstance(node, bytes) or frame.module.metadata.get(node.decode()) not in ('!{!"exec"}', '!{!"exec_lo"}'):
        raise Unsupported("there is no model of reading this register")
    return _as_result(active_lanes(frame), call, frame)


def _compare_lanes(call: Statement, frame: Frame) -> Leaves:
    a, b, code = call.operands
    if constant(code) not in _PREDICATES or element_kind(a.type).kind != "bits":
        raise Unsupported("there is no model of this form of llvm.amdgcn.icmp")
    holds = ir.Apply(COMPARISONS[_PREDICATES[constant(code)]], (frame.defined(a), frame.defined(b)))
    return _as_result(_votes(holds, frame), call, frame)


def _any_or_all(is_all: bool, call: Statement, frame: Frame) -> Leaves:
    """All agree where none votes against."""
    (flag,), none = frame.arguments(call, U32), const(frame.platform.target.mask_sort, 0)
    test = T.eq if is_all else T.ne
    votes = _votes(ir.Apply(test, (flag, const(U32, 0))), frame)
    return _as_result(frame.out.compute(test, BOOL, votes, none), call, frame)


def _read_first_lane(call: Statement, frame: Frame) -> Leaves:
    (value,) = frame.arguments(call, element_kind(call.type))
    return (_uniform("amdgpu.readfirstlane", amdgpu.first_lane, value, sorts_of(call.type)[0], frame),)


def _read_lane(call: Statement, frame: Frame) -> Leaves:
    def rule(lane: int, active: Term, values: ir.Lanes, numbers: ir.Lanes) -> tuple[Term, Term]:
        return amdgpu.read_lane(values, active, numbers[lane]), agree(lane, active, numbers)

    sources, sorts = frame.arguments(call, element_kind(call.type), U32), [*sorts_of(call.type), BOOL]
    value, agreed = together("amdgpu.readlane", frame, active_lanes(frame), sources, sorts, rule, is_uniform=True)
    frame.out.emit(ir.Require(condition=agreed, message="the lanes of a readlane name different lanes"))
    return (Leaf(value),)


def _fence_orders(statement: Statement, side: str, scopes_too_narrow: tuple[str, ...]) -> bool | None:
    """Whether it is a fence for that side, "release" or "acquire". None if it is no fence at all."""
    if statement.callee == Global(_WORK_ITEM_FENCE):
        order = statement.operands[1].form
        return isinstance(order, int) and _C_ORDERS.get(order) in (side, "acq_rel", "seq_cst")
    if statement.opcode != "fence":
        return None
    is_wide = statement.scope not in scopes_too_narrow and not statement.scope.endswith("one-as")
    return is_wide and not statement.flags.isdisjoint((side, "acq_rel", "seq_cst"))


def _work_item_fence(call: Statement, frame: Frame) -> Leaves:
    """Its scope is 1 for the block, and 2 or 3 for more."""
    flags, _, scope = frame.arguments(call, U32, U32, U32)
    is_wide = ir.Apply(T.ult, (ir.Apply(T.sub, (scope, const(U32, 1))), const(U32, 3)))
    holds = ir.Apply(T.and_, (is_wide, ir.Apply(T.ne, (flags, const(U32, 0)))))
    message = "there is no model of a fence for no memory, or for less than the block"
    frame.out.emit(ir.Require(condition=holds, message=message, otherwise="unsupported"))
    return transfers.fence(call, frame)


def _is_fenced(call: Statement, frame: Frame, scopes_too_narrow: tuple[str, ...]) -> bool:
    """A barrier by itself orders no memory. That takes a release just before it, and an acquire just after."""
    place = next(place for place, each in enumerate(frame.block) if each.metadata is call.metadata)

    def leads_to_a_fence(statements: Sequence[Statement], side: str) -> bool:
        for each in statements:
            if orders := _fence_orders(each, side, scopes_too_narrow):
                return True
            pointer = each.operands[0].form if each.opcode == "load" else None
            if orders is None and not (isinstance(pointer, Local) and pointer.name in frame.promoted):
                return False
        return False

    before, after = frame.block[:place][::-1], frame.block[place + 1 :]
    return leads_to_a_fence(before, "release") and leads_to_a_fence(after, "acquire")


def _block_barrier(call: Statement, frame: Frame) -> Leaves:
    orders = _is_fenced(call, frame, ("singlethread", "wavefront"))
    frame.out.emit(ir.Barrier(name="s.barrier", number=const(U32, 0), orders_memory=orders))
    return ()


def _wave_barrier(call: Statement, frame: Frame) -> Leaves:
    if _is_fenced(call, frame, ("singlethread",)):
        order_lanes("amdgpu.wave.barrier", frame, active_lanes(frame))
    return ()


def _block_reduction(reduce: Callable[[list[Term]], Term], sort: Sort, call: Statement, frame: Frame) -> Leaves:
    """As __syncthreads_count and its kin use it."""
    (flag,) = frame.arguments(call, U32)
    is_a_vote, message = ir.Apply(T.ule, (flag, const(U32, 1))), "there is no model of a block's reduction of numbers"
    frame.out.emit(ir.Require(condition=is_a_vote, message=message, otherwise="unsupported"))
    vote = ir.Apply(T.ne, (flag, const(U32, 0)))
    return _as_result(block_vote("wgred", frame, vote, reduce, sort, orders=True), call, frame)


def _wave_size(call: Statement, frame: Frame) -> Leaves:
    return (Leaf(const(U32, frame.platform.target.lanes)),)


_LANE = ir.Special("lane")
_INTRINSICS: dict[str, Decoder] = {
    **{f"workitem.id.{letter}": _special(ir.Special("thread_index", axis)) for axis, letter in enumerate("xyz")},
    **{f"workgroup.id.{letter}": _special(ir.Special("block_index", axis)) for axis, letter in enumerate("xyz")},
    "wavefrontsize": _wave_size,
    "mbcnt.lo": _words(partial(amdgpu.count_lower_lanes, 0), 2, _LANE),
    "mbcnt.hi": _words(partial(amdgpu.count_lower_lanes, 1), 2, _LANE),
    "perm": _words(amdgpu.permute_bytes, 3),
    "ds.bpermute": _permute,
    "ballot": _ballot,
    "icmp": _compare_lanes,
    "readfirstlane": _read_first_lane,
    "readlane": _read_lane,
    "s.barrier": _block_barrier,
    "wave.barrier": _wave_barrier,
    "is.shared": partial(_in_space, "shared"),
    "is.private": partial(_in_space, "local"),
    **dict.fromkeys(("s.sleep", "s.setprio", "sched.barrier", "sched.group.barrier"), intrinsics.nothing),
    **dict.fromkeys(("s.memtime", "s.memrealtime"), intrinsics.unpredictable("a clock")),
    **{
        name: intrinsics.elementary(f"llvm.amdgcn.{name}")
        for name in ("rcp", "rsq", "sqrt", "exp2", "log", "sin", "cos")
    },
}
_KERNEL_LIBRARY: dict[str, Decoder] = {
    "get_local_id": partial(coordinates.along, coordinates.local_id),
    "get_local_size": partial(coordinates.along, coordinates.local_size),
    "get_group_id": partial(coordinates.along, coordinates.group_id),
    "get_num_groups": partial(coordinates.along, coordinates.group_count),
    "get_global_id": partial(coordinates.along, coordinates.global_id),
    "get_global_size": partial(coordinates.along, coordinates.global_size),
    "lane_u32": _special(_LANE),
    **dict.fromkeys(("mul_hi_u32", "mul_hi_u64"), intrinsics.operation("mul_hi.u")),
    **dict.fromkeys(("mul_hi_i32", "mul_hi_i64"), intrinsics.operation("mul_hi.s")),
    **dict.fromkeys(("clz_u32", "clz_u64"), intrinsics.operation("llvm.ctlz")),
    **dict.fromkeys(("ctz_u32", "ctz_u64"), intrinsics.operation("llvm.cttz")),
    "mul24_u32": _words(partial(amdgpu.multiply_24, signed=False), 2),
    "mul24_i32": _words(partial(amdgpu.multiply_24, signed=True), 2),
    "wfany_i32": partial(_any_or_all, False),
    "wfall_i32": partial(_any_or_all, True),
    "wgred_add_i32": partial(_block_reduction, count, U32),
    "wgred_and_i32": partial(_block_reduction, T.all_of, BOOL),
    "wgred_or_i32": partial(_block_reduction, T.any_of, BOOL),
}
_MATH_LIBRARY: dict[str, Decoder] = {
    **{name: intrinsics.operation(operation) for name, operation in library.EXACT.items()},
    **{name: intrinsics.elementary(name) for name in (*intrinsics.ELEMENTARY, "sqrt")},
    **{f"native_{name}": intrinsics.elementary(name) for name in (*intrinsics.ELEMENTARY, "sqrt")},
    **{name: partial(intrinsics.is_of_class, classes) for name, classes in intrinsics.CLASSES.items()},
}


def function(name: str) -> Decoder | None:
    if name.startswith("llvm.amdgcn."):
        return _INTRINSICS.get(intrinsics.base_name(name).removeprefix("llvm.amdgcn."))
    if name.startswith("llvm.read_register."):
        return _read_register
    if name.startswith(("__ockl_printf_", "__ockl_fprintf_")):
        return intrinsics.unpredictable("the result of printing")
    if name.startswith("__ockl_"):
        return _KERNEL_LIBRARY.get(name.removeprefix("__ockl_"))
    if found := re.fullmatch(r"__ocml_(\w+)_f(16|32|64)", name):
        return _MATH_LIBRARY.get(found[1])
    return _work_item_fence if name == _WORK_ITEM_FENCE else None
