"""HIP, SYCL, host C++ and --check-ub, from source to verdict."""

from pathlib import Path

import pytest

from compiled.expectations import cases, check, tasks
from warpproof.core.options import CompileOptions

CASES = Path(__file__).parent / "targets"
# The file whose cases are checked, the one that is compiled, and how.
RUNS = {
    "host": ("language.cpp", "language.cpp", CompileOptions(arch="host")),
    "library": ("host.cpp", "host.cpp", CompileOptions(arch="host")),
    "hip": ("language.cpp", "language.cpp", CompileOptions(arch="gfx90a")),
    "wave64": ("waves.hip", "waves.hip", CompileOptions(arch="gfx90a")),
    "wave32": ("waves.hip", "waves.hip", CompileOptions(arch="gfx1100")),
    "sycl": ("language.cpp", "sub_groups.cpp", CompileOptions(arch="sycl16")),
    "groups": ("sub_groups.cpp", "sub_groups.cpp", CompileOptions(arch="sycl16")),
    "cuda-ub": ("undefined.cu", "undefined.cu", CompileOptions(check_ub=True)),
    "hip-ub": ("undefined.cu", "undefined.cu", CompileOptions(arch="gfx90a", check_ub=True)),
}
SLOW = ("hip", "wave32", "sycl", "groups", "hip-ub")


def param(run, *values, **details):
    return pytest.param(run, *values, marks=[pytest.mark.slow] * (run in SLOW), **details)


@pytest.mark.parametrize(
    ("run", "case"),
    [param(run, case, id=f"{case[-1]}-{run}") for run in RUNS for case in cases(CASES / RUNS[run][0])],
)
def test_verdict(compiler_for, run, case):
    _, compiled, options = RUNS[run]
    compiler_for(options.arch, check_ub=options.check_ub)
    check(CASES / compiled, options, *case)


@pytest.mark.parametrize("file", sorted(CASES.iterdir()), ids=lambda file: file.name)
def test_every_claim_has_an_expectation(file):
    assert len(cases(file)) == file.read_text().count("WP_CLAIM")
    assert [name for verdict, _, message, name in cases(file) if verdict == "unknown" and not message] == []


@pytest.mark.parametrize(
    ("run", "name", "line"),
    [
        ("cuda-ub", "shift_then_select", "const unsigned bit = 1u << n;"),
        param("hip-ub", "shift_then_select", "const unsigned bit = 1u << n;"),
        param("hip", "overflow_is_stored", "*out = x * 3;"),
        param("sycl", "overflow_is_stored", "*out = x * 3;"),
        ("wave64", "gcn_assembly", 'asm("v_mov_b32 %0, %1" : "=v"(y) : "v"(x));'),
        param(
            "groups",
            "every_work_item_must_call",
            "WP_ASSERT_EQ(sycl::select_from_group(here::get_sub_group(), x, 0), x);",
        ),
    ],
)
def test_a_failure_is_at_the_users_line(compiler_for, run, name, line):
    written, compiled, options = RUNS[run]
    compiler_for(options.arch, check_ub=options.check_ub)
    (result,) = check(CASES / compiled, options, *next(case for case in cases(CASES / written) if case[-1] == name))
    place = result.counterexample.location if result.counterexample else result.message_location
    assert place.text == line


def test_lists_and_expectations_are_read(compiler_for):
    compiler_for("host")
    drafts = {task.draft.name: task.draft for task in tasks(CASES / "language.cpp", RUNS["host"][2])}
    assert {"for_each_type[uint8_t]", "for_each_type[bool]", "for_each_size[2]", "for_each_size[5]"} <= drafts.keys()
    assert [name for name, draft in drafts.items() if draft.expected == "refuted"] == [
        "for_each_size[2]",
        "for_each_size[5]",
    ]
