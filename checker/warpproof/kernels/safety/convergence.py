"""The threads that a barrier or a warp operation needs come to it too, unless they have left the kernel."""

from gpuspec.terms import FALSE, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.kernels.coordinates import OTHER_THREAD, THREAD, U32
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.safety.writers import OWN_BLOCK
from warpproof.kernels.summary import Collective, Loop


def _stays_away(analysis: Analysis, event: Collective, loops: tuple[Loop, ...], since: Term, here: Term) -> Term:
    """This thread is `here`, and another that it needs got as far as `since` and is not."""
    coordinates, mask = analysis.coordinates, TRUE if event.mask is None else event.mask
    fixed = (
        OWN_BLOCK | dict(zip(THREAD, OTHER_THREAD, strict=True)) | {loop.iteration: loop.iteration for loop in loops}
    )
    # A thread that has left may have copies under way, which no barrier then orders.
    exited = event.exited if here is event.guard and not analysis.has_copies else FALSE
    copy = analysis.facts.copy([since, here, exited, mask, coordinates.number], fixed)
    came_so_far, comes, has_left, own_mask, number = copy.terms
    is_needed = TRUE
    if event.mask is not None:
        lanes = const(U32, coordinates.lanes)
        is_needed = T.eq(T.udiv(number, lanes), coordinates.warp)
        if mask.value != mask.sort.mask:
            lane = T.resize(T.urem(number, lanes), mask.sort.width)
            is_needed = T.and_(is_needed, T.bit(T.lshr(mask, lane), 0))
    absent = T.and_(T.not_(T.and_(comes, T.eq(mask, own_mask))), T.not_(has_left))
    return T.all_of([here, came_so_far, copy.facts, is_needed, absent])


def forbid_divergence(analysis: Analysis) -> None:
    uniformity, done = analysis.uniformity, set()
    for event in analysis.summary.events:
        if not isinstance(event, Collective) or (event.mask is not None and event.mask.value == 0):
            continue
        # Where a loop's guard is not exact, the threads must also agree on going round again.
        points = [(event.loops, analysis.coordinates.valid, event.guard)]
        for depth, loop in enumerate(event.loops, 1):
            if not loop.is_exact and loop.goes_on is not None:
                points.append((event.loops[:depth], loop.header, loop.goes_on))
        bits = [bit for bit in uniformity.bits if event.mask is None or bit < analysis.coordinates.lanes]
        if event.completed is not None and not all(uniformity.ignores([event.completed], bit) for bit in bits):
            message = "threads that come to a barrier having waited for different numbers of groups have no model"
            analysis.forbid(event.guard, "unsupported", message, event.location)
        for loops, since, here in points:
            terms = [here] if event.mask is None else [here, event.mask]
            if (here, event.mask, event.exited) not in done and not all(uniformity.ignores(terms, bit) for bit in bits):
                message = f"a {event.label} is not reached by all of its threads"
                analysis.forbid(_stays_away(analysis, event, loops, since, here), "barrier", message, event.location)
            done.add((here, event.mask, event.exited))
