"""Where `influence` says that a source has no say, no value of the source changes the term."""

import random

from gpuspec.terms import FALSE, TRUE, Symbol, bits, const, evaluate
from gpuspec.terms import build as T
from warpproof.analysis.influence import influence

NIBBLE = bits(4)
SOURCE, OTHER = T.var(Symbol("source"), NIBBLE), T.var(Symbol("other"), NIBBLE)


def random_term(rng, depth):
    if depth == 0:
        return rng.choice([SOURCE, OTHER, const(NIBBLE, rng.randrange(16))])
    a, b, c = (random_term(rng, rng.randrange(depth)) for _ in range(3))
    number = const(NIBBLE, rng.randrange(16))
    options = [T.add(a, b), T.and_(a, number), T.and_(a, b), T.or_(a, b), T.xor(a, b), T.not_(a), T.lshr(a, b)]
    options += [T.lshr(a, const(NIBBLE, 2)), T.shl(a, const(NIBBLE, 3)), T.extract(T.concat(a, b), rng.randrange(5), 4)]
    options += [T.resize(T.extract(a, 1, 2), 4, signed=rng.random() < 0.5), T.ite(T.bit(c, 0), a, b)]
    return rng.choice([*options, T.ite(T.and_(T.bit(c, 3), T.ult(a, b)), a, c)])


def test_a_term_that_is_not_affected_keeps_its_value():
    rng, unaffected = random.Random(1), 0
    for _ in range(300):
        term, other = random_term(rng, 4), rng.randrange(16)
        ((plain, affected),) = influence([term], lambda each: each is SOURCE)
        value, is_affected = evaluate([plain, affected], {OTHER: other})
        if plain is not term and not is_affected:
            unaffected += 1
            assert {evaluate([term], {OTHER: other, SOURCE: n})[0] for n in range(16)} == {value}
    assert unaffected >= 5


def test_bits_that_are_shifted_out_have_no_say():
    word = T.concat(OTHER, SOURCE)
    shifted = [T.lshr(word, const(word.sort, count)) for count in (3, 4)]
    assert [affected for _, affected in influence(shifted, lambda each: each is SOURCE)] == [TRUE, FALSE]
