"""`warpproof export`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from warpproof.cli import parameters as P
from warpproof.cli.groups import Compiling
from warpproof.core.errors import UsageError
from warpproof.core.options import Options


def command(
    paths: P.Paths = None,
    keyword: P.Keyword = "",
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Gets a folder a claim.")] = Path("smt"),
    timeout: P.Timeout = None,
    jobs: P.Jobs = None,
    check_ub: P.CheckUb = False,
    *,
    compiling: Compiling,
) -> None:
    """Write each obligation as SMT-LIB, as stated and as finally sent to a solver."""
    from warpproof.cli.reporting import cores, show_problems
    from warpproof.core.results import Result, exit_status
    from warpproof.reports.text import counted, printable
    from warpproof.run.discovery import discover_with
    from warpproof.run.export import export_task, folder_names
    from warpproof.run.pool import run_in_workers
    from warpproof.solvers.process import require_solvers

    settings = compiling.settings(timeout=timeout, check_ub=check_ub or None)
    paths = settings.paths(paths or ())
    options = Options(timeout=settings.timeout(paths[0] if paths else None) or Options.timeout)
    require_solvers(recheck=False)
    found = discover_with(paths, settings.compile_options, keyword=keyword)
    show_problems(found.broken, settings.notes(found.files))
    tasks = found.tasks
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write to {output}: {error.strerror}") from None
    folders = {id(task): output / name for task, name in zip(tasks, folder_names(tasks), strict=True)}
    results = list(found.broken)

    def finished(index: int, result: Result) -> None:
        results.append(result)
        folder = folders[id(tasks[index])]
        sent = len(list(folder.glob("sent-*.smt2")))
        detail = result.message or f"{counted(sent, 'file')} of queries sent; by {result.method}"
        print(printable(f"{result.verdict:12}{folder}  {detail}"))

    run_in_workers(
        tasks,
        lambda task: export_task(task, options, folders[id(task)]),
        options,
        jobs=jobs or cores(),
        started=lambda index: None,
        finished=finished,
    )
    raise Exit(exit_status(results))
