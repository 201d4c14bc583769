import os

import pytest

from crosscheck.projects import CUDA, PYTHON, crosscheck, in_new_process, warpproof, write


def test_claims_are_sampled_and_a_failure_is_shrunk(tmp_path):
    write(tmp_path, "claims.py", PYTHON)
    process, results = crosscheck(tmp_path, "claims.py", "--junit", "junit.xml", command=in_new_process)
    assert process.returncode == 1
    assert {name: (result["kind"], result["verdict"]) for name, result in results.items()} == {
        "halves_add_up": ("crosscheck", "refuted"),
        "butterfly_returns": ("crosscheck", "sampled"),
        "halving_loses_nothing": ("crosscheck", "refuted"),
    }
    example = results["halves_add_up"]["counterexample"]["inputs"]
    assert 1000 < int(example["n"], 16) < 2048
    assert example["spare"] == "0x0"
    assert results["halving_loses_nothing"]["counterexample"]["inputs"] == {"x": "0x1"}
    assert results["butterfly_returns"]["samples"] > 1000
    assert sorted(path.name for path in tmp_path.iterdir()) == ["claims.py", "junit.xml", "results.json"]


def test_a_seed_repeats_its_run(tmp_path):
    write(tmp_path, "claims.py", PYTHON.replace("x < 100", "x[0] != x[1]"))
    runs = [(5, in_new_process), (5, in_new_process), (6, warpproof)]
    results = [crosscheck(tmp_path, "claims.py", "-k", "butt", "--seed", seed, command=how)[1] for seed, how in runs]
    first, again, other = (run["butterfly_returns"]["samples"] for run in results)
    assert first == again != other


def test_a_claim_that_no_sample_reaches_is_not_a_pass(tmp_path):
    write(tmp_path, "claims.py", PYTHON.replace("x < 100", "x[0] * x[0] == 2"))
    process, results = crosscheck(tmp_path, "claims.py", "-k", "butterfly")
    assert (process.returncode, results["butterfly_returns"]["verdict"]) == (3, "unknown")


def test_the_forms_of_an_instruction_are_one_result(tmp_path):
    process, results = crosscheck(tmp_path, "-k", "ptx.shf.")
    assert process.returncode == 0
    assert list(results) == ["ptx.shf"]
    assert len(results["ptx.shf"]["models"]) == 4


def test_cuda_claims_run_in_the_evaluator(tmp_path, nvrtc):
    write(tmp_path, "checks.cu", CUDA)
    _, results = crosscheck(tmp_path, "checks.cu")
    assert results["scan_adds_up"]["verdict"] == "refuted"
    assert results["tiny_stays"]["verdict"] == "sampled"


@pytest.mark.parametrize(
    ("stand_in", "advice"),
    [
        ("raise ModuleNotFoundError('no cupy', name='cupy')", "needs CuPy: pip install 'warpproof[cupy]'"),
        (
            "class cuda:\n class runtime:\n  def getDeviceCount(): raise RuntimeError('cudaErrorNoDevice')",
            "no usable GPU (cudaErrorNoDevice); install an NVIDIA GPU and a driver",
        ),
    ],
)
def test_the_cuda_backend_never_falls_back(tmp_path, stand_in, advice):
    write(tmp_path, "cupy.py", stand_in)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    process = in_new_process(tmp_path, "crosscheck", "--backend", "cuda", "-k", "byte_perm", env=environment)
    assert (process.returncode, process.stdout) == (2, "")
    assert advice in process.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sweep"], "add --backend cuda"),
        (["--backend", "cuda", "--record", "claims.py"], "name a .gz file"),
        (["claims.py", "-k", "absent"], "no cross-check's name contains 'absent'"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    write(tmp_path, "claims.py", PYTHON)
    process = warpproof(tmp_path, "crosscheck", *arguments)
    assert process.returncode == 2
    assert message in process.stderr
