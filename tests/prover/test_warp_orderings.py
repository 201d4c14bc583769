"""Selections and counts across lanes, each with a twin, decided without the bit-blaster's help."""

from functools import reduce
from typing import Annotated

import pytest

from gpuspec import Lanes, all_of, bit_cast, f32, maximum, s32, same_bits, u32, where
from warpproof import assume, claim, prove
from warpproof.core.errors import LimitReached
from warpproof.core.options import Options
from warpproof.frontends.python.translate import claim_task
from warpproof.prover.driver import Driver
from warpproof.solvers.session import Session


def butterfly(values, combine):
    for step in (8, 4, 2, 1):
        values = [combine(values[lane], values[lane ^ step]) for lane in range(16)]
    return values[0]


def first_maximum(x: Annotated[Lanes[s32], 16], faulty):
    def better(a, b):
        return where((b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1]) & (not faulty)), b, a)

    pairs = [(value, u32(lane)) for lane, value in enumerate(x)]
    return butterfly(pairs, better)[1] == reduce(lambda a, b: where(b[0] > a[0], b, a), pairs)[1]


def float_maximum_by_comparing(x: Annotated[Lanes[f32], 16], faulty):
    assume(all_of(~value.is_nan() for value in x))
    tree, chain = (fold(list(x)) for fold in (lambda v: butterfly(v, larger), lambda v: reduce(larger, v)))
    return same_bits(tree, chain) if faulty else tree == chain


def larger(a, b):
    return where(a > b, a, b)


def float_maximum_by_integers(x: Annotated[Lanes[f32], 16], faulty):
    assume(all_of(~value.is_nan() if faulty else value > 0 for value in x))
    return bit_cast(f32, butterfly([bit_cast(s32, value) for value in x], maximum)) >= x[5]


def rank_is_below_the_count(x: Lanes[s32], faulty):
    assume(x[20] < 0)
    return sum(u32(value < 0) for value in x[: 20 + faulty]) < sum(u32(value < 0) for value in x)


@pytest.mark.parametrize("faulty", [False, True])
@pytest.mark.parametrize(
    "function", [first_maximum, float_maximum_by_comparing, float_maximum_by_integers, rank_is_below_the_count]
)
def test_only_the_right_one_is_proved(function, faulty):
    task = claim_task(claim(over={"faulty": [faulty]})(function).members()[0], Options().compile)
    (obligation,) = task.build().obligations
    search = Driver(Session(Options()), frozenset({"normalisation", "ordering"}))
    if faulty:
        with pytest.raises(LimitReached, match="no step"):
            search.find([check.fails for check in obligation.checks])
    else:
        assert search.find([check.fails for check in obligation.checks]) is None


def test_samples_alone_show_that_lanes_disagree_on_the_sign_of_zero():
    def lanes_agree(x: Annotated[Lanes[f32], 16]):
        assume(~x.map(f32.is_nan))
        first, last = (butterfly(list(each), lambda a, b: where(a > b, a, b)) for each in (x, list(x)[::-1]))
        return same_bits(first, last)

    result = prove(claim(lanes_agree))
    assert (result.verdict, result.method) == ("refuted", "sampling")
