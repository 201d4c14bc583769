"""Removing arrays, unbounded integers and open choices, and reading comparisons over the reals."""

import itertools
from random import Random

import pytest

from gpuspec.terms import BOOL, INT, Op, Symbol, bits, const, evaluate, floating, make, postorder, substitute, variables
from gpuspec.terms import build as T
from spec.terms.brute_force import assert_equivalent, on_every_input
from spec.terms.random_terms import Recipes, random_constant, variable
from warpproof.core.options import Options
from warpproof.prover.bounded import as_bit_vectors
from warpproof.prover.memory import flatten
from warpproof.prover.nondeterminism import for_some_values
from warpproof.prover.steps.ordering import Ordering
from warpproof.solvers.protocol import Query
from warpproof.solvers.session import Session

INDEX, BIT = bits(64), bits(1)
ARRAYS = Symbol("x"), Symbol("y")


def random_reads(random):
    """Four reads of one-bit elements, at indices 0 to 2 that may be earlier reads."""
    bases, reads = [const(INDEX, 0), *[T.resize(variable(name, BIT), 64) for name in "ij"]], []
    for _ in range(4):
        index = T.add(random.choice(bases), const(INDEX, random.randint(0, 1)))
        reads.append(T.element(random.choice([*ARRAYS, ARRAYS[0]]), BIT, index))
        bases.append(T.resize(reads[-1], 64))
    return reads


def points(terms):
    names = variables(terms)
    return [dict(zip(names, values, strict=True)) for values in itertools.product((0, 1), repeat=len(names))]


@pytest.mark.parametrize("seed", range(40))
def test_flattened_reads_have_exactly_the_outcomes_of_arrays(seed):
    reads = random_reads(Random(seed))
    roots = [*reads, *variables(reads)]
    memory = flatten(roots)
    assert all(term.op is not Op.ELEMENT for term in postorder(memory.terms))
    flat = set()
    for point in points(memory.terms):
        flat.add(outcome := tuple(evaluate(memory.terms, point)))
        assert tuple(evaluate(roots, point, memory.arrays(point))) == outcome
    contents = [dict(enumerate(values)) for values in itertools.product((0, 1), repeat=3)]
    arrays = [dict(zip(ARRAYS, pair, strict=True)) for pair in itertools.product(contents, repeat=2)]
    assert flat == {tuple(evaluate(roots, point, held)) for point in points(roots) for held in arrays}


def test_bounded_integers_become_equal_bit_vectors():
    for serial in range(500):
        recipes = Recipes(serial, make, (1, 2, 4), integers=True)
        left, right = recipes.term(INT, 3), recipes.term(INT, 2)
        terms = [T.slt(left, right), T.eq(left, right), T.wrap(left, 3), T.wrap(T.floordiv(left, right), 20)]
        translated = as_bit_vectors(terms)
        assert all(term.sort is not INT for term in postorder(translated))
        assert_equivalent(terms, translated)


def test_an_unbounded_input_stays_an_integer():
    terms = [T.slt(variable("n", INT), T.unsigned_value(variable("a", bits(8))))]
    assert as_bit_vectors(terms) == terms


def test_facts_without_choices_hold_wherever_some_choice_makes_them_hold():
    sharper = 0
    for serial in range(600):
        recipes = Recipes(serial, make, (1, 4), [floating(2, 2)], names="aab")
        fact = recipes.term(BOOL, 4)
        choices = {v: T.var(Symbol("b", "unspecified"), v.sort) for v in variables([fact]) if v.param.name == "b"}
        (fact,) = substitute([fact], choices)
        (wider,) = for_some_values([fact])
        assert all(v.param.kind == "input" for v in variables([wider]))
        holds, allowed = on_every_input([fact, wider])
        assert (allowed | ~holds).all(), fact
        sharper += bool(choices) and not allowed.all()
    assert sharper > 10


def _selection(random, sort, depth):
    if depth == 0:
        return variable(random.choice("ab"), sort) if random.random() < 0.8 else random_constant(random, sort)
    a, b = _selection(random, sort, depth - 1), _selection(random, sort, random.randrange(depth))
    if random.random() < 0.3:
        return T.ite(_comparison(random, depth - 1), a, b)
    if sort.kind == "float":
        return random.choice([T.fmin(a, b), T.fmax(a, b), T.fneg(a), T.fabs(a)])
    as_float = T.to_bits(_selection(random, floating(2, 2), depth - 1), b)
    return random.choice([T.umin(a, b), T.umax(a, b), T.smin(a, b), T.smax(a, b), as_float, as_float])


def _comparison(random, depth):
    sort = random.choice([bits(4), floating(2, 2)])
    a, b = (_selection(random, sort, random.randint(0, depth)) for _ in range(2))
    tests = [T.eq, T.ult, T.slt] if sort.kind == "bits" else [T.eq, T.flt, T.fle, T.feq, lambda a, b: T.is_nan(a)]
    return random.choice(tests)(a, b)


@pytest.mark.parametrize("seed", range(0, 600, 200))
def test_the_reading_over_the_reals_admits_every_real_outcome(seed):
    """The truth values of many comparisons at one input must be possible together; and some others are not."""
    session, excluded = Session(Options(timeout=600)), 0
    for random in map(Random, range(seed, seed + 200)):
        tests = [_comparison(random, 2) for _ in range(6)]
        outcomes = sorted(set(zip(*on_every_input(tests), strict=True)))
        for outcome in (random.choice(outcomes), tuple(random.random() < 0.5 or test.value == 1 for test in tests)):
            facts = [T.eq(test, const(BOOL, truth)) for test, truth in zip(tests, map(bool, outcome), strict=True)]
            status = session.ask(Query(Ordering(facts).text, 60, "QF_LRA")).status
            assert status == "sat" or (status == "unsat" and outcome not in outcomes), facts
            excluded += status == "unsat"
    assert excluded > 50
