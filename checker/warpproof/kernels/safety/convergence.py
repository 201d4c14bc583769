"""The threads that a barrier or a warp operation needs come to it too, unless they have left the kernel."""

from collections.abc import Iterator
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term, const, variables
from gpuspec.terms import build as T
from warpproof.kernels import warpgroups
from warpproof.kernels.coordinates import OTHER_THREAD, THREAD, U32
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.safety.writers import OWN_BLOCK
from warpproof.kernels.summary import Collective, Loop


class _Meeting(NamedTuple):
    """This thread is `here`. So must each other that it needs be, if that got as far as `since` and has not exited."""

    loops: tuple[Loop, ...]
    since: Term
    here: Term
    mask: Term | None
    exited: Term


def _stays_away(analysis: Analysis, meeting: _Meeting) -> Term:
    (loops, since, here, named, exited), coordinates = meeting, analysis.coordinates
    mask = TRUE if named is None else named
    fixed = (
        OWN_BLOCK | dict(zip(THREAD, OTHER_THREAD, strict=True)) | {loop.iteration: loop.iteration for loop in loops}
    )
    copy = analysis.facts.copy([since, here, exited, mask, coordinates.number], fixed)
    came_so_far, comes, has_left, own_mask, number = copy.terms
    is_needed = TRUE
    if named is not None:
        lanes = const(U32, coordinates.lanes)
        is_needed = T.eq(T.udiv(number, lanes), coordinates.warp)
        if mask.value != mask.sort.mask:
            lane = T.resize(T.urem(number, lanes), mask.sort.width)
            is_needed = T.and_(is_needed, T.bit(T.lshr(mask, lane), 0))
    absent = T.and_(T.not_(T.and_(comes, T.eq(mask, own_mask))), T.not_(has_left))
    return T.all_of([here, came_so_far, copy.facts, is_needed, absent])


def _meetings(analysis: Analysis, event: Collective) -> Iterator[_Meeting]:
    # A thread that has left may have copies under way, which no barrier then orders.
    exited = FALSE if analysis.has_copies else event.exited
    yield _Meeting(event.loops, analysis.coordinates.valid, event.guard, event.mask, exited)
    # Where a loop's guard is not exact, the threads must also agree on going round again.
    for depth, loop in enumerate(event.loops, 1):
        if not loop.is_exact and loop.goes_on is not None:
            mask = event.mask
            if mask is not None and any(v.param.serial >= loop.iteration.param.serial for v in variables([mask])):
                mask = const(mask.sort, -1)  # a later iteration may name any lane
            yield _Meeting(event.loops[:depth], loop.header, loop.goes_on, mask, FALSE)


def _forbid_disagreement(analysis: Analysis, event: Collective, repetitions: list[Term]) -> None:
    uniformity, terms = analysis.uniformity, event.agreed if event.mask is None else (*event.agreed, *repetitions)
    if not all(uniformity.ignores(terms, b) for b in uniformity.bits if event.mask is None or b < warpgroups.THREADS):
        message = (
            "threads that come to a barrier after different waits for a wgmma, or proxy fences, have no model"
            if event.mask is None
            else "it is not shown that all threads of a warpgroup come to a wgmma, with the same descriptors"
        )
        analysis.forbid(event.guard, "unsupported", message, event.location)


def forbid_divergence(analysis: Analysis) -> None:
    has_products = any(access.is_of_a_product for access in analysis.summary.accesses)
    uniformity, done = analysis.uniformity, set()
    for event in analysis.summary.events:
        if not isinstance(event, Collective) or (event.mask is not None and event.mask.value == 0):
            continue
        bits = [bit for bit in uniformity.bits if event.mask is None or bit < analysis.coordinates.lanes]
        if event.completed is not None and not all(uniformity.ignores([event.completed], bit) for bit in bits):
            message = "threads that come to a barrier having waited for different numbers of groups have no model"
            analysis.forbid(event.guard, "unsupported", message, event.location)
        if event.agreed and (has_products or event.mask is not None):
            _forbid_disagreement(analysis, event, [meeting.here for meeting in _meetings(analysis, event)])
        for meeting in _meetings(analysis, event):
            terms = [meeting.here] if meeting.mask is None else [meeting.here, meeting.mask]
            if meeting not in done and not all(uniformity.ignores(terms, bit) for bit in bits):
                message = f"a {event.label} is not reached by all of its threads"
                analysis.forbid(_stays_away(analysis, meeting), "barrier", message, event.location)
            done.add(meeting)
