"""`warpproof prove`."""

import contextlib
import os
import signal
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from warpproof import __version__
from warpproof.cli import INTERRUPTED
from warpproof.cli import parameters as P
from warpproof.errors import UsageError
from warpproof.options import CompileOptions, Options

if TYPE_CHECKING:
    from warpproof.claims.obligation import Task
    from warpproof.reports.outputs import Outputs


class Solver(StrEnum):
    AUTO = "auto"
    Z3 = "z3"


def command(
    paths: P.Paths = None,
    keyword: P.Keyword = "",
    timeout: P.Timeout = Options.timeout,
    jobs: Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Default: one a core.")] = None,
    memory: Annotated[int, Option(min=64, metavar="MB", help="The limit for each process.")] = Options.memory_mb,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write cached results.")] = False,
    solver: Annotated[Solver, Option(help="auto puts Bitwuzla first where it is installed.")] = Solver.AUTO,
    recheck: Annotated[bool, Option("--recheck", help="Have a second solver confirm each final query.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Prove on a Dask cluster.")] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Explain expected refutations too.")] = False,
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
    max_turns: P.MaxTurns = CompileOptions.max_turns,
) -> None:
    """Prove the catalogue, or the claims in your files."""
    from warpproof.reports.outputs import Outputs
    from warpproof.run.discovery import find_tasks
    from warpproof.run.folders import cache_dir
    from warpproof.solvers.process import require_solvers

    start = time.monotonic()
    options = Options(
        timeout=timeout,
        memory_mb=memory,
        solver="z3" if solver is Solver.Z3 else "auto",
        recheck=recheck,
        cache_dir=None if no_cache else cache_dir() / "results",
        compile=P.compile_options(
            includes, defines, archs, compiler, standard, fast_math, flags, no_debug_build, max_turns
        ),
    )
    outputs = Outputs(json=json, junit=junit, html=html, sarif=sarif, markdown=markdown)
    outputs.check_writable(paths or ())
    require_solvers(recheck=recheck)
    tasks = find_tasks(paths or [], options.compile, archs=archs or (), keyword=keyword)
    raise Exit(_run(tasks, options, outputs, jobs=jobs, scheduler=scheduler, verbose=verbose, start=start))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _last_run_file() -> Path | None:
    from warpproof.run.folders import last_run_file

    with contextlib.suppress(OSError):
        last_run_file().parent.mkdir(parents=True, exist_ok=True)
        return last_run_file()
    return None


def _run(
    tasks: list["Task"],
    options: Options,
    outputs: "Outputs",
    *,
    jobs: int | None,
    scheduler: str | None,
    verbose: bool,
    start: float,
) -> int:
    from warpproof.claims.results import Result, exit_status
    from warpproof.reports.outputs import Outputs
    from warpproof.reports.results_file import Run
    from warpproof.reports.terminal import Printer
    from warpproof.run.local import run_tasks

    results: dict[int, Result] = {}
    kept = outputs.json or _last_run_file()
    printer = Printer(len(tasks), kept, verbose=verbose)
    failure: BaseException | None = None

    def started(index: int) -> None:
        printer.started(tasks[index].draft.name)

    def finished(index: int, result: Result) -> None:
        results[index] = result
        printer.finished(result)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with printer:
            if scheduler is None:
                run_tasks(tasks, options, jobs=jobs or _cores(), started=started, finished=finished)
            else:
                from warpproof.run.cluster import run_on_cluster

                run_on_cluster(tasks, options, scheduler, jobs=jobs or _cores(), started=started, finished=finished)
    except (KeyboardInterrupt, UsageError, BrokenPipeError) as error:
        failure = error
    # What is finished gets written even if Ctrl-C is pressed again.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ordered = [results[index] for index in sorted(results)]
    tools = {"warpproof": __version__} | {name: made for result in ordered for name, made in result.tools.items()}
    run = Run(ordered, complete=failure is None, tools=tools)
    if isinstance(failure, UsageError) and not ordered:
        raise failure
    if outputs.json is None:
        with contextlib.suppress(UsageError):
            Outputs(json=kept).write(run)
    outputs.write(run, kept)
    if isinstance(failure, UsageError | BrokenPipeError):
        raise failure
    printer.summary(run, time.monotonic() - start)
    if outputs.html is not None:
        print(f"report: {outputs.html.absolute()}")
    return INTERRUPTED if failure is not None else exit_status(ordered)
