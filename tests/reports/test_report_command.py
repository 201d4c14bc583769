import json
import subprocess
import sys

import pytest

from reports import samples
from warpproof.core.results_file import Run, read_run, render

CLAIMS = """\
from gpuspec import u32
from warpproof import claim

@claim
def increment_grows(n: u32, unused: u32):
    return n + 1 > n
"""


@pytest.fixture
def warpproof(tmp_path):
    def call(*words):
        return subprocess.run([sys.executable, "-m", "warpproof", *words], cwd=tmp_path, capture_output=True, text=True)

    return call


def outputs(prefix):
    return [word for name in ("junit", "html", "sarif", "markdown") for word in (f"--{name}", f"{prefix}.{name}")]


def test_reports_made_again_equal_those_of_the_run(tmp_path, warpproof):
    (tmp_path / "claims.py").write_text(CLAIMS)
    proving = warpproof("prove", "claims.py", "--jobs", "1", "--json", "run.json", *outputs("first"))
    assert proving.returncode == 1, proving.stderr
    (tmp_path / "claims.py").unlink()
    assert warpproof("report", "run.json", *outputs("again")).returncode == 0
    for name in ("junit", "html", "sarif", "markdown"):
        again = (tmp_path / f"again.{name}").read_text()
        assert again == (tmp_path / f"first.{name}").read_text()
        assert "n = 0xffffffff (4294967295)" in again
        assert "unused =" not in again


def test_with_no_file_it_prints_the_last_run(tmp_path, warpproof):
    assert "no last run" in warpproof("report").stderr
    (tmp_path / "claims.py").write_text(CLAIMS)
    warpproof("prove", "claims.py", "--jobs", "1")
    assert "claims.py:6" in warpproof("report").stdout


def test_several_files_merge_and_each_replay_names_its_own(tmp_path, warpproof):
    (tmp_path / "a.json").write_text(render(Run([samples.PROOF])))
    (tmp_path / "b.json").write_text(render(Run([samples.WARP_FAILURE])))
    assert "warpproof replay b.json -k row_sum" in warpproof("report", "a.json", "b.json").stdout
    warpproof("report", "a.json", "b.json", "./a.json", "--json", "both.json")
    assert read_run(tmp_path / "both.json").results == [samples.PROOF, samples.WARP_FAILURE]


@pytest.mark.parametrize(
    ("schema", "output", "message"), [(2, "out.html", "upgrade warpproof"), (1, "run.json", "also an input")]
)
def test_bad_usage_exits_with_2_and_writes_nothing(tmp_path, warpproof, schema, output, message):
    content = json.dumps({"schema": schema, "results": []})
    (tmp_path / "run.json").write_text(content)
    done = warpproof("report", "run.json", "--html", output)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"run.json": content}
