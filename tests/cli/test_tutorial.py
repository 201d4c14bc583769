"""The tutorial as a reader follows it: each file is saved, each edit is made, and each command prints its lines."""

import re
import shlex
from pathlib import Path

import pytest

from cli.commands import run

TUTORIAL = Path(__file__).resolve().parents[2] / "docs/tutorial.md"
STATUSES = {"FAIL": 1, "?": 3}


def edit(path, change):
    """Lines that replace none go at the end."""
    old, new = ("".join(line[1:] for line in change.splitlines(True) if line[0] == sign) for sign in "-+")
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new) if old else f"{text}\n{new}")


def check_command(block, folder):
    command, *shown = block.splitlines()
    process = run(*shlex.split(command.removeprefix("$ warpproof ")), "-j1", "--timeout", "600", cwd=folder)
    printed = iter(process.stdout.splitlines())
    assert all(any(line.startswith(each) for line in printed) for each in shown), process.stdout + process.stderr
    assert process.returncode == STATUSES.get(shown[0].split()[0], 0)


@pytest.mark.slow
def test_every_step_goes_as_written(tmp_path, libclang, clang):
    commands = 0
    for before, language, block in re.findall(r"(?ms)(.*?)^```(\w+)\n(.*?)^```", TUTORIAL.read_text()):
        named = re.findall(r"`(\w+\.(?:cuh?|toml))`", before)
        if language == "console":
            check_command(block, tmp_path)
            commands += 1
        elif language == "diff":
            edit(tmp_path / named[-1], block)
        elif language != "sh":
            (tmp_path / named[-1]).write_text(block)
    assert commands == TUTORIAL.read_text().count("$ warpproof")
    assert (tmp_path / "junit.xml").exists()
