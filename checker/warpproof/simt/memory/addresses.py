"""Addresses as numbers. Where each region lies is a nondeterministic value, so a proof covers every layout.

An address is a sum: a region's symbolic start and an offset. A start in shared memory counts from the start of a
window, which is one more symbolic number, and a generic address adds both.
"""

from typing import NamedTuple

from gpuspec.terms import Op, Symbol, Term, bits, const, postorder, rebuild, substitute
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.simt.memory.offsets import ADDRESS, addends, address, total

ADDRESS_BITS = 57  # the most that any processor has
SHARED_ADDRESS_BITS = 28  # the top ones hold a block's rank in its cluster
LOWEST_ADDRESS = 1 << 16  # no system maps the first pages
_WINDOW_ALIGNMENT = 1 << 24
_EXTREMA = (Op.UMIN, Op.UMAX, Op.SMIN, Op.SMAX)
_SLOTS = 1 << 13
_FIRST_SERIAL = 1 << 30  # far from those of other nondeterministic values, which saved counterexamples refer to


class Sum(NamedTuple):
    """A term as starts, each cut to its width and times a count, plus the rest."""

    starts: dict[Term, int]
    rest: Term
    mentions: frozenset[Term] = frozenset()  # the starts that the rest was computed from


def _counted(a: dict[Term, int], b: dict[Term, int], sign: int) -> dict[Term, int]:
    if not b:
        return a
    counts = a | {start: a.get(start, 0) + sign * count for start, count in b.items()}
    return {start: count for start, count in counts.items() if count}


