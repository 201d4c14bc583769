"""Which cross-checks a run makes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from warpproof.core.catalogue import catalogues
from warpproof.core.errors import UsageError
from warpproof.core.obligation import Task
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.claims import ClaimTrial
from warpproof.crosscheck.on_gpu.backend import Backend
from warpproof.crosscheck.on_sycl.backend import sycl_checks
from warpproof.crosscheck.pairs import plain_check
from warpproof.crosscheck.recording import recorded_checks
from warpproof.crosscheck.trial import Crosscheck
from warpproof.gpu import recorded


def _in_evaluator(task: Task) -> ClaimTrial:
    return ClaimTrial(task.build())


def _numbered(checks: Sequence[Crosscheck]) -> Iterator[Crosscheck]:
    """A name must find its check again in a replay."""
    seen: Counter[str] = Counter()
    for check in checks:
        seen[name := check.draft.name] += 1
        yield check if seen[name] == 1 else replace(check, draft=replace(check.draft, name=f"{name} #{seen[name]}"))


def model_checks(gpu: Backend | None, keyword: str = "") -> list[Crosscheck]:
    """The models of `gpuspec` beside what they stand for."""
    if gpu is None:
        pairs = [pair for catalogue in catalogues() for pair in catalogue.reference_pairs()]
        checks = [*map(plain_check, pairs), *recorded_checks(recorded.read())]
    else:
        checks = gpu.model_checks(keyword)
    return [check for check in _numbered(checks) if keyword.lower() in check.draft.name.lower()]


def find_checks(
    tasks: Sequence[Task], gpu: Backend | None, keyword: str = "", *, with_models: bool
) -> list[Crosscheck]:
    """Of these claims, and perhaps of the models. Never empty."""
    checks = model_checks(gpu, keyword) if with_models else []
    for task in tasks:
        if keyword.lower() in task.draft.name.lower():
            checks.append(
                Crosscheck(task.draft, partial(_in_evaluator, task)) if gpu is None else gpu.claim_check(task)
            )
    if not checks:
        raise UsageError(f"no cross-check's name contains {keyword!r}")
    return checks


def find_sycl_checks(options: CompileOptions, keyword: str = "") -> list[Crosscheck]:
    """The SYCL models beside the real runtime. Never empty."""
    if not (checks := sycl_checks(options, keyword)):
        raise UsageError(f"no cross-check's name contains {keyword!r}")
    return checks
