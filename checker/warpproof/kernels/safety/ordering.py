"""That one access is over before another starts, for two threads of a block."""

from typing import NamedTuple

from gpuspec.terms import BOOL, FALSE, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.kernels.coordinates import U32, Coordinates
from warpproof.kernels.linear import difference
from warpproof.kernels.summary import Access, Groups


class Moment(NamedTuple):
    """Which thread makes an access, and when. The terms may be those of another copy of the thread."""

    access: Access
    number: Term
    phase: Term
    warp_phase: Term
    groups: Groups
    iterations: tuple[Term, ...]

    @staticmethod
    def terms(access: Access, coordinates: Coordinates) -> list[Term]:
        iterations = [loop.iteration for loop in access.loops]
        return [coordinates.number, access.phase, access.warp_phase, *access.groups, *iterations]

    @staticmethod
    def of(access: Access, terms: list[Term]) -> "Moment":
        """From those that `terms` gave, or their copies. More may follow."""
        number, phase, warp_phase, *rest = terms
        groups, iterations = Groups(*rest[: len(access.groups)]), rest[len(access.groups) :][: len(access.loops)]
        return Moment(access, number, phase, warp_phase, groups, tuple(iterations))

    @staticmethod
    def own(access: Access, coordinates: Coordinates) -> "Moment":
        return Moment.of(access, Moment.terms(access, coordinates))


def same_warp(a: Moment, b: Moment, lanes: int) -> Term:
    return T.eq(*[T.udiv(each.number, const(U32, lanes)) for each in (a, b)])


def _earlier_in_thread(first: Moment, second: Moment) -> Term:
    earlier = TRUE if first.access.order < second.access.order else FALSE
    loops = zip(first.access.loops, second.access.loops, first.iterations, second.iterations, strict=False)
    for _, _, own, other in reversed([each for each in loops if each[0] is each[1]]):
        earlier = T.or_(T.slt(own, other), T.and_(T.eq(own, other), earlier))
    return earlier


def _less(a: Term, b: Term) -> Term:
    gap = difference(b, a)
    return T.slt(a, b) if gap.addends else const(BOOL, gap.constant > 0)


def before_a_barrier(first: Moment, second: Moment) -> Term:
    """All threads have completed equally many groups at a barrier; `convergence` requires that."""
    own, seen = first.groups, second.groups
    if first.access.is_of_a_product:
        return _less(own.products, seen.retired)
    if first.access.is_asynchronous:
        return _less(own.committed, seen.visible_copies if second.access.is_of_a_product else seen.at_barrier)
    if second.access.is_of_a_product:
        return _less(T.add(first.phase, own.fences), seen.visible)
    return _less(first.phase, second.phase)


def happens_before(first: Moment, second: Moment, lanes: int) -> Term:
    if first.access.is_of_a_product or second.access.is_of_a_product:  # other warps take part in it
        return before_a_barrier(first, second)
    if first.access.is_asynchronous:
        group = first.groups.committed
        in_warp, in_thread = T.slt(group, second.groups.at_warp_barrier), T.slt(group, second.groups.completed)
    else:
        in_warp, in_thread = T.slt(first.warp_phase, second.warp_phase), _earlier_in_thread(first, second)
    same_thread = T.eq(first.number, second.number)
    return T.any_of(
        [
            before_a_barrier(first, second),
            T.and_(in_warp, same_warp(first, second, lanes)),
            T.and_(same_thread, in_thread),
        ]
    )


def are_ordered(a: Moment, b: Moment, lanes: int) -> Term:
    """Or are one and the same."""
    same_thread = T.eq(a.number, b.number)
    if not (a.access.is_asynchronous or b.access.is_asynchronous):
        in_warp = T.and_(T.ne(a.warp_phase, b.warp_phase), same_warp(a, b, lanes))
        return T.any_of([same_thread, T.ne(a.phase, b.phase), in_warp])
    same = (
        T.all_of([same_thread, *map(T.eq, a.iterations, b.iterations)]) if a.access.order == b.access.order else FALSE
    )
    return T.any_of([same, happens_before(a, b, lanes), happens_before(b, a, lanes)])
