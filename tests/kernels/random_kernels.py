"""Seeded random launches of a few blocks. Most parts are sound idioms, now and then with a slip.

The input sets the grid and the buffers' lengths, so a seed gives one program for each input, all with the same code.
"""

import random
from typing import NamedTuple

from simt.interpreter import OPERATORS
from simt.language import (
    Array,
    Assert,
    Assign,
    Atomic,
    Ballot,
    Barrier,
    Binary,
    Exit,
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

SHAPES = [(2, 2), (2, 2), (2, 4), (4, 4), (2, 3)]
VALUE, OTHER, TICKET, INDEX, STEP, ROUND = map(Register, range(6))
FILL = 5


class Kernel(NamedTuple):
    program: Program
    grid: object  # expressions in the input
    lengths: dict
    roles: dict


def plus(a, b):
    return a if b == 0 else Binary("+", a, b)


def times(a, b):
    return Binary("*", a, b)


def below(a, b):
    return Binary("<", a, b)


def at_input(expression, given):
    if isinstance(expression, Binary):
        return OPERATORS[expression.operator](at_input(expression.left, given), at_input(expression.right, given))
    return given if expression == "input" else expression


class _Generator:
    def __init__(self, seed, given):
        self.rng = rng = random.Random(seed)
        self.given, self.lengths, self.roles, self.arrays = given, {}, {}, []
        self.lanes, self.threads = rng.choice(SHAPES)
        self.lane = Binary("&", "thread", self.lanes - 1)
        self.size = plus("input", 1)
        self.tile = Array("tile", "shared", self.threads)
        self.layout = rng.choice([self.one_each, self.one_each, self.grid_stride, self.rows, self.pairs])
        self.grid = rng.choice([2, 3, plus(Binary("&", "input", 1), 1), plus(Binary(">>", "input", 2), 1)])
        self.length = self.size
        if self.layout == self.rows:
            self.length = times(self.grid, self.size)
        elif self.layout != self.grid_stride:
            shift = (self.threads * (2 if self.layout == self.pairs else 1)).bit_length() - 1
            self.grid = Binary(">>", plus(self.size, (1 << shift) - 1 - self.slip()), shift)
            self.grid = plus(self.grid, 1) if self.chance(0.1) else self.grid
        self.output = self.buffer("y", self.length, rng.choice(["out", "out", "inout", "scratch"]))
        self.source = self.output if self.slip() else self.buffer("x", self.length, rng.choice(["in", "inout"]))

    def chance(self, probability):
        return self.rng.random() < probability

    def slip(self):
        return int(self.chance(0.06))

    def buffer(self, name, length, role):
        count = at_input(length, self.given)
        self.lengths[name], self.roles[name] = length, role
        self.arrays.append(Array(name, "global", count, None if role in ("out", "scratch") else (FILL,) * count))
        return self.arrays[-1]

    def rare(self):
        """True in few threads, or at few inputs."""
        rng = self.rng
        options = [Binary("==", "input", rng.randrange(8)), Binary("==", "thread", rng.randrange(self.threads))]
        options += [Binary("==", "block", 1), below(5, "input"), Binary("==", plus("thread", "block"), "input")]
        return rng.choice(options)

    def maybe(self, statements):
        return [If(self.rare(), [], statements)] if self.slip() else [] if self.slip() else statements

    def skewed(self, index):
        return Select(self.rare(), plus(index, self.rng.choice([1, 0xFFFFFFFF])), index) if self.slip() else index

    def barrier(self):
        return [SyncWarp((1 << self.lanes) - 1)] if self.chance(0.12) else self.maybe([Barrier()])

    # ---- What a thread does with its element

    def element(self, index):
        rng = self.rng
        load = [Load(OTHER, self.source, self.skewed(index))] * self.chance(0.7)
        value = plus(rng.choice([VALUE, index, "block", 3]), OTHER if load else 0)
        again = [Store(self.output, self.skewed(index), rng.choice([value, 7]))] * self.chance(0.15)
        return [*load, *self.maybe([Store(self.output, self.skewed(index), value)]), *again]

    # ---- Between the threads of a block

    def exchange(self):
        last = self.threads - 1
        other = self.rng.choice([plus(times("thread", 0xFFFFFFFF), last), 0, last, Binary("^", "thread", 1)])
        value = self.rng.choice([plus(VALUE, "thread"), VALUE])
        store = self.maybe([Store(self.tile, self.skewed("thread"), value)])
        return [*store, *self.barrier(), Load(VALUE, self.tile, other), *self.barrier()]

    def broadcast(self):
        """From one thread, or from all with equal values."""
        store = Store(self.tile, 0, self.skewed(plus("block", "input")))
        stores = [store] if self.chance(0.5) else [If(Binary("==", "thread", 0), [store])]
        return [*stores, *self.barrier(), Load(VALUE, self.tile, 0), *self.barrier()]

    def scan(self):
        body = [Store(self.tile, "thread", plus("thread", VALUE))]
        for distance in (1, 2)[: 1 + (self.threads > 2)]:
            before = Load(OTHER, self.tile, plus("thread", -distance & 0xFFFFFFFF))
            body += [*self.barrier(), Assign(OTHER, 0), If(below(distance - 1, "thread"), [before]), *self.barrier()]
            body += [Load(VALUE, self.tile, "thread"), Store(self.tile, "thread", plus(VALUE, OTHER))]
        return [*body, Load(VALUE, self.tile, "thread"), *self.barrier()]

    def shuffle(self):
        lane = self.rng.choice([0, Binary("^", self.lane, 1), Binary("&", "input", 1)])
        return self.maybe([Shuffle((1 << self.lanes) - 1, VALUE, plus(VALUE, "thread"), lane)])

    def vote(self):
        ballot = Ballot((1 << self.lanes) - 1, OTHER, self.rare())
        return [*self.maybe([ballot]), If(OTHER, self.rng.choice([self.barrier, self.shuffle])())]

    def repeated(self, counter=STEP):
        count = self.rng.choice(
            [Binary("&", "input", 3), "block", self.skewed(2), self.skewed(Binary(">>", "input", 1))]
        )
        body = self.rng.choice([self.exchange, self.broadcast])()
        if counter is STEP and self.chance(0.4):  # iterations that pass different numbers of barriers
            inner = self.repeated(ROUND) if self.chance(0.5) else [If(below(plus(STEP, 1), count), body[-1:])]
            body = self.rng.choice([body[:-1] + inner, body + inner, inner])
        return [Assign(counter, 0), While(below(counter, count), [*body, Assign(counter, plus(counter, 1))])]

    def early_exit(self):
        return [If(self.rare(), [Exit()])]

    # ---- Between blocks

    def total(self):
        """Each block's result goes to a slot of its own, or is added to one."""
        if "sums" in self.roles:
            return []
        if self.chance(0.5):
            sums = self.buffer("sums", 1, "inout")
            update = Store(sums, 0, "block") if self.slip() else Atomic(TICKET, "add", sums, 0, VALUE)
        else:
            sums = self.buffer("sums", self.grid, "out")
            update = Store(sums, self.skewed("block"), VALUE)
        return [If(self.skewed(Binary("==", "thread", 0)), [update])]

    def tickets(self):
        if "counter" in self.roles:
            return []
        counter = self.buffer("counter", 1, "inout")
        queue = self.buffer("queue", plus(self.grid, FILL - self.slip() - self.slip()), "scratch")
        take = Atomic(TICKET, "max" if self.slip() else "add", counter, 0, 1 - self.slip())
        return [If(Binary("==", "thread", 0), [take, Store(queue, self.skewed(TICKET), "block")])]

    def check(self):
        bound = self.rng.choice([self.threads, 8, 16, self.size])
        return [Assert(below(self.rng.choice(["thread", VALUE, "block"]), bound))]

    # ---- How the elements are dealt out

    @property
    def own(self):
        return plus(times("block", self.threads), "thread")

    def guarded(self, index, body):
        return [If(below(index, plus(self.size, self.slip())), body)]

    def one_each(self, before):
        if self.chance(0.3):
            return [If(below(self.own, self.size), [], [Exit()]), *before, *self.element(self.own)]
        return [*before, *self.guarded(self.own, self.element(self.own))]

    def pairs(self, before):
        first = times(self.own, 2)
        return before + [s for index in (first, plus(first, 1)) for s in self.guarded(index, self.element(index))]

    def loop(self, start, step, index):
        body = [*self.element(index), Assign(INDEX, plus(INDEX, step))]
        body = [If(self.rare(), [Assign(INDEX, plus(INDEX, step))], body)] if self.slip() else body
        body = self.barrier() + body if self.slip() else body
        return [Assign(INDEX, start), While(below(INDEX, plus(self.size, self.slip())), body)]

    def grid_stride(self, before):
        step = self.threads if self.slip() else times(self.grid, self.threads)
        return before + self.loop(self.own, plus(step, self.slip()), INDEX)

    def rows(self, before):
        pitch = "input" if self.slip() else self.size
        return before + self.loop("thread", self.threads - self.slip(), plus(times("block", pitch), INDEX))

    def kernel(self):
        parts = [self.exchange, self.exchange, self.broadcast, self.scan, self.shuffle, self.vote, self.repeated]
        parts += [self.total, self.tickets, self.check] + [self.early_exit] * self.chance(0.4)
        before = [each for _ in range(self.rng.choice([0, 1, 1, 2])) for each in self.rng.choice(parts)()]
        body = [
            *self.layout(before),
            Assert(1),
        ]  # which shows the interpreter a thread that skips a barrier and goes on
        blocks = at_input(self.grid, self.given)
        program = Program(self.lanes, self.threads, [self.tile, *self.arrays], body, blocks)
        return Kernel(program, self.grid, self.lengths, self.roles)


def random_kernel(seed, given):
    return _Generator(seed, given).kernel()
