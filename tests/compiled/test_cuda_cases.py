"""CUDA, from source to verdict."""

from pathlib import Path

import pytest

from compiled.expectations import cases, check
from warpproof.core.options import CompileOptions

CASES = Path(__file__).parent / "cases"
SETTINGS = {
    "plain": CompileOptions(max_turns=128),
    "fast-math": CompileOptions(flags=("--use_fast_math", "-std=c++17")),
    "nvcc": CompileOptions(compiler="nvcc"),
    "nvcc-optimised": CompileOptions(compiler="nvcc", debug_build=False),
    "blackwell": CompileOptions(arch="sm_100a"),  # from here on, the compiler has a newer back end
}


RUNS = [(file, "plain") for file in sorted(CASES.glob("*.cu"))]
RUNS += [(CASES / "macros.cu", "fast-math"), (CASES / "macros.cu", "nvcc"), (CASES / "pitfalls.cu", "blackwell")]
RUNS += [(CASES / "host_code.cu", "nvcc-optimised")]


@pytest.mark.parametrize(
    ("file", "settings", "verdict", "cause", "message", "name"),
    [pytest.param(file.name, how, *case, id=f"{case[-1]}-{how}") for file, how in RUNS for case in cases(file)],
)
def test_verdict(request, file, settings, verdict, cause, message, name):
    request.getfixturevalue("nvcc" if SETTINGS[settings].compiler == "nvcc" else "nvrtc")
    check(CASES / file, SETTINGS[settings], verdict, cause, message, name)


def test_an_assert_that_holds_is_a_check_under_nvcc_too(nvcc, tmp_path):
    file = tmp_path / "only.cu"
    file.write_text("#include <cassert>\n#include <warpproof.cuh>\nWP_CLAIM(only, unsigned x) { assert(x % 2 < 2); }\n")
    check(file, SETTINGS["nvcc"], "proved", "", "", "only")


def test_names_that_nvcc_has_without_an_include(nvrtc, tmp_path):
    (tmp_path / "bare.cuh").write_text("__device__ bool fits(int64_t x) { return x <= INT_MAX && x < INFINITY; }\n")
    file = tmp_path / "bare.cu"
    file.write_text('#include "bare.cuh"\n#include <warpproof.cuh>\nWP_CLAIM(bare, int x) { WP_ASSERT(fits(x)); }\n')
    check(file, CompileOptions(compiler="nvrtc"), "proved", "", "", "bare")


@pytest.mark.parametrize("file", sorted(CASES.glob("*.cu")), ids=lambda file: file.name)
def test_every_claim_has_an_expectation(file):
    assert len(cases(file)) == file.read_text().count("WP_CLAIM")
    # Running out of time must not pass for the limit that a case is about.
    assert [name for verdict, _, message, name in cases(file) if verdict == "unknown" and not message] == []
