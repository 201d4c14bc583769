from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
