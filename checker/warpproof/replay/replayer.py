"""From a saved result to the claim or the check that made it."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from warpproof.core.errors import Stopped, UsageError
from warpproof.core.results import Result, Verdict
from warpproof.crosscheck.on_gpu.backend import SWEPT, Backend
from warpproof.crosscheck.selection import model_checks
from warpproof.crosscheck.trial import Crosscheck
from warpproof.gpu.device import open_device
from warpproof.replay import regression
from warpproof.replay.evaluation import (
    NO_LONGER_ASSUMED,
    NO_LONGER_FAILS,
    named,
    options_of,
    replay_in_evaluator,
    source_of,
    tasks_in,
)


def _checks_a_model(result: Result) -> bool:
    return result.kind == "crosscheck" and result.origin == "catalogue" and not result.statement


class Replayer:
    def __init__(self, *, on_gpu: bool) -> None:
        self._backend = cache(partial(Backend, open_device())) if on_gpu else None
        self._tasks = cache(tasks_in)

    def _model_check(self, saved: Result) -> Crosscheck:
        if ("gpu" in saved.tools) != (self._backend is not None):
            raise UsageError(
                f"{saved.name} was checked with --backend {'cuda' if 'gpu' in saved.tools else 'cpu'}; pass that"
            )
        gpu = self._backend and self._backend(options_of(saved), sweep=saved.method == SWEPT)
        for check in model_checks(gpu, saved.name):
            if check.draft.name == saved.name:
                return check
        raise UsageError(f"there is no cross-check named {saved.name} any more")

    def replay(self, saved: Result) -> Result:
        example = saved.counterexample
        assert example is not None
        if _checks_a_model(saved):
            check = self._model_check(saved)
        else:
            task = named(self._tasks(source_of(saved), options_of(saved)), saved.name)
            if self._backend is None:
                return replay_in_evaluator(task, example)
            check = self._backend(options_of(saved)).claim_check(task, debug=example.build == "debug")
        result = check.replay(example)
        if result.verdict is Verdict.SAMPLED:
            return replace(result, message=NO_LONGER_FAILS if result.samples else NO_LONGER_ASSUMED)
        return result


def write_test(saved: Result, output: Path) -> None:
    if output.suffix not in (".py", ".cu"):
        raise UsageError(f"{output}: a regression test is a .py or a .cu file")
    if _checks_a_model(saved):
        raise UsageError(f"{saved.name} is a check of a model, not a claim; `warpproof crosscheck -k` repeats it")
    assert saved.counterexample is not None
    source, options = source_of(saved), options_of(saved)
    task = named(tasks_in(source, options), saved.name)
    try:
        if output.suffix == ".py":
            text = regression.pytest_file(task, source, options, saved.counterexample, output.parent)
        else:
            text = regression.cuda_file(task, source, options, saved.counterexample, output)
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except Stopped as stop:
        raise UsageError(f"{saved.name}: {stop}") from None
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}") from None
