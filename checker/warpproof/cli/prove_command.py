"""`warpproof prove`."""

import time
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from warpproof.cli import parameters as P
from warpproof.core.options import CompileOptions, Options

if TYPE_CHECKING:
    from warpproof.core.results import Result


class Solver(StrEnum):
    AUTO = "auto"
    Z3 = "z3"


def command(
    paths: P.Paths = None,
    keyword: P.Keyword = "",
    timeout: P.Timeout = Options.timeout,
    jobs: P.Jobs = None,
    memory: Annotated[int, Option(min=64, metavar="MB", help="The limit for each process.")] = Options.memory_mb,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write cached results.")] = False,
    solver: Annotated[Solver, Option(help="auto puts Bitwuzla first where it is installed.")] = Solver.AUTO,
    recheck: Annotated[bool, Option("--recheck", help="Check each proof with a second solver, and as stated.")] = False,
    explore: Annotated[
        bool, Option("--explore", help="For a refuted claim, find other kinds of failure and the failing ranges.")
    ] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Prove on a Dask cluster.")] = None,
    fail_on_skip: Annotated[bool, Option("--fail-on-skip", help="Fail if a claim is skipped.")] = False,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Also explain expected results; show the prover's steps.")
    ] = False,
    json: P.JsonFile = None,
    junit: P.JunitFile = None,
    html: P.HtmlFile = None,
    sarif: P.SarifFile = None,
    markdown: P.MarkdownFile = None,
    includes: P.Includes = None,
    defines: P.Defines = None,
    archs: P.Archs = None,
    compiler: P.CompilerChoice = P.Compiler.NVRTC,
    standard: P.Standard = None,
    fast_math: P.FastMath = False,
    flags: P.Flags = None,
    no_debug_build: P.NoDebugBuild = False,
    check_ub: P.CheckUb = False,
    max_turns: P.MaxTurns = CompileOptions.max_turns,
) -> None:
    """Prove the catalogue, or the claims in your files."""
    from warpproof.cli.reporting import cores, ready_outputs, run_and_report, show_problems
    from warpproof.reports.outputs import Outputs
    from warpproof.run.discovery import discover
    from warpproof.run.folders import cache_dir
    from warpproof.solvers.process import require_solvers

    start = time.monotonic()
    options = Options(
        timeout=timeout,
        memory_mb=memory,
        solver="z3" if solver is Solver.Z3 else "auto",
        recheck=recheck,
        explore=explore,
        cache_dir=None if no_cache else cache_dir() / "results",
        compile=P.compile_options(
            includes,
            defines,
            archs,
            compiler,
            standard,
            fast_math,
            flags,
            no_debug_build,
            max_turns,
            memory,
            check_ub=check_ub,
        ),
    )
    outputs = Outputs(json=json, junit=junit, html=html, sarif=sarif, markdown=markdown)
    outputs = ready_outputs(outputs, paths or ())
    require_solvers(recheck=recheck)
    found = discover(paths or [], options.compile, archs=archs or (), keyword=keyword)
    show_problems(found.broken)
    tasks = found.tasks
    if fail_on_skip:
        tasks = [replace(task, draft=replace(task.draft, fail_on_skip=True)) for task in tasks]

    def prove_all(started: Callable[[int], None], finished: Callable[[int, "Result"], None]) -> None:
        if scheduler is None:
            from warpproof.run.local import run_tasks

            run_tasks(tasks, options, jobs=jobs or cores(), started=started, finished=finished)
        else:
            from warpproof.run.cluster import run_on_cluster

            run_on_cluster(tasks, options, scheduler, jobs=jobs or cores(), started=started, finished=finished)

    names = [task.draft.name for task in tasks]
    raise Exit(run_and_report(names, prove_all, outputs, verbose=verbose, start=start, broken=found.broken))
