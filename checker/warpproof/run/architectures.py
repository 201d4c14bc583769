"""A Python claim under several architectures: one task for each if it calls compiled code, else one in all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import FunctionType
from typing import Literal

from warpproof.core.obligation import Problem, Task
from warpproof.core.options import CompileOptions
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.traces import snapshot
from warpproof.frontends.python.translate import claim_task

_COMPILING_NAMES = {"cuda_function", "kernel"}
_COMPILING_PACKAGES = ("warpproof.compiled", "warpproof.kernels")


def _may_compile(claim: Claim) -> bool:
    """Judged by what it can reach, since tasks are listed before anything is traced."""
    state = snapshot(claim)
    homes = [(each if type(each) is FunctionType else type(each)).__module__ for each in state.objects()]
    return bool(state.names & _COMPILING_NAMES) or any(str(home).startswith(_COMPILING_PACKAGES) for home in homes)


def _build_for_first(task: Task, others: Sequence[CompileOptions]) -> Problem:
    problem = task.build()
    if not problem.archs and not any(obligation.build for obligation in problem.obligations):
        return problem
    caveat = f"its compiled code was not checked for {', '.join(each.arch for each in others)}; run each --arch alone"
    return replace(problem, caveats=(*problem.caveats, caveat))


def tasks_for_each_arch(
    claim: Claim, each_arch: Sequence[CompileOptions], origin: Literal["catalogue", "python"] = "python"
) -> list[Task]:
    first = claim_task(claim, each_arch[0], origin)
    if len(each_arch) == 1:
        return [first]
    if not _may_compile(claim):
        return [replace(first, build=partial(_build_for_first, first, each_arch[1:]))]
    tasks = {options.arch: claim_task(claim, options, origin) for options in each_arch}
    return [replace(task, draft=replace(task.draft, arch=arch)) for arch, task in tasks.items()]
