"""The executor's own shortcuts on addresses and path conditions, against plain evaluation."""

import itertools
import random

import pytest

from gpuspec.terms import BOOL, FALSE, TRUE, Symbol, bits, const, evaluate
from gpuspec.terms import build as T
from warpproof.simt.memory import offsets
from warpproof.simt.memory.offsets import address
from warpproof.simt.paths import Path

I, J = (T.var(Symbol(name), bits(32)) for name in "ij")  # noqa: E741
FLAGS = [T.var(Symbol(name), BOOL) for name in "pqrs"]


def random_offset(draw):
    def part():
        index = T.resize(
            T.add(draw.choice([I, I, J]), const(bits(32), draw.choice([0, 1, -1]))), 64, signed=draw.random() < 0.3
        )
        scale = draw.choice([1, 2, 3, 4, 12, 1 << 33, 1 << 62])
        return T.mul(index, address(scale)) if draw.random() < 0.6 else T.shl(index, address(scale.bit_length() - 1))

    offset = draw.choice([T.add, T.sub])(part(), part()) if draw.random() < 0.3 else part()
    return T.add(offset, address(draw.choice([0, 0, 4, 6, 24, -4, -12])))


def test_offset_arithmetic_agrees_with_integers():
    draw = random.Random(0)
    for _ in range(1500):
        a, b, size = random_offset(draw), random_offset(draw), draw.choice([1, 2, 4, 8, 12])
        point = {variable: draw.choice([0, 1, 2, 3, 2**31 - 1, 2**31, 2**32 - 1]) for variable in (I, J)}
        terms = [a, b, offsets.index_of(a, size), offsets.remainder_of(a, size), offsets.equal(a, b)]
        x, y, index, remainder, equal = evaluate(terms, point)
        assert equal == (x == y)
        assert x >= 2**63 or (index, remainder) == divmod(x, size)


def test_neighbouring_elements_plainly_differ():
    a, b = (T.mul(T.resize(T.add(I, const(bits(32), n)), 64), address(4)) for n in (1, 2))
    assert offsets.same_unit(a, b, 4) is FALSE


@pytest.mark.parametrize(("first", "last"), [(0, 0), (0, 5), (3, 4), (7, 17)])
def test_select_gives_each_option(first, last):
    chosen = offsets.select(I, first, last, lambda place: address(100 + place))
    assert [evaluate([chosen], {I: n})[0] for n in range(first, last + 1)] == list(range(100 + first, 101 + last))


def inputs_of(term):
    points = itertools.product([0, 1], repeat=len(FLAGS))
    return {point for point in points if evaluate([term], dict(zip(FLAGS, point, strict=True)))[0]}


@pytest.mark.parametrize("seed", range(40))
def test_paths_split_and_rejoin_exactly(seed):
    draw, root = random.Random(seed), Path()
    paths, seen = [root], [root]
    for step in itertools.count():
        if step >= 12 and len(paths) == 1:
            break
        draw.shuffle(paths)
        if step < 12 and (len(paths) == 1 or draw.random() < 0.6):
            flag = draw.choice(FLAGS)
            paths += filter(None, paths.pop().branch(draw.choice([flag, T.not_(flag)])))
        else:
            a, b = paths.pop(), paths.pop()
            paths.append(a.join(b))
            assert inputs_of(paths[-1].term) == inputs_of(a.term) | inputs_of(b.term)
            assert inputs_of(T.and_(paths[-1].term, a.rather_than(b))) == inputs_of(a.term)
        other = draw.choice(seen)
        assert inputs_of(T.and_(other.given(paths[-1]), paths[-1].term)) == inputs_of(
            T.and_(other.term, paths[-1].term)
        )
        seen.append(paths[-1])
    assert paths[0].term is TRUE
