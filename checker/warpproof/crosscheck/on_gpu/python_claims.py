"""Python claims on the GPU: the real functions that their models stand for, or else the claim emitted as CUDA."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpuspec import Lanes, Value, tracing
from gpuspec.evaluator import Program
from gpuspec.terms import Op, Term, postorder, variables
from warpproof.core.errors import Skipped, Stopped, Unsupported
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result, Verdict
from warpproof.crosscheck.cases import DevicePair
from warpproof.crosscheck.claims import ClaimTrial
from warpproof.crosscheck.draws import Batch
from warpproof.crosscheck.on_gpu.bundles import Bundles
from warpproof.crosscheck.on_gpu.functions import FunctionComparison, pair_obstacle
from warpproof.crosscheck.on_gpu.swept import Swept
from warpproof.crosscheck.trial import shrink
from warpproof.gpu.calls import trace_call, values_in
from warpproof.gpu.device import Device, Module
from warpproof.gpu.emitter import Emitter
from warpproof.gpu.real import BLOCK, translation_unit
from warpproof.gpu.sweeper import Sweep, domain_bits
from warpproof.reports.explain import brief

_MAX_CALLS = 64  # of real functions, for one claim
_MAX_TERMS = 20_000  # beyond this the compiler takes minutes

_KERNEL = """\
namespace wp_terms {{
extern "C" __global__ void wp_claim(const u64* inputs, bool* outputs, u32 count) {{
  const u32 row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= count) return;
{body}
}}
}}
"""


def _shape(argument: Any) -> object:
    """An argument's types, or the argument itself if it is a compile-time one."""
    if isinstance(argument, Value | Lanes):
        return (argument.type, len(argument)) if isinstance(argument, Lanes) else type(argument)
    if isinstance(argument, tuple | list):
        return tuple(map(_shape, argument))
    return argument if isinstance(argument, Hashable) else id(argument)


class RealFunctions:
    """Finds the real function, if this GPU and these headers have one, for a call of a model."""

    def __init__(self, pairs: Sequence[DevicePair], device: Device, options: CompileOptions) -> None:
        self.device = device
        self._waiting = [pair for pair in pairs if pair_obstacle(pair, device, options) is None]
        self._known: dict[Hashable, DevicePair] = {}
        by_header: dict[Hashable, list[DevicePair]] = {}
        for pair in self._waiting:
            by_header.setdefault((pair.source, pair.header), []).append(pair)
        bundles = Bundles(list(by_header.values()), lambda pair: FunctionComparison(pair, device, options))
        self.comparison = bundles.comparison

    def find(self, call: tracing.ModelCall) -> FunctionComparison | None:
        for pair in [pair for pair in self._waiting if pair.model is call.model]:
            self._waiting.remove(pair)
            arguments = trace_call(pair.model, pair.fixed, pair.dtype).arguments
            self._known[pair.model, _shape(list(arguments.values()))] = pair
        found = self._known.get((call.model, _shape(list(call.arguments.values()))))
        return None if found is None else self.comparison(found)


def _emittable(roots: Sequence[Term]) -> None:
    if len(postorder(roots)) > _MAX_TERMS:
        raise Unsupported(f"it has more than {_MAX_TERMS:,} operations")


class GpuClaimTrial(ClaimTrial):
    """The evaluator judges, and the GPU must end the same way on each input."""

    def __init__(self, task: Task, functions: RealFunctions) -> None:
        with tracing.watching() as calls:
            super().__init__(task.build())
        self.device = functions.device
        self._calls: dict[tuple[FunctionComparison, tuple[Term, ...]], None] = {}
        for call in calls:
            if len(self._calls) < _MAX_CALLS and (comparison := functions.find(call)) is not None:
                terms = tuple(value.term for value in values_in([call.arguments[n] for n in comparison.call.inputs]))
                if not any(term.op is Op.ELEMENT for term in postorder(terms)):
                    self._calls[comparison, terms] = None
        self._variables = variables([self.tried, self.fails])
        self._module = None if self._calls else self._emitted()

    def confirm(self, batch: Batch) -> None:
        if self._module is not None:
            self._run_emitted(self._module, batch)
        for comparison, terms in self._calls:
            arguments = Batch(dict(zip(comparison.variables, batch.run(Program(terms)), strict=True)), batch.count)
            if (failed := comparison.judge(arguments).failed).any():
                example = comparison.explain(shrink(comparison, arguments.take(failed)))
                inputs = brief(Result(name="", verdict=Verdict.REFUTED, counterexample=example))
                raise Stopped(f"the model {comparison.case.name} and the real function differ: {inputs}")

    def _emitted(self) -> Module:
        emitter = Emitter()
        try:
            _emittable([self.tried, self.fails])
            for slot, variable in enumerate(self._variables):
                if not 0 < variable.sort.width <= 64:
                    raise Unsupported(f"its input {variable.param.name} has more than 64 bits")
                emitter.bind(variable, f"inputs[u64({slot}) * count + row]")
            emitter.write(
                f"outputs[row] = {emitter.name(self.tried)}; outputs[count + row] = {emitter.name(self.fails)};"
            )
        except Unsupported as error:
            raise Skipped(f"it calls no real function, and cannot be written as CUDA: {error}") from None
        return self.device.load(translation_unit("", _KERNEL.format(body=emitter.text())), "claim.cu", CompileOptions())

    def _run_emitted(self, module: Module, batch: Batch) -> None:
        inputs = np.zeros((len(self._variables) + 1, batch.count), np.uint64)
        for slot, variable in enumerate(self._variables):
            inputs[slot] = batch.columns.get(variable, 0)
        outputs = np.zeros((2, batch.count), bool)
        _, outputs = module.launch(
            "wp_claim", -(-batch.count // BLOCK), [BLOCK], inputs, outputs, np.uint32(batch.count)
        )
        if (differs := (outputs != np.array(self.judge(batch))).any(0)).any():
            assignment = batch.take(differs).first()
            values = ", ".join(f"{variable.param.name} = {value:#x}" for variable, value in assignment.items())
            raise Stopped(f"the emitted CUDA and the evaluator differ at {values}; please report this claim")

    def annotate(self, result: Result) -> Result:
        method = "with the real functions on the GPU" if self._calls else "emitted as CUDA"
        return super().annotate(replace(result, method=result.method or method, tools=self.device.tools))


def swept_claim(trial: ClaimTrial, device: Device) -> Swept:
    """Nondeterministic values keep their ordinary outcomes."""
    used = [variable for variable in variables([trial.tried, trial.fails]) if variable.param.kind == "input"]
    declared = [variable for given in trial.obligation.inputs for variable in given.variables if variable in used]
    domain_bits(used)
    try:
        _emittable([trial.tried, trial.fails])
        return Swept(trial, Sweep(device, list(dict.fromkeys([*declared, *used])), trial.tried, trial.fails))
    except Unsupported as error:
        raise Skipped(f"it cannot be written as CUDA: {error}") from None
