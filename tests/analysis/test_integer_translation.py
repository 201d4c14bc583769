"""Bit-vectors as integers. Each trial picks an input first and premises that it meets, so nothing may rule it out."""

import itertools
from math import prod
from random import Random

import pytest

from gpuspec.terms import INT, Symbol, bits, const, evaluate
from gpuspec.terms import build as T
from gpuspec.terms.scalar import to_signed
from warpproof.analysis.integers import system as systems
from warpproof.analysis.integers.simplifier import Simplifier
from warpproof.analysis.integers.system import Leaf, Quotient, Remainder, System
from warpproof.analysis.integers.translation import Translation
from warpproof.analysis.polynomials import Poly
from warpproof.core.options import Options
from warpproof.prover.integers import products
from warpproof.prover.integers.search import solve
from warpproof.prover.integers.wraps import without_wraps
from warpproof.solvers.session import Session

_ARITHMETIC = [T.add, T.add, T.sub, T.mul, T.mul]
_ON_BITS = [T.udiv, T.urem, T.sdiv, T.srem, T.and_, T.or_, T.xor, T.shl, T.lshr, T.ashr, T.umin, T.umax, T.smin, T.smax]


class Trial:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.width = random.choice([3, 4, 5, 8, 16, 32])
        self.sort, self.wide = bits(self.width), bits(2 * self.width)
        self.inputs = [T.var(Symbol(name), self.sort) for name in "xyz"]
        self.unbounded = T.var(Symbol("k"), INT)
        self.point = {v: self.edge(self.sort) for v in (*self.inputs, self.unbounded)}
        self.made = {self.sort: [], self.wide: [], INT: []}
        bounds = [self.bound(v) for v in self.point for _ in range(random.randrange(4))]
        conditions = [self.condition(2) for _ in range(random.randrange(3))]
        conditions += [self.bound(self.number(self.any_sort(), 2)) for _ in range(random.randrange(3))]
        self.premises = [each if self.value(each) else T.not_(each) for each in (*bounds, *conditions)]

    def value(self, term):
        return evaluate([term], self.point)[0]

    def any_sort(self):
        return self.random.choice([self.sort, self.sort, self.wide, INT])

    def edge(self, sort):
        random, width = self.random, self.width + 1 if sort is INT else sort.width
        near = random.choice([0, 0, 0, 4, 1 << random.randrange(width), 1 << width - 1, random.getrandbits(width)])
        number = near + random.choice([-2, -1, 0, 0, 0, 1, 1, 2, 3])
        return number if sort is INT else number & sort.mask

    def bound(self, term):
        """A tight one, since most of what the translation drops rests on bounds."""
        random = self.random
        limit = const(term.sort, self.value(term) + random.choice([-4, -1, 0, 0, 0, 1, 1, 2, 9]))
        compare = random.choice([T.slt, T.sle, T.eq] if term.sort is INT else [T.ult, T.ult, T.ule, T.slt, T.sle, T.eq])
        return compare(*random.sample([term, limit], 2))

    def condition(self, depth):
        random, sort = self.random, self.any_sort()
        if depth and random.random() < 0.25:
            return random.choice([T.and_, T.or_, T.xor, T.eq])(self.condition(depth - 1), self.condition(depth - 1))
        compare = random.choice([T.slt, T.sle, T.eq, T.ne, *([] if sort is INT else [T.ult, T.ule])])
        return compare(self.number(sort, depth), self.number(sort, depth))

    def _converted(self, sort, depth):
        random = self.random
        if sort is INT:
            return random.choice([T.signed_value, T.unsigned_value])(self.number(self.sort, depth))
        if random.random() < 0.25:
            return T.wrap(self.number(INT, depth), sort.width)
        if sort is self.sort:
            return T.extract(self.number(self.wide, depth), random.choice([0, 0, 1, self.width]), self.width)
        if random.random() < 0.2:
            return T.concat(self.number(self.sort, depth), self.number(self.sort, depth))
        return T.resize(self.number(self.sort, depth), sort.width, signed=random.random() < 0.5)

    def _new(self, sort, depth):
        random, kind = self.random, self.random.random()
        if kind < 0.15:
            return self._converted(sort, depth - 1)
        a = self.number(sort, depth - 1)
        b = const(sort, self.edge(sort)) if random.random() < 0.4 else self.number(sort, depth - 1)
        if kind < 0.25:
            return T.ite(self.condition(depth - 1), a, b)
        if kind < 0.6:
            return random.choice(_ARITHMETIC)(a, b)
        if sort is INT:
            return T.floordiv(a, b) if kind < 0.8 else T.sub(a, T.mul(T.floordiv(a, b), b))
        return T.not_(a) if kind < 0.63 else random.choice(_ON_BITS)(a, b)

    def number(self, sort, depth):
        random = self.random
        if self.made[sort] and random.random() < 0.2:
            return random.choice(self.made[sort])
        if depth > 0:
            self.made[sort].append(self._new(sort, depth))
            return self.made[sort][-1]
        if sort is self.sort:
            return random.choice(self.inputs)
        return (
            self.unbounded if sort is INT and random.random() < 0.5 else self._converted(sort, 0 if sort is INT else -1)
        )


