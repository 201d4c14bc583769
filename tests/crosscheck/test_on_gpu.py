"""The CUDA back end on a real chip. `warpproof crosscheck --backend cuda` runs all of it; these run a part."""

import pytest

from crosscheck.projects import CUDA, CUDA_REPAIR, PYTHON, crosscheck, repair, warpproof, write
from gpuspec import cuda
from warpproof import UsageError
from warpproof.core.options import CompileOptions
from warpproof.crosscheck.on_gpu.backend import Backend
from warpproof.crosscheck.recording import recorded_checks
from warpproof.crosscheck.trial import Settings
from warpproof.gpu import recorded
from warpproof_catalogue.device_calls.intrinsics import intrinsic_pairs

ON_GPU = ("--backend", "cuda")


def test_every_intrinsic_has_its_real_function():
    assert {pair.model.__name__ for pair in intrinsic_pairs()} == set(cuda.__all__)


def test_intrinsics_and_warp_operations(gpu, tmp_path):
    process, results = crosscheck(tmp_path, *ON_GPU, "-k", "cuda.")
    assert process.returncode == 0, process.stdout
    assert results["cuda.shfl_xor[f32]"]["tools"]["gpu"] == gpu.tools["gpu"]


def test_recorded_rows_check_the_models_again(gpu, tmp_path):
    process, _ = crosscheck(tmp_path, *ON_GPU, "-k", "ptx.sh", "--record", "rows.gz")
    assert process.returncode == 0, process.stdout
    checks = recorded_checks(recorded.read(tmp_path / "rows.gz"))
    assert {check.group for check in checks} == {"ptx.shf", "ptx.shfl", "ptx.shl", "ptx.shr"}
    assert {check.run(Settings()).verdict for check in checks} == {"sampled"}


def test_a_recording_is_never_empty(device):
    with pytest.raises(UsageError, match="nothing to record"):
        Backend(device, CompileOptions()).record("byte_perm", seed=0)


def test_python_claims(gpu, tmp_path):
    write(tmp_path, "claims.py", PYTHON)
    _, results = crosscheck(tmp_path, "claims.py", *ON_GPU)
    assert {name: (result["verdict"], result["method"]) for name, result in results.items()} == {
        "halves_add_up": ("refuted", "emitted as CUDA"),
        "butterfly_returns": ("sampled", "with the real functions on the GPU"),
        "halving_loses_nothing": ("refuted", "emitted as CUDA"),
    }
    _, swept = crosscheck(tmp_path, "claims.py", *ON_GPU, "--sweep")
    assert swept["halves_add_up"]["counterexample"]["inputs"] == {"n": "0x3e9", "spare": "0x0"}
    assert swept["butterfly_returns"]["verdict"] == "skipped"


def test_a_users_kernels(gpu, tmp_path):
    path = write(tmp_path, "checks.cu", CUDA)
    _, results = crosscheck(tmp_path, "checks.cu", *ON_GPU)
    assert results["scan_adds_up"]["verdict"] == results["rounds_up[unsigned]"]["verdict"] == "refuted"
    repair(path, CUDA_REPAIR)
    process, results = crosscheck(tmp_path, "checks.cu", *ON_GPU)
    assert process.returncode == 0, process.stdout
    assert {result["method"] for result in results.values()} == {"launched on the GPU"}
    _, results = crosscheck(tmp_path, "checks.cu", *ON_GPU, "--use_fast_math", "-k", "tiny_stays")
    assert results["tiny_stays"]["counterexample"]["inputs"] == {"x": "0x1"}


def test_a_header_that_differs_from_its_model(gpu, tmp_path):
    (tmp_path / "cutlass").mkdir()
    text = "__device__ unsigned byte_perm(unsigned x, unsigned y, unsigned s) { return __byte_perm(y, x, s); }"
    header = write(tmp_path, "cutlass/gpu_generics.h", text)
    _, results = crosscheck(tmp_path, *ON_GPU, "-I", ".", "-k", "cutlass.byte_perm")
    assert results["cutlass.byte_perm"]["verdict"] == "refuted"
    assert warpproof(tmp_path, "replay", "results.json", *ON_GPU).returncode == 1
    repair(header, ("(y, x, s)", "(x, y, s)"))
    assert warpproof(tmp_path, "replay", "results.json", *ON_GPU).returncode == 0
