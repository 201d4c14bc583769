"""The order of the steps, and the work that each gets. To add a step, write its file in `steps` and give it a row."""

import math
from collections.abc import Callable, Container
from typing import NamedTuple

from gpuspec.terms import in_family
from warpproof.prover.goal import Goal
from warpproof.prover.steps.abstraction import ABSTRACTION, FLOAT_ARITHMETIC
from warpproof.prover.steps.bit_blasting import BATCHED_BIT_BLASTING, BIT_BLASTING
from warpproof.prover.steps.bit_sums import BIT_SUMS
from warpproof.prover.steps.compiled_enumeration import COMPILED_ENUMERATION, compiled_seconds
from warpproof.prover.steps.cut_points import CUT_POINTS
from warpproof.prover.steps.enumeration import ENUMERATION, estimated_seconds
from warpproof.prover.steps.float_bounds import (
    BISECTED_ERRORS,
    BISECTED_RANGES,
    ERROR_BOUNDS,
    FLOAT_NARROWING,
    FLOAT_RANGES,
    is_worth_bisecting,
)
from warpproof.prover.steps.float_sampling import FLOAT_SAMPLING
from warpproof.prover.steps.integers import INTEGERS
from warpproof.prover.steps.lifting import LIFTING, is_nonlinear, needs_case_splits
from warpproof.prover.steps.long_division import LONG_DIVISION
from warpproof.prover.steps.normalisation import NARROWING, NARROWING_BY_THE_CASE, REWRITING
from warpproof.prover.steps.ordering import ORDERING
from warpproof.prover.steps.permuting import PERMUTING
from warpproof.prover.steps.sampling import RESAMPLING, SAMPLING
from warpproof.prover.steps.splitting import SPLITTING
from warpproof.prover.steps.step import Step
from warpproof.prover.steps.thresholds import THRESHOLDS
from warpproof.prover.steps.trichotomy import TRICHOTOMY
from warpproof.prover.steps.whole_floats import WHOLE_FLOATS


class Situation(NamedTuple):
    goal: Goal
    remaining: float  # nominal seconds, as all here are
    share: float  # the part of them that this goal may take, while other cases wait
    used: Container[str]  # the steps that have proved something of this claim


class Row(NamedTuple):
    """A step that gave up on a goal runs on it again only if it met a limit and now has more time."""

    step: Step
    seconds: float | Callable[[Situation], float] = float("inf")
    when: Callable[[Situation], bool] = lambda now: True  # beside the step's own `applies`


# A solver is often instant where a special step is hopeless, and the reverse, so it gets a moment before each.
_GLANCE = 0.15
_FEW_CASES = 6
_DIVISIONS = in_family("division")
_BRIEF_COMPILED = 1.5


def _several(now: Situation) -> bool:
    return len(now.goal.cases) > 1


def _ordering_is_untried(now: Situation) -> bool:
    return ORDERING.name not in now.used and ORDERING.applies(now.goal)


def _cases_share_their_splits(now: Situation) -> bool:
    return _several(now) and is_nonlinear(now.goal) and needs_case_splits(now.goal)


def _is_index_arithmetic(now: Situation) -> bool:
    has_floats = any(term.sort.kind == "float" for term in now.goal.terms)
    return is_nonlinear(now.goal) and not has_floats and not needs_case_splits(now.goal)


def _many_linear_cases(now: Situation) -> bool:
    return len(now.goal.cases) > _FEW_CASES and not is_nonlinear(now.goal)


def _cost_one_by_one(now: Situation) -> float:
    """What even easy cases would take apart."""
    return 0.3 + len(now.goal.terms) / 10_000 + min(len(now.goal.cases) / 30, 8)


def _enumerable(now: Situation) -> bool:
    return estimated_seconds(now.goal) < now.remaining / 3.5


def _compilable(now: Situation) -> bool:
    return compiled_seconds(now.goal) < now.remaining / 2.5


def _before_compiling(now: Situation) -> float:
    """A solver often needs far less. It leaves twice the estimate, for a machine that is busy."""
    seconds = compiled_seconds(now.goal)
    return min(2 * seconds, now.remaining - 2 * seconds)


def _glance_before_lifting(now: Situation) -> float:
    """A solver sees through a wide quotient of unknowns at once, or never."""
    divisions = [term for term in now.goal.terms if term.op in _DIVISIONS and term.args[1].value is None]
    return _GLANCE / 3 if any(term.sort.width >= 32 for term in divisions) else _GLANCE


def _time_for_lifting(now: Situation) -> float:
    """It may stall for good, so it gets little more than trying every input would take."""
    return min(0.7 * now.remaining, 2 * compiled_seconds(now.goal) if _compilable(now) else math.inf)


