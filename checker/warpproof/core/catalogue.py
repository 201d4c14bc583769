"""How the checker finds the catalogue, which depends on the checker and not the other way round."""

from collections.abc import Sequence
from typing import Any, Protocol

from warpproof.core.coverage import Coverage
from warpproof.core.errors import UsageError
from warpproof.core.plugins import plugins


class Catalogue(Protocol):
    """A package whose top-level modules define claims, and which has these functions."""

    __name__: str
    __path__: list[str]

    def covered(self) -> Coverage:
        """What it covers of each upstream header."""

    def reference_pairs(self) -> Sequence[Any]:
        """A `crosscheck.Pair` for each model that has an independent implementation in Python."""

    def device_pairs(self) -> Sequence[Any]:
        """A `crosscheck.DevicePair` for each model that stands for a CUDA function."""

    def sycl_pairs(self) -> Sequence[Any]:
        """A `crosscheck.SyclPair` for each model that stands for a SYCL function."""

    def sweep_pairs(self) -> Sequence[Any]:
        """More `DevicePair`s, whose domains are small enough to try whole."""


def catalogues() -> list[Catalogue]:
    packages: list[Catalogue] = plugins("catalogue")
    if not packages:
        raise UsageError("no catalogue is installed; name the files to check, or install warpproof again")
    return packages


def catalogue_coverage() -> Coverage:
    tables = [catalogue.covered() for catalogue in catalogues()]
    return Coverage(
        functions=[function for table in tables for function in table.functions],
        found_by_reading=[finding for table in tables for finding in table.found_by_reading],
    )
