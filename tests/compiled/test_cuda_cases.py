"""Each claim in cases/ has its verdict above it, as `// VERDICT` or `// VERDICT: part of the message`.

A refutation names its cause too, as in `// refuted, bounds: null`.
"""

import re
from functools import cache
from pathlib import Path

import pytest

from warpproof.compiled.tasks import load_tasks
from warpproof.core.options import CompileOptions, Options
from warpproof.run.job import run_task

CASES = Path(__file__).parent / "cases"
SETTINGS = {
    "plain": CompileOptions(max_turns=128),
    "fast-math": CompileOptions(flags=("--use_fast_math", "-std=c++17")),
    "nvcc": CompileOptions(compiler="nvcc"),
    "nvcc-optimised": CompileOptions(compiler="nvcc", debug_build=False),
    "blackwell": CompileOptions(arch="sm_100a"),  # from here on, the compiler has a newer back end
}


def cases(file):
    return re.findall(r"// (\w+)(?:, (\w+))?(?:: (.*))?\nWP_CLAIM\w*\((\w+)", file.read_text())


@cache
def tasks(file, settings):
    return load_tasks(CASES / file, SETTINGS[settings])


RUNS = [(file, "plain") for file in sorted(CASES.glob("*.cu"))]
RUNS += [(CASES / "macros.cu", "fast-math"), (CASES / "macros.cu", "nvcc"), (CASES / "pitfalls.cu", "blackwell")]
RUNS += [(CASES / "host_code.cu", "nvcc-optimised")]


@pytest.mark.parametrize(
    ("file", "settings", "verdict", "cause", "message", "name"),
    [pytest.param(file.name, how, *case, id=f"{case[-1]}-{how}") for file, how in RUNS for case in cases(file)],
)
def test_verdict(request, file, settings, verdict, cause, message, name):
    request.getfixturevalue(SETTINGS[settings].compiler)
    members = [task for task in tasks(file, settings) if task.draft.name.partition("[")[0] == name]
    assert members
    for task in members:
        result = run_task(task, Options(timeout=120, compile=SETTINGS[settings]))
        said = result.counterexample.message if result.counterexample else result.message
        assert (result.verdict, message in said) == (verdict, True), said
        assert (result.counterexample.cause if result.counterexample else "") == cause, said


@pytest.mark.parametrize("file", sorted(CASES.glob("*.cu")), ids=lambda file: file.name)
def test_every_claim_has_an_expectation(file):
    assert len(cases(file)) == file.read_text().count("WP_CLAIM")
    # Running out of time must not pass for the limit that a case is about.
    assert [name for verdict, _, message, name in cases(file) if verdict == "unknown" and not message] == []
