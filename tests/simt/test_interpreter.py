"""The judge itself, on programs whose outcomes are known from the manual."""

import pytest

from simt.interpreter import TooManyStates, explore
from simt.language import (
    Array,
    Assert,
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
)
from simt.random_programs import random_program

CELLS = Array("cells", "global", 8, (0,) * 8)
TILE = Array("tile", "shared", 8)
R = Register(0)
NEIGHBOUR = Binary("^", "thread", 1)


def thread(number, *body):
    return If(Binary("==", "thread", number), list(body))


def holds(value):
    return Assert(Binary("==", R, value))


def swap(*between, distance=1):
    other = Binary("^", "thread", distance)
    return [Store(TILE, "thread", "thread"), *between, Load(R, TILE, other), holds(other)]


def message(*, fenced):
    fence = [Fence()] * fenced
    receive = If(R, [*fence, Load(R, CELLS, 0), holds(5)])
    return [
        thread(0, Store(CELLS, 0, 5), *fence, Store(CELLS, 1, 1, True)),
        thread(2, Load(R, CELLS, 1, True), receive),
    ]


def halves(lower, upper):
    return [If(Binary("&", "thread", 1), [upper], [lower])]


KNOWN = {
    "a barrier orders a block": (swap(Barrier(), distance=2), set()),
    "__syncwarp orders a warp": (swap(SyncWarp(3)), set()),
    "an exit releases a barrier": (
        [thread(3, Store(TILE, 0, 4), Exit()), Barrier(), Load(R, TILE, 0), holds(4)],
        set(),
    ),
    "an exited warp is not counted": ([If(Binary("<", 1, "thread"), [Exit()]), Barrier(1, 2)], {"barrier"}),
    "an aligned barrier in two places": (halves(Barrier(), Barrier()), {"barrier"}),
    "an unaligned barrier in two places": (halves(Barrier(aligned=False), Barrier(aligned=False)), set()),
    "a barrier against a shuffle": (halves(Barrier(), Shuffle(3, R, 0, 0)), {"barrier"}),
    "there is no barrier 16": ([Barrier(16)], {"barrier"}),
    "equal stores": ([Store(CELLS, 0, "input")], set()),
    "unequal stores": ([Store(CELLS, 0, "thread")], {"race"}),
    "an unused load": (
        [Load(R, CELLS, 0), thread(0, Store(CELLS, 0, 1)), Assert(Select("thread", 1, NEIGHBOUR))],
        set(),
    ),
    "a load used before the store": (
        [thread(0, Load(R, CELLS, 0), If(R, [])), thread(1, Store(CELLS, 0, 1))],
        {"race"},
    ),
    "tickets come in any order": ([Atomic(R, "add", CELLS, 0, 1), holds("thread")], {"assertion"}),
    "a fenced message": (message(fenced=True), set()),
    "an unfenced message": (message(fenced=False), {"race"}),
    "a ballot leaves out lanes that exited": (
        [If(Binary("&", "thread", 1), [Exit()]), Ballot(3, R, 1), holds(1)],
        set(),
    ),
    "an index past the end": ([Store(CELLS, Binary("+", "thread", 5), 0)], {"bounds"}),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_outcome(name):
    body, faults = KNOWN[name]
    findings = explore(Program(2, 4, [CELLS, TILE], body), 0)
    assert (findings.faults, findings.doubts) == (faults, set())


def test_warps_that_share_a_barrier_pair_up_in_any_way():
    def exchange(number):
        body = [Store(CELLS, "thread", 1), Barrier(number, 2), Load(R, CELLS, NEIGHBOUR), holds(1)]
        return explore(Program(1, 4, [CELLS], body), 0).faults

    assert exchange(Binary(">>", "thread", 1)) == set()
    assert exchange(1) == {"race"}


def test_blocks_share_global_memory_alone():
    def store_to(array):
        return explore(Program(2, 2, [array], [Store(array, "thread", "block"), Barrier()], blocks=2), 0).faults

    assert (store_to(TILE), store_to(CELLS)) == (set(), {"race"})


def test_changing_threads_at_plain_accesses_finds_no_more():
    compared = []
    for program in filter(lambda program: program.threads <= 3, map(random_program, range(80))):
        try:
            few, many = (explore(program, 5, every_access=every, max_states=500) for every in (False, True))
        except TooManyStates:
            continue
        if not few.doubts | many.doubts:
            compared.append((bool(few.faults), bool(many.faults)))
    assert set(compared) == {(True, True), (False, False)}
