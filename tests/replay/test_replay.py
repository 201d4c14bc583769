import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from crosscheck.projects import CUDA, CUDA_REPAIR, PYTHON, PYTHON_REPAIR, crosscheck, repair, warpproof, write
from warpproof import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp import INCLUDE_DIR
from warpproof.replay.evaluation import parse_arguments
from warpproof.testing import assert_holds


@pytest.fixture
def python_project(tmp_path):
    write(tmp_path, "claims.py", PYTHON)
    crosscheck(tmp_path, "claims.py")
    return tmp_path


@pytest.fixture
def cuda_project(tmp_path, nvrtc):
    write(tmp_path, "checks.cu", CUDA)
    crosscheck(tmp_path, "checks.cu")
    return tmp_path


def pytest_passes(path):
    (test,) = [function for name, function in runpy.run_path(str(path)).items() if name.startswith("test_")]
    try:
        test()
    except AssertionError as failure:
        assert ": refuted" in str(failure)
        return False
    return True


def build(test):
    command = ["nvcc", f"-I{INCLUDE_DIR}", "-arch=sm_90", "-std=c++20", test.name, "-o", test.stem]
    subprocess.run(command, cwd=test.parent, check=True)
    return test.with_suffix("")


def test_a_counterexample_fails_until_the_repair(python_project):
    before = warpproof(python_project, "replay", "results.json", "-k", "halves_add_up")
    assert before.returncode == 1
    assert "refuted" in before.stdout
    repair(python_project / "claims.py", PYTHON_REPAIR)
    after = warpproof(python_project, "replay", "results.json")
    assert after.returncode == 0
    assert "the saved input no longer fails" in after.stdout
    assert "proved" not in after.stdout


def test_an_input_that_is_now_assumed_away_says_so(python_project):
    repair(python_project / "claims.py", ("n > 1000", "n < 1000"))
    assert "no longer meets the assumptions" in warpproof(python_project, "replay", "results.json").stdout


def test_a_pytest_file_fails_before_the_repair_and_passes_after(python_project):
    (python_project / "tests").mkdir()
    warpproof(python_project, "replay", "results.json", "-k", "halves", "-o", "tests/test_halves.py")
    (python_project / "results.json").unlink()
    assert not pytest_passes(python_project / "tests/test_halves.py")
    repair(python_project / "claims.py", PYTHON_REPAIR)
    assert pytest_passes(python_project / "tests/test_halves.py")


def test_a_pytest_file_for_a_cuda_claim_needs_no_gpu(cuda_project):
    warpproof(cuda_project, "replay", "results.json", "-k", "scan_adds_up", "-o", "test_scan.py")
    assert not pytest_passes(cuda_project / "test_scan.py")
    repair(cuda_project / "checks.cu", CUDA_REPAIR)
    assert pytest_passes(cuda_project / "test_scan.py")


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="needs nvcc")
def test_a_cuda_file_compiles(cuda_project):
    assert warpproof(cuda_project, "replay", "results.json", "-k", "block_is_early", "-o", "early.cu").returncode == 0
    assert "#define blockIdx (uint3{0u, 77u, 0u})" in (cuda_project / "early.cu").read_text()
    assert build(cuda_project / "early.cu").exists()


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="needs nvcc")
@pytest.mark.parametrize("name", ["scan_adds_up", "rounds_up[unsigned long long]", "block_is_early"])
def test_on_a_gpu_it_fails_before_the_repair_and_passes_after(gpu, cuda_project, name):
    warpproof(cuda_project, "replay", "results.json", "-k", name, "-o", "regression.cu")
    for status in (1, 0):
        replayed = warpproof(cuda_project, "replay", "results.json", "-k", name, "--backend", "cuda")
        assert (replayed.returncode, "launched on the GPU" in replayed.stdout) == (status, True), replayed.stdout
        assert subprocess.run([build(cuda_project / "regression.cu")]).returncode == status
        repair(cuda_project / "checks.cu", CUDA_REPAIR)


def test_bad_requests_get_a_message_and_lose_nothing(python_project):
    for arguments, message in [
        (["-k", "butterfly"], "has no counterexample of a claim named like 'butterfly'"),
        (["-o", "test_both.py"], "name one with -k"),
        (["-k", "halves", "-o", "claims.py"], "cannot write claims.py: File exists"),
        (["-k", "halves", "-o", "test.cu"], "write a .py file"),
    ]:
        process = warpproof(python_project, "replay", "results.json", *arguments)
        assert (process.returncode, message in process.stderr) == (2, True), process.stderr
    assert (python_project / "claims.py").read_text() == PYTHON


def test_a_claim_that_is_gone_or_changed_is_no_pass(tmp_path):
    path = write(tmp_path, "claims.py", PYTHON)
    assert_holds(path, "halves_add_up", {"n": 2000, "spare": 0})
    with pytest.raises(UsageError, match="no claim named halves any more"):
        assert_holds(path, "halves", {"n": 2000})
    with pytest.raises(UsageError, match="does not fit the claim's input spare"):
        assert_holds(path, "halves_add_up", {"n": 2000})
    repair(path, ("SLACK = 1", "SLACK = None"))
    with pytest.raises(AssertionError, match="halves_add_up: error"):
        assert_holds(path, "halves_add_up", {"n": 2000, "spare": 0})


def test_compile_options_come_back_from_their_arguments():
    options = CompileOptions(
        include_dirs=(Path("a b"), Path("/c")),
        defines=("N=3",),
        arch="sm_100a",
        compiler="nvcc",
        flags=("--use_fast_math", "-std=c++17"),
        debug_build=False,
        max_turns=9,
    )
    assert parse_arguments(options.arguments()) == options
    with pytest.raises(UsageError, match="--later"):
        parse_arguments(["--later"])
