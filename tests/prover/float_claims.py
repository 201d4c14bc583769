"""Random claims about ranges of floats, rounding errors, and networks that compare and select.

A bound is the best that holds, a little more than that, or one step too tight.
"""

import itertools
from functools import reduce

import numpy as np

from gpuspec import bf16, boolean, f16, f32, sint, uint
from prover.expressions import FLOATS, Expr, constant, e4m3, e5m2
from prover.random_claims import Maker, RandomClaim, judge_of_all, mutated

_TRUE = constant(boolean, True)


def _all(conditions):
    return reduce(Expr.__and__, conditions, _TRUE)


def _floats(random, widths, kinds):
    maker = Maker(random, [uint(width) for width in random.choice(widths)])
    kind = random.choice(kinds)
    if kind.width > 8:
        return maker, list(maker.floats(kind))
    words = [x.to(uint(8)) << 8 - x.type.width ^ random.getrandbits(8 - x.type.width) for x in maker.inputs]
    return maker, [Expr("from_bits", kind, (word,)) for word in words]


def _confined(random, judge, x):
    """Bounds on a float, taken from its own values."""
    values = judge.value(x)[np.isfinite(judge.value(x))]
    if not len(values):
        return _TRUE
    low, high = (constant(x.type, float(value)) for value in sorted(random.choices(values, k=2)))
    between, magnitude = (low <= x) & (x <= high), x.apply("abs")
    options = [magnitude <= high.apply("abs"), (low < x) & (x < high), ~(x < low), magnitude >= low.apply("abs")]
    return random.choice([between, between, between, *options, between | x.eq(-np.inf), x.ne(low)])


def _computed(random, leaves, depth):
    if depth <= 0:
        return random.choice(leaves)
    a, b = _computed(random, leaves, depth - 1), _computed(random, leaves, depth - random.randint(1, 2))
    k = constant(a.type, random.choice([0.0, 0.5, 1.0, 2.0, 3.0, -1.5, 0.125]))
    top = reduce(Expr.max, leaves)
    options = [a + b, a - b, a * b, a / b] * 2 + [a + k, a * k, k / a, a * a, a * k * a, a.max(b), a.min(b), -a]
    options += [a.apply("abs"), a.apply("abs").apply("sqrt"), a.apply("sqrt"), a.apply("rint"), a - top, a / top]
    options += [(a < b).where(b, a), (a < b).where(b - a, k), a.eq(k).where(k, a / (a - k)), (a > k).where(a, b)]
    options += [a / (a + b), a / (a * a + b * b).apply("sqrt"), a / a.apply("abs").max(b.apply("abs"))]
    return random.choice(options)


def ranges(random):
    maker, leaves = _floats(random, [(8,), (6, 6), (6, 6), (4, 4, 4)], [e5m2, e4m3, e4m3, f16, bf16])
    judge, e = judge_of_all(maker.inputs), _computed(random, leaves, random.randint(1, 2))
    assumption = _all(_confined(random, judge, x) for x in leaves if random.random() < 0.85)
    values = judge.value(e)[judge.value(assumption)]
    numbers, is_nan = values[~np.isnan(values)], Expr("isnan", boolean, (e,))
    goal = random.choice([~is_nan, e.ne(0.0), e.apply("abs").ne(np.inf)])
    if len(numbers) and random.random() < 0.7:
        low, high, strict = float(numbers.min()), float(numbers.max()), random.random() < 0.5
        goal = is_nan | random.choice([e < high, e > low] if strict else [e <= high, e >= low])
    return RandomClaim("ranges", maker.inputs, assumption, goal, judge)


def _widened(e):
    """The same formula in single precision."""
    if e.op == "from_bits":
        return e.to(f32)
    args = tuple(map(_widened, e.args))
    return Expr(e.op, e.type if e.type is boolean else f32, args, e.param)


def tolerances(random):
    maker, leaves = _floats(random, [(8,), (6, 6), (6, 6), (4, 4, 4)], [e5m2, e4m3, e4m3, f16, bf16])
    judge, e = judge_of_all(maker.inputs), _computed(random, leaves, random.choice([1, 1, 2, 2, 3]))
    assumption = _all(_confined(random, judge, x) & (x.apply("abs") < np.inf) for x in leaves)
    error = (e.to(f32) - _widened(e)).apply("abs")
    sizes = reduce(Expr.__add__, [x.to(f32).apply("abs") for x in leaves])
    scale = random.choice([constant(f32, 1.0), _widened(e).apply("abs"), _widened(e).apply("abs"), sizes])
    with np.errstate(all="ignore"):
        ratios = (judge.value(error) / judge.value(scale))[judge.value(assumption)]
    worst = float(ratios[np.isfinite(ratios)].max(initial=0))
    tolerance = float(np.float32(min(worst * random.choice([0.999, 0.999, 0.9, 1.5, 3, 10]), 1e30)))
    return RandomClaim("tolerances", maker.inputs, assumption, error <= scale * tolerance, judge)


