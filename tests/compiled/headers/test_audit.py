"""`audit` on a header whose comments give each verdict and domain."""

import json
import re
import shutil
from pathlib import Path

import pytest

from cli.commands import run

HEADER = Path(__file__).with_name("faults.cuh")
EXPECTED = {
    HEADER.read_text()[: found.end()].count("\n") + 2: (found[1], found[2] or "")
    for found in re.finditer(r"// (proved|refuted|skipped)(?:: (.*))?", HEADER.read_text())
}


def results_of(folder, *arguments):
    process = run(*arguments, "--json", "results.json", "-j1", "--timeout", "600", cwd=folder)
    assert (folder / "results.json").exists(), process.stderr
    return process, json.loads((folder / "results.json").read_text())["results"]


@pytest.fixture(scope="module")
def audited(tmp_path_factory, libclang, clang):
    folder = tmp_path_factory.mktemp("audit")
    shutil.copy(HEADER, folder)
    instances = ["--instantiate", "negated<int>", "--instantiate", "Field<4>"]
    return folder, *results_of(folder, "audit", HEADER.name, *instances, "--emit", "claims.cu")


@pytest.mark.parametrize("line", EXPECTED)
def test_each_function_has_its_verdict_and_domain(audited, line):
    (result,) = [each for each in audited[2] if each["location"]["line"] == line]
    verdict, detail = EXPECTED[line]
    assert result["verdict"] == verdict
    if verdict == "skipped":
        assert detail in result["message"]
    elif detail == "~":
        assert not result["domain"]["exact"]
    else:
        assert result["domain"] == ({"condition": detail, "exact": True} if detail else None)


def test_what_is_passed_over_is_listed(audited):
    _, process, results = audited
    assert process.returncode == 1
    assert len(results) == len(EXPECTED) + 1
    assert re.search(r"skipped +lines \d+-\d+ of faults.cuh\n +the preprocessor drops", process.stdout)
    assert "domain    this->size != 0" in process.stdout


@pytest.mark.slow
def test_the_emitted_claims_hold_so_each_domain_is_right_as_cpp(audited):
    folder, _, audit = audited
    process, results = results_of(folder, "prove", "claims.cu", "--check-ub")
    assert process.returncode == 0, process.stdout
    assert len(results) == sum(each["verdict"] != "skipped" for each in audit)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "faults.cuh", "--emit", "claims.cu"], "it exists"),
        (["audit", "faults.cuh", "--instantiate", "absent<int>"], "--instantiate absent<int>: "),
        (["audit", "absent.cuh"], "absent.cuh"),
        (["diff", "faults.cuh"], "name the old header and the new"),
    ],
)
def test_bad_input_gets_a_short_message(audited, arguments, message):
    process = run(*arguments, cwd=audited[0])
    assert (process.returncode, message in process.stderr, process.stderr.count("\n")) == (2, True, 1), process.stderr
