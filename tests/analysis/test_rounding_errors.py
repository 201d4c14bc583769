"""Error bounds against brute force, in every rounding and with fused operations."""

import math
from random import Random

import numpy as np

from gpuspec.evaluator import Program
from gpuspec.terms import F32, Op, const, floating, make, softfloat, transform
from gpuspec.terms import build as T
from spec.terms.random_terms import ROUNDINGS, variable
from warpproof.analysis.floats.errors import Errors, Strategy
from warpproof.analysis.floats.scopes import Graph, Scope
from warpproof.analysis.work import Work

SMALL = floating(3, 4)
INPUTS = [variable(name, SMALL) for name in "ab"]
GRID = {x.args[0]: axis.ravel().astype(np.uint8) for x, axis in zip(INPUTS, np.mgrid[:128, :128], strict=True)}


def formula(random, depth):
    if not depth:
        return random.choice([*INPUTS, *INPUTS, const(SMALL, random.choice([0.5, 1.0, -3.0, 0.75]))])
    a, b, c = (formula(random, random.choice([depth - 1, 0])) for _ in range(3))
    rounding = random.choice(["rn", *ROUNDINGS])
    options = [build(a, b, rounding) for build in (T.fadd, T.fmul, T.fdiv)] + [T.ffma(a, b, c, rounding)]
    options += [T.fadd(a, T.fneg(b), rounding), T.fsqrt(T.fabs(a), rounding), T.fmax(a, b), T.fmul(a, a, rounding)]
    return random.choice([*options, T.ite(T.flt(*INPUTS), a, b), T.elementary(random.choice(["exp2", "rsqrt"]), a)])


def in_single_precision(root):
    def widened(term, args):
        if term.op is Op.FROM_BITS or term.op is Op.CONST:
            return T.fconvert(F32, term)
        return make(term.op, F32 if term.sort is SMALL else term.sort, args, term.param) if args else term

    return transform([root], widened)[0]


def attempts(seed):
    """Whether a tolerance just below the worst error is proved, and whether a generous one is."""
    random = Random(seed)
    got, facts = formula(random, random.choice([1, 2, 2, 3])), []
    for x in INPUTS:
        low, high = sorted(softfloat.decode(SMALL, random.randrange(0x58) | random.choice([0, 0, 0x40])) for _ in "lh")
        facts += [T.fle(const(SMALL, low), x), T.fle(x, const(SMALL, high))] if low <= high else []
    wanted = in_single_precision(got)
    error = T.fabs(T.fadd(T.fconvert(F32, got), T.fneg(wanted)))
    scope = Scope(Graph(Work(math.inf))).assuming(facts)
    for scale in (const(F32, 1.0), T.fabs(wanted)):
        met, errors, scales = Program([T.all_of(facts), error, scale]).run(GRID, 128 * 128)
        with np.errstate(all="ignore"):
            ratios = (errors / scales)[met]
        if worst := ratios[np.isfinite(ratios)].max(initial=0):
            tests = [T.fle(error, T.fmul(scale, const(F32, float(np.float32(worst * k))))) for k in (0.999, 8)]
            analyses = [Errors(scope, Strategy(relative)) for relative in (True, False)]
            yield [any(each.excludes(test, False) for each in analyses) for test in tests]


def test_no_bound_is_below_the_worst_error_and_many_are_near_it():
    results = {seed: list(attempts(seed)) for seed in range(200)}
    assert [seed for seed, found in results.items() if any(tight for tight, _ in found)] == []
    assert sum(generous for found in results.values() for _, generous in found) > 40
