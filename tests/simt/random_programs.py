"""Seeded random programs. Most parts are sound idioms, now and then with a slip, so that both verdicts are common."""

import random
from functools import reduce

from simt.interpreter import observe
from simt.language import (
    INPUTS,
    Array,
    Assert,
    Assign,
    Atomic,
    Ballot,
    Barrier,
    Binary,
    Exit,
    Fence,
    If,
    Load,
    Program,
    Register,
    Select,
    Shuffle,
    Store,
    SyncWarp,
    While,
)

SHAPES = [(2, 2), (2, 3), (2, 4), (2, 4), (2, 4), (2, 5), (2, 6), (2, 6), (4, 4), (4, 3), (4, 6), (1, 3), (1, 4)]
DATA = [Register(0), Register(1), Register(2)]
DROPPED = Register(3)  # no assertion reads it
COUNTERS = [Register(4), Register(5)]  # one for each depth of loop
CELLS = 8
CHECKSUM = Binary("&", reduce(lambda a, b: Binary("+", a, b), DATA), 15)


class _Generator:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.lanes, self.threads = rng.choice(SHAPES)
        self.warps = -(-self.threads // self.lanes)
        self.lane = Binary("&", "thread", self.lanes - 1)
        self.warp = Binary(">>", "thread", self.lanes.bit_length() - 1)
        self.shared = Array("s", "shared", CELLS)
        self.arrays = [self.shared, Array("g", "global", CELLS, tuple(rng.randrange(8) for _ in range(CELLS)))]
        self.favourite = rng.choice(self.arrays)
        self.expectations = []
        self.depth = 0
        # Each program draws on a few parts, so that those meet each other often.
        parts = [self.store, self.load, self.exchange, self.equal_stores, self.unused_load, self.atomic]
        parts += [self.hand_over, self.branch, self.branch, self.loop, self.early_exit, self.early_exit, self.barrier]
        parts += [self.named_barrier, self.named_barrier, self.sync_warp, self.shuffle, self.ballot, self.expectation]
        parts += [self.divergent_warp_operation]
        self.parts = [*rng.sample(parts, rng.randint(2, 5)), self.exchange]
        self.volatile = rng.choice([0, 0, 0, 0, 0.3, 1])

    def chance(self, probability):
        return self.rng.random() < probability

    def input_bit(self):
        return Binary("&", Binary(">>", "input", self.rng.randrange(3)), 1)

    def uniform_condition(self):
        return self.rng.choice([self.input_bit(), Binary("<", "input", self.rng.randint(1, 7))])

    def warp_condition(self):
        warp = self.rng.randrange(self.warps)
        options = [Binary("==", self.warp, warp), Binary("<", warp, self.warp), Binary("<", self.warp, warp + 1)]
        return self.rng.choice([*options, Binary("==", self.warp, Binary("&", "input", 1))])

    def thread_condition(self):
        thread = self.rng.randrange(self.threads)
        options = [Binary("==", "thread", thread), Binary("<", thread, "thread"), Binary("&", "thread", 1)]
        options += [Binary("<", "input", "thread"), Binary("&", Binary(">>", "input", "thread"), 1)]
        return self.rng.choice([*options, Binary("==", "thread", "input")])

    def plain_condition(self):
        return self.rng.choice([self.uniform_condition, self.warp_condition, self.thread_condition])()

    def condition(self):
        return Binary("&", self.register(), 1) if self.chance(0.15) else self.plain_condition()

    def register(self):
        return self.rng.choice(DATA)

    def plain_value(self):
        number = self.rng.randrange(8)
        return self.rng.choice([number, Binary("+", "thread", number), Binary("^", "input", "thread"), "input"])

    def value(self):
        return Binary("+", self.register(), self.plain_value()) if self.chance(0.4) else self.plain_value()

    def own_index(self):
        """Differs from thread to thread."""
        turned = Binary("&", Binary("+", "thread", "input"), CELLS - 1)
        return self.rng.choice(["thread"] * 6 + [Binary("^", "thread", 1), turned])

    def any_index(self):
        other = Binary("^", "thread", self.rng.choice([1, 1, 2, 3, self.lanes]))
        options = [other, other, other, self.rng.randrange(self.threads), "input", self.warp, "thread"]
        options += [Binary("&", self.register(), 3), Binary("&", Binary("+", "thread", 1), CELLS - 1)]
        return Binary("+", "thread", "input") if self.chance(0.02) else self.rng.choice(options)

    def array(self):
        return self.favourite if self.chance(0.8) else self.rng.choice(self.arrays)

    def mask(self):
        whole = (1 << self.lanes) - 1
        pairs = Select(Binary("&", self.lane, 2), 12 & whole, 3 & whole)
        if self.chance(0.7):
            return whole
        either = Select(self.uniform_condition(), whole, pairs)
        by_lane = Binary("&", Binary(">>", self.rng.getrandbits(16) | 0x8421, Binary("*", self.lane, 4)), whole)
        return self.rng.choice([pairs, pairs, either, by_lane, self.rng.randint(1, whole)])

    def store(self):
        index = self.own_index() if self.chance(0.85) else self.any_index()
        return [Store(self.array(), index, self.value(), self.chance(self.volatile))]

    def load(self):
        index = "thread" if self.chance(0.3) else self.any_index()
        return [Load(self.register(), self.array(), index, self.chance(self.volatile))]

    def barrier(self):
        return [Barrier(self.rng.choice([0, 0, 0, 1]), None, self.chance(0.7))]

    def named_barrier(self):
        """Some warps meet, in one place or in several."""
        rng = self.rng
        members = rng.sample(range(self.warps), rng.randint(1 if self.chance(0.3) else min(2, self.warps), self.warps))
        count = len(members) if self.chance(0.9) else rng.randint(1, self.warps)
        number, aligned = rng.choice([1, 1, 1, 1, 2, 2, 0] * 5 + [16]), self.chance(0.7)
        if self.chance(0.15):
            return [Barrier(Binary("+", Binary(">>", self.warp, count - 1), number), count, aligned)]
        if self.chance(0.5):
            chosen = sum(1 << warp for warp in members)
            return [If(Binary("&", Binary(">>", chosen, self.warp), 1), [Barrier(number, count, aligned)])]

        def place():
            one, other = Barrier(number, count, aligned), Barrier(number, count, aligned)
            return If(self.plain_condition(), [one], [other]) if self.chance(0.2) else one

        return [If(Binary("==", self.warp, warp), [place()]) for warp in members]

    def sync_warp(self):
        return [SyncWarp(self.mask())]

    def divergent_warp_operation(self):
        """Lanes that go different ways, and may or may not meet."""
        part = self.rng.choice([self.sync_warp, self.shuffle, self.ballot])
        otherwise = self.rng.choice([part, part, self.sync_warp, list, lambda: [Exit()]])
        return [If(self.thread_condition(), part(), otherwise()), *self.synchronisation()]

    def synchronisation(self):
        own = [part for part in self.parts if part in (self.named_barrier, self.sync_warp, self.shuffle)]
        part = self.rng.choice([self.barrier, self.barrier, *own, *own])
        if self.chance(0.1):
            return [If(self.plain_condition(), part(), part() if self.chance(0.6) else [])]
        return part() if self.chance(0.93) else []

    def exchange(self):
        between = self.early_exit() if self.early_exit in self.parts and self.chance(0.5) else []
        return self.store() + between + self.synchronisation() + self.load() + self.synchronisation()

    def equal_stores(self):
        same = self.rng.choice([3, "input", Binary("+", "input", 1)])
        value = same if self.chance(0.7) else Binary("+", same, self.plain_condition())
        index = self.rng.choice([0, 1, self.warp, self.lane, "input"])
        stores = [Store(self.array(), index, value, self.chance(self.volatile)) for _ in range(self.rng.randint(1, 2))]
        guarded = [If(self.condition(), [store]) if self.chance(0.4) else store for store in stores]
        return guarded + self.synchronisation()

    def unused_load(self):
        """Every thread loads what one thread stores, and few keep the value."""
        array, owner, target = self.array(), self.rng.randrange(self.threads), self.register()
        keeps = Binary("==", "thread", owner) if self.chance(0.6) else self.plain_condition()
        kept = Binary("+", DROPPED, 1)
        uses = [Assign(target, Select(keeps, kept, target)), If(keeps, [Assign(target, kept)]), Assign(DROPPED, kept)]
        accesses = [If(Binary("==", "thread", owner), [Store(array, owner, self.value())]), Load(DROPPED, array, owner)]
        self.rng.shuffle(accesses)
        return [*accesses, *self.synchronisation() * self.chance(0.5), self.rng.choice(uses)]

    def atomic(self):
        operation = self.rng.choice(["add", "add", "max", "exch"])
        index = self.rng.choice([0, self.warp, self.lane, "thread", Binary("&", "input", self.lane)])
        target = self.register() if self.chance(0.3) else DROPPED
        atomic = Atomic(target, operation, self.array(), index, self.plain_value())
        return [If(self.thread_condition(), [atomic]) if self.chance(0.5) else atomic, *self.synchronisation()]

    def hand_over(self):
        """A message behind a volatile flag."""
        array, (writer, reader) = self.array(), self.rng.sample(range(self.threads), 2)
        fences = [[Fence()] * self.chance(0.8) for _ in range(2)]
        send = [Store(array, writer, self.value()), *fences[0], Store(array, reader, 9, True)]
        receive = If(Binary("==", DROPPED, 9), [*fences[1], Load(self.register(), array, writer)])
        roles = [
            If(Binary("==", "thread", writer), send if self.chance(0.8) else send[::-1]),
            If(Binary("==", "thread", reader), [Load(DROPPED, array, reader, True), receive]),
        ]
        self.rng.shuffle(roles)
        return roles + self.synchronisation()

    def shuffle(self):
        lane = self.rng.choice([0, Binary("^", self.lane, 1), "input", Binary("+", self.lane, 1)])
        return [Shuffle(self.mask(), self.register(), self.value(), Binary("&", lane, self.lanes - 1))]

    def ballot(self):
        return [Ballot(self.mask(), self.register(), self.condition())]

    def early_exit(self):
        last_words = self.store() * self.chance(0.4) + self.expectation() * self.chance(0.5)
        return [If(self.condition(), [*last_words, Exit()])]

    def expectation(self):
        self.expectations.append(Assert(1))
        return self.expectations[-1:]

    def nested(self, count):
        self.depth += 1
        body = self.block(count)
        self.depth -= 1
        return body

    def branch(self):
        if self.depth == len(COUNTERS):
            return []
        condition = self.uniform_condition() if self.chance(0.4) else self.condition()
        return [If(condition, self.nested(self.rng.randint(1, 2)), self.nested(self.rng.randint(0, 1)))]

    def loop(self):
        if self.depth == len(COUNTERS):
            return []
        counter = COUNTERS[self.depth]
        times = self.rng.choice([2, 2, Binary("&", "input", 3), Binary("+", self.plain_condition(), 1)])
        body = [*self.nested(self.rng.randint(1, 2)), Assign(counter, Binary("+", counter, 1))]
        return [Assign(counter, 0), While(Binary("<", counter, times), body)]

    def block(self, count):
        return [statement for _ in range(count) for statement in self.rng.choice(self.parts)()]

    def _expect_what_one_run_gives(self, program):
        """Each assertion compares its thread's checksum with a table, which has four bits for each input."""
        seen = {}

        def record(world, thread, statement):
            seen.setdefault((statement, thread, world.given), set()).add(world.evaluate(thread, CHECKSUM).number)

        for given in range(INPUTS):
            observe(program, given, self.rng, record)
        for statement in self.expectations:
            table = 0
            for thread in range(self.threads):
                word = sum(min(seen.get((statement, thread, given), [0])) << 4 * given for given in range(INPUTS))
                table = Select(Binary("==", "thread", thread), word, table)
            expected = Binary("&", Binary(">>", table, Binary("*", "input", 4)), 15)
            statement.condition = Binary("==", CHECKSUM, expected)

    def program(self):
        fill = [If(Binary("==", "thread", 0), [Store(self.shared, cell, cell) for cell in range(CELLS)]), Barrier()]
        body = fill * self.chance(0.97) + self.block(self.rng.randint(1, 3)) + self.expectation()
        program = Program(self.lanes, self.threads, self.arrays, body)
        self._expect_what_one_run_gives(program)
        return program


def random_program(seed):
    return _Generator(seed).program()
