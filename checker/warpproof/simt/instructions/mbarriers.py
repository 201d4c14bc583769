"""Barriers in shared memory, which count arrivals and bytes. `phases` says why one interleaving stands for all."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from gpuspec.terms import BOOL, FALSE, TRUE, Op, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Unsupported
from warpproof.core.results import Location
from warpproof.simt import program as ir
from warpproof.simt.accesses import Landing
from warpproof.simt.groups import Group, PerThread, at, per_thread
from warpproof.simt.instructions.copies import Copies
from warpproof.simt.instructions.transfers import Transfers
from warpproof.simt.memory.contents import Span, exact_span
from warpproof.simt.memory.history import Request
from warpproof.simt.memory.offsets import address
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.memory.regions import Region
from warpproof.simt.operands import Operands, write
from warpproof.simt.paths import Path
from warpproof.simt.phases import ONE, TOO_MANY, ZERO, Phases, Rule
from warpproof.simt.polling import Polling
from warpproof.simt.recorder import Failure, Recorder
from warpproof.simt.scheduler import Blocked, Scheduler
from warpproof.simt.special import U32
from warpproof.simt.states import State

_SIZE = 8
_MAX_COUNT = (1 << 20) - 1
_USE = Request("shared", _SIZE, False)  # uses do not conflict with each other, but with whatever writes there
_UNSET = "an mbarrier is used that is not initialised"
_EARLY = "this may come before the mbarrier's last phase has ended, and count towards that"
_HOLDS_OPEN = Rule(True, "barrier", "the mbarrier's phase may end before this, as it precedes none of the arrivals")
_MUST_NOT_END = Rule(True, "undefined", "an arrival with .noComplete may end the mbarrier's phase")
_OVERTAKEN = Rule(False, "barrier", "the mbarrier's next phase may end before this wait, which then waits for another")
_MISSED = Rule(False, "unsupported", "whether this test of an mbarrier succeeds rests on other tests, and has no model")


class _Use(NamedTuple):
    phases: Phases
    landing: Landing

    @property
    def group(self) -> Group:
        return self.landing.group


class _Waiter(NamedTuple):
    state: State
    instruction: ir.TestPhase
    phases: Phases
    landing: Landing
    spins: bool  # whether the threads try until they succeed
    ends: int = 0  # `phases.ends` when they began to wait


class MemoryBarriers:
    def __init__(
        self,
        operands: Operands,
        ordering: Ordering,
        recorder: Recorder,
        scheduler: Scheduler,
        transfers: Transfers,
        copies: Copies,
        polling: Polling,
        diverge: Callable[[Group], None],
    ) -> None:
        self._operands, self._ordering, self._recorder, self._scheduler = operands, ordering, recorder, scheduler
        self._transfers, self._copies, self._polling, self._diverge = transfers, copies, polling, diverge
        self._barriers: dict[Region, dict[int, Phases]] = {}
        self._origins: dict[Phases, tuple[Path, Location | None, int]] = {}  # of the first initialisation
        self._tokens: dict[Term, tuple[Phases, Term]] = {}  # what an arrival gave: its barrier and phase

    @cached_property
    def _unlike_any_data(self) -> Term:
        return nondeterministic("overapproximation", "the bits of an mbarrier", U32)

    def _require_count(self, state: State, group: Group, counts: PerThread, least: int) -> None:
        fits = group.map(lambda x: T.and_(T.ule(const(U32, least), x), T.ule(x, const(U32, _MAX_COUNT))), counts)
        message = f"an mbarrier is given a count that is not from {least} to {_MAX_COUNT:,}"
        self._recorder.require_each(group, fits, "undefined", message, state.location)

    def _plain_access(self, region: Region, span: Span, group: Group, writes: bool, location: Location | None) -> None:
        """A store over a barrier ends it, as `mbarrier.inval` would."""
        for offset, phases in self._barriers[region].items():
            if (overlaps := span.overlaps(exact_span(offset, _SIZE))) is FALSE:
                continue
            is_valid = phases.is_valid(path := self._recorder.any_path(group))
            if writes and overlaps is TRUE and is_valid is not FALSE:
                phases.reset(path, None, location, group.first)
            else:
                message = "an ordinary access may touch an mbarrier, which has no model"
                when = T.all_of([path.term, overlaps, is_valid])
                self._recorder.require(when, FALSE, "unsupported", message, location, group.first)

    def initialise(self, instruction: ir.InitialiseBarrier, state: State) -> None:
        self._ordering.follows_progress = True
        counts = None if instruction.count is None else self._operands.read(instruction.count, state)
        if counts is not None:
            self._require_count(state, state.group, counts, 1)
        request = _USE._replace(writes=True)
        for landing in self._transfers.landings(state, request, instruction.address):
            _, _, region, span = landing
            if span.offset.value is None:
                raise Unsupported("the input decides where an mbarrier is initialised, and that has no model")
            region.watcher = partial(self._plain_access, region)
            phases = self._barriers.setdefault(region, {}).setdefault(span.low, Phases(self._ordering, self._recorder))
            for count, group in landing.group.by_value(ZERO if counts is None else counts):
                path = self._recorder.any_path(group)
                # Threads that give the same count may do so together, as they may store equal values.
                stored = T.concat(self._unlike_any_data, count)
                self._transfers.note_access(state, request, landing._replace(group=group), stored)
                opaque = nondeterministic("overapproximation", "the bits of an mbarrier", bits(8 * _SIZE))
                region.contents.write(span, Group({group.first: path}), opaque)
                phases.reset(path, None if counts is None else count, state.location, group.first)
                self._origins.setdefault(phases, (path, state.location, group.first))

    def _uses(self, state: State, place: ir.Address) -> Iterator[_Use]:
        for landing in self._transfers.landings(state, _USE, place):
            rest: Group | None = landing.group
            self._transfers.note_access(state, _USE, landing)
            for offset, phases in self._barriers.get(landing.region, {}).items():
                if rest is None or not landing.span.may_overlap(exact_span(offset, _SIZE)):
                    continue
                group, rest = rest.branch(T.eq(landing.span.offset, address(offset)))
                if group is not None:
                    holds = phases.is_valid(self._recorder.any_path(group))
                    self._recorder.require_each(group, holds, "unset", _UNSET, state.location)
                    yield _Use(phases, landing._replace(group=group))
            if rest is not None:
                self._recorder.dead_end(rest, "unset", _UNSET, state.location)

    def _count(self, state: State, use: _Use) -> None:
        """The threads do something that counts towards the open phase."""
        for thread, path in use.group.paths.items():
            early = T.and_(path.term, T.not_(use.phases.follows_end(thread, path, 0)))
            use.phases.forbid(early, "barrier", _EARLY, state.location, thread)
        use.phases.note(use.group, state.location)

    def _arrive(self, phases: Phases, group: Group, counts: PerThread) -> None:
        threads = {thread: path.term for thread, path in group.paths.items()}
        self._ordering.tell(threads, {phases.arrivals: TRUE, phases.counted: TRUE}, orders_memory=False)
        for thread, path in group.paths.items():
            phases.pending.add(path, T.neg(at(counts, thread)))

    def expect_bytes(self, instruction: ir.ExpectBytes, state: State) -> None:
        sizes = self._operands.read(instruction.size, state)
        self._require_count(state, state.group, sizes, 0)
        for use in self._uses(state, instruction.address):
            self._count(state, use)
            use.phases.note(use.group, state.location, _HOLDS_OPEN)
            for thread, path in use.group.paths.items():
                use.phases.bytes.add(path, at(sizes, thread))

    def complete_bytes(self, instruction: ir.CompleteBytes, state: State) -> None:
        sizes = self._operands.read(instruction.size, state)
        self._require_count(state, state.group, sizes, 0)
        for use in self._uses(state, instruction.address):
            self._count(state, use)
            self._deliver(use, sizes)

    def _deliver(self, use: _Use, sizes: PerThread) -> None:
        """A phase need not wait for no bytes."""
        needed = {t: T.and_(path.term, T.ne(at(sizes, t), ZERO)) for t, path in use.group.paths.items()}
        self._ordering.tell(needed, {use.phases.counted: TRUE}, orders_memory=False)
        for thread, path in use.group.paths.items():
            use.phases.bytes.add(path, T.neg(at(sizes, thread)))

    def arrive(self, instruction: ir.ArriveOnBarrier, state: State) -> None:
        counts, tokens = self._operands.read(instruction.count, state), dict[int, Term]()
        self._require_count(state, state.group, counts, 1)
        for use in self._uses(state, instruction.address):
            phases, group = use.phases, use.group
            self._count(state, use)
            self._arrive(phases, group, counts)
            self._ordering.release(group, phases.counted, relaxed=instruction.relaxed)
            if instruction.must_not_complete:
                phases.note(group, state.location, _MUST_NOT_END)
            number = phases.value(phases.number, self._recorder.any_path(group)) if instruction.destination else ZERO
            for thread, path in group.paths.items():
                if instruction.drops:
                    phases.expected.add(path, T.neg(at(counts, thread)))
                if instruction.destination:
                    token = nondeterministic("overapproximation", "the state of an mbarrier", bits(8 * _SIZE))
                    self._tokens[token] = phases, number
                    tokens[thread] = T.ite(path.term, token, tokens.get(thread, token))
        if instruction.destination:
            failed = const(bits(8 * _SIZE), 0)
            write(instruction.destination, state, {thread: tokens.get(thread, failed) for thread in state.group.paths})

    def _use_later(self, state: State, use: _Use) -> dict[int, int]:
        """An agent for each thread, which touches the barrier at some time before the phase ends."""
        agents = {thread: self._ordering.new_agent() for thread in use.group.paths}
        self._transfers.note_access(state, _USE._replace(agents=agents), use.landing)
        use.phases.note_agents({agents[t]: (path, path.term) for t, path in use.group.paths.items()}, state.location)
        return agents

    def track_copies(self, instruction: ir.ArriveAfterCopies, state: State) -> None:
        for use in self._uses(state, instruction.address):
            self._count(state, use)
            agents = self._use_later(state, use)
            if instruction.counts:
                self._arrive(use.phases, use.group, ONE)
            else:
                use.phases.note(use.group, state.location, _HOLDS_OPEN)
            arriving = {agents[thread]: path.term for thread, path in use.group.paths.items()}
            self._ordering.tell(self._copies.started(use.group) | arriving, {use.phases.counted: TRUE})

    def copy_in_bulk(self, copy: ir.BulkCopy, state: State) -> None:
        if copy.barrier is None:
            self._copies.start_in_bulk(copy, state)
            return
        sizes = self._operands.read(copy.size, state)
        for use in self._uses(state, copy.barrier):
            self._count(state, use)
            agents = self._use_later(state, use)
            self._copies.move_in_bulk(copy, State(use.group, state.frame), agents, agents)
            self._deliver(use, sizes)
            self._ordering.tell(dict.fromkeys(agents.values(), TRUE), {use.phases.counted: TRUE})

    def _phase_of(self, token: Term, phases: Phases) -> Term:
        if token.op is Op.ITE:
            return T.ite(token.args[0], *[self._phase_of(arm, phases) for arm in token.args[1:]])
        owner, number = self._tokens.get(token, (None, ZERO))
        return number if owner is phases else const(U32, -2)

    def _is_open(self, waiter: _Waiter) -> PerThread:
        """Whether each thread asks about the phase that is open, and not the one before."""
        state, test, phases, *_ = waiter
        given, whens = self._operands.read(test.phase, state), {}
        number = phases.value(phases.number, anyone := self._recorder.any_path(state.group))
        for thread, path in state.group.paths.items():
            named = at(given, thread)
            if (known := self._recorder.known(named)).low == known.high:
                named = const(named.sort, known.low)
            if test.by_parity:
                message = "an mbarrier's parity is neither 0 nor 1"
                self._recorder.require(path.term, T.ule(named, ONE), "undefined", message, state.location, thread)
            else:
                named = self._phase_of(named, phases)
                message = "an mbarrier is tested with a state that is not known to be of one of its last two phases"
                is_recent = T.ule(T.sub(number, named), ONE)
                self._recorder.require(path.term, is_recent, "unsupported", message, state.location, thread)
            whens[thread] = self._recorder.constant_on(anyone, T.eq(T.extract(named, 0, 1), T.extract(number, 0, 1)))
        return per_thread(whens)

    def test(self, instruction: ir.TestPhase, state: State) -> bool:
        if self._scheduler.rejoins(state):
            return True
        # A loop that is still running only on paper would end phases that no other thread then can.
        if self._recorder.constant_on((path := self._recorder.any_path(state.group)).root, path.term) is FALSE:
            self._recorder.discard(state.group)
            return True
        self._diverge(state.group)
        fixed = [instruction.phase, *instruction.address.operands]
        retries = self._polling.retries(state, instruction.destination, FALSE, fixed)
        spins = retries is not None and set(retries.values()) == {TRUE}
        for use in list(self._uses(state, instruction.address)):
            self._try(_Waiter(state.fork(use.group), instruction, use.phases, use.landing, spins))
        return True

    def _try(self, waiter: _Waiter) -> None:
        waiting, passing = waiter.state.group.branch(self._is_open(waiter))
        if passing is not None:
            self._pass(waiter._replace(state=waiter.state.fork(passing)))
        if waiting is not None:
            self._block(waiter._replace(state=waiter.state.fork(waiting)))

    def _block(self, waiter: _Waiter) -> None:
        waiter = waiter._replace(ends=waiter.phases.ends)
        blocked = Blocked(
            state=waiter.state,
            may_go_on=partial(self._may_go_on, waiter),
            go_on=partial(self._go_on, waiter),
            give_up=partial(self._give_up if waiter.spins else self._fail_test, waiter),
            must_wait=waiter.spins,
        )
        self._scheduler.block(blocked)

    def _pass(self, waiter: _Waiter) -> None:
        """The phase has ended here. A single try may still come too early to see that."""
        (state, test, phases, landing, spins, _), results = waiter, {}
        for thread, path in state.group.paths.items():
            message = "this wait may come a phase too early, and then passes at once, as it sees only a parity"
            early = T.and_(path.term, T.not_(phases.follows_end(thread, path, 1)))
            phases.forbid(early, "barrier", message, state.location, thread)
            results[thread] = TRUE if spins else phases.follows_end(thread, path, 0)
            if results[thread] is not TRUE:
                in_time = nondeterministic("unspecified", "whether a test of an mbarrier finds its phase ended", BOOL)
                results[thread] = T.or_(results[thread], in_time)
        phases.note(state.group, state.location, _OVERTAKEN)
        succeeding = {thread: T.and_(path.term, results[thread]) for thread, path in state.group.paths.items()}
        self._ordering.acquire(phases.ended, succeeding, relaxed=test.relaxed)
        self._transfers.note_access(state, _USE, landing._replace(group=state.group))
        write(test.destination, state, per_thread(results))
        self._scheduler.go(state, state.frame.counter + 1)

    def _may_go_on(self, waiter: _Waiter) -> Term:
        if waiter.phases.ends != waiter.ends:
            return TRUE
        complete = waiter.phases.is_complete(path := self._recorder.any_path(waiter.state.group))
        return complete if complete is TRUE else T.and_(path.term, complete)

    def _go_on(self, waiter: _Waiter) -> None:
        """Ends the phase on as many inputs as it can, and tests again."""
        phases, path = waiter.phases, self._recorder.any_path(waiter.state.group)
        if phases.ends == waiter.ends:
            while path.depth and phases.is_complete(path.parent) is TRUE:
                path = path.parent
            phases.end_phase(path)
        self._try(waiter)

    def _fail_test(self, waiter: _Waiter, others_may_move: Term) -> None:
        """The phase cannot end before these threads go on."""
        state, test, phases, *_ = waiter
        for thread, path in state.group.paths.items():
            early = T.and_(path.term, T.not_(phases.follows_end(thread, path, 0)))
            phases.forbid(early, _MISSED.kind, _MISSED.message, state.location, thread)
        phases.note(state.group, state.location, _MISSED)
        write(test.destination, state, FALSE)
        self._scheduler.go(state, state.frame.counter + 1)

    def _give_up(self, waiter: _Waiter, others_may_move: Term) -> None:
        """Goes on with the inputs on which the phase is complete. If there are none, the rest fail."""
        state, phases = waiter.state, waiter.phases
        thread, path = state.group.first, self._recorder.any_path(state.group)
        complete = phases.is_complete(path)
        (passing, waiting), ended = state.group.branch(complete), path.branch(complete)[0]
        if passing is not None and ended is not None:
            phases.end_phase(ended)
            self._pass(waiter._replace(state=state.fork(passing)))
            if waiting is not None:
                self._block(waiter._replace(state=state.fork(waiting)))
            return
        pending, missing = phases.value(phases.pending, path), phases.value(phases.bytes, path)
        never = "an mbarrier's phase can never end:"
        lacks = "arrivals" if pending.value is None else f"{pending.value} arrival{'s' * (pending.value != 1)}"
        reasons: list[tuple[Term, Failure, str]] = [
            (T.slt(pending, ZERO), "barrier", TOO_MANY),
            (others_may_move, "unsupported", "the input decides who waits for whom"),
            (T.slt(ZERO, pending), "barrier", f"{never} it lacks {lacks}"),
            (T.slt(ZERO, missing), "barrier", f"{never} it expects more bytes than are copied"),
            (
                T.slt(missing, ZERO),
                "race",
                "an mbarrier expects fewer bytes than are copied, and may not wait for them",
            ),
        ]
        for when, kind, message in reasons:
            self._recorder.require(T.and_(path.term, when), FALSE, kind, message, state.location, thread)
        self._recorder.dead_end(state.group, "unsupported", f"{never} no thread can go on", state.location)

    def finish(self) -> None:
        for phases, (path, location, thread) in self._origins.items():
            phases.retire(path.root, location, thread)
