"""What memory holds: a value that is read was written by one of the stores before, or was there all along."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from gpuspec.terms import FALSE, INT, TRUE, Term, bits, const, substitute, variables
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.kernels.coordinates import THREAD
from warpproof.kernels.launch import Buffer
from warpproof.kernels.pointers import ADDRESS, Region
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.safety.facts import Copy, Facts
from warpproof.kernels.safety.lock_step import LockStep, gathers
from warpproof.kernels.safety.writers import OWN_BLOCK
from warpproof.kernels.summary import Access, Shuffle
from warpproof.simt.memory.offsets import bytes_at


class Writer(NamedTuple):
    """The thread of an earlier launch that has stored some bytes."""

    analysis: Analysis
    write: Access
    place: int  # of the bytes, within the store
    start: Term  # and within their buffer
    thread: Term
    block: tuple[Term, ...]


class Source(NamedTuple):
    """One place that a value may come from."""

    when: Term
    value: Term
    writer: Writer | None = None  # if the value is best worked out thread by thread


def initial_bytes(buffer: Buffer, offset: Term, size: int) -> Term:
    """For an aligned access. Each part comes from one element."""
    whole = const(ADDRESS, buffer.element_size)
    step, parts = min(size, buffer.element_size), []
    for start in range(0, size, step):
        place = T.add(offset, const(ADDRESS, start))
        element = buffer.initial(T.udiv(place, whole))
        parts.append(element if step == buffer.element_size else bytes_at(element, T.urem(place, whole), step))
    return T.concat(*reversed(parts))


@dataclass
class History:
    """A buffer between two launches."""

    buffer: Buffer
    region: Region
    launches: list[list[Analysis]] = field(default_factory=list)  # those that may have written it, by variant
    is_set: bool = True  # as a whole

    def after(self, variants: list[Analysis], *, is_set: bool) -> "History":
        changes = any(a.kind != "read" for each in variants for a in each.by_region.get(self.region, ()))
        return History(self.buffer, self.region, [*self.launches, variants] if changes else self.launches, is_set)

    def unset(self, byte: Term) -> Term:
        if self.is_set:
            return FALSE
        analyses = [analysis for variants in self.launches for analysis in variants]
        return T.all_of(each.writers.unwritten(each.writes(self.region), byte) for each in analyses)


def _later(write: Access, writes: Sequence[Access]) -> list[Access]:
    return [other for other in writes if other.order > write.order and not set(other.loops) & set(write.loops)]


class Contents:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._sources: dict[Term, Callable[[], list[Source] | None]] = {}  # None if the value may be anything
        self._before: dict[Analysis, dict[Region, History]] = {}
        self._blocks: dict[tuple[Analysis, tuple[Term, ...]], LockStep] = {}

    def define(self, variable: Term, guard: Term, sources: Callable[[], list[Source] | None]) -> Term:
        """Where the guard holds, the variable has the value of one of its sources."""

        def fact() -> Term:
            found = sources()
            return (
                TRUE if found is None else T.implies(guard, T.any_of(T.and_(w, T.eq(variable, v)) for w, v, _ in found))
            )

        self._sources[variable] = lambda: (
            None if (found := sources()) is None else [*found, Source(T.not_(guard), _any(variable))]
        )
        self._facts.on_demand[variable] = fact
        return variable

    def has_sources(self, variable: Term) -> bool:
        return variable in self._sources

    def sources(self, variable: Term) -> list[Source] | None:
        return self._sources[variable]()

    def _inherit(self, copy: Copy, value: Term) -> None:
        """The variables in a copied value have the copies of their sources."""
        for original in variables([value]):
            if original in self._sources and self._facts.is_local(original) and copy.renamed[original] is not original:
                self._sources.setdefault(copy.renamed[original], partial(self._copied_sources, original, copy.renamed))

    def _copied_sources(self, original: Term, renamed: dict[Term, Term]) -> list[Source] | None:
        found = self.sources(original)
        if found is None:
            return None
        copies = []
        for when, value, _ in found:
            copy = self._facts.copy([when], renamed, bare=[value])
            self._inherit(copy, value)
            copies.append(Source(T.and_(copy.terms[0], copy.facts), copy.terms[1]))
        return copies

    def _from_write(
        self, analysis: Analysis, write: Access, start: Term, size: int, read: Access | None
    ) -> Iterator[Source]:
        whole = T.concat(*reversed(write.values))
        copy = analysis.writers.copy(write, {} if read is None else OWN_BLOCK, bare=[whole])
        self._inherit(copy, whole)
        ordered = TRUE if read is None else analysis.writers.precedes(write, copy, read)
        later = _later(write, analysis.writes(write.region))
        if read is None:
            stands = analysis.writers.unwritten(later, start)
        else:
            stands = analysis.writers.unwritten_before([w for w in later if w.order < read.order], start, read)
        thread, *block = substitute([analysis.coordinates.number, *analysis.coordinates.block], copy.renamed)
        is_gathered = read is None and gathers(analysis, write)
        for place in range(0, write.size, size):
            hits = T.eq(T.add(copy.terms[1], const(INT, place)), start)
            when = T.all_of([copy.terms[0], copy.facts, hits, ordered, stands])
            writer = Writer(analysis, write, place, start, thread, tuple(block)) if is_gathered else None
            yield Source(when, T.extract(copy.terms[-1], 8 * place, 8 * size), writer)

    def _in_halves(self, size: int, read: Callable[[int, int], Term]) -> list[Source]:
        return [Source(TRUE, T.concat(read(size // 2, size // 2), read(0, size // 2)))]

    # ---- Between launches

    def _left_by_launches(self, history: History, offset: Term, size: int, guard: Term) -> list[Source] | None:
        *earlier, variants = history.launches
        accesses = [access for each in variants for access in each.by_region.get(history.region, ())]
        if any(a.kind == "atomic" or (a.kind == "write" and a.scope != "thread") for a in accesses):
            return None
        if any(access.kind == "write" and access.size < size for access in accesses):
            return self._in_halves(
                size, lambda at, half: self.held(history, T.add(offset, const(ADDRESS, at)), half, guard)
            )
        start = T.signed_value(offset)
        found = [
            s for a in variants for w in a.writes(history.region) for s in self._from_write(a, w, start, size, None)
        ]
        if earlier or history.buffer.role != "out":  # or the launch has written all of it
            untouched = T.all_of(each.writers.unwritten(each.writes(history.region), start) for each in variants)
            found.append(
                Source(untouched, self.held(History(history.buffer, history.region, earlier), offset, size, guard))
            )
        return found

    def held(self, history: History, offset: Term, size: int, guard: Term, variable: Term | None = None) -> Term:
        """The bytes at a valid offset."""
        if not history.launches:
            return initial_bytes(history.buffer, offset, size)
        if variable is None:
            variable = nondeterministic(
                "overapproximation", f"what a launch left in {history.region.name}", bits(8 * size)
            )
        return self.define(variable, guard, partial(self._left_by_launches, history, offset, size, guard))

    def in_lock_step(self, analysis: Analysis, block: tuple[Term, ...]) -> LockStep:
        """For a block that exists."""

        @cache
        def before(region: Region, offset: Term, size: int, guard: Term) -> Term:
            if (history := self._before[analysis].get(region)) is None:
                return nondeterministic("overapproximation", f"what {region.name} held", bits(8 * size))
            return self.held(history, offset, size, guard)

        if (analysis, block) not in self._blocks:
            self._blocks[analysis, block] = LockStep(analysis, block, before)
        return self._blocks[analysis, block]

    # ---- Within a launch

    def _seen_by(self, analysis: Analysis, read: Access, before: History | None, at: int, size: int) -> list[Source]:
        """As far as plain stores go."""
        writes = analysis.earlier_writes(read)
        if any(write.size < size for write in writes):
            return self._in_halves(size, lambda step, half: self.seen(analysis, read, before, at + step, half))
        offset = T.add(read.offset, const(ADDRESS, at))
        start = T.signed_value(offset)
        found = [source for write in writes for source in self._from_write(analysis, write, start, size, read)]
        untouched = analysis.writers.unwritten_before([w for w in writes if w.order < read.order], start, read)
        first = nondeterministic("overapproximation", f"what {read.region.name} held", bits(8 * size))
        return [*found, Source(untouched, first if before is None else self.held(before, offset, size, read.guard))]

    def seen(self, analysis: Analysis, read: Access, before: History | None, at: int, size: int) -> Term:
        variable = nondeterministic("overapproximation", f"a value read from {read.region.name}", bits(8 * size))
        return self.define(variable, read.guard, partial(self._seen_by, analysis, read, before, at, size))

    def _from_lane(self, analysis: Analysis, shuffle: Shuffle, variable: Term) -> list[Source] | None:
        event, value, source = shuffle
        if event.mask is None or event.mask.value != event.mask.sort.mask:
            return None
        fixed = OWN_BLOCK | {v: v for v in THREAD} | analysis.coordinates.numbered(source)
        copy = self._facts.copy(
            [event.guard], fixed | {each.iteration: each.iteration for each in event.loops}, bare=[value]
        )
        self._inherit(copy, value)
        arrives, there = T.and_(analysis.coordinates.exists(source), copy.terms[0]), copy.terms[1]
        return [Source(T.and_(copy.facts, arrives), there), Source(T.and_(copy.facts, T.not_(arrives)), _any(variable))]

    def follow(self, analysis: Analysis, histories: dict[Region, History]) -> None:
        """Gives each value that the thread reads its sources."""
        self._before[analysis] = histories
        for variable, (read, place) in analysis.summary.loaded.items():
            if analysis.sees_writes(read):
                size = variable.sort.width // 8
                sources = partial(self._seen_by, analysis, read, histories.get(read.region), place * size, size)
                self.define(variable, read.guard, sources)
        for variable, shuffle in analysis.summary.shuffled.items():
            self.define(variable, shuffle.event.guard, partial(self._from_lane, analysis, shuffle, variable))


def _any(like: Term) -> Term:
    return nondeterministic("overapproximation", "a value that is not known", like.sort)
