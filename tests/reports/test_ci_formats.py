"""JUnit, SARIF and Markdown, each read back by a reader that is not ours."""

import json
from dataclasses import replace

import junitparser
import pytest
from markdown_it import MarkdownIt
from pydantic import BaseModel
from sarif_pydantic import Sarif

from reports import samples
from warpproof.core.results import Location
from warpproof.core.results_file import Run
from warpproof.reports import junit, markdown, sarif

ODD_RUN = samples.run_saying(samples.MARKUP + samples.INVISIBLE)
ODD_TEXT = samples.MARKUP + samples.INVISIBLE_AS_TEXT


def read_junit(run):
    return junitparser.JUnitXml.fromstring(junit.render(run).encode())


def read_sarif(run):
    return Sarif.model_validate_json(sarif.render(run)).runs[0]


def read_markdown(run):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown.render(run))


def place_of(location):
    return location.physical_location.artifact_location.uri, location.physical_location.region.start_line


def test_junit_passes_only_what_is_as_expected():
    report = read_junit(samples.RUN)
    cases = {case.name: case for suite in report for case in suite}
    assert {name: type(case.result[0]).__name__ for name, case in cases.items() if case.result} == {
        "row_sum (sm_90)": "Failure",
        "was_broken": "Failure",
        "big_product": "Error",
        "tied_to_header": "Skipped",
    }
    assert (report.tests, report.failures, report.errors, report.skipped) == (9, 2, 1, 1)
    assert "x[3]     = 0xffffffff (-1)" in cases["row_sum (sm_90)"].result[0].text
    assert "amax = 0x3f800000 (1.0)" in cases["scale_takes_zero"].system_out


def test_junit_fails_an_incomplete_run():
    assert read_junit(Run([samples.PROOF], complete=False)).errors == 1


def test_junit_keeps_text_as_text():
    failure = next(case for suite in read_junit(ODD_RUN) for case in suite)
    assert failure.name.startswith(ODD_TEXT)
    assert ODD_TEXT in failure.result[0].text


def test_sarif_puts_each_problem_on_its_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = read_sarif(samples.RUN)
    assert [(r.rule_id, r.level.value, [place_of(at) for at in r.locations]) for r in log.results] == [
        ("refuted-as-expected", "note", [("proofs/scale.py", 11)]),
        ("refuted", "error", [("kernels/sum.cu", 14)]),
        ("unknown", "warning", [("kernels/sum.cu", 32)]),
        ("unexpectedly-proved", "error", [(".", 1)]),
    ]
    assert {result.rule_id for result in log.results} <= {rule.id for rule in log.tool.driver.rules}
    assert "got -2, wanted 9" in log.results[1].message.text


def test_sarif_has_what_github_requires():
    skipped = replace(samples.SKIPPED, fail_on_skip=True)
    (log,) = json.loads(sarif.render(Run([*samples.RUN.results, skipped])))["runs"]
    assert [result["ruleId"] for result in log["results"]].count("skipped") == 1
    for rule in log["tool"]["driver"]["rules"]:
        assert all(rule[name]["text"] for name in ("shortDescription", "fullDescription", "help"))
    for result in log["results"]:
        place = result["locations"][0]["physicalLocation"]
        assert all([result["message"]["text"], result["partialFingerprints"], place["artifactLocation"]["uri"]])
        assert min(place["region"][name] for name in ("startLine", "startColumn", "endLine", "endColumn")) >= 1


def test_sarif_has_no_property_that_the_standard_lacks():
    def unknown(value):
        if isinstance(value, BaseModel):
            return {*value.model_extra, *unknown(list(vars(value).values()))}
        return {name for item in value for name in unknown(item)} if isinstance(value, list) else set()

    # The reader lacks this one property of an invocation.
    assert unknown(read_sarif(samples.RUN)) <= {"toolExecutionNotifications"}


def test_sarif_paths_start_at_the_repositorys_root_and_avoid_outside_headers(tmp_path, monkeypatch):
    for folder in (".git", "my src"):
        (tmp_path / "repo" / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo" / "my src")
    example = replace(samples.WARP_FAILURE.counterexample, location=Location("/opt/cub/scan.cuh", 70))
    (result,) = read_sarif(Run([replace(samples.WARP_FAILURE, counterexample=example)])).results
    assert place_of(result.locations[0]) == ("my%20src/kernels/sum.cu", 10)
    assert place_of(result.related_locations[0]) == ("file:///opt/cub/scan.cuh", 70)


def test_sarif_fingerprints_outlast_a_moved_line_and_tell_architectures_apart():
    moved = replace(samples.WARP_FAILURE, location=replace(samples.WARP_FAILURE.location, line=99))
    results = read_sarif(Run([samples.WARP_FAILURE, moved, replace(moved, arch="sm_80")])).results
    first, second, third = (result.partial_fingerprints for result in results)
    assert first == second != third


def test_sarif_messages_hold_no_link_placeholder_or_control_character():
    message = read_sarif(ODD_RUN).results[0].message.text
    assert r"\[e\](f) {{0}}" in message
    assert message.replace("\n", "").isprintable()


def test_markdown_explains_problems_first_and_lists_the_rest():
    tokens = read_markdown(samples.RUN)
    headings = [tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"]
    assert headings == [
        "warpproof: 2 failed, 1 undecided",
        "row_sum (sm_90): refuted",
        "was_broken: unexpectedly proved",
        "big_product: unknown",
    ]
    assert sum(token.type == "tr_open" for token in tokens) == 1 + 6


def test_markdown_keeps_text_as_text():
    tokens = read_markdown(ODD_RUN)
    inline = [child for token in tokens if token.type == "inline" for child in token.children]
    assert {child.type for child in inline} == {"text"}
    assert sum(child.content.startswith(ODD_TEXT) for child in inline) >= len(ODD_RUN.results)
    assert [ODD_TEXT in token.content for token in tokens if token.type == "fence"] == [True] * 3
    assert not any("script" in token.content for token in tokens if token.type == "html_block")


@pytest.mark.parametrize("result", [samples.WARP_FAILURE, replace(samples.TIMEOUT, message="long " * 5000)])
def test_markdown_of_a_large_run_fits_a_job_summary(result):
    text = markdown.render(Run([result] * 5000))
    assert len(text.encode()) < 2**20
    assert "And 4,450 more" in text
