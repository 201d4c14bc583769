"""What atomic additions of one constant to a counter give back: each gets a ticket of its own, counted from zero."""

from collections.abc import Callable
from functools import partial

from gpuspec.terms import INT, TRUE, Term, const, substitute
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.analysis.integers.terms import ONE, ZERO
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.safety.facts import Copy
from warpproof.kernels.safety.writers import OWN_BLOCK
from warpproof.kernels.summary import Access
from warpproof.simt.program import Atomic


def _counts(accesses: list[Access]) -> bool:
    """Whether only such additions change the region, after any stores that a barrier puts before them all."""
    atomics = [access for access in accesses if access.kind == "atomic"]
    stores = [access for access in accesses if access.kind == "write"]
    sums = all(isinstance(a.instruction, Atomic) and a.instruction.is_integer_sum and len(a.loops) < 2 for a in atomics)
    if not (atomics and sums and len({a.values[1] for a in atomics}) == 1 and atomics[0].values[1].value is not None):
        return False
    if stores and atomics[0].region.space != "shared":
        return False
    return all(T.slt(s.phase, a.phase) is TRUE and not set(s.loops) & set(a.loops) for s in stores for a in atomics)


class Tickets:
    def __init__(self, analysis: Analysis, before_atomics: Callable[[Access], Term]) -> None:
        self._analysis, self._before_atomics = analysis, before_atomics
        self._tickets: dict[Access, Term] = {}
        for accesses in filter(_counts, analysis.by_region.values()):
            atomics = [access for access in accesses if access.kind == "atomic"]
            for atomic in atomics:
                self._tickets[atomic] = nondeterministic("overapproximation", "a ticket", INT)
                analysis.facts.on_demand[atomic.values[0]] = partial(self._fact, atomic, atomics)

    def _rank(self, atomic: Access) -> Term:
        """At least its place in one order of all executions of this instruction on the same counter."""
        coordinates = self._analysis.coordinates
        takers = int(self._analysis.tables.admitted(atomic.guard).sum())
        place = T.unsigned_value(coordinates.number) if takers == coordinates.threads else const(INT, takers - 1)
        digits = [(place, const(INT, takers))]
        if atomic.region.space != "shared":
            digits += zip(map(T.unsigned_value, coordinates.block), coordinates.grid, strict=True)
        rank = atomic.loops[0].iteration if atomic.loops else ZERO
        for digit, radix in reversed(digits):
            rank = T.add(T.mul(rank, radix), digit)
        return rank

    def _fact(self, atomic: Access, atomics: list[Access]) -> Term:
        """Before ticket t there were t others, so some execution has a rank of at least t over the instructions."""
        ticket, (old, step) = self._tickets[atomic], atomic.values
        fixed = OWN_BLOCK if atomic.region.space == "shared" else {}
        enough = []
        for other in atomics:
            copy = self._analysis.facts.copy([other.guard, other.offset, self._rank(other)], fixed)
            guard, offset, rank = copy.terms
            room = T.slt(ticket, T.mul(T.add(rank, ONE), const(INT, len(atomics))))
            enough.append(T.all_of([guard, copy.facts, T.eq(offset, atomic.offset), room]))
        value = T.add(self._before_atomics(atomic), T.mul(T.wrap(ticket, step.sort.width), step))
        return T.implies(atomic.guard, T.all_of([T.eq(old, value), T.sle(ZERO, ticket), T.any_of(enough)]))

    def distinct(self, access: Access, other: Copy, same_block: Term) -> Term:
        """The tickets that this thread has by the time of an access are not those of another thread."""
        number = self._analysis.coordinates.number
        is_other = T.not_(T.and_(same_block, T.eq(number, substitute([number], other.renamed)[0])))
        parts = []
        for theirs, their_ticket in self._tickets.items():
            if their_ticket not in other.renamed:
                continue
            guard, offset = substitute([theirs.guard, theirs.offset], other.renamed)
            shares = same_block if theirs.region.space == "shared" else TRUE
            for mine, ticket in self._tickets.items():
                if mine.region is theirs.region and mine.order < access.order:
                    both = T.all_of([is_other, mine.guard, guard, shares, T.eq(mine.offset, offset)])
                    parts.append(T.implies(both, T.ne(ticket, other.renamed[their_ticket])))
        return T.all_of(parts)
