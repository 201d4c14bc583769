"""A saved counterexample as a trial of one input: that of a model's check, or of a claim on the GPU."""

from dataclasses import replace
from functools import cache

from warpproof.core.errors import UsageError
from warpproof.core.results import Result, Verdict
from warpproof.crosscheck.on_gpu.backend import SWEPT, Backend
from warpproof.crosscheck.selection import find_sycl_checks, model_checks
from warpproof.crosscheck.trial import Crosscheck
from warpproof.gpu.device import open_device
from warpproof.replay.evaluation import (
    NO_LONGER_ASSUMED,
    NO_LONGER_FAILS,
    checks_a_model,
    named,
    options_of,
    replay_in_evaluator,
    source_of,
    tasks_of,
)
from warpproof.replay.on_gpu import replay_launches_on_gpu


def _named(checks: list[Crosscheck], name: str) -> Crosscheck:
    for check in checks:
        if check.draft.name == name:
            return check
    raise UsageError(f"there is no cross-check named {name} any more")


class Replayer:
    def __init__(self, *, on_gpu: bool) -> None:
        self._backend = cache(lambda *given, **named: Backend(open_device(), *given, **named)) if on_gpu else None
        self._tasks = cache(tasks_of)

    def _model_check(self, saved: Result) -> Crosscheck:
        if "sycl device" in saved.tools:
            return _named(find_sycl_checks(options_of(saved), saved.name), saved.name)
        if ("gpu" in saved.tools) != (self._backend is not None):
            raise UsageError(
                f"{saved.name} was checked with --backend {'cuda' if 'gpu' in saved.tools else 'cpu'}; pass that"
            )
        gpu = self._backend and self._backend(options_of(saved), sweep=saved.method == SWEPT)
        return _named(model_checks(gpu, saved.name), saved.name)

    def replay(self, saved: Result) -> Result:
        example = saved.counterexample
        assert example is not None
        if checks_a_model(saved):
            check = self._model_check(saved)
        else:
            if saved.command and self._backend is not None:
                raise UsageError(f"{saved.name} comes from `warpproof {saved.command[0]}`; replay it without --backend")
            task = named(self._tasks(tuple(saved.command), source_of(saved), options_of(saved)), saved.name)
            if self._backend is None:
                return replay_in_evaluator(task, example)
            if example.launch is not None:
                return replay_launches_on_gpu(task, example)
            check = self._backend(options_of(saved)).claim_check(task, debug=example.build == "debug")
        result = check.replay(example)
        if result.verdict is Verdict.SAMPLED:
            return replace(result, message=NO_LONGER_FAILS if result.samples else NO_LONGER_ASSUMED)
        return result
