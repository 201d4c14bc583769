"""Atomic loads that may see atomic writes which no barrier orders before them: flags and counters.

Such a load waits until no other thread can move, and then may give any value that the place has had since the last
write that it has heard of. It acquires from the write that it sees. A write that comes still later, and is not ordered
after the load, is left to `races`, which gives up.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Term, bits, const, substitute
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.simt import program as ir
from warpproof.simt.accesses import Landing
from warpproof.simt.groups import Group, at, per_thread
from warpproof.simt.instructions.transfers import Transfers
from warpproof.simt.memory.contents import CELL
from warpproof.simt.memory.history import Request
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.memory.signals import Signals, SignalsNeeded, Window
from warpproof.simt.operands import write
from warpproof.simt.origins import assign
from warpproof.simt.polling import Polling
from warpproof.simt.recorder import Recorder
from warpproof.simt.scheduler import Blocked, Scheduler
from warpproof.simt.states import State


class _Reader(NamedTuple):
    state: State
    instruction: ir.Load
    landing: Landing
    value: Term  # stands for what is loaded
    retries: dict[int, Term] | None  # in a loop that waits: when each thread tries again

    def tries_again(self, thread: int, value: Term) -> Term:
        return FALSE if self.retries is None else substitute([self.retries[thread]], {self.value: value})[0]


class Flags:
    def __init__(
        self,
        ordering: Ordering,
        signals: Signals,
        recorder: Recorder,
        scheduler: Scheduler,
        transfers: Transfers,
        polling: Polling,
        diverge: Callable[[Group], None],
    ) -> None:
        self._ordering, self._signals, self._recorder, self._scheduler = ordering, signals, recorder, scheduler
        self._transfers, self._polling, self._diverge = transfers, polling, diverge

    def load(self, instruction: ir.Load, state: State) -> bool:
        size = instruction.element_size
        if instruction.order == "weak" or len(instruction.destinations) > 1 or size > CELL:
            self._transfers.load(instruction, state)
            return False
        if self._scheduler.rejoins(state):
            return True
        landings = list(self._transfers.landings(state, self._request(instruction), instruction.address))
        if not landings or not all(self._signals.can_follow(each.region, each.span) for each in landings):
            self._transfers.load(instruction, state)
            return False
        value = nondeterministic("unspecified", "a flag", bits(8 * size))
        retries = self._polling.retries(state, instruction.destinations[0], value, instruction.address.operands)
        if retries is not None and all(when.value is not None for when in retries.values()):
            retries = None
        # A volatile load outside such a loop is most often in code that lacks a barrier, and is judged as that.
        if retries is None and instruction.order == "volatile":
            self._transfers.load(instruction, state)
            return False
        if not self._signals.are_recorded:
            raise SignalsNeeded
        self._ordering.follows_progress = True
        if retries is not None:
            self._diverge(state.group)
        for landing in landings:
            reader = _Reader(state.fork(landing.group), instruction, landing, value, retries)
            blocked = Blocked(
                state=reader.state,
                may_go_on=partial(self._may_go_on, reader),
                go_on=partial(self._read, reader),
                give_up=partial(self._give_up, reader),
                must_wait=retries is not None,
            )
            self._scheduler.block(blocked)
        return True

    @staticmethod
    def _request(instruction: ir.Load) -> Request:
        atomic = "volatile" if instruction.order == "volatile" else "ordered"
        return Request(instruction.address.space, instruction.element_size, False, atomic)

    def _stuck(self, reader: _Reader) -> dict[int, Term]:
        """When each thread would try again after seeing the latest value."""
        group, (_, _, region, span) = reader.state.group, reader.landing
        latest = region.contents.read(span, group)
        return {
            thread: self._recorder.constant_on(path, reader.tries_again(thread, at(latest, thread)))
            for thread, path in group.paths.items()
        }

    def _may_go_on(self, reader: _Reader) -> Term:
        if reader.retries is None:
            return FALSE
        stuck, paths = self._stuck(reader), reader.state.group.paths
        return TRUE if FALSE in stuck.values() else T.any_of(T.and_(paths[t].term, T.not_(stuck[t])) for t in paths)

    def _give_up(self, reader: _Reader, others_may_move: Term) -> None:
        state, region, stuck = reader.state, reader.landing.region, self._stuck(reader)
        message = f"a loop may wait for ever for a value of {region.name}"
        # Another block, or the host, may set what is not in shared memory.
        in_doubt = others_may_move if region.space == "shared" else TRUE
        for thread, path in state.group.paths.items():
            when = T.and_(path.term, stuck[thread])
            self._recorder.require(T.and_(when, in_doubt), FALSE, "unsupported", message, state.location, thread)
            self._recorder.require(when, FALSE, "barrier", message, state.location, thread)
        dead, rest = state.group.branch(per_thread({t: TRUE if when is TRUE else FALSE for t, when in stuck.items()}))
        if dead is not None:
            self._recorder.dead_end(dead, "unsupported", message, state.location)
        if rest is not None:
            self._deliver(reader._replace(state=state.fork(rest)))

    def _read(self, reader: _Reader) -> None:
        state, stuck = reader.state, self._stuck(reader)
        ready, rest = state.group.branch(per_thread({t: TRUE if when is FALSE else FALSE for t, when in stuck.items()}))
        if rest is not None:
            self._scheduler.go(state.fork(rest), state.frame.counter)
        if ready is not None:
            self._deliver(reader._replace(state=state.fork(ready)))

    def _pick(self, reader: _Reader, thread: int, latest: Term, window: Window) -> tuple[Term, list[Term]]:
        """The value that a thread gets, and for each write when that is its value."""
        unheard = window.unheard
        options = [(place, signal.before) for place, signal in enumerate(unheard)]
        exits = [(place, old, T.not_(reader.tries_again(thread, old))) for place, old in options]
        exits = [each for each in exits if each[2] is not FALSE]
        if not exits:
            return latest, [FALSE] * (len(unheard) - 1) + [TRUE] * bool(unheard)
        is_exact = window.is_exact and (window.is_chain or exits[-1][0] == 0)
        sort = bits(len(unheard).bit_length())
        behind = nondeterministic(
            "unspecified" if is_exact else "overapproximation", "how many writes an atomic load misses", sort
        )
        value, sees, is_latest = latest, [FALSE] * (len(unheard) + 1), TRUE
        for place, old, leaves in exits:
            sees[place] = T.and_(T.eq(behind, const(sort, len(unheard) - place)), leaves)
            value, is_latest = T.ite(sees[place], old, value), T.and_(is_latest, T.not_(sees[place]))
        return value, [*sees[1:-1], is_latest]

    def _deliver(self, reader: _Reader) -> None:
        state, instruction, group = reader.state, reader.instruction, reader.state.group
        landing = reader.landing._replace(group=group)
        place = self._signals.place(landing.region, landing.span)
        windows = {thread: place.window(thread, path) for thread, path in group.paths.items()}
        if None in windows.values():
            self._transfers.load(instruction, state)
            self._scheduler.go(state, state.frame.counter + 1)
            return
        self._transfers.note_access(state, self._request(instruction)._replace(sees_signals=True), landing)
        latest, values = landing.region.contents.read(landing.span, group), {}
        seen: dict[int, dict[int, Term]] = {}  # by channel
        was_open = place.was_read_in_doubt
        for thread, window in windows.items():
            assert window is not None
            window = window._replace(is_exact=window.is_exact and not was_open and not self._signals.fenced)
            values[thread], sees = self._pick(reader, thread, at(latest, thread), window)
            place.was_read_in_doubt |= values[thread] is not at(latest, thread)
            for channel, when in window.acquired(sees):
                seen.setdefault(channel, {})[thread] = T.and_(group.presence(thread), when)
        for channel, threads in seen.items():
            self._ordering.acquire(channel, threads, relaxed=instruction.order not in ("acquire", "acq_rel"))
        write(instruction.destinations[0], state, group.map(self._transfers.seen_by_others, per_thread(values)))
        assign(instruction.destinations[0], state, None)
        self._scheduler.go(state, state.frame.counter + 1)
