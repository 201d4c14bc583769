"""No value that was never written decides a branch or an address, or is stored where other threads can see it."""

from functools import partial

from gpuspec.terms import BOOL, FALSE, INT, TRUE, Op, Term, const, postorder
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.analysis.integers.terms import ZERO
from warpproof.core.results import Location
from warpproof.kernels.coordinates import THREAD
from warpproof.kernels.pointers import Region
from warpproof.kernels.safety.analysis import Analysis
from warpproof.kernels.safety.contents import History
from warpproof.kernels.safety.writers import OWN_BLOCK
from warpproof.kernels.summary import Access, Shuffle, Use

_MIN_WRITES_OF_A_TILE = 8  # with fewer, a guess for each is worth trying too


class _Unset:
    """For each term, a condition that holds whenever its value rests on something that was never written."""

    def __init__(self, analysis: Analysis, histories: dict[Region, History]) -> None:
        self._analysis, self._histories = analysis, histories
        self._known: dict[Term, Term] = {}
        self._reads: dict[tuple[Access, int, int], Term] = {}

    def _finds_nothing(self, read: Access, at: int, size: int, *, thorough: bool) -> Term:
        analysis, history = self._analysis, self._histories.get(read.region)
        writes = [] if analysis.is_stale(read) else analysis.writes(read.region)
        earlier = [] if history is None else [w for vs in history.launches for a in vs for w in a.writes(read.region)]
        unit = min([size, *[write.size for write in (*writes, *earlier)]])
        part = nondeterministic("overapproximation", "a part of a read", INT) if unit < size else ZERO
        byte = T.add(T.add(analysis.starts.of(read), const(INT, at)), T.mul(part, const(INT, unit)))
        before = TRUE if history is None else history.unset(byte)
        within = T.and_(T.sle(ZERO, part), T.slt(part, const(INT, size // unit)))
        return T.all_of(
            [read.guard, within, before, analysis.writers.unwritten_before(writes, byte, read, thorough=thorough)]
        )

    def _of_read(self, read: Access, at: int, size: int) -> Term:
        if (read, at, size) not in self._reads:
            attempts = [partial(self._finds_nothing, read, at, size, thorough=thorough) for thorough in (False, True)]
            writes = [] if self._analysis.is_stale(read) else self._analysis.writes(read.region)
            tabled = self._analysis.writers.unwritten_by_table(writes, read)
            if (
                tabled is not None
                and writes
                and all(w.is_asynchronous and self._analysis.tables.spreads(w) for w in writes)
            ):
                attempts = []  # a guess would add nothing to the table, and is slow through a swizzle
            fails, is_set = self._analysis.first_ruled_out(*([] if tabled is None else [lambda: tabled]), *attempts)
            if is_set:
                self._analysis.forbid(fails, "unset", f"{read.region.name} is read before it is written", read.location)
            self._reads[read, at, size] = FALSE if is_set else fails
        return self._reads[read, at, size]

    def _of_loaded(self, variable: Term) -> Term:
        read, place = self._analysis.summary.loaded[variable]
        history = self._histories.get(read.region)
        starts_set = read.region.space != "shared" if history is None else history.is_set
        if starts_set or self._of_read(read, 0, read.size) is FALSE:
            return FALSE
        size = variable.sort.width // 8
        return self._of_read(read, place * size, size)

    def _of_shuffled(self, shuffle: Shuffle) -> Term:
        own = self.of(shuffle.value)
        fixed = OWN_BLOCK | {v: v for v in THREAD} | self._analysis.coordinates.numbered(shuffle.source)
        copy = self._analysis.facts.copy(
            [own], fixed | {each.iteration: each.iteration for each in shuffle.event.loops}
        )
        return T.and_(copy.terms[0], copy.facts)

    def _of_one(self, term: Term) -> Term:
        summary, parts = self._analysis.summary, [self._known[arg] for arg in term.args]
        if term.op is Op.VAR:
            if term in summary.loaded:
                return self._of_loaded(term)
            if term in summary.shuffled:
                return self._of_shuffled(summary.shuffled[term])
            if term in summary.carried:
                return self.of(summary.carried[term])
            return const(BOOL, term in summary.uninitialised)
        if term.op is Op.ITE and parts[0] is FALSE:
            return T.ite(term.args[0], parts[1], parts[2])
        if term.op in (Op.AND, Op.OR) and term.sort is BOOL:
            # One operand that is set may decide it alone.
            a, b = term.args if term.op is Op.AND else map(T.not_, term.args)
            return T.or_(T.and_(parts[0], T.or_(parts[1], b)), T.and_(parts[1], a))
        return T.any_of(parts)

    def of(self, term: Term) -> Term:
        for part in postorder([term], self._known):
            if part not in self._known:
                self._known[part] = self._of_one(part)
        return self._known[term]


def forbid_unset_values(analysis: Analysis, histories: dict[Region, History]) -> None:
    unset = _Unset(analysis, histories)
    for event in analysis.summary.events:
        if isinstance(event, Use):
            values, purpose = (event.value,), f"decides {event.purpose}"
        elif isinstance(event, Access) and event.kind != "read":
            values, purpose = event.values, f"is stored in {event.region.name}"  # type: ignore[assignment]
        else:
            continue
        fails = T.and_(event.guard, T.any_of(map(unset.of, values)))
        analysis.forbid(fails, "unset", f"a value that was never written {purpose}", event.location)


def forbid_unwritten(analysis: Analysis, history: History, location: Location | None) -> None:
    writes = analysis.writes(history.region)
    unit = min([history.buffer.element_size, *[write.size for write in writes]])
    byte = T.mul(nondeterministic("overapproximation", "an element", INT), const(INT, unit))
    within = T.and_(T.sle(ZERO, byte), T.slt(byte, history.region.size))
    rolled = analysis.tiles.covering(writes)
    fails = T.and_(within, analysis.writers.unwritten(rolled, byte))
    if not analysis.rules_out(fails):
        others = writes if len(writes) < _MIN_WRITES_OF_A_TILE * len(rolled) else rolled
        missed = analysis.writers.unwritten_in_steps(
            others, byte, lambda step, write: analysis.establishes(T.and_(within, step), write)
        )
        fails = T.and_(within, missed)
    analysis.forbid(fails, "unwritten", f"an element of {history.region.name} is not written", location)
