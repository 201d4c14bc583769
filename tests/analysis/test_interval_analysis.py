"""Intervals and known bits never leave out a value, and narrowing never changes what the facts allow."""

import itertools
from functools import reduce
from random import Random

import pytest

from gpuspec.terms import BOOL, FALSE, INT, Op, bits, const, make, substitute
from gpuspec.terms import build as T
from gpuspec.terms.scalar import SEMANTICS, to_signed
from spec.terms.brute_force import assert_equivalent, on_every_input
from spec.terms.random_terms import Recipes, random_facts, variable, whole_operations, wrapping_dot
from warpproof.analysis.intervals import TRANSFERS, between, exactly, join, meet, transfer
from warpproof.analysis.ranges import narrow, never_true
from warpproof.prover.domains import Domain
from warpproof.prover.relevance import connected, needed_bits


def members(known, width):
    return {
        value
        for value in range(max(known.low, 0), min(known.high + 1, 1 << width))
        if known.signed_low <= to_signed(value, width) <= known.signed_high
        and value & known.ones == known.ones
        and value | known.maybe == known.maybe
    }


def random_known(random, width):
    start = random.getrandbits(width)
    values = [
        start + random.choice([random.getrandbits(width), random.randint(0, 3), 0]) for _ in range(random.randint(1, 4))
    ]
    return reduce(join, [exactly(width, value % (1 << width)) for value in values])


def operations(width):
    terms = whole_operations(bits(width)) + whole_operations(BOOL)
    terms.append(wrapping_dot(*[variable(name, bits(width)) for name in "aab"]))
    return [term for term in terms if term.args and term.sort is not INT and term.sort.width <= 2 * width]


def test_every_transfer_has_a_sample_here():
    assert set(TRANSFERS) - {Op.VAR, Op.ELEMENT} <= {term.op for term in operations(4)}


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5])
def test_a_transfer_covers_every_result(width):
    random = Random(width)
    for term, _ in itertools.product(operations(width), range(120)):
        operands = [random_known(random, arg.sort.width) for arg in term.args]
        values = [members(known, arg.sort.width) for known, arg in zip(operands, term.args, strict=True)]
        results = {SEMANTICS[term.op](term, *args) for args in itertools.product(*values)}
        assert results <= members(transfer(term, operands), term.sort.width), (term, operands)


@pytest.mark.parametrize("width", [1, 2, 4])
def test_meet_is_exactly_the_intersection(width):
    random = Random(width)
    for _ in range(2000):
        a, b = random_known(random, width), random_known(random, width)
        both = meet(width, a, b)
        assert members(both, width) == members(a, width) & members(b, width)
        assert not (both.empty and members(both, width))


def test_a_range_of_integers_wraps():
    for low, length in itertools.product(range(-20, 20), range(10)):
        assert {value % 8 for value in range(low, low + length + 1)} <= members(between(3, low, low + length), 3)


@pytest.mark.parametrize("seed", range(0, 1500, 250))
def test_narrowing_keeps_the_facts_and_the_terms_under_them(seed):
    changed = 0
    for serial in range(seed, seed + 250):
        recipes = Recipes(serial, make, (1, 4))
        facts = list(random_facts(recipes))
        others = [recipes.term(sort, 3) for sort in (BOOL, bits(4), bits(4))]
        new_facts, new_others = narrow(facts, others)
        holds = T.all_of(facts)
        assert_equivalent(
            [holds, *[T.ite(holds, term, const(term.sort, 0)) for term in others]],
            [T.all_of(new_facts), *[T.ite(holds, term, const(term.sort, 0)) for term in new_others]],
        )
        changed += new_others != others
    assert changed > 25


def test_a_fact_does_not_justify_itself():
    a = variable("a", bits(8))
    fact = T.ult(T.umin(a, const(a.sort, 9)), const(a.sort, 5))
    assert_equivalent([fact], [T.all_of(narrow([fact])[0])])
    assert never_true(T.and_(fact, T.ult(const(a.sort, 20), a)))
    assert narrow([T.ult(a, const(a.sort, 5))], [T.ult(const(a.sort, 4), a)])[1] == [FALSE]


@pytest.mark.parametrize("seed", range(0, 1000, 250))
def test_enumeration_finds_a_solution_exactly_when_there_is_one(seed):
    for serial in range(seed, seed + 250):
        facts = list(random_facts(Recipes(serial, make, (1, 2, 4))))
        point = Domain(facts).first_solution(lambda: None)
        assert (point is not None) == on_every_input([T.all_of(facts)])[0].any(), facts


def test_bits_that_are_not_needed_change_nothing():
    spared = 0
    for serial in range(600):
        term = Recipes(serial, make, (1, 2, 4)).term(bits(2), 3)
        masks = {v: mask for v, mask in needed_bits([term]).items() if mask != v.sort.mask}
        assert_equivalent([term], substitute([term], {v: T.and_(v, const(v.sort, mask)) for v, mask in masks.items()}))
        spared += bool(masks)
    assert spared > 50


def test_facts_are_grouped_by_the_variables_that_link_them():
    a, b, c, d, e = (variable(name, bits(8)) for name in "abcde")
    seven = const(a.sort, 7)
    facts = [T.ult(a, b), T.ult(d, seven), T.ult(c, seven), T.eq(e, seven), T.ult(b, c)]
    assert connected(facts) == [[facts[0], facts[2], facts[4]], [facts[1]], [facts[3]]]
