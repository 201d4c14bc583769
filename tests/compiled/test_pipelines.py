"""Asynchronous copies, barriers, flags and tensor cores, from source to verdict."""

from pathlib import Path

import pytest

from compiled.expectations import cases, check
from warpproof.core.options import CompileOptions

CASES = Path(__file__).parent / "pipelines"


def each_case(*names):
    return [pytest.param(name, case, id=case[-1]) for name in names for case in cases(CASES / name)]


@pytest.mark.parametrize(("file", "case"), each_case("copies.cu", "barriers.cu"))
def test_verdict(nvrtc, file, case):
    check(CASES / file, CompileOptions(), *case)


@pytest.mark.parametrize("file", sorted(CASES.glob("*.cu")), ids=lambda file: file.name)
def test_every_claim_has_an_expectation(file):
    assert len(cases(file)) == file.read_text().count("WP_CLAIM")