class Reading:
    """What a system's atoms and formulas come to at a trial's input, by their definitions."""

    def __init__(self, trial, system):
        self.trial, self.system, self.atoms = trial, system, []
        for definition in system.definitions:
            self.atoms.append(self._atom(definition))

    def _atom(self, definition):
        if isinstance(definition, Leaf):
            term, value = definition.term, self.trial.value(definition.term)
            return to_signed(value, term.sort.width) if definition.signed and term.sort is not INT else value
        if isinstance(definition, Quotient | Remainder):
            dividend, divisor = map(self.poly, definition[:2])
            if isinstance(definition, Remainder):
                return dividend % divisor
            return dividend // divisor if divisor > 0 else 0
        return self.poly(definition.yes if self.holds(definition.condition) else definition.no)

    def poly(self, poly):
        return sum(factor * prod(self.atoms[atom] for atom in monomial) for monomial, factor in poly.terms.items())

    def holds(self, formula):
        if formula.poly is not None:
            return self.poly(formula.poly) == 0 if formula.kind == "zero" else self.poly(formula.poly) >= 0
        if formula.term is not None:
            return bool(self.trial.value(formula.term))
        return all(map(self.holds, formula.parts)) != (formula.kind == "not")

    def is_in_range(self, poly):
        low, high = self.system.range(poly)
        return low <= self.poly(poly) <= high


def _mistakes(seed):
    trial = Trial(seed)
    numbers = [trial.number(trial.any_sort(), 3) for _ in range(3)]
    conditions = [trial.condition(2), trial.bound(numbers[0])]
    translation = Translation([*trial.premises, *numbers, *conditions])
    translation.assume(trial.premises)
    residues, formulas = list(map(translation.residue, numbers)), list(map(translation.formula, conditions))
    system = translation.system
    reading, atoms = Reading(trial, system), range(len(system.definitions))
    said = [*system.facts, *[fact for atom in atoms for fact in system.defining(atom)]]
    yield from ("a fact is false" for fact in said if not reading.holds(fact))
    bounded = [*residues, *map(Poly.atom, atoms), *[fact.poly for fact in said if fact.poly is not None]]
    yield from ("a range is wrong" for poly in bounded if not reading.is_in_range(poly))
    for term, residue in zip(numbers, residues, strict=True):
        if const(term.sort, reading.poly(residue)).value != trial.value(term):
            yield "a number is wrong"
    for term, formula in zip(conditions, formulas, strict=True):
        if reading.holds(formula) != trial.value(term):
            yield "a condition is wrong"
    for shared, cofactor in itertools.islice((each for poly in bounded for each in products.cofactors(poly)), 6):
        for factor in (cofactor, *products.combined([cofactor, Poly({shared: 1})])):
            lemmas = [*products.digit_lemmas(system.range, factor)]
            lemmas += [
                *products.sign_lemmas(system.range, shared, factor),
                *products.bound_lemmas(system.range, shared, factor),
            ]
            yield from ("a lemma is false" for lemma in lemmas if not lemma.holds(reading.poly))


def _wrongly_simplified(seed):
    trial = Trial(seed)
    simplifier, index = Simplifier(trial.premises), trial.number(trial.sort, 3)
    condition = trial.bound(index) if seed % 2 else trial.condition(2)
    pairs = [(index, simplifier.number(index)), (condition, simplifier.of(condition))]
    return simplifier.is_contradictory or any(trial.value(old) != trial.value(new) for old, new in pairs)


def test_all_that_is_derived_holds_at_an_input_that_meets_the_premises():
    assert [(seed, mistake) for seed in range(1200) for mistake in _mistakes(seed)] == []


def test_bounds_that_spare_a_wrap_keep_an_input_that_meets_them():
    simplified = 0
    for trial in map(Trial, range(300)):
        simpler = without_wraps(trial.premises, lambda now, bound, t=trial: Reading(t, now.system).holds(bound))
        if simpler is not None:
            reading, system, simplified = Reading(trial, simpler.system), simpler.system, simplified + 1
            atoms = range(len(system.definitions))
            assert all(map(reading.holds, [*system.facts, *[fact for a in atoms for fact in system.defining(a)]]))
            assert all(reading.is_in_range(Poly.atom(atom)) for atom in atoms)
    assert simplified > 20


def test_a_simplified_term_keeps_its_value():
    assert list(filter(_wrongly_simplified, range(500))) == []


def test_the_solver_is_not_told_that_true_premises_are_false():
    session = Session(Options(timeout=600))
    answers = [solve(Trial(seed).premises, session, 0.5).status for seed in range(50)]
    assert "unsat" not in answers
    assert "sat" in answers


def _nothing_wraps(monkeypatch):
    monkeypatch.setattr(Translation, "value", lambda self, term, signed: self.residue(term))


def _quotients_round_to_zero(monkeypatch):
    floor = systems._floor
    monkeypatch.setattr(systems, "_floor", lambda a, b: floor(a, b) if a >= 0 else -floor(-a, b))


def _factors_are_below_their_product(monkeypatch):
    narrow = System._narrow_factors
    monkeypatch.setattr(System, "_narrow_factors", lambda self, monomial, high: narrow(self, monomial, high - 1))


def _factors_are_positive(monkeypatch):
    monkeypatch.setattr(products, "_product_of", lambda system, a, b: [products.Lemma((a,), (a * b,))])


@pytest.mark.parametrize(
    "fault", [_nothing_wraps, _quotients_round_to_zero, _factors_are_below_their_product, _factors_are_positive]
)
def test_a_planted_fault_is_noticed(fault, monkeypatch):
    fault(monkeypatch)
    assert any(mistake for seed in range(1200) for mistake in _mistakes(seed))
