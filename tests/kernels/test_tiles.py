"""A rolled tile takes exactly the values of its accesses, by brute force."""

import itertools
import random

import pytest

from gpuspec.terms import INT, TRUE, Symbol, const, evaluate
from gpuspec.terms import build as T
from warpproof.kernels.coordinates import BLOCK, THREAD, U32, Coordinates
from warpproof.kernels.safety.facts import Facts
from warpproof.kernels.safety.threads import Threads
from warpproof.kernels.safety.tiles import Tiles
from warpproof.kernels.summary import Use

THREADS = 16
SIZE = T.var(Symbol("size"), U32)


def word(value):
    return const(U32, value)


def tile(rng):
    """Offsets and masks as a compiler unrolls them, and with accidents that no tile has."""
    own = T.and_(T.shl(THREAD[0], word(rng.choice((0, 1, 2)))), word(rng.choice((63, 15, 12, 7, 5))))
    start = T.mul(BLOCK[0], word(rng.choice((256, 64, 16, 24))))
    join, signed = rng.choice((T.add, T.or_, T.xor)), rng.random() < 0.5
    stride, masks_threads = rng.choice((word(1), SIZE)), rng.random() < 0.3
    step = rng.choice((1, 4, 16, 64, -16))
    for place in rng.choice(([0], [0, 1], [0, 1, 2], [0, 1, 2, 3], [0, 1, 3])):
        index = join(join(start, own), word(place * step))
        guard = T.and_(T.slt(index, SIZE), T.ult(THREAD[0], word(5 + place)) if masks_threads else TRUE)
        wide = T.resize(T.sub(T.mul(index, stride), word(rng.choice((0, 0, 0, 3)))), 64, signed=signed)
        yield Use(order=place, guard=guard, loops=(), location=None, value=T.add(wide, wide), purpose="")


@pytest.mark.parametrize("seed", range(4))
def test_a_rolled_tile_takes_the_values_of_its_accesses(seed):
    rng, rolled_together = random.Random(seed), 0
    coordinates = Coordinates((THREADS, 1, 1), (const(INT, 9),) * 3, const(INT, 0), 32, TRUE)
    for _ in range(25):
        tiles = Tiles(coordinates, Threads(coordinates), Facts())
        for events, rolled in tiles.rolled(list(tile(rng)), lambda event: event.value, lambda _: None):
            rolled_together += rolled is not None and len(events) > 1
            for block, size in (
                ((0, 37), (3, 800), ((1 << 23) - 1, (1 << 31) - 1), ((1 << 27) - 1, 3)) if rolled else ()
            ):
                point = {BLOCK[0]: block, SIZE: size}
                made = {
                    (thread, value)
                    for event, thread in itertools.product(events, range(THREADS))
                    for holds, value in [evaluate([event.guard, event.value], point | {THREAD[0]: thread})]
                    if holds
                }
                owners, owner = {}, rolled.owner()
                for counters in itertools.product(*map(range, rolled.counts)):
                    at = point | dict(zip(rolled.counters, counters, strict=True))
                    holds, value = evaluate([rolled.guard, rolled.term], at)
                    if holds:
                        owners.setdefault(value, []).append(at)
                assert set(owners) == {value for _, value in made}
                for thread, value in made:
                    assert any(evaluate([owner], at | {THREAD[0]: thread})[0] for at in owners[value])
    assert rolled_together >= 5
