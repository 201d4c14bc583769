"""`warpproof report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warpproof.cli import parameters as P
from warpproof.core.errors import UsageError


def command(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[RESULTS.json]...", help="Several are merged into one report. Default: the last run."),
    ] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Explain expected refutations too.")] = False,
    json: P.JsonFile = None,
    junit: P.JunitFile = None,
    html: P.HtmlFile = None,
    sarif: P.SarifFile = None,
    markdown: P.MarkdownFile = None,
) -> None:
    """Make reports from saved results, without proving. With no output option, print the results."""
    from warpproof.core.folders import last_run_file
    from warpproof.core.results_file import merge, read_run
    from warpproof.reports.outputs import Outputs
    from warpproof.reports.terminal import Printer

    if not files and not last_run_file().exists():
        raise UsageError("there is no last run; name a results file, which `warpproof prove --json FILE` writes")
    paths = list({path.resolve(): path for path in files or [last_run_file()]}.values())
    outputs = Outputs(json=json, junit=junit, html=html, sarif=sarif, markdown=markdown)
    outputs.check_writable(paths)
    run = merge([read_run(path) for path in paths])
    if outputs.files():
        outputs.write(run)
        return
    printer = Printer(len(run.results), verbose=verbose)
    for result, path in run.with_paths():
        printer.results_path = path
        printer.finished(result)
    printer.summary(run)
