"""CUDA claims on the GPU: the user's own kernel, built with WP_RUN and launched once for each input."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from gpuspec.evaluator import Array, Program, storage
from gpuspec.terms import FALSE, TRUE, variables
from gpuspec.terms import build as T
from warpproof.core.errors import Skipped, Stopped
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Counterexample, Result
from warpproof.crosscheck.claims import ClaimTrial
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.crosscheck.trial import Judgement
from warpproof.frontends.cpp.sources import read_text
from warpproof.gpu import launches
from warpproof.gpu.device import Device, Module
from warpproof.prover import counterexamples


class RunnableFiles:
    """Each file is compiled once for all its claims."""

    def __init__(self, device: Device, options: CompileOptions) -> None:
        self.device, self._options = device, options
        self.kernels = cache(lambda path: launches.kernels_in(path, options))
        self.module = cache(self._load)

    def _load(self, path: Path, macros: str, debug: bool) -> Module:
        options = replace(self._options, defines=(*self._options.defines, "WP_RUN"))
        return self.device.load(f"{macros}#line 1\n{read_text(path)}", str(path), options, debug=debug)


def _packed(argument: launches.Argument) -> Array | np.void:
    data = bytearray(argument.size * (argument.length or 1))
    for index, value in argument.elements.items():
        data[index * argument.size : (index + 1) * argument.size] = value.to_bytes(argument.size, "little")
    return np.void(bytes(data)) if argument.length is None else np.frombuffer(data, np.uint8)


class KernelTrial(ClaimTrial):
    """The GPU judges the assertions. Inputs with undefined behaviour are judged by the evaluator and not launched,
    since a trap or a stray store would end the run."""

    def __init__(self, task: Task, files: RunnableFiles, build: int = 0) -> None:
        super().__init__(task.build(), build)
        assert task.draft.location is not None
        self._files, self._path = files, Path(task.draft.location.file)
        self._kernel = files.kernels(self._path)[task.draft.name]
        checks = list(zip(self.obligation.checks, self.failures.each, strict=True))
        self._unsafe = Program([T.any_of(fails for check, fails in checks if check.kind != "assertion")])
        self._open = any(variable.param.kind != "input" for variable in variables([self.fails]))
        self.pinned = frozenset(launches.lone_block(self.obligation))
        self._launched = True

    def draw(self, draws: Draws, count: int) -> Batch:
        batch = super().draw(draws, count)
        for variable, value in launches.lone_block(self.obligation).items():
            batch.columns[variable] = np.full(count, value, storage(variable.sort))
        return batch

    def _launch(self, batch: Batch) -> Array | None:
        """`wp_outcome` for the first row, or None if its arrays are too long."""
        assignment = batch.first()
        arguments = launches.arguments_at(
            self._kernel, self.obligation, assignment, self.failures.memory.arrays(assignment)
        )
        if not launches.fit_in_memory(arguments):
            return None
        macros = launches.grid_macros(self.obligation, assignment)
        module = self._files.module(self._path, macros, self.obligation.build == "debug")
        module.launch(self._kernel.entry, 1, self._kernel.shape, *map(_packed, arguments))
        return module.take_words("wp_outcome", 4)

    def judge(self, batch: Batch) -> Judgement:
        tried, failed = super().judge(batch)
        for row in np.flatnonzero(tried & ~batch.run(self._unsafe)[0]):
            outcome = self._launch(batch.take([row]))
            if outcome is not None and failed[row] and not outcome[0] and not self._open:
                inputs = super().explain(batch.take([row])).inputs
                raise Stopped(f"the evaluator fails at {inputs}, and the GPU does not; please report this claim")
            failed[row] = outcome is not None and outcome[0] > 0
            tried[row] = outcome is not None and (failed[row] or not outcome[3])
        return Judgement(tried, failed)

    def explain(self, batch: Batch) -> Counterexample:
        self._launched = not batch.run(self._unsafe)[0][0]
        if super().judge(batch).failed[0]:
            return super().explain(batch)
        outcome, assignment = self._launch(batch), batch.first()
        assert outcome is not None
        assertions = [check for check in self.obligation.checks if check.kind == "assertion"]
        check = next((c for c in assertions if c.location and c.location.line == outcome[1]), assertions[0])
        reason = "on an outcome that the vendor leaves open" if self._open else "where the evaluator does not"
        seen = replace(check, reached=TRUE, holds=FALSE, got=None, wanted=None, thread=int(outcome[2]))
        failing = replace(self.obligation, checks=(replace(seen, message=f"the GPU fails {reason}"),))
        example = counterexamples.explain(failing, assignment, self.failures.memory.arrays(assignment))
        assert example is not None
        return example

    def replay(self, draft: Result, example: Counterexample) -> Result:
        assignment, arrays = counterexamples.restore(self.obligation, example)
        if not launches.fit_in_memory(launches.arguments_at(self._kernel, self.obligation, assignment, arrays)):
            raise Skipped(f"the saved input needs an array of more than {launches.MAX_ARRAY_BYTES >> 20} MiB")
        return super().replay(draft, example)

    def annotate(self, result: Result) -> Result:
        method = "launched on the GPU" if self._launched else "in the evaluator: undefined behaviour is not launched"
        return super().annotate(replace(result, method=method, tools=self._files.device.tools))
