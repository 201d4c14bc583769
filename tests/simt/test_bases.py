"""Offsets as a base plus a constant, against their values."""

import random

import pytest

from gpuspec.terms import Symbol, bits, const, evaluate
from gpuspec.terms import build as T
from warpproof.simt.memory.bases import ByBase, are_apart, displaced

U32 = bits(32)
BLOCK, ROW = (T.var(Symbol(name), U32) for name in ("block", "row"))
NUMBERS = [0, 1, 2, 3, 4, 7, 8, 31, 32, 33, 64, 255, 256, 2**31, 2**32 - 4, 2**32 - 1]


def random_offset(draw, width, depth):
    if depth == 0:
        return T.resize(draw.choice([BLOCK, ROW]), width, signed=draw.random() < 0.5)
    inner, number = random_offset(draw, width, depth - 1), const(bits(width), draw.choice(NUMBERS))
    match draw.randrange(4):
        case 0:
            return draw.choice([T.add, T.sub, T.or_, T.mul])(inner, random_offset(draw, width, depth - 1))
        case 1:
            return T.resize(
                random_offset(draw, draw.choice([16, 32, 64]), depth - 1), width, signed=draw.random() < 0.5
            )
    return draw.choice([T.add, T.mul, T.shl, T.shl, T.or_, T.or_, T.xor, T.lshr])(inner, number)


def test_an_offset_is_its_base_plus_its_constant():
    draw = random.Random(1)
    for _ in range(1500):
        offset = random_offset(draw, 64, draw.randint(1, 5))
        base, constant = displaced(offset)
        point = {each: draw.choice([*NUMBERS, draw.getrandbits(32)]) for each in (BLOCK, ROW)}
        wanted, *values = evaluate([offset, *[term for term, _ in base]], point)
        total = constant + sum(value * factor for value, (_, factor) in zip(values, base, strict=True))
        assert total % 2**32 == wanted % 2**32, offset


def element(thread, combine=T.add):
    index = combine(T.shl(BLOCK, const(U32, 10)), const(U32, thread))
    return T.mul(T.resize(index, 64, signed=True), const(bits(64), 4))


@pytest.mark.parametrize("combine", [T.add, T.or_])
def test_neighbours_are_apart_unless_one_is_long(combine):
    a, b = element(5, combine), element(6, combine)
    assert are_apart(a, 4, b, 16) and are_apart(b, 16, a, 4)
    assert not (are_apart(a, 5, b, 4) or are_apart(b, 4, a, 5) or are_apart(a, 4, a, 4))
    assert not are_apart(a, 4, T.add(b, T.resize(ROW, 64)), 4)


def test_all_that_may_overlap_are_found_and_few_others():
    items, sizes = ByBase(), {thread: 16 if thread % 7 == 0 else 4 for thread in range(-200, 200)}
    for thread, size in sizes.items():
        items.beside(element(thread), size).append(thread)
    items.beside(T.resize(ROW, 64), 4).append("elsewhere")
    for thread in range(-20, 20):
        found = set(items.copy().near(element(thread), 8))
        overlapping = {other for other, size in sizes.items() if -size < 4 * (other - thread) < 8}
        assert overlapping | {"elsewhere"} <= found and len(found) < 12