def _exchanged(random, a, b):
    by_selection = (a < b).where(a, b), (b <= a).where(a, b)
    return random.choice([(a.min(b), a.max(b)), by_selection])


def _sorted(random, values):
    """By transposition, perhaps with one comparator missing."""
    values, count = list(values), len(values)
    places = [i for stage in range(count) for i in range(stage % 2, count - 1, 2)]
    if random.random() < 0.4:
        places.pop(random.randrange(len(places)))
    for i in places:
        values[i : i + 2] = _exchanged(random, *values[i : i + 2])
    return values


def _same_total(random, outputs, inputs):
    """Of a function of each value. With one output in place of another it is seldom so."""
    kind, outputs = inputs[0].type, list(outputs)
    if random.random() < 0.4:
        outputs[0] = random.choice(outputs[1:])
    each = random.choice([lambda x: x, lambda x: x * x, lambda x: x.eq(1).to(kind)])
    fold = random.choice([Expr.__add__, Expr.__xor__])
    return reduce(fold, map(each, outputs)).eq(reduce(fold, map(each, inputs)))


def _chosen(random, pairs, *, least, faulty):
    """The first extreme value and its index, by a random tree."""
    pairs = list(pairs)
    while len(pairs) > 1:
        (a, i), (b, j) = (pairs.pop(random.randrange(len(pairs))) for _ in range(2))
        wins = b < a if least else b > a
        if not (faulty and random.random() < 0.4):
            wins = wins | (a.eq(b) & (j < i))
        pairs.append((wins.where(b, a), wins.where(j, i)))
    return pairs[0]


def networks(random):
    count, width = random.choice([(3, 4), (4, 3), (4, 3), (5, 2)])
    maker = Maker(random, [random.choice([uint, sint])(width)] * count)
    values, assumption = maker.inputs, _TRUE
    if width > 2 and random.random() < 0.5:
        # The top bits of a small float: both zeros, both infinities, and NaN.
        kind = random.choice([e5m2, e4m3])
        words = [x.to(uint(width)).to(uint(8)) for x in maker.inputs]
        patterns = [0, 0x80, 0x38, 0xB8, 0x7F, 0x78 if kind is e4m3 else 0x7C, 0xF8 if kind is e4m3 else 0xFC]
        table = sum(pattern << 8 * i for i, pattern in enumerate(patterns))
        wide = constant(uint(62), table)
        values = [Expr("from_bits", kind, ((wide >> (word & 7).to(uint(62)) * 8).to(uint(8)),)) for word in words]
        assumption = _all(~Expr("isnan", boolean, (x,)) for x in values if random.random() < 0.93)
    elif random.random() < 0.2:
        values = [*values[1:], maker.number(maker.type)]
    if random.random() < 0.5:
        out, other = _sorted(random, values), _sorted(random, values[::-1])
        i = random.randrange(count - 1)
        ascending = _all(a <= b for a, b in itertools.pairwise(out))
        goal = random.choice([ascending, ascending, out[i].eq(other[i]), ~(out[i + 1] < out[i]), out[i] < out[i + 1]])
        if values[0].type not in FLOATS and random.random() < 0.4:
            goal = _same_total(random, out, values)
    else:
        pairs, least = [(x, constant(uint(4), i)) for i, x in enumerate(values)], random.random() < 0.4
        (best, got), (_, first) = (
            _chosen(random, pairs, least=least, faulty=f) for f in (random.random() < 0.6, False)
        )
        listed = pairs[: count - (random.random() < 0.3)]
        bounds = _all(best <= x if least else x <= best for x in values)
        read = reduce(lambda rest, pair: got.eq(pair[1]).where(pair[0], rest), listed, -values[0])
        bounds = random.choice([bounds, _all(read <= x if least else x <= read for x in values)])
        goal = random.choice(
            [got.eq(first), got.eq(first), bounds, got <= first, bounds, best.eq(reduce(Expr.max, values))]
        )
    goal = mutated(random, goal) if random.random() < 0.15 else goal
    return RandomClaim("networks", maker.inputs, assumption, goal, judge_of_all(maker.inputs))
