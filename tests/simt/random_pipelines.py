"""Seeded producers and consumers. Each program starts as a sound protocol, and most then get a slip or two."""

import random
from dataclasses import fields, replace

from simt import language as source
from simt.language import BULK_WORDS, Array, Binary, If, Program, Register

_SLOT_WORDS, _SLOTS, _ROUNDS = BULK_WORDS, 2, 3
_INPUT = Array("input", "global", _SLOT_WORDS * _ROUNDS, tuple(range(100, 100 + _SLOT_WORDS * _ROUNDS)))
_TILE = Array("tile", "shared", _SLOT_WORDS * _SLOTS)
_FLAGS = Array("flags", "shared", 2 * _SLOTS)
_NUMBERS = {"parity": (0, 1), "pending": (0, 1, 2), "count": (1, 2, 3), "bytes": (0, 16, 32), "least": (0, 1, 2)}
_CHOICES = ("relaxed", "acquires", "releases", "counts")


class _Channel:
    """Says that a slot is full, or that it is empty."""

    def __init__(self, rng, kind, first, senders, warps):
        self.rng, self.kind, self.first, self.senders, self.warps = rng, kind, first, senders, warps

    def set_up(self, slot):
        if self.kind == "flag":
            return [source.Store(_FLAGS, self.first + slot, 0)]
        return [] if self.kind == "named" else [source.InitBarrier(self.first + slot, self.senders)]

    def send(self, slot, use):
        number, fenced = self.first + slot, self.rng.random() < 0.2
        match self.kind:
            case "named":
                return [source.ArriveAt(1 + number, self.warps)]
            case "flag":
                adds = self.senders > 1
                return [source.Fence()] * fenced + [
                    source.Signal(_FLAGS, number, 1 if adds else use + 1, not fenced, adds)
                ]
            case "tracked":
                return self.rng.choice(
                    [[source.Track(number, True)], [source.Track(number, False), source.Arrive(number)]]
                )
        return [source.Fence()] * fenced + [source.Arrive(number, relaxed=fenced)]

    def receive(self, slot, use):
        number, fenced = self.first + slot, self.rng.random() < 0.2
        if self.kind == "named":
            return [source.Barrier(1 + number, self.warps)]
        if self.kind == "flag":
            return [source.Poll(_FLAGS, number, self.senders * (use + 1), not fenced)] + [source.Fence()] * fenced
        wait = source.Wait(number, use % 2)
        return [source.TryWait(Register(1), number, use % 2), If(Register(1), [], [wait])] if fenced else [wait]


def _produce(rng, full, slot, step, use):
    index, origin = (Binary("+", _SLOT_WORDS * n, "thread") for n in (slot, step))
    if full.kind == "bulk":
        size, copy = 4 * BULK_WORDS, source.BulkCopy(_TILE, _SLOT_WORDS * slot, _INPUT, _SLOT_WORDS * step, slot)
        first = rng.choice([[source.Arrive(slot, size), copy], [copy, source.Expect(slot, size), source.Arrive(slot)]])
        return [If(Binary("==", "thread", 0), first, [source.Arrive(slot)])]
    if full.kind == "tracked":
        writes = [source.Copy(_TILE, index, _INPUT, origin)]
    elif rng.random() < 0.5:
        empty_groups = rng.randrange(2)
        commits = [source.Commit() for _ in range(1 + empty_groups)]
        writes = [source.Copy(_TILE, index, _INPUT, origin), *commits, source.WaitGroup(empty_groups)]
    else:
        writes = [source.Store(_TILE, index, Binary("+", origin, 100))]
    return writes + full.send(slot, use)


def _consume(rng, producers, slot, step):
    word = rng.randrange(producers)
    is_right = Binary("==", Register(0), _INPUT.initial[_SLOT_WORDS * step + word])
    return [source.Load(Register(0), _TILE, _SLOT_WORDS * slot + word), source.Assert(is_right)]


def _bodies(body):
    yield body
    for each in body:
        if isinstance(each, If):
            yield from _bodies(each.then)
            yield from _bodies(each.otherwise)


def _slip(rng, program):
    body, place = rng.choice([(body, place) for body in _bodies(program) for place in range(len(body))])
    old = body[place]
    names = [each.name for each in fields(old) if each.name in (*_NUMBERS, *_CHOICES)]
    match rng.choice(["drop", "swap", "swap", "repeat", "guard", "guard", "change", "change", "change", "peek"]):
        case "drop" if not isinstance(old, If):
            del body[place]
        case "swap":
            body[place : place + 2] = body[place : place + 2][::-1]
        case "repeat" if not isinstance(old, If | source.InitBarrier):
            body.insert(place, replace(old))
        case "guard":
            body[place] = If(Binary("<", rng.choice(["input", "input", "thread"]), rng.randrange(1, 4)), [old])
        case "change" if names:
            name = rng.choice(names)
            body[place] = replace(old, **{name: rng.choice(_NUMBERS.get(name, (False, True)))})
        case "peek" if isinstance(old, source.Wait):
            body[place:] = [source.TryWait(Register(2), old.barrier, old.parity), If(Register(2), body[place + 1 :])]
        case "peek" if isinstance(old, source.Poll):
            is_set = If(Binary("<", Register(2), old.least), [], body[place + 1 :])
            body[place:] = [source.Peek(Register(2), old.array, old.index, old.acquires), is_set]
        case _:
            _slip(rng, program)


def random_pipeline(seed):
    rng = random.Random(seed)
    lanes, producers, consumers = rng.choice([(1, 1, 1), (1, 1, 1), (1, 1, 1), (1, 2, 1), (1, 1, 2), (2, 2, 2)])
    slots, warps = rng.randint(1, _SLOTS), (producers + consumers) // lanes
    rounds = rng.randint(1, _ROUNDS if producers + consumers == 2 else 2)
    full = _Channel(rng, rng.choice(["named", "mbarrier", "tracked", "bulk", "flag"]), 0, producers, warps)
    empty = _Channel(rng, rng.choice(["named", "mbarrier", "mbarrier", "flag"]), _SLOTS, consumers, warps)
    producing, consuming = [], []
    for step in range(rounds):
        use, slot = divmod(step, slots)
        produce = (empty.receive(slot, use - 1) if use else []) + _produce(rng, full, slot, step, use)
        consume = full.receive(slot, use) + _consume(rng, producers, slot, step)
        consume += empty.send(slot, use) if step + slots < rounds else []
        # The input may end the pipeline early.
        if step == rounds - 1 and rng.random() < 0.2:
            produce, consume = ([If(Binary("<", "input", 4), some)] for some in (produce, consume))
        producing, consuming = producing + produce, consuming + consume
    set_up = [each for channel in (full, empty) for slot in range(slots) for each in channel.set_up(slot)]
    roles = If(Binary("<", "thread", producers), producing, consuming)
    body = [If(Binary("==", "thread", 0), set_up), source.Barrier(), roles]
    for _ in range(rng.choice([0, 1, 1, 1, 2, 2])):
        _slip(rng, body if rng.random() < 0.2 else rng.choice([each for each in (producing, consuming, body) if each]))
    return Program(lanes, producers + consumers, [_INPUT, _TILE, _FLAGS], body, is_pipeline=True)
