"""Trouble in the middle of a run costs no finished result, and never looks like a refutation."""

import json
import os
import subprocess

import pytest

from cli.commands import COMMAND, EASY, prove, run, write_claims

SECOND = EASY.replace("easy", "second")
LACKS_A_HEADER = """
from warpproof import cuda_function
@claim
def tied(n: u32):
    return cuda_function("absent.cuh", "f(n)", {"n": u32}, u32)(n) == n
"""


def test_a_broken_file_costs_only_its_own_claims(tmp_path):
    write_claims(tmp_path, EASY)
    write_claims(tmp_path, "def (", name="broken.py")
    reports = [word for form in ("json", "junit", "html") for word in (f"--{form}", f"out.{form}")]
    process = run("prove", ".", "-j", 1, *reports, cwd=tmp_path)
    assert (process.returncode, "broken.py:4: syntax error" in process.stderr) == (2, True)
    results = json.loads((tmp_path / "out.json").read_text())["results"]
    assert [(each["name"], each["verdict"]) for each in results] == [("broken.py", "error"), ("easy", "proved")]
    assert all("syntax error" in (tmp_path / name).read_text() for name in ("out.junit", "out.html"))


def test_a_skipped_claim_fails_the_run_on_request(tmp_path):
    path = write_claims(tmp_path, EASY, LACKS_A_HEADER)
    for flags, status in ([], 0), (["--fail-on-skip"], 3):
        process, results = prove(path, "-j", 1, *flags)
        assert (process.returncode, results["tied"]["verdict"]) == (status, "skipped")
        assert ("Every result is as expected" in process.stdout) is (status == 0)


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_standard_output_that_cannot_be_written_stops_the_run(tmp_path, redirection):
    if "full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    path, saved = (
        write_claims(tmp_path, EASY.replace("    return", "    print(a)\n    return"), SECOND),
        tmp_path / "out.json",
    )
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "prove", path, "-j", "1", "--json", saved]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1), process.stderr
    assert "standard output" in process.stderr
    kept = json.loads(saved.read_text())
    assert ([each["verdict"] for each in kept["results"]], kept["complete"]) == (["proved"], False)


@pytest.mark.parametrize("command", ["list", "prove"])
def test_a_reader_that_leaves_changes_no_exit_status(tmp_path, command):
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run([*COMMAND, command, write_claims(tmp_path, EASY)], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (0, b"")


def test_json_on_standard_output_can_be_piped(tmp_path):
    noisy = "print('loading')\n@claim\ndef noisy(n: u32):\n    print('tracing')\n    return n != 7\n"
    process = run("prove", write_claims(tmp_path, noisy), "--json", "/dev/stdout")
    assert [each["verdict"] for each in json.loads(process.stdout)["results"]] == ["refuted"]
    assert all(word in process.stderr for word in ("loading", "tracing", "FAIL"))
    assert "/dev/stdout" not in process.stderr
