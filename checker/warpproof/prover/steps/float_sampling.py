"""Floats drawn within the ranges that the facts give them. They can only refute.

Random bits seldom meet an assumption on each of 32 lanes, and are seldom of a size at which roundings interact.
"""

from collections import defaultdict

import numpy as np

from gpuspec.evaluator import Array, Program, storage
from gpuspec.terms import F64, Op, Sort, Symbol, Term, bits, const
from gpuspec.terms import build as T
from warpproof.analysis.floats.sets import Floats
from warpproof.analysis.work import OutOfWork
from warpproof.prover import sampling
from warpproof.prover.goal import Goal
from warpproof.prover.outcome import GaveUp, Model, Outcome
from warpproof.prover.steps.float_bounds import OUT_OF_WORK, has_float_arithmetic, read, work_for
from warpproof.prover.steps.step import Budget, Step

_MIN_SAMPLES, _MAX_SAMPLES = 256, 1 << 14
_SHARE_FOR_SAMPLES = 0.05  # of the budget; the rest is for the ranges, which seldom need it
_DRAW_COST = 600  # nanoseconds a value


def _ranks(sort: Sort, numbers: Array) -> Array:
    double = T.var(Symbol("number"), bits(64))
    nearest = T.fconvert(sort, T.from_bits(F64, double))
    (patterns,) = Program([T.to_bits(nearest, const(bits(sort.width), 0))]).run(
        {double: numbers.ravel().view(np.uint64)}, numbers.size
    )
    magnitude = (patterns & (sort.mask >> 1)).astype(np.int64).reshape(numbers.shape)
    return np.where(np.signbit(numbers), ~magnitude, magnitude)


def _draw(random: np.random.Generator, values: Floats, rows: int, count: int) -> Array:
    """The bits of `rows` floats in each sample. A sample mixes two styles, one of them perhaps rare."""
    sort, shape = values.sort, (rows, count)
    spans = np.array(values.spans, np.int64)
    low, high = np.moveaxis(spans[random.integers(0, len(spans), shape)], -1, 0)
    anywhere, end = random.integers(low, high, endpoint=True), np.where(random.random(shape) < 0.5, low, high)
    finite = values.meet(values._replace(spans=((-sort.infinity_bits, sort.infinity_bits - 1),), nan=False))
    least, most = (finite.low, finite.high) if finite.spans else (0.0, 0.0)
    share, scale = random.random(shape), np.exp2(random.integers(-8, 12, count))
    spread = [least * (1 - share) + most * share, random.normal(size=shape) * scale, (1 + share) * scale]
    spread += [np.rint(random.normal(size=shape) * 3), np.exp2(-random.integers(0, sort.precision + 2, shape))]
    styles = [anywhere, end, *[_ranks(sort, numbers) for numbers in spread]]
    styles += [np.broadcast_to(style[:1], shape) for style in styles[:4]] + [np.zeros(shape, np.int64)]
    usual, unusual = random.integers(0, len(styles), (2, count))
    ranks = np.choose(np.where(random.random(shape) < random.choice([0, 0.04, 0.5], count), unusual, usual), styles)
    inside = ((spans[:, 0] <= ranks[..., None]) & (ranks[..., None] <= spans[:, 1])).any(axis=-1)
    ranks = np.where(inside, ranks, anywhere)
    ranks[:, : spans.size] = spans.ravel()  # all at one end of one class
    patterns = np.where(ranks < 0, ~ranks, ranks).astype(np.uint64) | (ranks < 0).astype(np.uint64) << (sort.width - 1)
    words: Array = patterns.astype(storage(bits(sort.width)))
    return words


def _sample(goal: Goal, budget: Budget) -> Outcome:
    inputs = [term for term in goal.terms if term.op is Op.FROM_BITS and term.args[0].op is Op.VAR]
    alike: dict[Floats, list[Term]] = defaultdict(list)
    try:
        scope = read(goal, work_for(budget)).scope
        for term in inputs:
            if scope is not None and (values := scope.values(term)) is not None and values.spans:
                alike[values].append(term.args[0])
    except OutOfWork:
        return OUT_OF_WORK
    target = T.all_of(goal.conjuncts)
    program = Program([target])
    cost = sampling.evaluation_cost([target]) + _DRAW_COST * len(program.variables)
    count = min(max(int(_SHARE_FOR_SAMPLES * budget.seconds * 1e9 / cost), _MIN_SAMPLES), _MAX_SAMPLES)
    samples, random = sampling.draw([target], count, facts=goal.conjuncts), np.random.default_rng(0)
    with np.errstate(all="ignore"):
        for values, variables in alike.items():
            samples |= zip(variables, _draw(random, values, len(variables), count), strict=True)
    (hits,) = program.run(samples, count)
    return Model(sampling.point_at(samples, int(hits.argmax()))) if hits.any() else GaveUp("no sample meets it")


FLOAT_SAMPLING = Step(name="sampling", trusts=None, applies=has_float_arithmetic, run=_sample, keeps_to_budget=True)
