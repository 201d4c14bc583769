"""What it means when two threads touch the same bytes, one writes, and no barrier lies between them.

It is a race, unless both store the same value, or the value that is loaded is never used. Volatile and atomic accesses
do not race with each other; but the executor runs them in one order only, so where another could matter it gives up.
"""

from collections import defaultdict
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Op, Symbol, Term, postorder, rebuild
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.simt.groups import Position
from warpproof.simt.memory.history import Access, History
from warpproof.simt.memory.offsets import address, bytes_at, remainder_of
from warpproof.simt.memory.regions import Region
from warpproof.simt.recorder import Failure, Moment, Recorder
from warpproof.simt.uses import Clobbered, Origin, Uses

_SAME_RESULTS = "threads that compute a float alike, and store it to one place at one instruction, get the same bits"


class _Conflict(NamedTuple):
    """One thread's access, against those that others made at one instruction."""

    moment: Moment
    region: Region
    thread: int
    location: Location | None
    load: Origin | None
    writes: bool
    other_position: Position
    other_location: Location | None
    other_writes: bool
    kind: Failure
    both_volatile: bool
    is_copy: bool
    other_is_copy: bool


def _kind(a: Access, b: Access) -> Failure:
    names = a.request.atomic, b.request.atomic
    may_seed_a_loop = any(name.startswith("cas") for name in names) and (a.load or b.load) is not None
    return "unsupported" if all(names) or may_seed_a_loop else "race"


def _message(conflict: _Conflict, peers: set[int]) -> str:
    who = f"thread {min(peers)}'s" if len(peers) == 1 else "another thread's"
    does, did = ("write" if writes else "read" for writes in (conflict.writes, conflict.other_writes))
    line = f" at line {conflict.other_location.line}" if conflict.other_location else ""
    pair, name = f"no barrier orders this {does} and {who} {did}{line}", conflict.region.name
    if conflict.is_copy or conflict.other_is_copy:
        own = f"this asynchronous {does}" if conflict.is_copy else f"this {does}"
        other = f"{who} {'asynchronous ' * conflict.other_is_copy}{did}"
        pair = f"no wait and barrier order {own} and {other}{line}"
    if conflict.kind == "race":
        return f"a race on {name}: {pair}"
    accesses = "volatile accesses to" if conflict.both_volatile else "atomic operations on"
    return f"the order of {accesses} {name} may matter, and has no model: {pair}"


def _clobbered(load: Access, write: Access, when: Term) -> list[Clobbered]:
    span, step = load.span, write.span.size
    if step >= span.size:
        return [Clobbered(when, load.low, 8 * span.size)]
    pieces = {start: span.part(T.add(span.offset, address(start)), step) for start in range(0, span.size, step)}
    return [
        Clobbered(T.and_(when, write.span.overlaps(p)), load.low + 8 * start, 8 * step) for start, p in pieces.items()
    ]


