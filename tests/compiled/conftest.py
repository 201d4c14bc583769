import pytest

from warpproof import UsageError
from warpproof.frontends.ptx.compiler import compiler_version


def _needs(compiler):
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
