"""Seeded random claims, with their truth: by brute force where they are small, and by a planted fault where not."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from random import Random

import numpy as np

from gpuspec import bf16, boolean, f16, integer, sint, uint
from prover import identities
from prover.expressions import FLOATS, Expr, Judge, constant, e4m3, e5m2, typed, wrapped
from warpproof import arbitrary, assume, claim

KINDS = ("integers",) * 13 + ("lanes",) * 3 + ("floats",) * 3 + ("planted",)
_SMALL_WIDTHS = [(8,), (7,), (6, 6), (5, 5), (5, 5), (4, 4), (4, 4, 4), (4, 4, 4), (8, 4), (7, 5), (5, 4, 3)]
_OPERATORS = ["add", "sub", "mul", "div", "rem", "shl", "shr"] * 2 + ["and", "or", "xor", "min", "max", "high"]
_SIBLINGS = [("add", "sub"), ("div", "rem"), ("min", "max"), ("lt", "le"), ("shl", "shr"), ("or", "xor")]


@dataclass(frozen=True)
class RandomClaim:
    kind: str
    inputs: list  # of Expr
    assumption: Expr
    goal: Expr
    judge: Judge  # on every input, or on the planted one

    def failures(self, judge):
        met = judge.value(self.assumption)
        return judge.undefined(self.assumption) | (met & (judge.undefined(self.goal) | ~judge.value(self.goal)))

    @cached_property
    def truth(self):
        if self.failures(self.judge).any():
            return "refuted"
        return "proved" if self.judge.value(self.assumption).any() else "vacuous"

    def fails_at(self, patterns):
        return bool(self.failures(_judge_at(self.inputs, [patterns.get(x.param, 0) for x in self.inputs]))[0])

    def as_claim(self):
        @claim
        def random_claim():
            inputs, done = {x.param: arbitrary(x.type, x.param) for x in self.inputs}, {}
            assume(typed(self.assumption, inputs, done))
            return typed(self.goal, inputs, done)

        return random_claim

    def __str__(self):
        inputs = ", ".join(f"{x.param}: {x.type.__name__}" for x in self.inputs)
        return f"for {inputs}: if {self.assumption} then {self.goal}"


def _judge_at(inputs, values):
    return Judge({x.param: np.array([wrapped(x.type, v)], object) for x, v in zip(inputs, values, strict=True)})


def judge_of_all(inputs, dtype=np.int64):
    grid = np.meshgrid(*[np.arange(x.type.min, x.type.max + 1) for x in inputs])
    return Judge({x.param: axis.ravel().astype(dtype) for x, axis in zip(inputs, grid, strict=True)})


class Maker:
    def __init__(self, random, types):
        self.random, self.type = random, types[0]
        self.inputs = [Expr("input", kind, param=f"x{i}") for i, kind in enumerate(types)]
        self.leaves = [x.to(self.type) for x in self.inputs]

    def number(self, kind):
        r, power = self.random, 1 << self.random.randrange(kind.width)
        return constant(kind, r.choice([r.randrange(-2, 8), r.getrandbits(kind.width), power, power - 1, -power]))

    def whole(self, depth):
        r = self.random
        if depth <= 0:
            return r.choice(self.leaves)
        a, roll = self.whole(depth - 1), r.random()
        b = self.number(self.type) if r.random() < 0.35 else self.whole(depth - r.randint(1, 2))
        if roll < 0.08:
            return a.apply(r.choice(["not", "neg", "abs", "clz", "popc", "brev"]))
        if roll < 0.16:
            return self.condition(depth - 1).where(a, b)
        if roll < 0.22:
            return a + self.condition(depth - 1).to(self.type)
        kind = self.type
        if roll < 0.4:
            kind = r.choice([uint, sint])(r.choice([self.type.width - 1, self.type.width + 1, 2 * self.type.width]))
        elif roll < 0.47:
            a, b = a.to(integer), b.to(integer)
            return r.choice([a // b, a % b, (a * b + a) // r.choice([-3, 2, 7]), (a - b).min(a * b)]).to(kind)
        op = r.choice(_OPERATORS)
        if op in ("shl", "shr") and r.random() < 0.8:
            b = r.choice([b & 3, constant(self.type, r.randrange(self.type.width))])
        a, b = (a, b) if r.random() < 0.85 else (b, a)
        return a.to(kind).apply(op, b.to(kind)).to(self.type)

    def condition(self, depth):
        r = self.random
        if depth > 0 and r.random() < 0.25:
            return self.condition(depth - 1).apply(r.choice(["and", "or", "xor"]), self.condition(depth - 1))
        a, b = self.whole(depth), self.number(self.type) if r.random() < 0.6 else self.whole(depth - 1)
        return r.choice([a < b, a <= b, a > b, a >= b, a < b, a > b, a.ne(b), a.eq(b)])

    def floats(self, kind):
        """Each input fills a window of an otherwise fixed float."""
        r, word = self.random, uint(kind.width)
        one = (1 << kind.width - 2) - (1 << kind.format.precision - 1)
        for x in self.inputs:
            top = kind.width - x.type.width
            base = r.choice([0, one, one + r.getrandbits(kind.format.precision), r.getrandbits(kind.width)])
            yield Expr("from_bits", kind, (x.to(word) << r.choice([top, top, r.randint(0, top)]) ^ base,))

    def real(self, leaves, depth):
        r, kind = self.random, leaves[0].type
        if depth <= 0:
            return r.choice(leaves)
        a = self.real(leaves, depth - 1)
        if r.random() < 0.3:
            unary = [a.apply(op) for op in ("neg", "abs", "sqrt", "floor", "rint")]
            bits = Expr("bits", uint(kind.width), (a,))
            return r.choice([*unary, a.to(r.choice([f16, bf16])).to(kind), Expr("from_bits", kind, (bits + 1,))])
        b = r.choice([*leaves, constant(kind, r.choice([0.0, -0.0, 1.0, -1.5, 3.0, np.inf, np.nan]))])
        return r.choice([a + b, a - b, a * b, a + b, a * b, a / b, a.min(b), a.max(b), (a < b).where(a, b)])


def nodes(e):
    return list({node: None for arg in e.args for node in nodes(arg)} | {e: None})


def replaced(e, old, new):
    return new if e is old else replace(e, args=tuple(replaced(arg, old, new) for arg in e.args)) if e.args else e


def mutated(random, e):
    """With one constant off by one, or one operator swapped for its sibling."""
    options = []
    for node in nodes(e):
        if node.op == "constant" and node.type not in FLOATS and node.type is not boolean:
            options.append((node, constant(node.type, node.param + random.choice([-1, 1]))))
        options += [(node, replace(node, op=pair[pair[0] == node.op])) for pair in _SIBLINGS if node.op in pair]
    return replaced(e, *random.choice(options)) if options else e


def _guards(e):
    """Assumptions that make every division and shift defined, innermost first."""
    for node in nodes(e):
        if node.op in ("div", "rem", "shl", "shr"):
            yield node.args[1].ne(0) if node.op in ("div", "rem") else node.args[1] >= 0


def _assumption(maker, e, most):
    r = maker.random
    extra = [maker.condition(r.choice([0, 0, 1, 2])) for _ in range(r.randint(0, most))]
    guards = [guard for part in [e, *extra] for guard in _guards(part) if r.random() < 0.98]
    return reduce(Expr.__and__, guards + extra, constant(boolean, True))


def some_operands(maker):
    leaves = maker.random.sample(maker.leaves, len(maker.leaves))
    leaves += [maker.number(maker.type) for _ in range(3 - len(leaves))]
    return [leaf if maker.random.random() < 0.8 else maker.whole(1) for leaf in leaves[:3]]


def _tight_bound(random, judge, assumption, e):
    """A bound that is reached, a value that is skipped, or either of them off by one."""
    values, counts = np.unique(judge.value(e)[judge.value(assumption) & ~judge.undefined(e)], return_counts=True)
    if not len(values):
        return e.eq(0)
    off, skipped = random.random() < 0.4, np.setdiff1d(values[:-1] + 1, values)
    if len(skipped) and random.random() < 0.4:
        return e.ne(values[counts.argmin()] if off else random.choice(skipped))
    return random.choice([e < values[-1], e > values[0]] if off else [e <= values[-1], e >= values[0]])


def _tight_domain(claim, random):
    """The claim on as long a range of one input as it holds on, or on one value more."""
    x, failures = random.choice(claim.inputs), claim.failures(claim.judge)
    if not failures.any():
        return claim
    failing, off = claim.judge.value(x)[failures], random.random() < 0.4
    low, high = failing.min(), failing.max()
    if low - x.type.min >= x.type.max - high:
        return claim if low == x.type.min else replace(claim, assumption=(x <= low - 1 + off) & claim.assumption)
    return replace(claim, assumption=(x >= high + 1 - off) & claim.assumption)


def _at_one_input(random, inputs, values):
    """A condition that holds at these values alone, and that may not spell them out."""
    tests = []
    for x, value in zip(inputs, values, strict=True):
        word, odd = x.to(uint(x.type.width)), random.getrandbits(x.type.width) | 1
        value, d = value % (1 << x.type.width), random.randrange(1, 1 << x.type.width // 2 + 1)
        spellings = [
            word.eq(value),
            (word * odd + d).eq(value * odd + d),
            (word // d).eq(value // d) & (word % d).eq(value % d),
            (word ^ word >> 1).eq(value ^ value >> 1),
            (word - odd >= value - odd) & (word - odd <= value - odd),
        ]
        tests.append(random.choice(spellings))
    return reduce(Expr.__and__, tests)


def _with_fault(random, claim, values):
    trigger, goal = _at_one_input(random, claim.inputs, values), claim.goal
    if goal.op == "eq" and goal.args[0].type not in FLOATS:
        return replace(claim, goal=(goal.args[0] + trigger.to(goal.args[0].type)).eq(goal.args[1]))
    return replace(claim, goal=goal & ~trigger)


def small_claim(kind, maker, left, right, *, planting=True, dtype=np.int64):
    """That both sides are equal, or with no right side, that the left is bounded."""
    r, judge = maker.random, judge_of_all(maker.inputs, dtype)
    if right is None:
        assumption = _assumption(maker, left, 2)
        claim = RandomClaim(kind, maker.inputs, assumption, _tight_bound(r, judge, assumption, left), judge)
    else:
        goal = left.same(right) if left.type in FLOATS and r.random() < 0.8 else left.eq(right)
        goal = mutated(r, goal) if r.random() < 0.15 else goal
        claim = _tight_domain(RandomClaim(kind, maker.inputs, _assumption(maker, goal, 1), goal, judge), r)
    if planting and claim.truth == "proved" and r.random() < 0.2:
        index = r.choice(np.flatnonzero(judge.value(claim.assumption)))
        return _with_fault(r, claim, [int(judge.value(x)[index]) for x in maker.inputs])
    return claim


def _integers(random):
    family = random.choice([uint, uint, sint])
    maker = Maker(random, [family(width) for width in random.choice(_SMALL_WIDTHS)])
    if random.random() < 0.4:
        return small_claim("integers", maker, maker.whole(random.randint(2, 3)), None)
    left, right = random.choice(identities.ARITHMETIC + identities.BITS)(random, *some_operands(maker))
    return small_claim("integers", maker, left, right)


def _lanes(random):
    count, width = random.choice([(4, 3), (4, 3), (4, 2), (8, 1)])
    maker = Maker(random, [random.choice([uint, sint])(width)] * count)
    maker.type = random.choice([uint, sint])(random.randint(4, 8))
    maker.leaves = [x.to(maker.type) for x in maker.inputs]
    left, right = random.choice(identities.LANES)(random, maker.leaves)
    return small_claim("lanes", maker, left, right if random.random() < 0.75 else None)


def _floats(random):
    maker = Maker(random, [uint(width) for width in random.choice([(8,), (6, 6), (6, 6), (4, 4, 4)])])
    kind = random.choice([f16, bf16] * 4 + [e5m2, e4m3])
    leaves = list(maker.floats(kind))
    if random.random() < 0.4:
        e = maker.real(leaves, random.randint(1, 2))
        return small_claim("floats", maker, random.choice([Expr("bits", uint(kind.width), (e,)), e.to(sint(9))]), None)
    operands = [leaves[i] if i < len(leaves) else maker.real(leaves, random.randint(0, 1)) for i in range(3)]
    return small_claim("floats", maker, *random.choice(identities.FLOATS)(random, *operands))


def _planted(random):
    kind = random.choice([uint, uint, sint])(random.choice([32, 32, 64]))
    while True:
        maker = Maker(random, [kind] * random.randint(1, 3))
        left, right = random.choice(identities.ARITHMETIC + identities.BITS)(random, *some_operands(maker))
        values = [random.choice([maker.number(kind).param, random.getrandbits(kind.width)]) for _ in maker.inputs]
        judge, goal = _judge_at(maker.inputs, values), left.eq(right)
        claim = RandomClaim("planted", maker.inputs, _assumption(maker, goal, 1), goal, judge)
        if claim.truth == "proved":
            return _with_fault(random, claim, values)


def plain_claim(seed):
    random = Random(seed)
    makers = {"integers": _integers, "lanes": _lanes, "floats": _floats, "planted": _planted}
    make = makers[random.choice(KINDS)]
    while (claim := make(random)).truth == "vacuous" and random.random() < 0.8:
        pass  # a few vacuous claims are enough
    return claim
