"""Proving from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

from warpproof.core.options import CompileOptions, Options
from warpproof.core.results import Result
from warpproof.frontends.python.claim import Claim
from warpproof.run.architectures import tasks_for_each_arch
from warpproof.run.imports import refuse_stale_bytecode
from warpproof.run.job import run_in_this_process

PathName = str | PathLike[str]


def several(items: PathName | Sequence[PathName]) -> tuple[str, ...]:
    """One string stands for itself, not for its letters."""
    return (str(items),) if isinstance(items, str | PathLike) else tuple(map(str, items))


def compile_options(
    folder: Path,
    include_dirs: Sequence[PathName],
    defines: Sequence[str],
    compiler: Literal["auto", "nvrtc", "nvcc"],
    flags: Sequence[str],
    arch: str | None = None,
    *,
    check_ub: bool = False,
) -> CompileOptions:
    """From the keywords that `prove` and `claims_in` share. Include folders are relative to `folder`."""
    if compiler not in ("auto", "nvrtc", "nvcc"):
        raise ValueError(f'compiler is "auto", "nvrtc" or "nvcc", not {compiler!r}')
    options = CompileOptions(
        include_dirs=tuple(folder / name for name in several(include_dirs)),
        defines=several(defines),
        arch=arch or CompileOptions.arch,
        compiler=compiler,
        flags=several(flags),
        check_ub=check_ub,
        cached=False,
    )
    if arch is not None and options.arch != arch:
        raise ValueError(f"the flags name {options.arch}, but {arch} is asked for")
    return options


def prove(
    claim: Claim,
    *,
    timeout: float = Options.timeout,
    solver: Literal["auto", "z3"] = "auto",
    recheck: bool = False,
    explore: bool = False,
    include_dirs: Sequence[PathName] = (),
    defines: Sequence[str] = (),
    arch: str | None = None,
    archs: Sequence[str] = (),
    compiler: Literal["auto", "nvrtc", "nvcc"] = "auto",
    flags: Sequence[str] = (),
    check_ub: bool = False,
) -> Result:
    """Decide one claim, in this process and without the cache. The result is true only for an expected proof.

    With several `archs` it is the first result that is not as expected, if there is one.
    """
    if not isinstance(claim, Claim):
        raise TypeError(f"prove takes a function under @claim, not a {type(claim).__name__}")
    if claim.over:
        raise TypeError(f"{claim.name} is a family; prove each of its .members(), or one with .at(...)")
    if not timeout > 0 or solver not in ("auto", "z3"):
        raise ValueError('timeout must be positive, and solver "auto" or "z3"')
    if arch is not None and archs:
        raise TypeError("give arch or archs, not both")
    refuse_stale_bytecode()
    each_arch = [
        compile_options(Path(), include_dirs, defines, compiler, flags, one, check_ub=check_ub)
        for one in several(archs) or [arch]
    ]
    options = Options(timeout=timeout, solver=solver, recheck=recheck, explore=explore, compile=each_arch[0])
    for task in tasks_for_each_arch(claim, each_arch):
        result = run_in_this_process(task, options)
        if result.status != "ok":
            break
    return result
