"""Asynchronous copies, barriers, flags and tensor cores, from source to verdict."""

import sysconfig
from pathlib import Path

import pytest

from compiled.expectations import cases, check
from warpproof.core.options import CompileOptions

CASES = Path(__file__).parent / "pipelines"


def each_case(*names):
    return [pytest.param(name, case, id=case[-1]) for name in names for case in cases(CASES / name)]


@pytest.mark.parametrize(("file", "case"), each_case("copies.cu", "barriers.cu", "matrices.cu"))
def test_verdict(nvrtc, file, case):
    check(CASES / file, CompileOptions(), *case)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "case"), each_case("libraries.cu"))
def test_verdict_with_libcudacxx(nvrtc, file, case):
    check(CASES / file, CompileOptions(), *case)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "case"), each_case("cutlass.cu"))
def test_verdict_with_cutlass(nvrtc, file, case):
    headers = Path(sysconfig.get_path("purelib"), "cutlass_library/source/include")
    if not headers.is_dir():
        pytest.skip("needs the headers of nvidia-cutlass")
    check(CASES / file, CompileOptions(arch="sm_90a", include_dirs=(headers,)), *case)


def matrix_case(name, arch):
    case = next(case for case in cases(CASES / "matrices.cu") if case[-1] == name)
    return check(CASES / "matrices.cu", CompileOptions(arch=arch), *case)[0]


@pytest.mark.parametrize(("arch", "trusted"), [("sm_90", "as an H100 was measured to"), ("sm_80", "within the bound")])
def test_a_result_says_what_it_showed_of_floats(nvrtc, arch, trusted):
    if arch == "sm_80":  # which has no stmatrix, but compiling to PTX does not mind
        assert "whole floats" in matrix_case("small_integers_do_not_round", arch).method
    result = matrix_case("the_same_products", arch)
    assert any(trusted in note for note in result.trusts)
    assert any("not that they are equal" in caveat for caveat in result.caveats)


@pytest.mark.parametrize("file", sorted(CASES.glob("*.cu")), ids=lambda file: file.name)
def test_every_claim_has_an_expectation(file):
    assert len(cases(file)) == file.read_text().count("WP_CLAIM")
