"""A plan's launches on the GPU, under compute-sanitizer where that is installed."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from warpproof.core.errors import LimitReached, Stopped
from warpproof.core.launch_plan import PlannedRun
from warpproof.core.results import Counterexample

TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
_TOOL_BY_CAUSE = {"barrier": "synccheck", "unset": "initcheck", "unwritten": "initcheck"}
_MAX_SECONDS = 120
_MAX_LINES = 4
_PREFIX = "========= "


class Observation(NamedTuple):
    report: str  # the sanitizer's first, or else the driver's error; empty if neither has one
    values: list[int] | None  # those that the claim reads, if all launches ended


def tool_for(example: Counterexample) -> str:
    """racecheck looks only at shared memory, and is slow."""
    if example.cause == "race" and example.launch is not None and example.launch.unit == "byte":
        return "racecheck"
    return _TOOL_BY_CAUSE.get(example.cause or "", "memcheck")


def find_sanitizer() -> str | None:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    folders = [os.environ.get("PATH", ""), *[str(Path(home, "bin")) for home in homes if home]]
    return shutil.which("compute-sanitizer", path=os.pathsep.join(folders))


@cache
def _options(sanitizer: str, tool: str) -> list[str]:
    if tool == "initcheck":
        known = subprocess.run([sanitizer, "--help"], capture_output=True, text=True, check=False).stdout
        return ["--initcheck-address-space", "all"] if "--initcheck-address-space" in known else []
    return ["--padding", "4096"] if tool == "memcheck" else []  # or an overrun may land in the next buffer


def _first_report(log: str) -> str:
    lines = [line.removeprefix(_PREFIX.strip()).strip() for line in log.splitlines()[1:]]
    if not (summary := re.search(r"SUMMARY: (\d+)", log)):
        raise Stopped(f"compute-sanitizer did not finish: {' '.join(lines[:_MAX_LINES])}")
    ends = [place for place, line in enumerate(lines) if not line or line.startswith("Saved host backtrace")]
    return "; ".join(lines[: min([*ends, _MAX_LINES])]) if int(summary[1]) else ""


def observe(launches: PlannedRun, tool: str) -> Observation:
    """Raises `Stopped` if the launches cannot be started."""
    with tempfile.TemporaryDirectory() as folder:
        plan, log, sanitizer = Path(folder, "plan.json"), Path(folder, "log"), find_sanitizer()
        plan.write_text(json.dumps(launches), encoding="utf-8")
        command = [sys.executable, "-I", str(Path(__file__).with_name("launcher.py")), str(plan)]
        if sanitizer is not None:
            limits = ["--log-file", str(log), "--print-limit", "1", "--report-api-errors", "no"]
            command = [sanitizer, "--tool", tool, *limits, *_options(sanitizer, tool), *command]
        try:
            ran = subprocess.run(
                command, capture_output=True, text=True, errors="replace", timeout=_MAX_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            raise LimitReached(f"the launches did not end in {_MAX_SECONDS} s on the GPU", limit="time") from None
        last = ran.stdout.strip().rpartition("\n")[2]
        outcome = json.loads(last if last.startswith("{") else json.dumps({"unable": ran.stderr[-300:] or "a crash"}))
        if "unable" in outcome:
            raise Stopped(f"the launches cannot be started on a GPU: {outcome['unable']}")
        report = _first_report(log.read_text(errors="replace")) if sanitizer else ""
    return Observation(report or outcome.get("fault", ""), outcome.get("values"))
