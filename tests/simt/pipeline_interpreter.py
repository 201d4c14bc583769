"""The interpreter, with asynchronous copies, mbarriers, arrivals that do not wait, and flags.

It does what the manual says, step by step: a copy is one more thread, which may finish at any time, and an mbarrier
is a counter that flips its phase at zero.
"""

from dataclasses import dataclass
from typing import NamedTuple

from simt import language as source
from simt.interpreter import NOTHING, Fault, Thread, Value, World, latest
from simt.language import BULK_WORDS, REGISTERS, Register

MAX_COPIES = 8  # by one thread


class Counter(NamedTuple):
    expected: int
    pending: int
    heard: tuple  # the clock of what the open phase has been given
    told: tuple  # that of the phases that have ended
    phase: int = 0
    bytes: int = 0
    was_seen: bool = True  # whether a test has seen the last phase end


@dataclass(frozen=True)
class Landed:
    """What a copy does to an mbarrier, once it and those it comes after are complete."""

    barrier: int
    arrivals: int
    bytes: int
    after: tuple = ()


class PipelineWorld(World):
    def __init__(self, program, given, doubts, on_assert):
        super().__init__(program, given, doubts, on_assert)
        self.start = (0,) * program.threads * (1 + MAX_COPIES)
        self.threads = [
            each._replace(clock=self.start, released=self.start, observed=self.start) for each in self.threads
        ]
        self.threads += [self.threads[0]._replace(todo=())] * (program.threads * MAX_COPIES)
        self.started = [0] * program.threads
        self.groups = [((),)] * program.threads  # of each thread's copies; the last is still open
        self.counters, self.gone_on = {}, {}
        self.bulk = NOTHING
        self.phases = [{}]  # shared by all interleavings: the phase that each step has met

    def key(self):
        own = [frozenset(table.items()) for table in (self.counters, self.gone_on)]
        return (*super().key(), *own, *self.groups)

    def block_of(self, t):
        return range(self.program.threads)

    def _cell(self, t, array, index):
        return super()._cell(t, array, index)._replace(block=0)

    def _spawn(self, t, todo):
        copy = self.program.threads + t * MAX_COPIES + self.started[t]
        self.started[t] += 1
        self.threads[copy] = Thread(tuple(todo), (Value(0),) * REGISTERS, self.threads[t].clock, self.start, self.start)
        return copy

    def _words(self, t, copy, count):
        target, origin = self.use(t, copy.index), self.use(t, copy.source_index)
        for word in range(count):
            yield source.Load(Register(0), copy.source, origin + word)
            yield source.Store(copy.array, target + word, Register(0))

    def _only(self, copies):
        """Who waits for a copy hears of it, and not of what its thread did before."""
        return tuple(self.threads[u].clock[u] if u in copies else 0 for u in range(len(self.start)))

    def _counter(self, t, number, statement):
        self._note(t, ("mbarrier", number), "atomic", True)
        if number not in self.counters:
            raise Fault("unset")
        counter = self.counters[number]
        if self.phases[0].setdefault((t, statement), counter.phase) != counter.phase and not isinstance(
            statement, source.TryWait
        ):
            self.doubts.add("the order decides which phase a step meets")
        return counter

    def _count(self, t, statement, arrivals=0, bytes=0, clock=None):
        counter = self._counter(t, statement.barrier, statement)
        if not counter.was_seen and arrivals > 0:
            raise Fault("barrier")
        if not counter.was_seen:
            self.doubts.add("a phase is used before the last has been waited for")
        heard = latest(counter.heard, clock or self.start)
        counter = counter._replace(pending=counter.pending - arrivals, bytes=counter.bytes + bytes, heard=heard)
        if counter.pending < 0:
            raise Fault("barrier")
        if counter.pending == counter.bytes == 0:
            counter = Counter(counter.expected, counter.expected, heard, heard, counter.phase + 1, 0, False)
        self.counters[statement.barrier] = counter

    def _has_ended(self, test):
        return test.barrier not in self.counters or self.counters[test.barrier].phase % 2 != test.parity

    def _test(self, t, test):
        counter = self._counter(t, test.barrier, test)
        if has_ended := self._has_ended(test):
            self.counters[test.barrier] = counter._replace(was_seen=True)
            self._update(t, clock=latest(self.threads[t].clock, counter.told))
        return has_ended

    def is_contended(self, statement, every_access):
        steps = (Landed, source.Arrive, source.Expect, source.Track, source.Wait, source.TryWait)
        flags = (source.Poll, source.Peek, source.Signal)
        return isinstance(statement, steps + flags) or super().is_contended(statement, every_access)

    def is_enabled(self, t):
        match statement := self.next_statement(t):
            case source.Wait():
                return self._has_ended(statement)
            case source.Poll(array, index, least):
                return self.memory.get(self._cell(t, array, index), least) >= least
        return True

    def step(self, t):
        thread = self.threads[t]
        match statement := self.next_statement(t):
            case source.Copy():
                *groups, last = self.groups[t]
                self.groups[t] = (*groups, (*last, self._spawn(t, self._words(t, statement, 1))))
            case source.Commit():
                self.groups[t] += ((),)
            case source.WaitGroup(pending):
                self._finish(copies := sum(self.groups[t][: -1 - pending], ()))
                self._update(t, clock=latest(thread.clock, self._only(copies)))
            case source.BulkCopy(barrier=barrier):
                self.bulk |= {
                    self._spawn(t, [*self._words(t, statement, BULK_WORDS), Landed(barrier, 0, -4 * BULK_WORDS)])
                }
            case source.Track(barrier, counts):
                self._count(t, statement, arrivals=0 if counts else -1)
                self._spawn(t, [Landed(barrier, 1, 0, sum(self.groups[t], ()))])
            case Landed(_, arrivals, count, after):
                self._finish(after)
                self._note(t, ("mbarrier", statement.barrier), "atomic", True)
                self._count(t, statement, arrivals, count, self._only({t, *after}))
            case source.InitBarrier(barrier, count):
                self._note(t, ("mbarrier", barrier), "store", False, count)
                self.counters[barrier] = Counter(count, count, self.start, self.start)
            case source.Expect(_, count):
                self._count(t, statement, bytes=count)
            case source.Arrive(_, count, relaxed):
                self._count(t, statement, 1, count, thread.released if relaxed else thread.clock)
            case source.Wait():
                self._test(t, statement)
            case source.TryWait(target):
                self._set(t, target, Value(int(self._test(t, statement))))
            case source.Poll(array, index, _, acquires) | source.Peek(_, array, index, acquires):
                cell = self._cell(t, array, index)
                access, value = self._note(t, cell, "load", True), self._read(t, cell, True)
                self._set(
                    t,
                    target := getattr(statement, "target", Register(REGISTERS - 1)),
                    value._replace(origins=value.origins | {(t, access.time)}),
                )
                self.use(t, target)
                if acquires:
                    self._update(t, clock=latest(self.threads[t].clock, self.messages.get(cell, self.start)))
            case source.Signal(array, index, value, releases, adds):
                cell, told = self._cell(t, array, index), thread.clock if releases else thread.released
                self._note(t, cell, "atomic", True)
                self.memory[cell] = value + (self.memory.get(cell, 0) if adds else 0)
                self.messages[cell] = latest(told, self.messages.get(cell, told) if adds else told)
            case _:
                return super().step(t)
        return self._advance(t)

    def _finish(self, copies):
        """Their accesses are plain, so the moment does not matter."""
        for copy in copies:
            while self.threads[copy].todo:
                self.step(copy)

    def arrive(self, warp):
        lanes = self._living(warp)
        statement = self.next_statement(lanes[0])
        key = (self.block_of(warp.start), self.use(lanes[0], statement.number))
        gone = self.gone_on.get(key, NOTHING)
        if any(other == warp for other, *_ in gone):
            raise Fault("barrier")
        waiting = [self.next_statement(u) for other in self.arrived.get(key, ()) for u in self._living(other)]
        goes_on = isinstance(statement, source.ArriveAt)
        if (gone or goes_on) and len({statement.warps, *[n for *_, n in gone], *[each.warps for each in waiting]}) > 1:
            raise Fault("barrier")
        if not goes_on:
            return super().arrive(warp)
        if any(self.next_statement(u) is not statement for u in lanes):
            raise Fault("barrier")
        self.gone_on[key] = gone | {(warp, latest(*[self.threads[u].clock for u in warp]), statement.warps)}
        for u in lanes:
            self._advance(u)
        return self.try_barrier(key)

    def try_barrier(self, key):
        gone, waiting = self.gone_on.get(key, NOTHING), self.arrived.get(key, NOTHING)
        if not gone:
            return super().try_barrier(key)
        if len(gone) + len(waiting) != next(iter(gone))[2]:
            return False
        del self.gone_on[key]
        self.arrived.pop(key, None)
        counted = [u for warp in waiting for u in warp]
        for u in self._living(counted):
            self._update(u, clock=latest(self.threads[u].clock, *[clock for _, clock, _ in gone]))
        self._resume(self._living(counted), counted, counted)
        return True

    def finish(self):
        threads = self.threads[: self.program.threads]
        if any(all(thread.clock[copy] == 0 for thread in threads) for copy in self.bulk):
            raise Fault("race")
