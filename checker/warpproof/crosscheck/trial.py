"""One cross-check: try a batch of inputs, and shrink a failure to one."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array, storage
from gpuspec.terms import Term
from warpproof.claims.results import Counterexample, Result, Verdict
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.errors import Stopped

_MOST_SHRINKS = 600  # batches
_LARGEST_BATCH = 1 << 14


class Judgement(NamedTuple):
    tried: Array  # met the assumptions, and had a result to compare
    failed: Array


class Trial(ABC):
    pinned: frozenset[Term] = frozenset()  # variables with a domain of their own, which shrinking could leave

    @abstractmethod
    def draw(self, draws: Draws, count: int) -> Batch:
        """At most `count` inputs."""

    @abstractmethod
    def judge(self, batch: Batch) -> Judgement: ...

    @abstractmethod
    def explain(self, batch: Batch) -> Counterexample:
        """Of a batch of one input that fails."""

    def annotate(self, result: Result) -> Result:
        """Add what the result should say about how it came about."""
        return result


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    examples: int = 2000


@dataclass(frozen=True)
class Crosscheck:
    """A check that is found but not yet prepared. `prepare` may raise `errors.Stopped`."""

    draft: Result
    prepare: Callable[[], Trial]

    def run(self, settings: Settings) -> Result:
        return timed(self.draft, lambda: _search(self.draft, self.prepare(), settings))


def timed(draft: Result, work: Callable[[], Result]) -> Result:
    """What stops one check becomes its verdict, so that the others still run."""
    start = time.perf_counter()
    try:
        result = work()
    except Stopped as stop:
        result = replace(draft, verdict=stop.verdict, message=str(stop), message_location=stop.location)
    except Exception as error:
        result = replace(draft, verdict=Verdict.ERROR, message=f"{type(error).__name__}: {error}")
    return replace(result, kind="crosscheck", seconds=time.perf_counter() - start)


def _search(draft: Result, trial: Trial, settings: Settings) -> Result:
    draws, tried = Draws(settings.seed, draft.name), 0
    for start in range(0, settings.examples, _LARGEST_BATCH):
        batch = trial.draw(draws, min(_LARGEST_BATCH, settings.examples - start))
        judgement = trial.judge(batch)
        tried += int(judgement.tried.sum())
        if judgement.failed.any():
            example = trial.explain(shrink(trial, batch.take(judgement.failed)))
            return trial.annotate(replace(draft, verdict=Verdict.REFUTED, counterexample=example, samples=tried))
    if tried:
        return trial.annotate(replace(draft, verdict=Verdict.SAMPLED, samples=tried))
    message = f"none of {settings.examples:,} sampled inputs met the assumptions and had a result to compare"
    hint = "raise --examples, or run `warpproof prove`, which tells a narrow claim from a vacuous one"
    return trial.annotate(replace(draft, verdict=Verdict.UNKNOWN, samples=0, message=message, hint=hint))


def _simpler(value: int) -> list[int]:
    size, sign = abs(value), -1 if value < 0 else 1
    bits = range(size.bit_length())
    smaller = {size - 1, *(size >> n for n in bits), *(size & ~(1 << n) for n in bits), *(size >> n << n for n in bits)}
    return sorted({0, size, *(sign * n for n in smaller)} - {value}, key=lambda n: (abs(n), n < 0))


def _spans(count: int) -> Iterator[range]:
    """All, then halves, then quarters, down to pairs."""
    size = count
    while size > 1:
        yield from (range(start, min(start + size, count)) for start in range(0, count, size))
        size = (size + 1) // 2


def shrink(trial: Trial, failing: Batch) -> Batch:
    """One failing input, as near zero as greedy steps get it. Each step's candidates run as one batch."""
    weights = sum(((column != 0).astype(int) for column in failing.columns.values()), np.zeros(failing.count, int))
    best = failing.take([int(np.argmin(weights))])
    free = [variable for variable in best.columns if variable not in trial.pinned]
    budget = _MOST_SHRINKS

    def improves(changes: dict[Term, list[int]]) -> bool:
        nonlocal best, budget
        budget -= 1
        candidates = best.take([0] * len(next(iter(changes.values()))))
        candidates.columns.update({v: np.array(values, storage(v.sort)) for v, values in changes.items()})
        failed = np.flatnonzero(trial.judge(candidates).failed)
        if len(failed):
            best = candidates.take(failed[:1])
        return len(failed) > 0

    for span in _spans(len(free)):
        if budget > _MOST_SHRINKS // 2 and any(best.columns[free[i]][0] for i in span):
            improves({free[i]: [0] for i in span})
    progress = True
    while progress:
        progress = False
        for variable in free:
            while budget > 0 and (value := int(best.columns[variable][0])) and improves({variable: _simpler(value)}):
                progress = True
    return best
