"""The matrix instructions beside a chip, or beside rows recorded on one. An input is one warp's."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from gpuspec.evaluator import Array
from gpuspec.ptx.dot_products import FORMATS, values_of
from gpuspec.ptx.fragments import LANES
from gpuspec.terms import Symbol, bits
from gpuspec.terms import build as T
from warpproof.core.errors import Skipped, Stopped
from warpproof.core.options import CompileOptions
from warpproof.core.results import Counterexample, Result, Shown, Verdict
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.crosscheck.tiles import draw_words
from warpproof.crosscheck.trial import Crosscheck, Judgement, Settings, Trial
from warpproof.gpu import recorded
from warpproof.gpu.device import Device
from warpproof.gpu.matrices import KERNEL, MatrixForm, matrix_forms, unpacked

_CANDIDATES = 256  # tiles, from which those to record are picked
_MAX_TILES_OF_DOUBLES = 64  # the evaluator's fused multiply-add is slow for them


def _kind(form: MatrixForm) -> str:
    return "" if form.product is None else form.product.types[3]


class MatrixTrial(Trial):
    def __init__(self, form: MatrixForm, tools: dict[str, str]) -> None:
        self.form, self._tools = form, tools
        self._words = [T.var(Symbol("word", serial=number), bits(32)) for number in range(form.sources)]

    @abstractmethod
    def observe(self, words: Array) -> Array:
        """The hardware's results."""

    def _batch(self, words: Array) -> Batch:
        return Batch(dict(zip(self._words, words.T, strict=True)), len(words))

    def _compared(self, batch: Batch) -> tuple[Array, Array, Array]:
        """The chip's words, the model's, and where they differ. Only for doubles is it open which NaN comes out."""
        words = np.stack([batch.columns[word] for word in self._words], axis=1)
        got, wanted = self.observe(words), self.form.model(words)
        differ = got != wanted
        if _kind(self.form) == "f64":
            differ &= ~np.repeat(np.isnan(got.view(np.float64)) & np.isnan(wanted.view(np.float64)), 2, axis=1)
        return got, wanted, differ

    def draw(self, draws: Draws, count: int) -> Batch:
        return self._batch(draw_words(draws.random, self.form, count))

    def search(self, draft: Result, settings: Settings) -> Result:
        most = _MAX_TILES_OF_DOUBLES if _kind(self.form) == "f64" else settings.examples
        return super().search(draft, replace(settings, examples=min(settings.examples, most)))

    def judge(self, batch: Batch) -> Judgement:
        return Judgement(np.ones(batch.count, bool), np.asarray(self._compared(batch)[2].any(axis=1)))

    def explain(self, batch: Batch) -> Counterexample:
        got, wanted, differ = (each[0] for each in self._compared(batch))
        place = int(differ.argmax())
        return Counterexample(
            inputs={"words": [hex(word) for word in batch.first().values()]},
            types={"words": "u32"},
            message=f"the hardware and the model differ in word {place} of the warp's results",
            got=Shown(type="u32", bits=hex(got[place])),
            wanted=Shown(type="u32", bits=hex(wanted[place])),
            cause="assertion",
        )

    def saved(self, example: Counterexample) -> Batch:
        words = example.inputs.get("words")
        if not isinstance(words, list) or len(words) != self.form.sources:
            raise Stopped(f"the saved input does not have the {self.form.sources} words that the instruction takes")
        return self._batch(np.array([[int(word, 16) for word in words]], np.uint32))

    def annotate(self, result: Result) -> Result:
        return replace(result, tools=self._tools)


