"""One variant of one launch: its summary, and the means to ask about it."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

from gpuspec.terms import FALSE, Op, Term, postorder, variables
from gpuspec.terms import build as T
from warpproof.core.limits import Limit
from warpproof.core.obligation import Check
from warpproof.core.results import Location
from warpproof.kernels.coordinates import Coordinates
from warpproof.kernels.pointers import Region
from warpproof.kernels.safety.facts import Facts
from warpproof.kernels.safety.starts import Starts
from warpproof.kernels.safety.tables import Tables
from warpproof.kernels.safety.threads import Threads
from warpproof.kernels.safety.tiles import Tiles
from warpproof.kernels.safety.uniformity import Uniformity
from warpproof.kernels.safety.writers import Writers
from warpproof.kernels.summary import Access, Failure, Requirement, Summary, Use
from warpproof.simt.program import Atomic, Load


class Oracle(Protocol):
    def excludes(self, term: Term) -> bool:
        """True only if the term is proved never to hold."""

    def admits(self, term: Term) -> bool:
        """True only if it is seen to hold at some input."""


def check(fails: Term, failure: Failure, message: str, location: Location | None, limit: Limit | None = None) -> Check:
    if failure == "limit" or failure == "unsupported":
        return Check(reached=fails, holds=FALSE, kind=failure, limit=limit, message=message, location=location)
    return Check(reached=fails, holds=FALSE, kind="undefined", cause=failure, message=message, location=location)


class Analysis:
    def __init__(self, coordinates: Coordinates, context: Term, facts: Facts, oracle: Oracle) -> None:
        """`context` is all that is known of the claim's inputs."""
        self.summary = Summary(facts=facts.plain)
        self.coordinates, self.context, self.facts = coordinates, context, facts
        self.checks: dict[Term, Check] = {}
        self.threads = Threads(coordinates)
        self.tables = Tables(self.threads, coordinates.lanes)
        self.starts = Starts([context, coordinates.valid], self.establishes)
        self.writers = Writers(coordinates, self.threads, self.tables, self.starts, facts, context)
        self.tiles = Tiles(coordinates, self.threads, facts)
        self._oracle = oracle
        self._wholes: dict[Term, Term] = {}

    def _whole(self, fails: Term) -> Term:
        """It is kept, since the oracle remembers an answer only as long as its term lives."""
        if fails not in self._wholes and not (self.facts.follows_values([fails]) and self.needs_no_values(fails)):
            self._wholes[fails] = self.facts.closed(T.and_(self.context, fails))
        return self._wholes[fails]

    def needs_no_values(self, fails: Term) -> bool:
        """Whether it is ruled out whatever memory holds."""
        with self.facts.without_values():
            whole = self.facts.closed(T.and_(self.context, fails))
        if is_ruled_out := self._oracle.excludes(whole):
            self._wholes[fails] = whole
        return is_ruled_out

    def rules_out(self, fails: Term) -> bool:
        return fails is FALSE or self._oracle.excludes(self._whole(fails))

    def forbid(
        self, fails: Term, failure: Failure, message: str, location: Location | None, limit: Limit | None = None
    ) -> None:
        if fails is not FALSE and fails not in self.checks:
            self.checks[fails] = check(self._whole(fails), failure, message, location, limit)

    def establishes(self, fails: Term, access: Access) -> bool:
        """Forbids it if it is ruled out, as a step of the proof."""
        if is_ruled_out := self.rules_out(fails):
            self.forbid(fails, "limit", "a step of the proof does not hold", access.location, "invariant")
        return is_ruled_out

    def settles_alone(self, fails: Term, failure: Failure, message: str, location: Location | None) -> bool:
        """Forbids it, if it is ruled out with no help from the claim's assumptions."""
        if is_ruled_out := fails is FALSE or self._oracle.excludes(whole := self.facts.closed(fails)):
            self.checks[fails] = check(FALSE if fails is FALSE else whole, failure, message, location)
        return is_ruled_out

    def first_ruled_out(self, *attempts: Callable[[], Term]) -> tuple[Term, bool]:
        """Of several conditions for one failure, the first that is shown never to hold; or else the last."""
        for attempt in attempts:
            if self.rules_out(fails := attempt()):
                return fails, True
        return fails, False

    @cached_property
    def uniformity(self) -> Uniformity:
        return Uniformity(self.summary, self.coordinates, self.threads, self.facts, self.is_ordered)

    @cached_property
    def by_region(self) -> dict[Region, list[Access]]:
        grouped: dict[Region, list[Access]] = {}
        for access in self.summary.accesses:
            grouped.setdefault(access.region, []).append(access)
        return grouped

    @cached_property
    def has_copies(self) -> bool:
        return any(access.is_asynchronous for access in self.summary.accesses)

    def writes(self, region: Region) -> list[Access]:
        return [access for access in self.by_region.get(region, ()) if access.kind == "write"]

    @cached_property
    def _stored(self) -> list[Term]:
        return [value for access in self.summary.accesses if access.kind == "write" for value in access.values]

    @cached_property
    def used(self) -> set[Term]:
        """The variables that anything depends on."""
        roots = [*self._stored, *[shuffle.value for shuffle in self.summary.shuffled.values()]]
        for event in self.summary.events:
            if isinstance(event, Use | Requirement):
                roots.append(event.value if isinstance(event, Use) else event.holds)
            elif isinstance(event, Access) and event.kind == "atomic":
                roots += event.values
        roots += [term for inputs in self.summary.derived.values() for term in inputs]
        return {term for term in postorder(roots) if term.op is Op.VAR}

    @cached_property
    def seeds(self) -> set[Access]:
        """Plain reads that only give a compare-and-swap loop its first guess."""
        accesses, found = self.summary.accesses, set()
        swaps = [a for a in accesses if isinstance(a.instruction, Atomic) and a.instruction.operation.startswith("cas")]
        stores = [term for a in accesses if a.kind == "write" for term in (a.guard, a.offset, *a.values)]
        decide_stores = set(postorder(stores)) if swaps else set()
        for read in (a for a in accesses if a.kind == "read" and decide_stores.isdisjoint(a.values)):
            later = [s for s in swaps if s.region is read.region and s.offset is read.offset and s.order > read.order]
            guesses = variables([swap.values[1] for swap in later])
            guesses += variables([self.summary.carried[v] for v in guesses if v in self.summary.carried])
            if any(swap.loops for swap in later) and not set(guesses).isdisjoint(read.values):
                found.add(read)
        return found

    def earlier_writes(self, read: Access) -> list[Access]:
        """Those that may come before it."""
        return [w for w in self.writes(read.region) if w.order < read.order or set(w.loops) & set(read.loops)]

    def is_stale(self, read: Access) -> bool:
        """Whether it goes through the read-only cache, which need not see what the launch has written."""
        return isinstance(read.instruction, Load) and not read.instruction.coherent and bool(self.earlier_writes(read))

    def is_ordered(self, read: Access) -> bool:
        """Whether it gets the last value in the order of barriers, or else is in a race."""
        return read.kind == "read" and read.scope == "thread" and read not in self.seeds and not self.is_stale(read)

    def is_plain(self, region: Region) -> bool:
        """Whether only plain stores change it."""
        return all(each.scope == "thread" for each in self.by_region.get(region, ()) if each.kind != "read")

    def sees_writes(self, read: Access) -> bool:
        """Whether the plain stores before it decide its value."""
        return self.is_plain(read.region) and (self.is_ordered(read) or not self.writes(read.region))
