import os
from dataclasses import replace
from pathlib import Path

import pytest

from reports import samples
from warpproof.core.errors import UsageError
from warpproof.core.results_file import Run, read_run
from warpproof.reports.outputs import Outputs

FORMATS = ("json", "junit", "html", "sarif", "markdown")


def test_checking_changes_no_file(tmp_path):
    (tmp_path / "old.json").write_text("kept")
    Outputs(json=tmp_path / "old.json", html=tmp_path / "new.html").check_writable()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.json": "kept"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent/out.json", "no folder"),
        (".", "is a folder"),
        ("claims.cu", "source file"),
        ("x" * 300, "too long"),
    ],
    ids=["absent", "folder", "source", "long"],
)
def test_an_unwritable_path_is_reported(tmp_path, name, message):
    with pytest.raises(UsageError, match=f"cannot write --json .*{message}"):
        Outputs(json=tmp_path / name).check_writable()


def test_two_outputs_may_not_share_a_file_even_by_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with pytest.raises(UsageError, match="--json and --html both name"):
        Outputs(json=tmp_path / "out", html=tmp_path / "link").check_writable()


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "out.json").write_text("kept")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UsageError, match="No space left"):
        Outputs(json=tmp_path / "out.json").write(samples.RUN)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.json": "kept"}


def test_one_failed_output_does_not_lose_the_others(tmp_path):
    with pytest.raises(UsageError, match="--json"):
        Outputs(json=tmp_path / "gone" / "out.json", markdown=tmp_path / "out.md").write(samples.RUN)
    assert "row_sum" in (tmp_path / "out.md").read_text()


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    target, link = tmp_path / "target.json", tmp_path / "link.json"
    target.touch(0o600)
    link.symlink_to(target)
    Outputs(json=link).write(samples.RUN)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, read_run(target)) == (True, 0o600, samples.RUN)


def test_standard_output_can_be_an_output(capfd):
    outputs = Outputs(markdown=Path("/dev/stdout"))
    outputs.check_writable()
    outputs.write(samples.RUN)
    assert capfd.readouterr().out.startswith("## warpproof: 2 failed, 1 undecided")


@pytest.mark.parametrize("complete", [True, False])
def test_every_format_says_when_a_run_is_incomplete(tmp_path, complete):
    Outputs(**{name: tmp_path / name for name in FORMATS}).write(replace(samples.RUN, complete=complete))
    assert read_run(tmp_path / "json").complete is complete
    assert ["run is incomplete" in (tmp_path / name).read_text() for name in FORMATS[1:]] == [not complete] * 4


def test_replay_commands_name_the_json_output_or_else_the_kept_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Outputs(json=tmp_path / "mine.json", markdown=Path("a.md")).write(samples.RUN, Path("last.json"))
    Outputs(markdown=Path("b.md")).write(samples.RUN, Path("last.json"))
    assert "warpproof replay mine.json -k row_sum" in Path("a.md").read_text()
    assert "warpproof replay last.json -k row_sum" in Path("b.md").read_text()


def test_only_a_run_of_the_catalogue_is_saved_with_its_coverage(tmp_path):
    path = tmp_path / "out.json"
    Outputs(json=path).write(Run([samples.PROOF]))
    assert "divisor::div_rem" in [row.function for row in read_run(path).coverage.functions]
    Outputs(json=path).write(Run([samples.WARP_FAILURE]))
    assert read_run(path).coverage is None
