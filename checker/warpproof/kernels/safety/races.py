"""Two arbitrary threads stand for all: no two accesses of theirs conflict, unless a barrier lies between."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product

from gpuspec.terms import TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.analysis.integers.terms import ZERO
from warpproof.kernels.coordinates import BLOCK, OTHER_BLOCK, OTHER_THREAD, THREAD, U32
from warpproof.kernels.pointers import ADDRESS
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.safety.facts import Copy
from warpproof.kernels.safety.ordering import Moment, are_ordered, same_warp
from warpproof.kernels.safety.tables import Meeting
from warpproof.kernels.safety.tickets import Tickets
from warpproof.kernels.safety.writers import OWN_BLOCK, covers
from warpproof.kernels.summary import Access
from warpproof.kernels.thread.transfers import within


def _used_parts(analysis: Analysis, access: Access) -> list[Access]:
    """A read counts only for the elements whose value is used."""
    if access in analysis.seeds:
        return [replace(access, scope="device")]
    if access.kind != "read" or analysis.used.issuperset(access.values):
        return [access]
    size = access.size // len(access.values)
    return [
        replace(access, offset=T.add(access.offset, const(ADDRESS, place * size)), size=size, values=(value,))
        for place, value in enumerate(access.values)
        if value in analysis.used
    ]


def _time(access: Access) -> tuple[object, ...]:
    """All that decides what it is ordered with, unless one of the two is asynchronous."""
    return access.guard, access.phase, access.warp_phase, access.scope, access.loops


def _plainly_apart(a: Access, b: Access) -> bool:
    if a.kind == b.kind == "read" or (a.scope == b.scope == "device" and a.size == b.size):
        return True
    if a.region.space != "shared" or a.is_asynchronous or b.is_asynchronous:
        return False
    both_atomic = "thread" not in (a.scope, b.scope) and a.size == b.size
    return both_atomic or (a.phase.value is not None and b.phase.value is not None and a.phase is not b.phase)


class _Pair:
    def __init__(self, analysis: Analysis, tickets: Tickets, a: Access, b: Access) -> None:
        self._analysis, self._a, self._b = analysis, a, b
        coordinates = analysis.coordinates
        blocks = OWN_BLOCK if a.region.space == "shared" else dict(zip(BLOCK, OTHER_BLOCK, strict=True))
        self._fixed = blocks | dict(zip(THREAD, OTHER_THREAD, strict=True))
        self._tickets = tickets
        self._same_block = T.all_of(T.eq(v, self._fixed[v]) for v in coordinates.block if v.value is None)

    def _conflict(self, *values: Term) -> tuple[Term, Copy]:
        analysis, a, b, same_block = self._analysis, self._a, self._b, self._same_block
        coordinates = analysis.coordinates
        # That each lies within its region has a check of its own. Here it shows that no index has wrapped.
        own, theirs = map(analysis.starts.of, (a, b))
        reaches = [T.and_(each.guard, within(each.region, at, each.size)) for each, at in ((a, own), (b, theirs))]
        copy = analysis.facts.copy([reaches[1], theirs, *Moment.terms(b, coordinates), *values], self._fixed)
        reached, start = copy.terms[:2]
        # Both are aligned, so one holds the other.
        if a.size == b.size:
            overlap = T.eq(own, start)
        else:
            overlap = covers(own, a.size, start) if a.size > b.size else covers(start, b.size, own)
        ordered = [are_ordered(Moment.own(a, coordinates), Moment.of(b, copy.terms[2:]), coordinates.lanes)]
        if "thread" not in (a.scope, b.scope) and a.size == b.size:
            ordered.append(TRUE)
        distinct = self._tickets.distinct(a, copy, same_block)
        unordered = T.not_(T.and_(same_block, T.any_of(ordered)))
        return T.all_of([reaches[0], reached, copy.facts, distinct, overlap, unordered]), copy

    def by_table(self, meetings: Sequence[tuple[Term, Term, Meeting]]) -> Term:
        """Within a block, given the cases in which they overlap. No offset is left in it."""
        analysis, a, b, coordinates = self._analysis, self._a, self._b, self._analysis.coordinates
        copy = analysis.facts.copy([b.guard, *Moment.terms(b, coordinates), *[m[1] for m in meetings]], self._fixed)
        mine, theirs = Moment.own(a, coordinates), Moment.of(b, copy.terms[1:])
        near = {"thread": T.eq(mine.number, theirs.number), "warp": same_warp(mine, theirs, coordinates.lanes)}
        overlap = T.any_of(
            T.all_of([own, other, near.get(meeting, TRUE)])
            for (own, _, meeting), other in zip(meetings, copy.terms[-len(meetings) :], strict=True)
        )
        unordered = T.not_(are_ordered(mine, theirs, coordinates.lanes))
        return T.all_of([a.guard, copy.terms[0], copy.facts, overlap, unordered])

    def conflict(self) -> Term:
        return self._conflict()[0]

    def of_unlike_threads(self, *values: Term) -> tuple[Term, Copy]:
        """For one store in two threads: they are not known to hold the same value."""
        analysis, a = self._analysis, self._a
        iterations = [loop.iteration for loop in a.loops]
        conflict, copy = self._conflict(*iterations, *values)
        if a is not self._b:
            return conflict, copy
        uniformity = analysis.uniformity
        matter = const(U32, sum(bit for bit in uniformity.bits if not uniformity.ignores(a.values, bit)))
        alike = T.eq(T.and_(analysis.coordinates.number, matter), T.and_(copy.terms[2], matter))
        together = [T.eq(iteration, copy.renamed[iteration]) for iteration in iterations]
        return T.and_(conflict, T.not_(T.all_of([self._same_block, alike, *together]))), copy

    def of_unequal_values(self) -> Term:
        mine, theirs = (T.concat(*reversed(each.values)) for each in (self._a, self._b))
        conflict, copy = self.of_unlike_threads(theirs)
        return T.and_(conflict, T.ne(mine, copy.terms[-1]))


def _race(analysis: Analysis, tickets: Tickets, a: Access, b: Access) -> Term:
    pair = _Pair(analysis, tickets, a, b)
    if analysis.facts.follows_values([a.guard, a.offset, b.guard, b.offset]):
        with analysis.facts.without_values():
            fails = pair.conflict()
        if analysis.needs_no_values(fails):
            return fails
    if not (a.kind == b.kind == "write" and a.size == b.size) or a.is_asynchronous or b.is_asynchronous:
        return pair.conflict()
    fails, settled = analysis.first_ruled_out(pair.conflict, *([lambda: pair.of_unlike_threads()[0]] if a is b else []))
    return fails if settled else pair.of_unequal_values()


class _Tabled:
    """Many pairs in shared memory leave the same question once their offsets are worked out."""

    def __init__(self, analysis: Analysis, tickets: Tickets) -> None:
        self._analysis, self._tickets = analysis, tickets
        self._known: dict[Hashable, bool] = {}

    def _asked(self, a: Access, b: Access, meetings: list[tuple[Term, Term, Meeting]], message: str) -> bool:
        """Most are ordered whatever the sizes, and the question is much smaller without them."""
        analysis = self._analysis
        bare = [replace(each, guard=T.all_of(T.sle(ZERO, loop.iteration) for loop in each.loops)) for each in (a, b)]
        if analysis.settles_alone(
            _Pair(analysis, self._tickets, *bare).by_table(meetings), "race", message, b.location
        ):
            return True
        if is_ruled_out := analysis.rules_out(fails := _Pair(analysis, self._tickets, a, b).by_table(meetings)):
            analysis.forbid(fails, "race", message, b.location)
        return is_ruled_out

    def rules_out(self, a: Access, b: Access, message: str) -> bool:
        """If so, that is required too."""
        meetings = self._analysis.tables.meetings(a, b) if a.region.space == "shared" else None
        if meetings is None:
            return False
        if not (a.is_asynchronous or b.is_asynchronous):
            meetings = [each for each in meetings if each[2] != "thread"]
            if meetings and a is b:
                return False
        key: tuple[object, ...] = _time(a), _time(b), tuple(meetings)
        if a.is_asynchronous or b.is_asynchronous:
            key = (
                key,
                a.groups,
                b.groups,
                type(a.instruction),
                type(b.instruction),
                a.order < b.order,
                a.order > b.order,
            )
        if key not in self._known:
            self._known[key] = not meetings or self._asked(a, b, meetings, message)
        return self._known[key]


def _pairs(analysis: Analysis, tickets: Tickets, accesses: list[Access]) -> Iterator[tuple[Access, Access]]:
    """Each pair, but for those of two tiles that are shown not to conflict."""

    def is_apart(access: Access) -> bool:
        return access.is_asynchronous or (access.region.space == "shared" and bool(analysis.tables.spreads(access)))

    tiles, others = analysis.tiles, [access for access in accesses if not is_apart(access)]
    rolled = tiles.rolled(others, lambda each: each.offset, lambda each: (each.kind, each.size, *_time(each)[1:]))
    groups = [(group, None if whole is None else tiles.as_one(group[0], whole)) for group, whole in rolled]
    groups += [([access], None) for access in accesses if is_apart(access)]
    for (ours, a), (theirs, b) in combinations_with_replacement(groups, 2):
        if _plainly_apart(ours[0], theirs[0]):
            continue
        if a is not None and b is not None and len(ours) + len(theirs) > 2:
            fails = _Pair(analysis, tickets, a, b).conflict()
            if analysis.rules_out(fails):
                analysis.forbid(fails, "race", f"a race on {a.region.name}", b.location)
                continue
        for x, y in combinations_with_replacement(ours, 2) if ours is theirs else product(ours, theirs):
            yield (x, y) if x.order <= y.order else (y, x)


def forbid_races(analysis: Analysis, tickets: Tickets) -> None:
    tabled = _Tabled(analysis, tickets)
    for region, accesses in analysis.by_region.items():
        parts = [part for access in accesses for part in _used_parts(analysis, access)]
        distinct = {
            (_time(p), p.offset, p.size, p.kind, p.kind == "write" and p.values, analysis.has_copies and p.order): p
            for p in parts
        }
        for a, b in _pairs(analysis, tickets, list(distinct.values())):
            line = f" at line {a.location.line}" if a.location else ""
            message = f"a race on {region.name}: nothing orders this {b.kind} and another thread's {a.kind}{line}"
            if not tabled.rules_out(a, b, message):
                analysis.forbid(_race(analysis, tickets, a, b), "race", message, b.location)
