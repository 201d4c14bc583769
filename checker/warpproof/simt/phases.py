"""One barrier in memory: its counts on each path, and what makes its phases the same in every interleaving.

A phase is taken to end when all threads wait and its counts are zero. That is so in every interleaving, if:

1. whatever counts towards a phase comes after the end of the one before;
2. whatever holds a phase open, as `expect_tx` does, comes before one of its arrivals;
3. a wait for a phase comes after the end of the one before, and before something that the next one needs, since a wait
   sees only a parity.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.simt.groups import Group
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.paths import Path
from warpproof.simt.recorder import Failure, Recorder
from warpproof.simt.special import U32

ZERO, ONE = const(U32, 0), const(U32, 1)
TOO_MANY = "an mbarrier gets more arrivals than its count before any thread has waited for the phase"


class Ledger:
    """A number that depends on the input: the sum of what has been added on the paths that the input takes."""

    def __init__(self) -> None:
        self._amounts: dict[Path, Term] = {}

    def add(self, path: Path, amount: Term) -> None:
        self._amounts[path] = T.add(self._amounts.get(path, ZERO), amount)
        if self._amounts[path] is ZERO:
            del self._amounts[path]

    def on(self, path: Path) -> Term:
        return T.balanced(T.add, [T.ite(each.given(path), x, ZERO) for each, x in self._amounts.items()], ZERO)


class Rule(NamedTuple):
    """What it means if something may not have happened by the time a phase ends."""

    before_an_arrival: bool  # else before anything that the phase needs
    kind: Failure
    message: str


@dataclass(eq=False)
class _Deed:
    """What an agent did, while the phase that it did it in is open."""

    agent: int
    path: Path
    when: Term
    time: int
    rule: Rule | None  # None for what counts towards the phase
    location: Location | None


class _End(NamedTuple):
    path: Path
    time: int
    counted: list[tuple[int, int, Term]] | None  # who, at what time, and when; None where the barrier was initialised


class Phases:
    def __init__(self, ordering: Ordering, recorder: Recorder) -> None:
        self._ordering, self._recorder = ordering, recorder
        self.valid, self.number, self.expected, self.pending, self.bytes = (Ledger() for _ in range(5))
        # Channels: of the arrivals, of all that counts, and of all that counted in the phases that have ended.
        self.arrivals, self.counted, self.ended = (ordering.new_agent() for _ in range(3))
        self._deeds: list[_Deed] = []
        self._ends: list[_End] = []

    @property
    def ends(self) -> int:
        """How often a phase has been ended or the barrier reset, on any path."""
        return len(self._ends)

    def value(self, ledger: Ledger, path: Path) -> Term:
        return self._recorder.constant_on(path, ledger.on(path))

    def is_complete(self, path: Path) -> Term:
        counts = (self.pending, self.bytes)
        return self._recorder.constant_on(path, T.all_of(T.eq(ledger.on(path), ZERO) for ledger in counts))

    def is_valid(self, path: Path) -> Term:
        return self._recorder.constant_on(path, T.ne(self.valid.on(path), ZERO))

    def forbid(self, when: Term, kind: Failure, message: str, location: Location | None, thread: int) -> None:
        """This interleaving stays a real one, so a race that follows is the better thing to report."""
        self._recorder.forbid_at(self._recorder.moment().last(), when, kind, message, location, thread)

    def note(self, group: Group, location: Location | None, rule: Rule | None = None) -> None:
        self.note_agents({thread: (path, path.term) for thread, path in group.paths.items()}, location, rule)

    def note_agents(
        self, agents: dict[int, tuple[Path, Term]], location: Location | None, rule: Rule | None = None
    ) -> None:
        time = self._ordering.time
        self._deeds += [_Deed(agent, path, when, time, rule, location) for agent, (path, when) in agents.items()]

    def _ends_ago(self, path: Path, ago: int) -> Iterator[tuple[_End, Term]]:
        """Each end that may be the last, for 0, or the one before it, for 1; and when it is."""
        later = [TRUE, FALSE]  # when none has come since, and when one has
        for end in reversed(self._ends):
            here = end.path.given(path)
            if end.counted is not None and (when := T.and_(here, later[ago])) is not FALSE:
                yield end, when
            passed = FALSE if end.counted is None else later[0]
            later = [T.and_(later[0], T.not_(here)), T.ite(here, passed, later[1])]
            if later[0] is FALSE and later[ago] is FALSE:
                return

    def follows_end(self, thread: int, path: Path, ago: int) -> Term:
        """When a thread cannot be here before the last phase has ended, or for 1 the one before it."""
        precedes, facts = self._ordering.precedes, []
        for end, when in self._ends_ago(path, ago):
            heard = precedes(self.ended, end.time, thread)
            if not path.implies(heard):
                parts = (T.implies(there, precedes(agent, time, thread)) for agent, time, there in end.counted or ())
                facts.append(T.implies(when, T.or_(heard, T.all_of(parts))))
        return T.all_of(facts)

    def _settle(self, path: Path, ends: Term) -> list[tuple[int, int, Term]]:
        """Checks and forgets the deeds of the phase that is open on this path, and may end when `ends` holds."""
        counted, kept = [], []
        for deed in self._deeds:
            if path.given(deed.path) is not FALSE:
                if deed.rule is None:
                    counted.append((deed.agent, deed.time, deed.when))
                elif ends is not FALSE:
                    channel = self.arrivals if deed.rule.before_an_arrival else self.counted
                    in_time = self._ordering.precedes(deed.agent, deed.time, channel)
                    if not (deed.path.implies(in_time) or path.implies(in_time)):
                        late = T.all_of([deed.when, path.term, ends, T.not_(in_time)])
                        self.forbid(late, deed.rule.kind, deed.rule.message, deed.location, deed.agent)
                deed.when = T.and_(deed.when, T.not_(path.term))
            if not path.contains(deed.path):
                kept.append(deed)
        self._deeds = kept
        return counted

    def end_phase(self, path: Path) -> None:
        """It is complete on this path."""
        self._ends.append(_End(path, self._ordering.time, self._settle(path, TRUE)))
        self._ordering.tell({self.counted: path.term}, {self.ended: TRUE})
        self.number.add(path, ONE)
        self.pending.add(path, T.smax(self.value(self.expected, path), ONE))  # with none, it never ends

    def retire(self, path: Path, location: Location | None, thread: int) -> None:
        """No thread will wait for the open phase, which may yet have ended."""
        pending = self.value(self.pending, path)
        self.forbid(T.and_(path.term, T.slt(pending, ZERO)), "barrier", TOO_MANY, location, thread)
        self._settle(path, T.eq(pending, ZERO))

    def reset(self, path: Path, count: Term | None, location: Location | None, thread: int) -> None:
        """With no count, it is no longer a barrier."""
        self.retire(path, location, thread)
        self._ends.append(_End(path, self._ordering.time, None))
        start = {self.valid: ONE, self.expected: count, self.pending: count} if count is not None else {}
        for ledger in (self.valid, self.number, self.expected, self.pending, self.bytes):
            ledger.add(path, T.sub(start.get(ledger, ZERO), self.value(ledger, path)))
