"""The cross-checks of `--backend cuda`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from gpuspec.ptx.matrices import MEASURED
from gpuspec.ptx.opcodes import TYPES
from warpproof.core.catalogue import catalogues
from warpproof.core.errors import Skipped, UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.cases import DevicePair
from warpproof.crosscheck.claims import ClaimTrial
from warpproof.crosscheck.instructions import form_draft, form_group
from warpproof.crosscheck.matrices import matrix_checks, named_forms, record_matrices
from warpproof.crosscheck.on_gpu.assembly import AssemblyComparison
from warpproof.crosscheck.on_gpu.bundles import Bundles
from warpproof.crosscheck.on_gpu.cuda_claims import KernelTrial, RunnableFiles
from warpproof.crosscheck.on_gpu.functions import FunctionComparison
from warpproof.crosscheck.on_gpu.python_claims import GpuClaimTrial, RealFunctions, swept_claim
from warpproof.crosscheck.on_gpu.swept import swept_comparison
from warpproof.crosscheck.pairs import case_draft
from warpproof.crosscheck.recording import record_all
from warpproof.crosscheck.trial import Crosscheck, Trial
from warpproof.gpu.calls import each_value, trace_call
from warpproof.gpu.device import Device
from warpproof.gpu.forms import Form, all_forms
from warpproof.gpu.sweeper import MAX_BITS

SWEPT = "swept on the GPU"
_FORMS_A_MODULE = 64
_UNSWEPT = ("set", "setp")  # thousands of forms that differ only in how they combine a comparison


def _converts_two_floats(form: Form) -> bool:
    """Each is converted alone, so giving both the same value still tries every one."""
    return form.name.startswith("cvt.") and form.sources == ("f32", "f32")


def _fits_a_sweep(form: Form) -> bool:
    small = sum(TYPES[name].sort.width for name in form.sources) <= 32
    alone = not form.in_warp and form.name.partition(".")[0] not in (*_UNSWEPT, "atom")
    return alone and (small or _converts_two_floats(form))


def _pair_fits_a_sweep(pair: DevicePair) -> bool:
    call = trace_call(pair.model, pair.fixed, pair.dtype)
    return 0 < sum(value.sort.width for _, leaf in call.input_leaves() for value in each_value(leaf)) <= MAX_BITS


class Backend:
    """With `sweep`, each check tries its whole domain, and those of the models that are too large are left out."""

    def __init__(self, device: Device, options: CompileOptions, *, sweep: bool = False) -> None:
        self.device, self._options, self._sweep = device, options, sweep
        self._files = RunnableFiles(device, options)

    @cached_property
    def _pairs(self) -> list[DevicePair]:
        return [pair for catalogue in catalogues() for pair in catalogue.device_pairs()]

    @cached_property
    def _functions(self) -> RealFunctions:
        return RealFunctions(self._pairs, self.device, self._options)

    def _forms(self, keyword: str) -> list[Form]:
        return [form for form in all_forms().values() if keyword.lower() in f"ptx.{form.name}".lower()]

    def _pair_trial(self, pair: DevicePair) -> Trial:
        if self._sweep:
            return swept_comparison(FunctionComparison(pair, self.device, self._options))
        return self._functions.comparison(pair)

    def _assembled(self, forms: list[Form]) -> Callable[[Form], AssemblyComparison]:
        runnable = [form for form in forms if form.sm <= self.device.sm]
        bundles = [runnable[start : start + _FORMS_A_MODULE] for start in range(0, len(runnable), _FORMS_A_MODULE)]
        return Bundles(bundles, partial(AssemblyComparison, device=self.device), ahead=True).comparison

    def _swept_form(self, form: Form) -> Trial:
        return swept_comparison(AssemblyComparison(form, self.device, tied=_converts_two_floats(form)))

    def model_checks(self, keyword: str = "") -> list[Crosscheck]:
        """`keyword` spares the compiling of instructions that it rules out; the caller filters the rest."""
        forms, pairs = self._forms(keyword), self._pairs
        if self._sweep:
            forms = list(filter(_fits_a_sweep, forms))
            small = [pair for pair in pairs if not pair.values and _pair_fits_a_sweep(pair)]
            pairs = [pair for catalogue in catalogues() for pair in catalogue.sweep_pairs()] + small
        method = SWEPT if self._sweep else "on the GPU"
        form_trial = self._swept_form if self._sweep else self._assembled(forms)
        return [
            *(Crosscheck(case_draft(pair, method), partial(self._pair_trial, pair)) for pair in pairs),
            *(Crosscheck(form_draft(form, method), partial(form_trial, form), form_group(form)) for form in forms),
            *(() if self._sweep else matrix_checks(self.device, keyword)),
        ]

    def _claim_trial(self, task: Task, debug: bool) -> Trial:
        if self._sweep:
            return swept_claim(ClaimTrial(task.build()), self.device)
        if task.draft.origin == "ptx":
            raise Skipped("a .ptx file cannot be built again to check its assertions on a GPU; give the .cu file")
        if task.draft.origin == "cuda":
            return KernelTrial(task, self._files, build=int(debug))
        return GpuClaimTrial(task, self._functions)

    def claim_check(self, task: Task, *, debug: bool = False) -> Crosscheck:
        """With `debug`, a CUDA claim runs on its unoptimised build."""
        draft = replace(task.draft, method=SWEPT if self._sweep else "")
        return Crosscheck(draft, partial(self._claim_trial, task, debug))

    def record(self, keyword: str, seed: int) -> bytes:
        forms = [form for form in self._forms(keyword) if form.sm <= self.device.sm]
        matrices = named_forms(keyword) if self.device.sm == MEASURED else []
        if not forms and not matrices:
            raise UsageError(f"there is nothing to record: no instruction of this GPU has {keyword!r} in its name")
        return record_all(
            forms, self._assembled(forms), seed, self.device.tools, record_matrices(matrices, self.device, seed)
        )
