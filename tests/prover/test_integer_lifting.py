"""Polynomials against SymPy, a branch's facts against its inputs, and lifted proofs against brute force."""

import contextlib
import itertools
from collections import Counter
from random import Random

import numpy as np
import pytest
import sympy

from gpuspec.evaluator import Program
from gpuspec.terms import BOOL, Op, bits, const, evaluate, make, substitute
from gpuspec.terms import build as T
from spec.terms.brute_force import on_every_input
from spec.terms.random_terms import Recipes, random_constant, variable, whole_operations
from warpproof.analysis.polynomials import Poly
from warpproof.core.options import Options
from warpproof.prover import sampling
from warpproof.prover.lifting import LinearProver, simplex, stalls
from warpproof.prover.lifting.branch import Branch, Impossible, Split
from warpproof.prover.lifting.leaves import refute_leaf
from warpproof.prover.lifting.simplex import contradiction
from warpproof.prover.outcome import Found
from warpproof.solvers.session import Session

RING, *ATOMS = sympy.ring("a0 a1 a2", sympy.ZZ)


def random_poly(random, atoms=3):
    monomials = [
        tuple(sorted(random.choices(range(atoms), k=random.randint(0, 2)))) for _ in range(random.randint(1, 3))
    ]
    return Poly({monomial: random.choice([-6, -2, -1, -1, 1, 1, 2, 4]) for monomial in monomials})


def in_sympy(poly):
    return RING({tuple(map(monomial.count, range(3))): factor for monomial, factor in poly.terms.items()})


def test_polynomials_agree_with_sympy():
    for random in map(Random, range(300)):
        p, q, r = (random_poly(random) for _ in range(3))
        assert in_sympy(p * q - r * 3 + 2) == in_sympy(p) * in_sympy(q) - in_sympy(r) * 3 + 2
        assert in_sympy(p.substituted(1, q)) == in_sympy(p).compose(ATOMS[1], in_sympy(q))
        assert (p * q == q * p, hash(p * q)) == (True, hash(q * p))
        quotient, remainder = (p * q + r).divided(q)
        assert in_sympy(quotient) * in_sympy(q) + in_sympy(remainder) == in_sympy(p * q + r)
        if not p.is_constant:
            primitive, scale = p.primitive()
            assert primitive * scale + p.constant == p
            assert (p * -3 + 5).primitive()[0] == primitive


def full_branch(session):
    """Two atoms, whose samples are all their values; so `live` is exactly the inputs of the branch."""
    grid = np.array(list(itertools.product(range(-4, 6), range(7))), object)
    branch = Branch(LinearProver(session), len(grid))
    for column in grid.T:
        branch.new_atom(column, (min(column), max(column)))
    return branch


