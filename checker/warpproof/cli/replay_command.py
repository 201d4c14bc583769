"""`warpproof replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from warpproof.cli.crosscheck_command import BackendChoice, BackendName
from warpproof.core.errors import UsageError

if TYPE_CHECKING:
    from warpproof.core.results import Result


def _chosen(path: Path, keyword: str) -> list["Result"]:
    from warpproof.core.results_file import read_run

    refuted = [result for result in read_run(path).results if result.counterexample is not None]
    exact = [result for result in refuted if result.name == keyword]
    chosen = exact or [result for result in refuted if keyword.lower() in result.name.lower()]
    if not chosen:
        raise UsageError(f"{path} has no counterexample" + (f" of a claim named like {keyword!r}" if keyword else ""))
    return chosen


def command(
    results: Annotated[
        Path | None, Argument(metavar="[RESULTS.json]", help="Default: the latest run in this folder.")
    ] = None,
    keyword: Annotated[str, Option("-k", metavar="NAME", help="This claim, or those whose name contains NAME.")] = "",
    backend: BackendChoice = BackendName.CPU,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write a .py or .cu regression test instead.")
    ] = None,
) -> None:
    """Run saved counterexamples against the code as it is now, or write one out as a regression test."""
    from warpproof.core.folders import last_run_file
    from warpproof.core.results import exit_status
    from warpproof.core.results_file import Run
    from warpproof.crosscheck.replayer import Replayer
    from warpproof.replay.regression import write_test
    from warpproof.reports.terminal import Printer

    if results is None and not last_run_file().exists():
        raise UsageError("nothing has been run in this folder; name a results file")
    path = results or last_run_file()
    chosen = _chosen(path, keyword)
    if output is not None:
        if len({(result.name, result.location) for result in chosen}) > 1:
            raise UsageError(f"{len(chosen)} counterexamples match, such as {chosen[0].name}; name one with -k")
        write_test(chosen[0], output)
        print(f"wrote {output}")
        return
    replayer = Replayer(on_gpu=backend is BackendName.CUDA)
    replayed = []
    with Printer(len(chosen), path, verbose=True) as printer:
        for saved in chosen:
            printer.started(saved.name)
            replayed.append(replayer.replay(saved))
            printer.finished(replayed[-1])
    printer.summary(Run(replayed))
    raise Exit(exit_status(replayed))
