"""A model beside real CUDA, a batch at a time."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gpuspec.evaluator import Array, storage
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result
from warpproof.crosscheck.comparison import Comparison, Observation
from warpproof.crosscheck.draws import Batch
from warpproof.gpu.device import Device, Module
from warpproof.gpu.real import BLOCK, RealCall, translation_unit


class GpuComparison(Comparison):
    """A subclass sets these four."""

    device: Device
    options: CompileOptions
    real: RealCall
    source: str  # what the real code needs before it

    other_side = "the GPU"

    @cached_property
    def module(self) -> Module:
        return self.device.load(translation_unit(self.source, self.real.batch_kernel()), "crosscheck.cu", self.options)

    def observe(self, batch: Batch, defined: list[Array]) -> Observation:
        """Rows on which the model has no result at all stay off the GPU, where they might hang or trap."""
        rows, lanes = np.flatnonzero(np.any(defined, axis=0)), self.real.lanes
        outputs = np.zeros((batch.count, len(self.outputs)), np.uint64)
        called = np.zeros((batch.count, lanes), bool)
        if len(rows):
            inputs = np.zeros((len(rows), max(len(self.variables), 1)), np.uint64)
            for slot, variable in enumerate(self.variables):
                inputs[:, slot] = batch.columns[variable][rows]
            kernel, blocks = f"wp_batch_{self.real.label}", -(-len(rows) * lanes // BLOCK)
            arguments = inputs, outputs[rows], called[rows], np.uint32(len(rows))
            _, outputs[rows], called[rows] = self.module.launch(kernel, blocks, [BLOCK], *arguments)
        return Observation(
            [outputs[:, slot].astype(storage(output.value.sort)) for slot, output in enumerate(self.outputs)],
            [np.asarray(called.any(1)) if output.lane is None else called[:, output.lane] for output in self.outputs],
            np.ones(batch.count, bool),
        )

    def annotate(self, result: Result) -> Result:
        return replace(super().annotate(result), tools=self.device.tools)
