from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from warpproof.core.options import CompileOptions
from warpproof.core.results import Counterexample
from warpproof.core.results_file import read_run
from warpproof.pages import findings
from warpproof.run.discovery import find_tasks
from warpproof.testing import assert_holds

DOCS = Path(__file__).resolve().parents[2] / "docs"
CLAIMS = '''\
from gpuspec import u32
from warpproof import Finding, assume, claim

@claim(expect="refuted", finding=Finding(kind="bug", consequence="A<T> wraps.", repair="sum_grows_if_it_fits"))
def sum_grows(n: u32):
    return n + 1 > n

@claim
def sum_grows_if_it_fits(n: u32):
    """Below the largest value it does."""
    assume(n < 0xFFFFFFFF)
    return n + 1 > n
'''


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "sums.py").write_text(CLAIMS)
    return find_tasks([tmp_path / "sums.py"], CompileOptions())


def test_the_page_of_findings_is_current():
    current = findings.page(find_tasks([], CompileOptions()), read_run(DOCS / findings.STORE).results, DOCS)
    assert (DOCS / findings.PAGE).read_text(encoding="utf-8") == current, f"run `{findings.COMMAND}`"


def test_a_finding_has_its_counterexample_consequence_and_repair(tmp_path, tasks):
    findings.generate(tasks, tmp_path)
    bugs = (tmp_path / findings.PAGE).read_text().partition("## Bugs")[2].partition("## Preconditions")[0]
    for words in ("A&lt;T&gt; wraps.", "n = 0xffffffff", "`sum_grows_if_it_fits`", "Below the largest value it does."):
        assert words in bugs


def test_a_stored_counterexample_must_exist_and_still_fail(tasks):
    with pytest.raises(findings.StaleError, match="no counterexample is stored"):
        findings.page(tasks, [], DOCS)
    with pytest.raises(findings.StaleError, match="no longer fails"):
        findings.page(tasks, [replace(tasks[0].draft, counterexample=Counterexample(inputs={"n": "0x1"}))], DOCS)


def test_the_published_vec8_sum_overflows_in_the_vectorised_kernel_alone():
    (stored,) = [result for result in read_run(DOCS / findings.STORE).results if result.name.startswith("vec8_half")]
    patterns = np.array([int(bits, 16) for bits in stored.counterexample.inputs["data"]], np.uint16)
    data = patterns.view(np.float16).astype(np.float32)
    partial_sums = np.array([data, -data]).sum(axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        assert np.float16(partial_sums.sum()) == 0
        assert np.isnan(partial_sums.astype(np.float16).sum())


def test_the_vec8_counterexample_of_the_first_release_still_replays():
    with pytest.raises(AssertionError, match="vec8_half_sum_stays_finite: refuted"):
        assert_holds(None, "vec8_half_sum_stays_finite", {"data": [0, 0, 0, 0, 0xFAFF, 0, 0, 0xF002]})
