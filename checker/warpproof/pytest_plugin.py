"""Collects claims as tests. Every pytest run loads this, so the prover is imported only once a claim is seen."""

import contextlib
from collections.abc import Generator
from typing import Any

import pytest

_COLLECTED = (
    ("warpproof.frontends.python.claim", "Claim"),
    ("warpproof.frontends.python.registry", "Registry"),
    ("warpproof.testing.claims", "ClaimFiles"),
)
_PROJECT = pytest.StashKey[list[pytest.Collector]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("warpproof_collect", "Collect each @claim in a test file as a test.", type="bool", default=True)
    parser.addini("warpproof_timeout", "The seconds that one claim may take.", default="")
    parser.addini("warpproof_fail_on_skip", "Fail a claim that is skipped.", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "warpproof: a claim that warpproof proves")


def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str, obj: object) -> Any:
    # By its type alone: looking at the object itself could set off another library's lazy proxy.
    if (getattr(type(obj), "__module__", None), type(obj).__name__) not in _COLLECTED:
        return None
    from warpproof.testing.collection import collect

    return collect(collector, name, obj)


def _may_have_settings(config: pytest.Config) -> bool:
    """A look that imports nothing, since most projects that run pytest have none."""
    for folder in {up for start in (config.invocation_params.dir, config.rootpath) for up in (start, *start.parents)}:
        with contextlib.suppress(OSError):
            if (folder / "warpproof.toml").exists():
                return True
            if b"warpproof" in (folder / "pyproject.toml").read_bytes().replace(b"\0", b""):
                return True
    return False


def _project_collectors(session: pytest.Session) -> list[pytest.Collector]:
    if not _may_have_settings(session.config):
        return []
    from warpproof.core.errors import UsageError
    from warpproof.run.settings.layers import Layer
    from warpproof.run.settings.lookup import Settings

    try:
        project = Settings(Layer(), home=session.config.rootpath).project(session.config.invocation_params.dir)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    if project is None:
        return []
    from warpproof.testing.project import project_collectors

    return project_collectors(session, project)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    report = yield
    if isinstance(collector, pytest.Session) and collector.config.getini("warpproof_collect"):
        collector.stash[_PROJECT] = _project_collectors(collector)
        report.result += collector.stash[_PROJECT]
    return report


def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if collectors := session.stash.get(_PROJECT, []):
        from warpproof.testing.project import drop_repeats

        drop_repeats(items, collectors)
