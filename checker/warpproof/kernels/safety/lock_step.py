"""One block's values, thread by thread. A scan or a reduction needs them, as its outputs rest on many threads.

The threads take each event together. That is one interleaving, and without a race all give the same values.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Op, Term, const, postorder, rebuild, variables
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.kernels.coordinates import BLOCK, THREAD, U32
from warpproof.kernels.linear import as_sum
from warpproof.kernels.pointers import ADDRESS, Region
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.summary import Access, Collective, Event, Requirement, Shuffle, Use

# What a region held before the launch: from its offset, a size, and when that offset is valid.
Before = Callable[[Region, Term, int, Term], Term]


class _Cells(NamedTuple):
    """A region, as long as its accesses differ only by constants."""

    base: Term
    size: int
    stored: dict[int, list[tuple[Term, Term]]]  # each store's guard and value, in their order


def _has_exchanges(analysis: Analysis, values: Sequence[Term]) -> bool:
    summary = analysis.summary
    return any(
        v in summary.shuffled or (v in summary.loaded and analysis.writes(summary.loaded[v][0].region))
        for v in variables(values)
    )


def gathers(analysis: Analysis, write: Access) -> bool:
    """Whether what it stores is computed from other threads' values, and not just passed on."""
    summary = analysis.summary
    if write.loops or any(type(event) not in (Access, Collective, Requirement, Use) for event in summary.events):
        return False
    if any(analysis.facts.is_local(v) and v not in (*THREAD, *BLOCK) for v in variables([write.offset])):
        return False
    shared = [each for each in summary.accesses if each.kind == "write" and each.region.space == "shared"]
    is_copy = all(value in summary.loaded for value in write.values)
    return _has_exchanges(analysis, [v for each in shared for v in each.values] if is_copy else write.values)


class LockStep:
    def __init__(self, analysis: Analysis, block: Sequence[Term], before: Before) -> None:
        self._analysis, self._before = analysis, before
        self._regions: dict[Region, _Cells | None] = {}  # None once it is not known what one holds
        fixed = dict(zip(BLOCK, block, strict=True)) | {variable: const(U32, 0) for variable in THREAD}
        numbers = range(analysis.coordinates.threads)
        self._threads = [fixed | analysis.coordinates.numbered(const(U32, number)) for number in numbers]
        summary = analysis.summary
        shuffles = {shuffle.event: (variable, shuffle) for variable, shuffle in summary.shuffled.items()}
        for event in summary.events:
            if isinstance(event, Access):
                self._access(event)
            elif isinstance(event, Collective) and event in shuffles:
                self._shuffle(*shuffles[event])

    def at(self, thread: int, root: Term) -> Term:
        """A variable that is not followed has a value of its own in each thread."""
        known = self._threads[thread]
        for term in postorder([root], known):
            if term.op is Op.VAR and self._analysis.facts.is_local(term):
                known[term] = nondeterministic(term.param.kind, term.param.name, term.sort)
            else:
                known[term] = rebuild(term, tuple([known[arg] for arg in term.args]))
        return known[root]

    def _guard(self, thread: int, event: Event) -> Term:
        """Without the part that says that the thread and the block exist."""
        self._threads[thread][self._analysis.coordinates.valid] = TRUE
        return self.at(thread, event.guard)

    def _shuffle(self, variable: Term, shuffle: Shuffle) -> None:
        event = shuffle.event
        if event.loops or event.mask is None or event.mask.value != event.mask.sort.mask:
            return
        for thread, known in enumerate(self._threads):
            source = self.at(thread, shuffle.source).value
            if source is not None and source < len(self._threads):
                otherwise = nondeterministic("overapproximation", "a value from an absent lane", variable.sort)
                known[variable] = T.ite(self._guard(source, event), self.at(source, shuffle.value), otherwise)

    def _place(self, thread: int, access: Access) -> tuple[Term, int]:
        whole = as_sum(self.at(thread, access.offset))
        return whole._replace(constant=0).term, whole.constant

    def _store(self, thread: int, access: Access, guard: Term) -> None:
        (base, start), region = self._place(thread, access), access.region
        unit = min(value.sort.width // 8 for each in self._analysis.by_region[region] for value in each.values)
        cells = self._regions.setdefault(region, _Cells(base, unit, {}))
        if cells is None or cells.base is not base or start % unit:
            self._regions[region] = None
            return
        whole = T.concat(*[self.at(thread, value) for value in reversed(access.values)])
        for at in range(0, access.size, unit):
            cells.stored.setdefault(start + at & ADDRESS.mask, []).append((guard, T.extract(whole, 8 * at, 8 * unit)))

    def _held(self, region: Region, base: Term, start: int, size: int, guard: Term) -> Term:
        offset, cells = T.add(base, const(ADDRESS, start)), self._regions.get(region)
        stores = [] if cells is None else cells.stored.get(start & ADDRESS.mask, [])
        first = max((place for place, (when, _) in enumerate(stores) if when is TRUE), default=None)
        value = self._before(region, offset, size, guard) if first is None else stores[first][1]
        for when, stored in stores[first or 0 :]:
            value = T.ite(when, stored, value)
        return value

    def _load(self, thread: int, access: Access, guard: Term) -> None:
        (base, start), region = self._place(thread, access), access.region
        size = access.size // len(access.values)
        unit = size
        if region in self._regions:
            if (cells := self._regions[region]) is None or cells.base is not base or start % cells.size:
                return
            unit = cells.size
        for place, variable in enumerate(access.values):
            starts = reversed(range(start + place * size, start + (place + 1) * size, unit))
            self._threads[thread][variable] = T.concat(*[self._held(region, base, at, unit, guard) for at in starts])

    def _access(self, access: Access) -> None:
        analysis, region = self._analysis, access.region
        if not analysis.is_plain(region) or (access.loops and access.kind != "read"):
            self._regions[region] = None
        if access.loops or self._regions.get(region, True) is None:
            return
        if access.kind == "read" and not analysis.sees_writes(access):
            return
        for thread in range(len(self._threads)):
            if (guard := self._guard(thread, access)) is not FALSE:
                (self._load if access.kind == "read" else self._store)(thread, access, guard)

    def stored(self, thread: int, write: Access, start: int, size: int) -> Term:
        """Some bytes of what a thread stores, if it does."""
        whole = T.concat(*[self.at(thread, value) for value in reversed(write.values)])
        return T.extract(whole, 8 * start, 8 * size)
