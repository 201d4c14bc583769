"""Collects claims as tests. Every pytest run loads this, so the rest is imported only once a claim is seen."""

from typing import Any

import pytest

_COLLECTED = (
    ("warpproof.frontends.python.claim", "Claim"),
    ("warpproof.frontends.python.registry", "Registry"),
    ("warpproof.testing.claims", "ClaimFiles"),
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("warpproof_collect", "Collect each @claim in a test file as a test.", type="bool", default=True)
    parser.addini("warpproof_timeout", "The seconds that one claim may take.", default="60")
    parser.addini("warpproof_fail_on_skip", "Fail a claim that is skipped.", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "warpproof: a claim that warpproof proves")


def pytest_pycollect_makeitem(collector: pytest.Module | pytest.Class, name: str, obj: object) -> Any:
    # By its type alone: looking at the object itself could set off another library's lazy proxy.
    if (getattr(type(obj), "__module__", None), type(obj).__name__) not in _COLLECTED:
        return None
    from warpproof.testing.collection import collect

    return collect(collector, name, obj)
