"""`warpproof crosscheck`."""

import os
import time
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from warpproof.cli import parameters as P
from warpproof.cli.groups import Compiling
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions


class BackendName(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"
    SYCL = "sycl"


BackendChoice = Annotated[
    BackendName, Option("--backend", help="cuda needs a GPU and warpproof[cupy], and sycl needs icpx.")
]


def keep_hypothesis_out_of_the_working_folder() -> None:
    from warpproof.core.folders import cache_dir

    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(cache_dir() / "hypothesis"))


def command(
    paths: P.Paths = None,
    keyword: P.Keyword = "",
    backend: BackendChoice = BackendName.CPU,
    examples: Annotated[int, Option(min=1, metavar="N", help="Inputs drawn for each check.")] = 2000,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed draws the same inputs.")] = 0,
    sweep: Annotated[bool, Option("--sweep", help="Try every input, where there are at most 2^40.")] = False,
    record: Annotated[
        Path | None, Option(metavar="FILE.gz", help="Also save rows of each instruction's results.")
    ] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Explain expected refutations and skips too.")] = False,
    json: P.JsonFile = None,
    junit: P.JunitFile = None,
    html: P.HtmlFile = None,
    sarif: P.SarifFile = None,
    markdown: P.MarkdownFile = None,
    *,
    compiling: Compiling,
) -> None:
    """Run models and claims on concrete inputs, beside independent code or on a GPU."""
    keep_hypothesis_out_of_the_working_folder()
    from warpproof.cli.reporting import cores, ready_outputs, run_and_report, show_problems
    from warpproof.crosscheck.on_gpu.backend import Backend
    from warpproof.crosscheck.running import group_name, grouped, run_groups
    from warpproof.crosscheck.selection import find_checks, find_sycl_checks
    from warpproof.crosscheck.trial import Settings
    from warpproof.gpu.device import open_device
    from warpproof.reports.outputs import Outputs
    from warpproof.run.discovery import Found, discover_with

    start = time.monotonic()
    if backend is not BackendName.CUDA and (sweep or record):
        raise UsageError(f"--{'sweep' if sweep else 'record'} runs on a GPU; add --backend cuda")
    if record and (record.suffix != ".gz" or record.is_dir() or not os.access(record.parent, os.W_OK)):
        raise UsageError(f"cannot write --record {record}: name a .gz file in a folder that you can write to")
    if backend is BackendName.SYCL and paths:
        raise UsageError("--backend sycl checks the catalogue's SYCL models, and takes no files")
    if compiling.archs and len(compiling.archs) > 1:
        raise UsageError("a cross-check takes one --arch")
    settings = compiling.settings(check_ub=False)
    options = settings.compile_options(paths[0] if paths else None)[0]
    outputs = Outputs(json=json, junit=junit, html=html, sarif=sarif, markdown=markdown)
    outputs = ready_outputs(outputs, paths or ())
    gpu = None
    if backend is BackendName.CUDA:
        device = open_device()
        if compiling.archs and options.arch.rstrip("af") != f"sm_{device.sm}":
            raise UsageError(f"--arch {options.arch}: this GPU is sm_{device.sm}")
        options = replace(options, arch=options.arch if compiling.archs else f"sm_{device.sm}")
        gpu = Backend(device, options, sweep=sweep)

    def options_for(path: Path | None) -> list[CompileOptions]:
        own = settings.compile_options(path)[0]
        if gpu is not None and replace(own, arch=options.arch) != options:
            raise UsageError(f"{path} has settings of its own; on a GPU, cross-check it alone")
        return [own if gpu is None else options]

    found = Found() if backend is BackendName.SYCL else discover_with(paths or [], options_for)
    show_problems(found.broken, settings.notes(found.files))
    if backend is BackendName.SYCL:
        groups = grouped(find_sycl_checks(options, keyword))
    else:
        groups = grouped(find_checks(found.tasks, gpu, keyword, with_models=not paths))
    if gpu is not None and record is not None:
        record.write_bytes(gpu.record(keyword, seed))
    work = partial(run_groups, groups, Settings(seed, examples), 0 if gpu is None else cores())
    names = list(map(group_name, groups))
    raise Exit(run_and_report(names, work, outputs, verbose=verbose, start=start, broken=found.broken))
