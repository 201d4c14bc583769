"""The search for a failure, one of a claim's own cases at a time."""

from collections.abc import Iterator
from itertools import product
from math import prod

from gpuspec.terms import Term
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.prover.driver import Driver
from warpproof.prover.outcome import Model
from warpproof.prover.stalls import diagnosis
from warpproof.prover.verdicts.failures import Failures

_STEP, _TRUSTS = "case splits", "warpproof's rule that some conditions and their absence cover every input"
_MAX_CASES = 4096
_SHARE_OF_A_CASE = 0.7  # one that resists must leave time for the others, which may hold a counterexample


def _cases(failures: Failures) -> Iterator[list[tuple[Term, str]]]:
    """Those of each split, with their names. The last is that none of the conditions holds."""
    for split, conditions in zip(failures.obligation.splits, failures.splits, strict=True):
        line = f" of the split at line {split.location.line}" if split.location else ""
        named = [(condition, f"case {number}{line}") for number, condition in enumerate(conditions, 1)]
        yield [*named, (T.not_(T.any_of(conditions)), f"the remaining case{line}")]


def find_or_diagnose(driver: Driver, each: list[Term], assumed: Term, failures: Failures) -> Model | None:
    try:
        return driver.find(each, assumed, failures.locations)
    except LimitReached as stop:
        if driver.stalled is not None and stop.limit in ("time", "memory", "solver"):
            stop.stall = diagnosis(driver.stalled)
        raise


def find_by_cases(failures: Failures, driver: Driver) -> Model | None:
    """As `Driver.find`."""
    splits, undecided = list(_cases(failures)), None
    if not splits:
        return find_or_diagnose(driver, failures.each, failures.witness, failures)
    if (count := prod(map(len, splits))) > _MAX_CASES:
        raise LimitReached(f"its splits make {count:,} cases, and at most {_MAX_CASES:,} are taken", limit="size")
    for number, parts in enumerate(product(*splits), 1):
        case = T.all_of(condition for condition, _ in parts)
        each = [T.and_(case, fails) for fails in failures.each]
        try:
            with driver.session.at_most(driver.session.remaining * (_SHARE_OF_A_CASE if number < count else 1)):
                model = find_or_diagnose(driver, each, T.and_(case, failures.witness), failures)
        except LimitReached as stop:
            undecided = undecided or stop.within(" and ".join(name for _, name in parts))
            continue
        if model is not None:
            return model
    if undecided is not None:
        raise undecided
    driver.used[_STEP] = _TRUSTS
    return None
