"""A trial over its whole domain."""

from dataclasses import replace

from gpuspec.terms import build as T
from warpproof.core.errors import Skipped, Stopped
from warpproof.core.results import Counterexample, Result
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.crosscheck.on_gpu.comparison import GpuComparison
from warpproof.crosscheck.trial import Judgement, Settings, Trial
from warpproof.gpu.sweeper import Sweep, SweptCall, Totals


def swept_comparison(comparison: GpuComparison) -> "Swept":
    """The emitted model beside the real code, compiled and ready to run."""
    if comparison.real.lanes > 1:
        raise Skipped("a sweep runs one thread's function, not a warp's")
    defined = comparison.defined_terms
    fails = T.any_of(T.and_(has, T.not_(same)) for has, same in zip(defined, comparison.agreement_terms, strict=True))
    observed = [output.observed for output in comparison.outputs]
    real = SweptCall(comparison.real, observed, comparison.source, comparison.options)
    return Swept(comparison, Sweep(comparison.device, comparison.variables, T.any_of(defined), fails, real=real))


class Swept(Trial):
    """Another trial, over its whole domain. That trial judges the least failure again, without the emitter."""

    def __init__(self, trial: Trial, sweep: Sweep) -> None:
        self._trial, self.sweep = trial, sweep

    def least_failure(self, totals: Totals) -> Batch | None:
        batch = None if totals.least is None else Batch.single(totals.least)
        if batch is not None and not self.judge(batch).failed[0]:
            values = ", ".join(f"{variable.param.name} = {value:#x}" for variable, value in batch.first().items())
            raise Stopped(f"the emitted CUDA fails at {values}, and the evaluator does not; please report this")
        return batch

    def search(self, draft: Result, settings: Settings) -> Result:
        totals = self.sweep.run()
        if (least := self.least_failure(totals)) is None:
            return self.no_refutation(draft, totals.tried)
        result = self.refutation(draft, least, totals.tried)
        assert result.counterexample is not None
        message = "; ".join(
            filter(None, [result.counterexample.message, f"{totals.failed:,} inputs fail, and this is the least"])
        )
        return replace(result, counterexample=replace(result.counterexample, message=message))

    def draw(self, draws: Draws, count: int) -> Batch:
        return self._trial.draw(draws, count)

    def judge(self, batch: Batch) -> Judgement:
        return self._trial.judge(batch)

    def explain(self, batch: Batch) -> Counterexample:
        return self._trial.explain(batch)

    def saved(self, example: Counterexample) -> Batch:
        return self._trial.saved(example)

    def annotate(self, result: Result) -> Result:
        return replace(self._trial.annotate(result), tools=self.sweep.tools)
