"""What a wave or a sub-group executes together. Its lanes are those that are at the instruction."""

from collections.abc import Callable, Mapping, Sequence

from gpuspec import tracing
from gpuspec.terms import Sort, Term, const
from gpuspec.terms import build as T
from warpproof.frontends.llvm.decoding.builder import U32, into
from warpproof.frontends.llvm.decoding.frame import Frame
from warpproof.simt import program as ir

# One lane's results, given its number, the mask of the active lanes, and each source by lane.
Rule = Callable[..., tuple[Term, ...]]


def active_lanes(frame: Frame) -> ir.Register:
    mask = frame.out.register(frame.platform.target.mask_sort)
    frame.out.emit(ir.ActiveMask(destination=into(mask)))
    return mask


def together(
    name: str,
    frame: Frame,
    mask: ir.Operand,
    sources: Sequence[ir.Operand],
    results: Sequence[Sort],
    rule: Rule,
    *,
    is_uniform: bool = False,
    route: Callable[..., tuple[Term, ...]] | None = None,
) -> list[ir.Register]:
    """`is_uniform` says that lanes which are active together get the same results."""

    def function(members: ir.Lanes, values: list[ir.Lanes]) -> Mapping[int, tuple[Term, ...]]:
        if (trace := tracing.current()) is not None:
            trace.models[name] = None
        if not is_uniform:
            return {lane: rule(lane, active, *values) for lane, active in members.items()}
        shared = {active: rule(lane, active, *values) for active, lane in {v: k for k, v in members.items()}.items()}
        return {lane: shared[active] for lane, active in members.items()}

    registers = [frame.out.register(sort) for sort in results]
    operation = ir.WarpOperation(
        name=name,
        label=name.partition(".")[2],
        destinations=tuple(map(into, registers)),
        sources=tuple(sources),
        mask=mask,
        function=function,
        route=route,
        same_in_all_lanes=is_uniform,
    )
    frame.out.emit(operation)
    return registers


def agree(lane: int, active: Term, values: ir.Lanes) -> Term:
    """Whether every active lane has this lane's value."""
    return T.all_of(T.implies(T.bit(active, other), T.eq(value, values[lane])) for other, value in values.items())


def order_lanes(name: str, frame: Frame, mask: ir.Operand) -> None:
    frame.out.emit(ir.WarpOperation(name=name, label=name.partition(".")[2], mask=mask, orders_memory=True))


def count(predicates: list[Term]) -> Term:
    return T.balanced(T.add, [T.from_bool(each, U32) for each in predicates], const(U32, 0))


def block_vote(
    name: str, frame: Frame, predicate: ir.Operand, reduce: Callable[[list[Term]], Term], sort: Sort, *, orders: bool
) -> ir.Register:
    result = frame.out.register(sort)
    barrier = ir.Barrier(
        name=name,
        number=const(U32, 0),
        predicate=predicate,
        reduce=reduce,
        destinations=(into(result),),
        orders_memory=orders,
    )
    frame.out.emit(barrier)
    return result
