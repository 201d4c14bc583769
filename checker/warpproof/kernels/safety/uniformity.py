"""Which bits of a thread's number a value does not depend on. Threads that differ only in those hold the same value."""

from collections.abc import Callable, Iterable

from gpuspec.terms import Op, Term
from gpuspec.tracing import trust
from warpproof.kernels.coordinates import BLOCK, Coordinates
from warpproof.kernels.safety.facts import Facts
from warpproof.kernels.safety.threads import Threads
from warpproof.kernels.summary import Access, Shuffle, Summary

_ALIKE = "one instruction gives the same NaN or approximation in all threads that give it the same operands"


class Uniformity:
    def __init__(
        self,
        summary: Summary,
        coordinates: Coordinates,
        threads: Threads,
        facts: Facts,
        is_ordered: Callable[[Access], bool],
    ) -> None:
        """`is_ordered` says whether the race checks cover a read."""
        self._summary, self._coordinates, self._threads, self._facts = summary, coordinates, threads, facts
        self._is_ordered = is_ordered
        self._iterations = {loop.iteration for event in summary.events for loop in event.loops}

    @property
    def bits(self) -> list[int]:
        return [1 << place for place in range((self._threads.count - 1).bit_length())]

    def _changes(self, term: Term, bit: int) -> bool:
        values, numbers = self._threads.values(term), self._threads.numbers
        upper = numbers[numbers & bit != 0]
        return bool((values[upper] != values[upper ^ bit]).any())

    def _is_complete(self, shuffle: Shuffle) -> bool:
        mask, whole_warps = shuffle.event.mask, self._threads.count % self._coordinates.lanes == 0
        return (
            whole_warps and mask is not None and mask.value == mask.sort.mask and self._threads.decide(shuffle.source)
        )

    def _distance(self, shuffle: Shuffle) -> int | None:
        """For a butterfly: the bits in which the two threads' numbers differ."""
        if not self._is_complete(shuffle):
            return None
        distances = set((self._threads.values(shuffle.source).astype(int) ^ self._threads.numbers).tolist())
        return distances.pop() if len(distances) == 1 else None

    def _inputs(self, term: Term, bit: int, nondeterministic: list[Term]) -> list[Term] | None:
        """Terms that the two threads must agree on, for them to agree on this one. None if nothing would do."""
        summary = self._summary
        if term in summary.symmetric and self._distance(summary.symmetric[term]) == bit:
            nondeterministic.append(term)
            event = summary.symmetric[term].event
            return [event.guard, *[loop.last for loop in event.loops if loop.last is not None]]
        if self._threads.decide(term):
            return None if term.value is None and self._changes(term, bit) else []
        if term.op is not Op.VAR:
            return list(term.args)
        if not self._facts.is_local(term) or term in BLOCK or term in self._iterations:
            return []
        if term.param.kind in ("nan", "approximation", "fusion"):
            nondeterministic.append(term)
            return []
        if term in summary.loaded:
            access, _ = summary.loaded[term]
            return [access.offset, access.guard, access.phase, access.warp_phase] if self._is_ordered(access) else None
        if term in summary.shuffled and self._is_complete(shuffle := summary.shuffled[term]):
            if not self._changes(shuffle.source, bit):
                return [shuffle.event.guard]
            return None if self._distance(shuffle) is None else [shuffle.value, shuffle.event.guard]
        return summary.derived.get(term)

    def ignores(self, terms: Iterable[Term], bit: int) -> bool:
        """In one block, and in one iteration of each loop that is running."""
        summary, pending, nondeterministic = self._summary, [(term, bit) for term in terms], list[Term]()
        seen = set(pending)
        while pending:
            term, bit = pending.pop()
            inputs = self._inputs(term, bit, nondeterministic)
            if inputs is None:
                return False
            needed = [(each, bit) for each in (*inputs, *summary.lasts.get(term, ()))]
            if term in summary.shuffled:  # what comes from a lane that is not there may be anything
                guard = summary.shuffled[term].event.guard
                needed += [(guard, each) for each in self.bits if each < self._coordinates.lanes]
            pending += [each for each in needed if each not in seen]
            seen.update(needed)
        if nondeterministic:
            trust(_ALIKE)
        return True
