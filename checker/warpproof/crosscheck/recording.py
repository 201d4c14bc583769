"""Recording what a chip does, and checking the models against that where there is no chip."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gpuspec.evaluator import Array, storage
from warpproof.core.errors import Stopped
from warpproof.core.results import Result
from warpproof.crosscheck.comparison import Observation
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.crosscheck.instructions import InstructionComparison, form_draft, form_group
from warpproof.crosscheck.matrices import recorded_matrix_checks
from warpproof.crosscheck.trial import Crosscheck, Settings
from warpproof.gpu import recorded
from warpproof.gpu.forms import Form, all_forms

_ROWS, _WARP_ROWS = 32, 8
_DRAWN = 512  # some instructions have a result for few inputs


def record(comparison: InstructionComparison, seed: int) -> tuple[recorded.Columns, recorded.Columns]:
    """Instructions of the same operand types mostly get the same inputs, which are then stored once."""
    form = comparison.form
    drawn = comparison.draw(Draws(seed, " ".join(form.sources)), _DRAWN)
    defined_first = np.argsort(~np.any(comparison.defined(drawn), axis=0), kind="stable")
    batch = drawn.take(defined_first[: _WARP_ROWS if form.in_warp else _ROWS])
    everywhere = [np.ones(batch.count, bool)]
    inputs = [batch.columns[variable].tolist() for variable in comparison.variables]
    return inputs, [column.tolist() for column in comparison.observe(batch, everywhere).values]


def record_all(
    forms: Sequence[Form],
    on_gpu: Callable[[Form], InstructionComparison],
    seed: int,
    tools: dict[str, str],
    others: Mapping[str, tuple[recorded.Columns, recorded.Columns]] | None = None,
) -> bytes:
    """An instruction whose model has a result on none of its rows is left out, as the rows would check nothing."""
    rows = {}
    for form in forms:
        inputs, results = record(on_gpu(form), seed)
        kept = RecordedComparison(form, inputs, results, tools)
        if kept.judge(kept.rows).tried.any():
            rows[f"ptx.{form.name}"] = inputs, results
    return recorded.encode(tools, {**rows, **(others or {})})


class RecordedComparison(InstructionComparison):
    other_side = "the recorded hardware"

    def __init__(self, form: Form, inputs: recorded.Columns, results: recorded.Columns, tools: dict[str, str]) -> None:
        super().__init__(form)
        if (len(inputs), len(results)) != (len(self.variables), len(self.outputs)):
            raise Stopped("the recorded rows have other operands than the model; record them again")
        self.pinned = frozenset(self.variables)
        columns = {v: np.array(column, storage(v.sort)) for v, column in zip(self.variables, inputs, strict=True)}
        self.rows = Batch(columns, len(inputs[0]))
        self._results = dict(zip(zip(*inputs, strict=True), zip(*results, strict=True), strict=True))
        self._tools = tools

    def draw(self, draws: Draws, count: int) -> Batch:
        return self.rows

    def search(self, draft: Result, settings: Settings) -> Result:
        return super().search(draft, replace(settings, examples=self.rows.count))

    def observe(self, batch: Batch, defined: list[Array]) -> Observation:
        keys = zip(*[batch.columns[variable].tolist() for variable in self.variables], strict=True)
        columns = zip(*[self._results[key] for key in keys], strict=True)
        values = [np.array(x, storage(output.value.sort)) for output, x in zip(self.outputs, columns, strict=True)]
        everywhere = np.ones(batch.count, bool)
        return Observation(values, [everywhere] * len(values), everywhere)

    def annotate(self, result: Result) -> Result:
        return replace(super().annotate(result), tools={"recorded on": self._tools.get("gpu", "")})


def recorded_checks(recording: recorded.Recording) -> list[Crosscheck]:
    def prepare(form: Form) -> RecordedComparison:
        inputs, results = recording.columns(f"ptx.{form.name}")
        return RecordedComparison(form, inputs, results, recording.tools)

    forms = [form for form in all_forms().values() if f"ptx.{form.name}" in recording.rows]
    scalars = [Crosscheck(form_draft(f, "beside recorded hardware"), partial(prepare, f), form_group(f)) for f in forms]
    return scalars + recorded_matrix_checks(recording)
