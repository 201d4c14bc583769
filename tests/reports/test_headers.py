from dataclasses import replace

import pytest

from reports import samples
from warpproof.core.catalogue import catalogue_coverage
from warpproof.core.coverage import Coverage, CoveredFunction
from warpproof.core.options import CompileOptions, Options
from warpproof.core.results import Location, Result, Verdict
from warpproof.core.results_file import Run
from warpproof.reports.headers import Headers
from warpproof.reports.links import Links
from warpproof.run.discovery import find_tasks
from warpproof.run.job import run_task

ROW = CoveredFunction(header="lib/a.h", function="rcp", models=["a.rcp"], tied=["CUDA"])
OTHER_ROW = replace(ROW, function="sum", models=["a.sum"])
THEOREM = Result(name="t", verdict=Verdict.PROVED, origin="catalogue", models=["a.rcp"], location=Location("a.py", 1))
TIE = replace(THEOREM, tools={"nvrtc": "13.0"}, location=Location("source_a.py", 1))
OTHER_TIE = replace(TIE, models=["a.sum"])
STOPPED = replace(TIE, models=[], tools={})


def headers_of(results, coverage=None):
    return Headers(coverage or Coverage(functions=[ROW, OTHER_ROW]), Links(Run(results)).entries)


@pytest.mark.parametrize(
    ("results", "state"),
    [
        ([TIE], "tied"),
        ([replace(TIE, name="source_rcp", models=[]), OTHER_TIE], "tied"),
        ([THEOREM, OTHER_TIE], "tie not run"),
        ([replace(TIE, kind="crosscheck", verdict=Verdict.SAMPLED)], "tie not run"),
        ([THEOREM, replace(STOPPED, verdict=Verdict.SKIPPED, message="needs lib/a.h; pass -I")], "tie skipped"),
        ([TIE, replace(TIE, verdict=Verdict.REFUTED)], "tie failed"),
        ([TIE, replace(STOPPED, verdict=Verdict.UNKNOWN)], "tie undecided"),
        ([TIE, replace(OTHER_TIE, verdict=Verdict.UNKNOWN)], "tied"),
    ],
)
def test_a_branch_is_tied_only_if_this_run_proved_it(results, state):
    assert headers_of(results).tie(ROW).state == state


def test_without_their_header_the_catalogues_ties_are_shown_as_skipped():
    task = next(
        task for task in find_tasks([], CompileOptions()) if task.draft.location.file.endswith("source_drjit.py")
    )
    coverage = catalogue_coverage()
    headers = headers_of([run_task(task, Options())], coverage)
    states = {(row.header == "drjit/common.h", headers.tie(row).state) for row in coverage.functions if row.tied}
    assert states == {(True, "tie skipped"), (False, "tie not run")}


def test_a_failure_in_a_header_names_it():
    example = replace(samples.WARP_FAILURE.counterexample, location=Location("include/sum.cuh", 3))
    in_header = replace(samples.WARP_FAILURE, counterexample=example)
    headers = headers_of([in_header, samples.WARP_FAILURE])
    assert (headers.of(in_header), headers.of(samples.WARP_FAILURE)) == (["include/sum.cuh"], [])
    assert headers.names == ["include/sum.cuh", "lib/a.h"]
