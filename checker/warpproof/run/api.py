"""Proving from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

from warpproof.core.options import CompileOptions, Options
from warpproof.core.results import Result
from warpproof.frontends.python.claim import Claim
from warpproof.frontends.python.translate import claim_task
from warpproof.run.job import run_task


def prove(
    claim: Claim,
    *,
    timeout: float = Options.timeout,
    solver: Literal["auto", "z3"] = "auto",
    recheck: bool = False,
    include_dirs: Sequence[str | PathLike[str]] = (),
) -> Result:
    """Decide one claim, in this process and without the cache."""
    if not isinstance(claim, Claim):
        raise TypeError(f"prove takes a function under @claim, not a {type(claim).__name__}")
    if claim.over:
        raise TypeError(f"{claim.name} is a family; prove each of its .members(), or one with .at(...)")
    if not timeout > 0 or solver not in ("auto", "z3"):
        raise ValueError('timeout must be positive, and solver "auto" or "z3"')
    compiling = CompileOptions(include_dirs=tuple(map(Path, include_dirs)))
    return run_task(
        claim_task(claim, compiling), Options(timeout=timeout, solver=solver, recheck=recheck, compile=compiling)
    )