def _too_many_floats_for_a_solver(now: Situation) -> bool:
    return sum(term.op in FLOAT_ARITHMETIC for term in now.goal.terms) >= 12


def _time_for_samples(now: Situation) -> float:
    """Where the solver is weak, samples are the better hope of a counterexample."""
    weak = is_nonlinear(now.goal) or any(term.op in FLOAT_ARITHMETIC for term in now.goal.terms)
    return 0.03 if weak else 0.002


# Each case still holds its assumptions.
AS_GIVEN = (
    Row(REWRITING),
    Row(WHOLE_FLOATS),
    Row(SAMPLING, 0.003),
)

# What the cases share has become the facts. These steps are cheap when they work.
TOGETHER = (
    Row(NARROWING),
    Row(WHOLE_FLOATS, when=lambda now: bool(now.goal.facts)),
    Row(ENUMERATION, 0.02),
    Row(COMPILED_ENUMERATION, _BRIEF_COMPILED, when=_too_many_floats_for_a_solver),
    Row(FLOAT_NARROWING, 3.0),
    Row(FLOAT_SAMPLING, 0.5),
    Row(ERROR_BOUNDS, 8.0),
    Row(FLOAT_RANGES, 8.0, when=lambda now: not ERROR_BOUNDS.applies(now.goal)),
    Row(LONG_DIVISION, lambda now: now.remaining / 3),
    Row(PERMUTING),
    Row(THRESHOLDS, 3.0),
    Row(ABSTRACTION, 1.0),
    Row(BIT_BLASTING, _GLANCE, when=lambda now: _several(now) and _ordering_is_untried(now)),
    Row(ORDERING, 1.0, when=_several),
    Row(BIT_BLASTING, _GLANCE, when=lambda now: now.goal.depth == 0 and SPLITTING.applies(now.goal)),
    Row(SPLITTING, lambda now: 0.6 * now.remaining),
    Row(BIT_BLASTING, _GLANCE / 3, when=lambda now: _cases_share_their_splits(now) or CUT_POINTS.applies(now.goal)),
    Row(CUT_POINTS, lambda now: 0.7 * now.remaining),
    Row(LIFTING, _time_for_lifting, when=_cases_share_their_splits),
    Row(BIT_BLASTING, _cost_one_by_one, when=_many_linear_cases),
    Row(BATCHED_BIT_BLASTING, 1.0),
    Row(THRESHOLDS, 12.0),
)

# One case, with just the facts that bear on it. If it stays open, the last row says why.
ONE_BY_ONE = (
    Row(NARROWING_BY_THE_CASE),
    Row(ENUMERATION, 0.02),
    Row(BIT_SUMS, 1.0),
    Row(INTEGERS, 0.5, when=lambda now: TRICHOTOMY.applies(now.goal) and _is_index_arithmetic(now)),
    Row(BIT_BLASTING, _GLANCE, when=_ordering_is_untried),
    Row(BISECTED_ERRORS, 1.0, when=lambda now: is_worth_bisecting(now.goal)),
    Row(BISECTED_RANGES, 1.0, when=lambda now: is_worth_bisecting(now.goal) and not ERROR_BOUNDS.applies(now.goal)),
    Row(ORDERING, lambda now: now.share * now.remaining / 2),
    Row(LIFTING, 2 * _GLANCE, when=lambda now: not needs_case_splits(now.goal)),
    Row(BIT_BLASTING, _glance_before_lifting, when=lambda now: LIFTING.applies(now.goal)),
    Row(INTEGERS, 0.5, when=_is_index_arithmetic),
    Row(TRICHOTOMY, lambda now: now.share * now.remaining / 2),
    Row(BIT_BLASTING, _before_compiling, when=lambda now: compiled_seconds(now.goal) < _BRIEF_COMPILED),
    Row(COMPILED_ENUMERATION, _BRIEF_COMPILED),
    Row(LIFTING, _time_for_lifting),
    Row(BIT_BLASTING, _before_compiling, when=_compilable),
    Row(COMPILED_ENUMERATION, lambda now: now.remaining, when=_compilable),
    Row(BIT_BLASTING, lambda now: estimated_seconds(now.goal) / 2, when=_enumerable),
    Row(ENUMERATION, lambda now: now.remaining, when=_enumerable),
    Row(RESAMPLING, _time_for_samples),
    Row(BIT_BLASTING, lambda now: now.share * now.remaining if now.share < 1 else math.inf),
)

STEPS = frozenset(row.step.name for row in (*AS_GIVEN, *TOGETHER, *ONE_BY_ONE))