@pytest.mark.parametrize("seed", range(0, 150, 50))
def test_all_that_a_branch_records_is_true_of_its_inputs(seed):
    for random in map(Random, range(seed, seed + 50)):
        branch = full_branch(Session(Options(timeout=600)))
        for _ in range(8):
            poly = random_poly(random, min(len(branch.atoms), 4))
            values = branch.values(poly)[branch.live]
            low, high = branch.range(poly)
            assert (low is None or low <= min(values)) and (high is None or max(values) <= high)
            assert not branch.proves(poly - min(values) - 1)
            divisor = random.choice([Poly.of(random.choice([2, 3, 4, 12])), Poly.atom(1) + 1])
            quotient = branch.quotient(poly, divisor, wraps=random.random() < 0.5)
            assert (branch.values(quotient)[branch.live] == values // branch.values(divisor)[branch.live]).all()
            edge = random.choice(values)
            for row in random.choice([[], [poly - edge], [-poly + edge], [poly - edge, -poly + edge]]):
                branch.suppose(row)
            assert all(min(branch.values(row)[branch.live]) >= 0 for row in branch.rows())


def test_pinning_ends_when_only_a_factor_of_the_polynomial_is_decided():
    branch = full_branch(Session(Options(timeout=5)))
    x, y = Poly.atom(0), Poly.atom(1)
    for row in (y - 1, x - y):
        branch.suppose(row)
    branch.confine(x * y - y * y, -1, 0)
    branch.live = branch.live[(branch.values(x - y)[branch.live] == 0).astype(bool)]
    with contextlib.suppress(Split, Impossible):
        assert branch.pin(x * y - y * y) == 0


def lifted(facts, failure):
    """Whether the lifting excludes the failure, given only samples that suggest that it does."""
    samples = sampling.draw([failure], 256, facts=facts)
    meets, fails = Program([T.all_of(facts), failure]).run(samples, 256)
    kept = np.flatnonzero(meets & ~fails)[:48] if (meets & ~fails).any() else np.arange(48)
    prover = LinearProver(Session(Options(timeout=600)))
    with contextlib.suppress(Found):
        return refute_leaf(prover, facts, [failure], {v: column[kept] for v, column in samples.items()}, len(kept))
    return False


@pytest.mark.parametrize("width", [4, 5, 8])
def test_each_operation_is_lifted_to_its_value_at_a_point(width):
    """At one input the lifting must prove the right value, and never another."""
    random, a, b, proved = Random(width), variable("a", bits(width)), variable("b", bits(width)), set()
    operations = [term for term in whole_operations(a.sort) if term.args and term.sort.width <= 2 * width]
    for term, _ in itertools.product(operations, range(6)):
        point = {v: random_constant(random, v.sort) for v in (a, b, variable("c", BOOL))}
        facts = [T.eq(v, value) for v, value in point.items()]
        (value,) = substitute([term], point)
        assert not lifted(facts, T.eq(term, value)), (term, point)
        if lifted(facts, T.ne(term, value)):
            proved.add(term.op)
    assert {term.op for term in operations} - proved <= {Op.POPC, Op.BREV}


@pytest.mark.parametrize("width", [4, 6, 8])
def test_tight_bounds_are_often_proved_and_their_twins_never(width):
    answers = Counter()
    for serial in range(60):
        recipes = Recipes(serial, make, (width,), integers=True)
        term, fact = recipes.term(bits(width), 2), recipes.term(BOOL, 1)
        values, meets = on_every_input([term, fact])
        if term.value is None and meets.any():
            greatest = const(term.sort, int(values[meets].max()))
            assert not lifted([fact], T.ule(greatest, term)), (fact, term)
            answers[lifted([fact], T.ult(greatest, term))] += 1
    assert answers[True] > answers[False]


def test_the_simplex_agrees_with_z3():
    session, answers = Session(Options(timeout=600)), Counter()
    for random in map(Random, range(200)):
        rows = [random_poly(random) + random.randint(-3, 3) for _ in range(random.randint(1, 14))]
        core, _ = contradiction(rows)
        needed = [rows[index] for index in core] or rows
        assert LinearProver(session).refutes_formula(needed, "true", []) == bool(core), rows
        answers[bool(core)] += 1
    assert min(answers[True], answers[False]) > 40


@pytest.mark.parametrize("multipliers", [{0: 1}, {0: 1, 1: 1}, {0: -1, 1: -1}])
def test_multipliers_that_are_no_certificate_refute_nothing(monkeypatch, multipliers):
    monkeypatch.setattr(simplex, "_multipliers", lambda rows: (multipliers, 0))
    assert contradiction([Poly.atom(0) - 1, -Poly.atom(0) + 3])[0] == []


def test_intervals_cover_their_range_once():
    x = variable("x", bits(4))
    for random in map(Random, range(100)):
        low, high = sorted(random.choices(range(16), k=2))
        cuts = random.choices(range(18), k=3)
        parts = stalls.intervals(x, low, high, cuts)
        assert bool(parts) == any(low < cut <= high for cut in cuts)
        for value in range(16) if parts else ():
            assert sum(evaluate(parts, {x: value})) == (low <= value <= high)