class Races:
    def __init__(self, recorder: Recorder, uses: Uses, contended: frozenset[Position]) -> None:
        self.contended = set(contended)  # atomics that several threads apply to one place, in no fixed order
        self.fenced = False  # whether any thread has executed a fence
        self._recorder, self._uses = recorder, uses
        self._conflicts: dict[_Conflict, list[tuple[int, Term]]] = defaultdict(list)  # with whom, and when
        self._loads: dict[Failure, dict[Origin, dict[int, list[Clobbered]]]] = {"race": {}, "unsupported": {}}
        self._tied: dict[Term, Term] = {}

    def _with_results_tied(self, value: Term) -> Term:
        """As if each float operation whose result is left open gave the same every time."""
        for term in postorder([value], self._tied):
            if term.op is Op.VAR and term.param.kind in ("nan", "approximation", "fusion"):
                self._tied[term] = T.var(Symbol(term.param.name, term.param.kind), term.sort)
            else:
                self._tied[term] = rebuild(term, tuple([self._tied[arg] for arg in term.args]))
        return self._tied[value]

    def _differ(self, a: Access, b: Access) -> Term:
        """When two accesses that overlap are not stores of the same bytes."""
        narrow, wide = sorted((a, b), key=lambda each: each.span.size)
        x, y = narrow.stored, wide.stored
        if x is None or y is None:
            return TRUE
        if narrow.span.size < wide.span.size:
            y = bytes_at(y, remainder_of(narrow.span.offset, wide.span.size), narrow.span.size)
        if x is not y and a.position == b.position and self._with_results_tied(x) is self._with_results_tied(y):
            tracing.trust(_SAME_RESULTS)
            return FALSE
        return T.ne(x, y)

    def _note(self, region: Region, history: History, earlier: Access, later: Access) -> list[Term]:
        """Notes the conflicts of two accesses, as the load's if one is a load. Returns when each happens."""
        own, other = (earlier, later) if earlier.load is not None else (later, earlier)
        if own.stored is not None and own.stored is other.stored:
            return []
        pairs = list(history.unordered(own, other, own_is_later=own is later))
        if not pairs or (differ := self._differ(own, other)) is FALSE:
            return []
        kind, both_volatile = _kind(own, other), own.request.atomic == other.request.atomic == "volatile"
        moment = self._recorder.moment(after_undecided=kind != "race")
        whens, are_copies = [], [each.request.agents is not None for each in (own, other)]
        for thread, peer, relative in pairs:
            whens.append(when := T.and_(relative, differ))
            mine = thread, own.location, own.load, own.request.writes
            theirs = other.position, other.location, other.request.writes
            conflict = _Conflict(moment, region, *mine, *theirs, kind, both_volatile, *are_copies)
            present = T.and_(own.group.presence(thread), when)
            self._conflicts[conflict].append((peer, present))
            if own.load is not None:
                self._loads[kind].setdefault(own.load, defaultdict(list))[thread] += _clobbered(own, other, present)
        return whens

    def check(self, region: Region, access: Access) -> bool:
        """Compares an access with the earlier ones. True if both it and one that it may conflict with are volatile."""
        history, request, meets_volatile = region.history, access.request, False
        assert history is not None
        for earlier in history.conflicting(access):
            if request.sees_signals and earlier.request.atomic:
                continue
            if request.commutes and earlier.request.atomic == request.atomic:
                unmarked = access.position not in self.contended or earlier.position not in self.contended
                if unmarked and next(history.unordered(access, earlier, own_is_later=True), None) is not None:
                    self.contended |= {access.position, earlier.position}
                continue
            whens = self._note(region, history, earlier, access)
            meets_volatile |= bool(whens) and request.atomic == earlier.request.atomic == "volatile"
            is_certain = whens and whens[0] is TRUE and earlier.load is None and access.load is None
            if is_certain and len(access.group.paths) == 1:
                break  # the claim cannot be proved on any input that comes here, so more conflicts add nothing
        if request.is_bulk:
            self._check_proxy(region, history, access)
        return meets_volatile

    def _check_proxy(self, region: Region, history: History, access: Access) -> None:
        """Libraries copy over what has been written with no such fence, so that is left undecided."""
        kind: Failure = "unsupported" if access.request.writes else "race"
        for thread, earlier, when in history.unfenced(access, region.space):
            line = f" at line {earlier.location.line}" if earlier.location else ""
            message = f"no fence.proxy.async lies between a write to {region.name}{line} and this bulk copy"
            self._recorder.require(when, FALSE, kind, message, access.location, thread)

    def finish(self) -> None:
        """Makes the checks, now that it is known which loads are used."""
        racing, every = self._loads["race"], self._loads["unsupported"]
        for load, by_thread in racing.items() if every else ():
            for thread, clobbered in by_thread.items():
                every.setdefault(load, defaultdict(list))[thread] += clobbered
        used = {kind: self._uses.when_used(loads) for kind, loads in self._loads.items()}
        for conflict, with_peers in self._conflicts.items():
            when = T.any_of(dict.fromkeys(when for _, when in with_peers))
            if conflict.load is not None:
                when = T.and_(when, used[conflict.kind].get((conflict.load, conflict.thread), FALSE))
            # With no fence a volatile access orders nothing else, so the failures that follow it are real.
            moment = conflict.moment.last() if conflict.both_volatile and not self.fenced else conflict.moment
            message = _message(conflict, {peer for peer, _ in with_peers})
            self._recorder.forbid_at(moment, when, conflict.kind, message, conflict.location, conflict.thread)
