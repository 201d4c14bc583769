"""One cross-check: try a batch of inputs, and shrink a failure to one."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array, storage
from gpuspec.terms import Term
from warpproof.core.errors import Stopped, UsageError
from warpproof.core.results import Counterexample, Result, Verdict
from warpproof.crosscheck.draws import Batch, Draws

_MAX_SHRINKS = 600  # batches
MAX_BATCH = 1 << 14


class Judgement(NamedTuple):
    tried: Array  # met the assumptions and had a result to compare, or failed
    failed: Array


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    examples: int = 2000


class Trial(ABC):
    pinned: frozenset[Term] = frozenset()  # variables with a domain of their own, which shrinking could leave

    @abstractmethod
    def draw(self, draws: Draws, count: int) -> Batch: ...

    @abstractmethod
    def judge(self, batch: Batch) -> Judgement: ...

    @abstractmethod
    def explain(self, batch: Batch) -> Counterexample:
        """Of a batch of one input that fails."""

    @abstractmethod
    def saved(self, example: Counterexample) -> Batch:
        """The input that `explain` wrote down."""

    @abstractmethod
    def annotate(self, result: Result) -> Result:
        """Add what the result should say about how it came about."""

    def confirm(self, batch: Batch) -> None:  # noqa: B027
        """Raise `Stopped` unless a second way to run these inputs, where there is one, ends as `judge` does."""

    def refutation(self, draft: Result, batch: Batch, samples: int) -> Result:
        self.confirm(batch)
        example = self.explain(batch)
        return self.annotate(replace(draft, verdict=Verdict.REFUTED, counterexample=example, samples=samples))

    def no_refutation(self, draft: Result, samples: int) -> Result:
        if samples:
            return self.annotate(replace(draft, verdict=Verdict.SAMPLED, samples=samples))
        message = "no input that was tried met the assumptions and had a result to compare"
        hint = "raise --examples, or run `warpproof prove`, which tells a narrow claim from a vacuous one"
        return self.annotate(replace(draft, verdict=Verdict.UNKNOWN, samples=0, message=message, hint=hint))

    def search(self, draft: Result, settings: Settings) -> Result:
        draws, tried = Draws(settings.seed, draft.name), 0
        for start in range(0, settings.examples, MAX_BATCH):
            batch = self.draw(draws, min(MAX_BATCH, settings.examples - start))
            judgement = self.judge(batch)
            if judgement.tried.any():
                self.confirm(batch.take(judgement.tried))
            tried += int(judgement.tried.sum())
            if judgement.failed.any():
                return self.refutation(draft, shrink(self, batch.take(judgement.failed)), tried)
        return self.no_refutation(draft, tried)

    def replay(self, draft: Result, example: Counterexample) -> Result:
        batch = self.saved(example)
        judgement = self.judge(batch)
        if judgement.failed[0]:
            return self.refutation(draft, batch, 1)
        if judgement.tried[0]:
            self.confirm(batch)
        return self.annotate(replace(draft, verdict=Verdict.SAMPLED, samples=int(judgement.tried[0])))


@dataclass(frozen=True)
class Crosscheck:
    """A check that is found but not yet prepared. `prepare` may raise `errors.Stopped`."""

    draft: Result
    prepare: Callable[[], Trial]
    group: str | None = None  # checks of one group that end alike are reported as one

    def prepared(self) -> "Crosscheck":
        """The same check, with its preparing done now. An error is kept for when it runs."""
        outcome: Future[Trial] = Future()
        start = time.perf_counter()
        try:
            outcome.set_result(self.prepare())
        except Exception as error:
            outcome.set_exception(error)
        return replace(self, draft=replace(self.draft, seconds=time.perf_counter() - start), prepare=outcome.result)

    def run(self, settings: Settings) -> Result:
        return self._timed(lambda: self.prepare().search(self.draft, settings))

    def replay(self, example: Counterexample) -> Result:
        return self._timed(lambda: self.prepare().replay(self.draft, example))

    def _timed(self, work: Callable[[], Result]) -> Result:
        """What stops one check becomes its verdict, so that the others still run."""
        start = time.perf_counter()
        try:
            result = work()
        except Stopped as stop:
            result = replace(self.draft, verdict=stop.verdict, message=str(stop), message_location=stop.location)
        except UsageError as error:
            result = replace(self.draft, verdict=Verdict.ERROR, message=str(error))
        except Exception as error:
            result = replace(self.draft, verdict=Verdict.ERROR, message=f"{type(error).__name__}: {error}")
        return replace(result, kind="crosscheck", seconds=round(self.draft.seconds + time.perf_counter() - start, 4))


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
    budget = _MAX_SHRINKS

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
        if budget > _MAX_SHRINKS // 2 and any(best.columns[free[i]][0] for i in span):
            improves({free[i]: [0] for i in span})
    progress = True
    while progress:
        progress = False
        for variable in free:
            while budget > 0 and (value := int(best.columns[variable][0])) and improves({variable: _simpler(value)}):
                progress = True
    return best
