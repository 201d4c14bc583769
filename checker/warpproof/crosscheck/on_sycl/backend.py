"""The checks that `crosscheck --backend sycl` makes."""

from dataclasses import replace
from functools import partial

import numpy as np

from gpuspec.evaluator import Array, storage
from warpproof.core.catalogue import catalogues
from warpproof.core.errors import Skipped
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result
from warpproof.crosscheck.cases import SyclPair
from warpproof.crosscheck.comparison import Observation
from warpproof.crosscheck.draws import Batch
from warpproof.crosscheck.on_sycl.harness import Harness
from warpproof.crosscheck.pairs import CaseComparison, case_draft
from warpproof.crosscheck.trial import Crosscheck
from warpproof.frontends.cpp.headers import find_header

METHOD = "checked on a CPU device"


def _lacks_header(pair: SyclPair, options: CompileOptions) -> bool:
    return pair.header is not None and find_header(pair.header, options) is None


class SyclComparison(CaseComparison):
    other_side = "SYCL's CPU device"

    def __init__(self, pair: SyclPair, harness: Harness, options: CompileOptions) -> None:
        if _lacks_header(pair, options):
            raise Skipped(f"needs the real header: pass -I with the folder that holds {pair.header}")
        super().__init__(pair)
        self._pair, self._harness, self._options = pair, harness, options

    def observe(self, batch: Batch, defined: list[Array]) -> Observation:
        """Rows on which the model has no result at all stay off the device, where they might hang."""
        rows = np.flatnonzero(np.any(defined, axis=0))
        slots = np.zeros((batch.count, len(self.outputs)), np.uint64)
        if len(rows):
            inputs = np.stack([batch.columns[variable][rows].astype(np.uint64) for variable in self.variables], axis=1)
            slots[rows] = self._harness.outputs(self._pair, inputs)
        everywhere = np.ones(batch.count, bool)
        values = [slots[:, slot].astype(storage(output.value.sort)) for slot, output in enumerate(self.outputs)]
        return Observation(values, [everywhere] * len(values), everywhere)

    def annotate(self, result: Result) -> Result:
        return replace(super().annotate(result), tools=self._harness.tools, compile_args=self._options.arguments())


def checks_of(pairs: list[SyclPair], options: CompileOptions) -> list[Crosscheck]:
    harness = Harness([pair for pair in pairs if not _lacks_header(pair, options)], options)
    return [Crosscheck(case_draft(pair, METHOD), partial(SyclComparison, pair, harness, options)) for pair in pairs]


def sycl_checks(options: CompileOptions, keyword: str = "") -> list[Crosscheck]:
    """Of the catalogue's models. Raises `UsageError` without a compiler."""
    pairs = [pair for catalogue in catalogues() for pair in catalogue.sycl_pairs()]
    return checks_of([pair for pair in pairs if keyword.lower() in pair.name.lower()], options)