class _OnChip(MatrixTrial):
    def __init__(self, form: MatrixForm, device: Device) -> None:
        super().__init__(form, device.tools)
        if form.sm > device.sm:
            raise Skipped(f"it needs sm_{form.sm}, and this GPU is sm_{device.sm}")
        if device.sm != 90 and form.product is not None and form.product.is_float:
            raise Skipped("the exact model of a tensor core's floats is for sm_90")
        self._module = device.load(form.source, "matrix.cu", CompileOptions(arch=f"sm_{device.sm}"))

    def observe(self, words: Array) -> Array:
        results = np.zeros((len(words), self.form.results), np.uint32)
        return self._module.launch(KERNEL, len(words), (LANES,), words, results)[1]


class _Recorded(MatrixTrial):
    def __init__(self, form: MatrixForm, recording: recorded.Recording) -> None:
        super().__init__(form, {"recorded on": recording.tools.get("gpu", "")})
        self._rows, results = (np.array(side, np.uint32).T for side in recording.columns(f"ptx.{form.name}"))
        if (self._rows.shape[1], results.shape[1]) != (form.sources, form.results):
            raise Stopped("the recorded rows have other operands than the model; record them again")
        self._results = {row.tobytes(): result for row, result in zip(self._rows, results, strict=True)}
        self.pinned = frozenset(self._words)

    def draw(self, draws: Draws, count: int) -> Batch:
        return self._batch(self._rows)

    def search(self, draft: Result, settings: Settings) -> Result:
        return super().search(draft, replace(settings, examples=len(self._rows)))

    def observe(self, words: Array) -> Array:
        return np.stack([self._results[row.tobytes()] for row in words])


def _check(form: MatrixForm, method: str, prepare: Callable[[], Trial]) -> Crosscheck:
    name = f"ptx.{form.name}"
    draft = Result(name=name, verdict=Verdict.UNKNOWN, method=method, origin="catalogue", models=[name])
    return Crosscheck(draft, prepare, f"ptx.{form.name.partition('.')[0]}")


def named_forms(keyword: str) -> list[MatrixForm]:
    return [form for form in matrix_forms() if keyword.lower() in f"ptx.{form.name}".lower()]


def matrix_checks(device: Device, keyword: str) -> list[Crosscheck]:
    return [_check(form, "on the GPU", partial(_OnChip, form, device)) for form in named_forms(keyword)]


def recorded_matrix_checks(recording: recorded.Recording) -> list[Crosscheck]:
    forms = [form for form in matrix_forms() if f"ptx.{form.name}" in recording.rows]
    return [_check(form, "beside recorded hardware", partial(_Recorded, form, recording)) for form in forms]


def _telling(form: MatrixForm, results: Array) -> list[int]:
    """The tile with the most distinct results. For `mma`, also those richest in subnormals, NaNs and infinities."""
    if _kind(form) not in ("f16", "f32"):
        return [0]
    sort = FORMATS[_kind(form)]
    values = abs(values_of(sort, unpacked(results, sort.width)))
    distinct = [len(np.unique(row)) for row in values]
    if form.name.startswith("wmma"):
        return [int(np.argmax(distinct))]
    tiny = [len(np.unique(row[row < 2.0**sort.min_exponent])) for row in values]
    mixed = np.min([test(values).sum(axis=1) for test in (np.isnan, np.isinf, np.isfinite)], axis=0)
    return sorted({int(np.argmax(distinct)), *np.argsort(tiny)[-2:].tolist(), int(mixed.argmax())})


def record_matrices(
    forms: Iterable[MatrixForm], device: Device, seed: int
) -> dict[str, tuple[recorded.Columns, recorded.Columns]]:
    """Forms with operands alike mostly get the same inputs, which are then stored once."""
    rows = {}
    for trial in [_OnChip(form, device) for form in forms]:
        form = trial.form
        operands = "" if form.product is None or not form.product.is_float else " ".join(form.product.types)
        words = draw_words(Draws(seed, operands).random, form, _CANDIDATES)
        with np.errstate(invalid="ignore"):
            picked = _telling(form, results := trial.observe(words))
        rows[f"ptx.{form.name}"] = words[picked].T.tolist(), results[picked].T.tolist()
    return rows
