"""Sweeping from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from gpuspec.oracle import Model, value_type
from warpproof.core.errors import Stopped, UsageError
from warpproof.core.options import CompileOptions
from warpproof.core.results import Counterexample
from warpproof.crosscheck.cases import DevicePair
from warpproof.crosscheck.claims import ClaimTrial
from warpproof.crosscheck.on_gpu.functions import FunctionComparison
from warpproof.crosscheck.on_gpu.python_claims import swept_claim
from warpproof.crosscheck.on_gpu.swept import swept_comparison
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.translate import build_problem
from warpproof.gpu.device import open_device


@dataclass(frozen=True, kw_only=True)
class SweepResult:
    inputs: int  # that were compared: all for which the model has a result, or that meet the claim's assumptions
    mismatches: int
    least: Counterexample | None  # by the inputs' raw bits, the first input's highest
    seconds: float  # on the GPU, without compiling

    def __bool__(self) -> bool:
        """So that `assert sweep(...)` fails on a mismatch."""
        return self.mismatches == 0


def sweep(
    subject: Model[..., Any] | Claim,
    code: str | None = None,
    *,
    source: str = "",
    fixed: Mapping[str, Any] | None = None,
    dtype: Any = None,
    ulps: int = 0,
    nans: Literal["any", "bits"] = "any",
    include_dirs: Sequence[str | PathLike[str]] = (),
    flags: Sequence[str] = (),
) -> SweepResult:
    """Try every input of a claim, or of a model beside your CUDA, on the GPU. There may be up to 2^40.

    `code` is a C++ expression that names the model's parameters, and `source` is what it needs before it.
    `fixed` holds some parameters constant. Raises `UsageError` without a GPU, or if there is nothing to compare.
    """
    if not isinstance(subject, Claim if code is None else Model):
        raise TypeError("sweep takes a @claim alone, or a @model and the CUDA expression to set beside it")
    if isinstance(subject, Claim) and subject.over:
        raise TypeError(f"{subject.name} is a family; sweep each of its .members(), or one with .at(...)")
    if nans not in ("any", "bits") or ulps < 0:
        raise ValueError('nans is "any" or "bits", and ulps is not negative')
    options = CompileOptions(include_dirs=tuple(map(Path, include_dirs)), flags=tuple(flags))
    try:
        if isinstance(subject, Claim):
            swept = swept_claim(ClaimTrial(build_problem(subject, options)), open_device())
        else:
            kind = None if dtype is None else value_type(dtype)
            pair = DevicePair(subject, code or "", source=source, fixed=fixed or {}, dtype=kind, ulps=ulps, nans=nans)
            swept = swept_comparison(FunctionComparison(pair, open_device(), options))
        totals = swept.sweep.run()
        least = swept.least_failure(totals)
    except Stopped as stop:
        raise UsageError(f"{subject.name}: {stop}") from stop
    if not totals.tried:
        raise UsageError(f"{subject.name}: no input meets the assumptions and has a result, so nothing was compared")
    example = None if least is None else swept.explain(least)
    return SweepResult(inputs=totals.tried, mismatches=totals.failed, least=example, seconds=totals.seconds)
