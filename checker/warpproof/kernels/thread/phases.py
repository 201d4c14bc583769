"""The count of barriers in a loop whose iterations pass different numbers of them, as with an inner loop.

Counts are only compared. So if a barrier parts each iteration from the next, they may start any great distance apart.
"""

from dataclasses import replace

from gpuspec.terms import BOOL, INT, Term, const, variables
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.analysis.integers.terms import ZERO
from warpproof.analysis.integers.translation import ordered_conjuncts
from warpproof.kernels.coordinates import THREAD
from warpproof.kernels.summary import Access, Collective, Loop
from warpproof.kernels.thread.record import Record
from warpproof.kernels.thread.state import State

MAX_DEPTH = 4
_BITS_OF_A_LOOP = 80  # more than the count of its iterations has


def _is_followed_by(access: Access, barrier: Collective) -> bool:
    """In the same iteration."""
    is_later = barrier.order > access.order and barrier.loops == access.loops[: len(barrier.loops)]
    return is_later and set(ordered_conjuncts(barrier.guard)) <= set(ordered_conjuncts(access.guard))


class SpacedPhases:
    def __init__(self, record: Record, loop: Loop, entry: Term, slack: Term) -> None:
        """`slack` may be anything, unless the iterations are shown to be apart."""
        self._record, self._loop, self._slack, self._first = record, loop, slack, len(record.summary.events)
        self._spacing = const(INT, 1 << _BITS_OF_A_LOOP * (MAX_DEPTH - len(record.loops)))
        self.start = T.add(T.add(entry, T.mul(loop.iteration, self._spacing)), slack)

    def _passes_a_barrier(self, state: State) -> bool:
        return self._record.never(state, T.sle(state.slots["phase"], self.start))

    def _may_last_into_the_next(self, access: Access) -> None:
        summary, lasts = self._record.summary, nondeterministic("overapproximation", "whether no barrier follows", BOOL)
        phase = T.ite(lasts, T.add(self.start, self._spacing), access.phase)
        summary.events[access.order] = new = replace(access, phase=phase)
        summary.loaded |= {value: (new, place) for value, (read, place) in summary.loaded.items() if read is access}

    def settle(self, end: State, exits: list[State]) -> None:
        """Call this inside the loop. Threads that leave it in different iterations must then differ in a barrier."""
        leaves_at_once = all(each.slots["phase"] is self.start for each in exits)
        if not all(map(self._passes_a_barrier, [end] if leaves_at_once else [end, *exits])):
            return
        events = self._record.summary.events[self._first :]
        barriers = [each for each in events if isinstance(each, Collective) and each.advances_phase]
        # Else a thread might leave the kernel after its access, while others go on to the next iteration.
        running = {loop.iteration for loop in self._record.loops}
        go_on_together = all(
            v in running or (v.param.kind == "input" and v not in THREAD) for v in variables([end.path.widened().term])
        )
        for access in (each for each in events if isinstance(each, Access)):
            if any(_is_followed_by(access, barrier) for barrier in barriers):
                continue
            is_last = T.and_(access.guard, T.sle(end.slots["phase"], access.phase))
            if not (go_on_together and access.loops[-1] is self._loop and self._record.never(end, is_last)):
                self._may_last_into_the_next(access)
        self._record.summary.facts[self._slack] = T.eq(self._slack, ZERO)
