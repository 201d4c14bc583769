import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gpu.devices import HostDevice
from warpproof import UsageError
from warpproof.gpu.device import open_device

settings.register_profile(
    "warpproof",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("warpproof")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds upstream headers and recorded hardware rows."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "headers").is_dir():
        pytest.skip("needs ../shared, which holds the upstream headers and the recorded hardware rows")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARPPROOF_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def gpu():
    try:
        return open_device()
    except UsageError as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session", params=["host", "gpu"])
def device(request, tmp_path_factory):
    if request.param == "gpu":
        return request.getfixturevalue("gpu")
    if shutil.which("g++") is None:
        pytest.skip("needs g++ to stand in for a GPU")
    return HostDevice(tmp_path_factory.mktemp("modules"))


def _needs(compiler):
    from warpproof.frontends.ptx.compiler import compiler_version

    try:
        return compiler_version(compiler)
    except UsageError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def nvrtc():
    return _needs("nvrtc")


@pytest.fixture(scope="session")
def nvcc():
    return _needs("nvcc")


@pytest.fixture
def compiler_for(request):
    """Skips the test, saying what to install, unless code can be compiled for an architecture."""
    from warpproof.core.options import CompileOptions
    from warpproof.frontends.cpp.clang import find_clang
    from warpproof.frontends.llvm.toolchains import toolchain_for

    def require(arch, *, check_ub=False):
        try:
            if check_ub:
                find_clang("--check-ub")
            if arch.startswith("sm_"):
                request.getfixturevalue("nvrtc")
            else:
                toolchain_for("", "", CompileOptions(arch=arch))
        except UsageError as error:
            pytest.skip(str(error))

    return require


@pytest.fixture(scope="session")
def libclang(nvrtc):
    pytest.importorskip("clang.cindex", reason="needs libclang: pip install 'warpproof[headers]'")


@pytest.fixture(scope="session")
def clang():
    from warpproof.frontends.cpp.clang import find_clang

    try:
        return find_clang("--check-ub")
    except UsageError as error:
        pytest.skip(str(error))