class Addresses:
    def __init__(self) -> None:
        self._alignments: dict[Term, int] = {}  # of each start
        self._sums: dict[Term, Sum | None] = {}  # None for a term that has nothing of an address in it
        self._variables: dict[Term, Term] = {}  # for each nondeterministic value, its start
        self._zeros: dict[Term, Term] = {}  # the replacements that make every start zero
        self._shared: set[Term] = set()
        self._window: Term | None = None

    def new_start(self, name: str, alignment: int, *, shared: bool = False, is_input: bool = False) -> Term:
        """At the nondeterministic values' zero, regions lie far apart, and variables are no more aligned than said."""
        width, lowest = (SHARED_ADDRESS_BITS, 0) if shared else (ADDRESS_BITS, max(LOWEST_ADDRESS, alignment))
        zeros, number = min(alignment.bit_length(), width) - 1, len(self._alignments) + 1
        sort, label = bits(width - zeros), f"the address of {name}"
        if is_input:
            free = nondeterministic("unspecified", label, sort)
        else:
            free = T.var(Symbol(label, "unspecified", _FIRST_SERIAL + number), sort)
        ordinary = (number << 18 if shared else number * (1 << width) // _SLOTS) >> zeros | (not is_input)
        base = T.shl(T.resize(T.xor(free, const(sort, ordinary)), 64), address(zeros))
        start = T.add(base, address(lowest))
        self._alignments[start], self._variables[free] = alignment, start
        self._sums[free] = Sum({}, free, frozenset([start]))  # in case a rewrite takes the base apart
        for form in (base, T.resize(base, 32)) if shared else (base,):
            self._zeros[form] = const(form.sort, -lowest)
            self._sums[form] = Sum({start: 1}, self._zeros[form])
        if shared:
            self._shared.add(start)
        return start

    @property
    def window(self) -> Term:
        """A generic address, less the same address in shared memory."""
        if self._window is None:
            self._window = self.new_start("the window of shared memory", _WINDOW_ALIGNMENT)
        return self._window

    def is_window(self, start: Term) -> bool:
        return start is self._window

    def _spares_starts(self, term: Term, starts: dict[Term, int]) -> bool:
        """Whether a bitwise operation with a constant changes only bits that are zero in every start."""
        if term.op not in (Op.AND, Op.OR, Op.XOR) or (mask := term.args[1].value) is None:
            return False
        changed = term.sort.mask - mask if term.op is Op.AND else mask
        return all(changed < self._alignments[start] for start in starts)

    def cannot_wrap(self, whole: Sum, highest_rest: int | None) -> bool:
        """Whether a sum stays below its sign bit in every layout. Such sums compare as their rests do."""
        width = whole.rest.sort.width
        fits = width == 64 or (width == 32 and whole.starts.keys() <= self._shared)
        is_few = set(whole.starts.values()) == {1} and len(whole.starts) <= 2
        return fits and is_few and highest_rest is not None and highest_rest < 1 << width - 2

    def _taken_apart(self, term: Term) -> Sum | None:
        if term.sort.kind == "bool" or term.op is Op.ELEMENT or not any(map(self._sums.get, term.args)):
            return None
        parts = [self._sums[arg] or Sum({}, arg) for arg in term.args]
        mentions = frozenset().union(*[part.mentions for part in parts])
        first, rests = parts[0], [part.rest for part in parts]
        if term.op in (Op.ADD, Op.SUB):
            sign, combine = (1, T.add) if term.op is Op.ADD else (-1, T.sub)
            return Sum(_counted(first.starts, parts[1].starts, sign), combine(*rests), mentions)
        if term.op is Op.EXTRACT and term.param == 0:
            return Sum(first.starts, T.extract(first.rest, 0, term.sort.width), mentions)
        if term.op is Op.ZEXT and self.cannot_wrap(first, first.rest.value):
            return Sum(first.starts, T.resize(first.rest, term.sort.width))
        if term.op is Op.NOT:
            return Sum(_counted({}, first.starts, -1), T.not_(first.rest), mentions)
        picks_one = term.op in _EXTREMA and all(
            part.starts == first.starts and self.cannot_wrap(part, part.rest.value) for part in parts
        )
        if picks_one or self._spares_starts(term, first.starts):
            return Sum(first.starts, rebuild(term, tuple(rests)), mentions)
        return Sum({}, term, mentions.union(*[part.starts for part in parts]))

    def split(self, term: Term) -> Sum:
        sums = self._sums
        if self._alignments and term not in sums:
            for part in [term] if all(map(sums.__contains__, term.args)) else postorder([term], sums):
                sums[part] = self._taken_apart(part)
        return sums.get(term) or Sum({}, term)

    def starts_in(self, term: Term) -> frozenset[Term]:
        starts, _, mentions = self.split(term)
        return mentions.union(starts)

    def with_starts_at_zero(self, term: Term) -> Term:
        return substitute([term], self._zeros)[0]

    def cases(self, term: Term) -> tuple[Term, Term, Term] | None:
        """For a term that chooses between addresses: the condition, and the term on each side of it."""
        if not self.starts_in(term):
            return None
        if term.op is Op.ITE:
            return term.args[0], term.args[1], term.args[2]
        if term.op is Op.ZEXT or (term.op is Op.EXTRACT and term.param == 0):
            found = self.cases(term.args[0])
            return found and (found[0], rebuild(term, (found[1],)), rebuild(term, (found[2],)))
        parts, constant = addends(term)
        for place, part in enumerate(parts if term.op in (Op.ADD, Op.SUB) else ()):
            if part.op not in (Op.ADD, Op.SUB) and (found := self.cases(part)):
                others, number = parts[:place] + parts[place + 1 :], const(term.sort, constant)
                return found[0], total([*others, found[1]], number), total([*others, found[2]], number)
        return None

    def widened(self, whole: Sum) -> Sum:
        """With a shared address that was computed in 32 bits taken apart too. Its offset counts as signed."""
        parts, constant = addends(whole.rest)
        for place, part in enumerate(parts):
            if part.op is Op.ZEXT and part.args[0].sort.width == 32 and (short := self.split(part.args[0])).starts:
                inner, number = addends(short.rest)
                parts[place] = T.resize(total(inner, const(short.rest.sort, number)), ADDRESS.width, signed=True)
                rest = total(parts, address(constant))
                return Sum(_counted(whole.starts, short.starts, 1), rest, self.starts_in(rest))
        return whole

    def exposed(self, terms: list[Term]) -> list[frozenset[Term]]:
        """For each term, the starts of which it sees more than the alignment."""
        seen: dict[Term, frozenset[Term]] = {}
        for term in postorder(terms):
            if term in self._variables:
                seen[term] = frozenset([self._variables[term]])
            elif (found := {seen[arg] for arg in term.args if arg in seen}) and not _keeps_only_low_bits(term):
                seen[term] = found.pop().union(*found) if len(found) > 1 else found.pop()
        return [seen.get(term, frozenset()) for term in terms]


def _keeps_only_low_bits(term: Term) -> bool:
    if term.op is Op.EXTRACT:
        return bool(1 << term.param + term.sort.width <= LOWEST_ADDRESS)
    number = term.args[-1].value
    return term.op in (Op.AND, Op.UREM) and term.sort.kind == "bits" and number is not None and number <= LOWEST_ADDRESS
