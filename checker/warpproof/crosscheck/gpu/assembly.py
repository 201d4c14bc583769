"""Instructions on the GPU, each as inline PTX in a kernel of its own."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from gpuspec.evaluator import Array
from gpuspec.ptx.opcodes import TYPES
from warpproof.claims.results import Result
from warpproof.crosscheck.comparison import Observation
from warpproof.crosscheck.draws import Batch
from warpproof.crosscheck.forms import Form
from warpproof.crosscheck.gpu.device import Device, Module
from warpproof.crosscheck.gpu.functions import architecture_obstacle
from warpproof.crosscheck.gpu.real import RealCall, observe_on_gpu, translation_unit
from warpproof.crosscheck.instructions import InstructionComparison
from warpproof.crosscheck.trial import LARGEST_BATCH
from warpproof.errors import Skipped
from warpproof.frontend.compiler import CompileError
from warpproof.options import CompileOptions

_FORMS_A_MODULE = 48
_OPTIONS = CompileOptions(arch="sm_90a")  # the suffix admits what only this chip has
_CELLS = f'extern "C" {{ __device__ unsigned long wp_global_cells[{LARGEST_BATCH}]; }}'  # for atomics


def _register(name: str) -> tuple[str, int]:
    width = TYPES[name].sort.width
    return ("pred", 1) if name == "pred" else (f"b{width}", width)


def inline_ptx(form: Form, arguments: Sequence[str]) -> str:
    """Every operand crosses in 64 bits, so that the compiler has no type of its own to reason about."""
    before, after = [".reg .b32 t; .reg .pred q;"], []
    for i, (kind, width) in enumerate(map(_register, form.sources)):
        operand = f"%{len(form.results) + i}"
        load = f"setp.ne.u64 s{i}, {operand}, 0" if kind == "pred" else f"cvt.u{width}.u64 s{i}, {operand}"
        before.append(f".reg .{kind} s{i}; {load};")
    for i, (kind, width) in enumerate(map(_register, form.results)):
        before.append(f".reg .{kind} d{i};")
        after.append(f"selp.u64 %{i}, 1, 0, d{i};" if kind == "pred" else f"cvt.u64.u{width} %{i}, d{i};")
    numbers = range(len(form.results))
    outputs = ", ".join(f'"=l"(r[{i}])' for i in numbers)
    inputs = ", ".join(f'"l"(wp_terms::field<0, sizeof({name})>({name}))' for name in arguments)
    fields = " ".join(
        f"wp_terms::Bytes<{-(-_register(name)[1] // 8)}>::type f{i};" for i, name in enumerate(form.results)
    )
    text = " ".join([*before, form.assembly, *after])
    return "\n".join(
        [
            f"wp_terms::u64 r[{len(numbers)}];",
            f'asm volatile("{{ {text} }}" : {outputs} : {inputs});',
            f"struct {{ {fields} }} all;",
            *(f"all.f{i} = r[{i}];" for i in numbers),
            "return all;",
        ]
    )


class AssemblyComparison(InstructionComparison):
    other_side = "the GPU"
    source = _CELLS
    options = _OPTIONS

    def __init__(self, form: Form, device: Device, *, tied: bool = False, label: str = "0") -> None:
        if obstacle := architecture_obstacle(device, form.sm):
            raise Skipped(obstacle)
        super().__init__(form, tied=tied)
        self.device = device
        self.real = RealCall(self.call, inline_ptx(form, list(self.call.arguments)), label)

    @cached_property
    def module(self) -> Module:
        return _load([self])

    def observe(self, batch: Batch, defined: list[Array]) -> Observation:
        return observe_on_gpu(self, self.real, self.module, batch, defined)

    def annotate(self, result: Result) -> Result:
        return replace(super().annotate(result), tools=self.device.tools)


def _load(comparisons: Sequence[AssemblyComparison]) -> Module:
    kernels = [comparison.real.batch_kernel() for comparison in comparisons]
    return comparisons[0].device.load(translation_unit(_CELLS, *kernels), "instructions.cu", _OPTIONS)


class Assembler:
    """Compiles neighbouring forms together, since starting the compiler costs more than a form does."""

    def __init__(self, forms: Sequence[Form], device: Device) -> None:
        self._device = device
        runnable = [form for form in forms if form.sm <= device.sm]
        groups = [runnable[i : i + _FORMS_A_MODULE] for i in range(0, len(runnable), _FORMS_A_MODULE)]
        self._waiting = {form.name: entry for entry in [(g, threading.Lock()) for g in groups] for form in entry[0]}
        self._ready: dict[str, AssemblyComparison] = {}

    def comparison(self, form: Form) -> AssemblyComparison:
        if form.name in self._waiting:
            group, lock = self._waiting[form.name]
            with lock:
                if group:
                    self._prepare([group.pop() for _ in range(len(group))])
        return self._ready.pop(form.name, None) or AssemblyComparison(form, self._device)

    def _prepare(self, forms: list[Form]) -> None:
        comparisons = [AssemblyComparison(form, self._device, label=str(i)) for i, form in enumerate(forms)]
        try:
            module = _load(comparisons)
        except CompileError:
            return  # each is then compiled alone, so that only the one at fault gets the error
        for comparison in comparisons:
            comparison.module = module
            self._ready[comparison.form.name] = comparison
