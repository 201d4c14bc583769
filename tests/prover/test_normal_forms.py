"""Normalisation joins terms that are equal, and only those."""

from functools import reduce
from random import Random

import pytest

from gpuspec.terms import BOOL, F32, FALSE, Op, bits, const, floating, make
from gpuspec.terms import build as T
from spec.terms.brute_force import assert_equivalent
from spec.terms.random_terms import Recipes, variable
from warpproof.prover.normal import normalise

WORD = bits(32)
LANES = [variable(f"x{i}", WORD) for i in range(32)]
a, b, c = LANES[:3]


def word(value):
    return const(WORD, value)


def butterfly(combine, values, masks=(16, 8, 4, 2, 1)):
    for mask in masks:
        values = [combine(value, values[i ^ mask]) for i, value in enumerate(values)]
    return values[5]


def are_joined(left, right):
    return normalise([T.ne(left, right)]) == [FALSE]


@pytest.mark.parametrize(
    "combine", [T.add, T.mul, T.and_, T.or_, T.xor, T.umin, T.umax, T.smin, T.smax, T.fmin, T.fmax]
)
def test_a_butterfly_is_its_loop_unless_a_step_is_missing(combine):
    values = [T.from_bits(F32, lane) for lane in LANES] if combine in (T.fmin, T.fmax) else LANES
    assert are_joined(butterfly(combine, values), reduce(combine, values))
    assert not are_joined(butterfly(combine, values, (16, 8, 4, 1)), reduce(combine, values))


@pytest.mark.parametrize("combine", [T.add, T.mul, T.xor])
def test_an_operand_taken_twice_counts_twice(combine):
    assert not are_joined(reduce(combine, [a, b, c, a]), reduce(combine, [c, b, a]))


def test_float_sums_commute_but_do_not_associate():
    x, y, z = (T.from_bits(F32, lane) for lane in LANES[:3])
    assert are_joined(T.fadd(T.fadd(x, y), z), T.fadd(z, T.fadd(y, x)))
    assert not are_joined(T.fadd(T.fadd(x, y), z), T.fadd(x, T.fadd(y, z)))


def test_packing_by_shifts_is_concatenation():
    packed = T.or_(T.shl(a, word(16)), T.and_(b, word(0xFFFF)))
    assert are_joined(packed, T.concat(T.extract(a, 0, 16), T.extract(b, 0, 16)))
    overlapping = T.add(T.shl(a, word(16)), T.and_(b, word(0x1FFFF)))
    assert not are_joined(overlapping, T.concat(T.extract(a, 0, 16), T.extract(b, 0, 16)))


def test_a_narrow_count_is_widened_only_where_it_cannot_wrap():
    flags = [T.bit(lane, 0) for lane in LANES]

    def count(number, width):
        return reduce(T.add, [T.from_bool(flag, bits(width)) for flag in flags[:number]])

    assert are_joined(T.resize(count(7, 3), 32), count(7, 32))
    assert not are_joined(T.resize(count(8, 3), 32), count(8, 32))


@pytest.mark.parametrize("seed", range(0, 600, 100))
def test_random_terms_keep_their_meaning(seed):
    for serial in range(seed, seed + 100):
        floats = [floating(2, 2)] * (serial % 3 == 0)
        recipes = Recipes(serial, make, (1, 2, 4), floats, integers=serial % 5 == 0)
        terms = [recipes.term(sort, 5) for sort in [BOOL, BOOL, *floats, *recipes.sorts]]
        assert_equivalent(terms, normalise(terms))


def _moved_or_summed(random, pool):
    """Only what the sums and the wiring understand, so that long chains of them meet."""
    x, y, z = (random.choice(pool) for _ in range(3))
    sort, low, width = x.sort, random.randrange(3), random.randint(1, 3)
    k, test = const(sort, random.getrandbits(5)), random.choice([T.bit(z, low), T.ult(y, z), T.eq(y, z)])
    options = [
        lambda: make(random.choice([Op.ADD, Op.ADD, Op.SUB, Op.AND, Op.OR, Op.XOR]), sort, (x, y)),
        lambda: make(random.choice([Op.ADD, Op.MUL, Op.AND, Op.AND, Op.OR, Op.XOR]), sort, (x, k)),
        lambda: random.choice([T.shl, T.lshr])(x, const(sort, low + 1)),
        lambda: random.choice([T.not_, T.popc])(x),
        lambda: T.ite(test, *random.sample([x, T.add(x, y), k, const(sort, 0), T.add(x, k), T.or_(x, k)], 2)),
        lambda: T.from_bool(random.choice([test, T.eq(x, k)]), sort),
        lambda: T.resize(T.extract(x, random.choice([0, low]), width), 5),
        lambda: T.concat(T.extract(x, low, width), T.extract(y, 0, 5 - width)),
    ]
    return random.choice(options)()


@pytest.mark.parametrize("seed", range(0, 300, 100))
def test_random_sums_and_wirings_keep_their_meaning(seed):
    for random in map(Random, range(seed, seed + 100)):
        pool = [variable(name, bits(5)) for name in "ab"]
        for _ in range(30):
            pool.append(_moved_or_summed(random, pool[:2] + pool[-6:]))
        assert_equivalent(pool, normalise(pool))


def test_comparisons_of_counts_keep_their_meaning_where_a_count_may_wrap():
    sort, flags = bits(6), [variable(name, BOOL) for name in "pqrs"]
    for random in map(Random, range(300)):
        weights = random.choice([(0, 1, 1, 2), (-1, 0, 1, 3), (1, 1, 15, 16, 31)])
        parts = [[T.ite(flag, const(sort, random.choice(weights)), const(sort, 0)) for flag in flags] for _ in "ab"]
        counts = [reduce(T.add, side, const(sort, random.choice(weights))) for side in parts]
        tests = [compare(*counts) for compare in (T.ult, T.slt, T.eq)]
        assert_equivalent(tests, normalise(tests))
