"""What the catalogue covers of the upstream headers, in the form that a results file keeps."""

import importlib
from dataclasses import dataclass, field
from typing import Literal

from warpproof.reports.records import decode, encode


@dataclass(frozen=True, kw_only=True)
class CoveredFunction:
    header: str
    function: str
    models: list[str] = field(default_factory=list)
    tied: list[str] = field(default_factory=list)  # branches whose model a claim equates with the compiled source
    read: list[str] = field(default_factory=list)  # branches that are modelled by reading
    reason: str = ""  # why it has no model


@dataclass(frozen=True, kw_only=True)
class FoundByReading:
    header: str
    function: str
    kind: Literal["bug", "precondition"]
    consequence: str


@dataclass(frozen=True, kw_only=True)
class Coverage:
    functions: list[CoveredFunction] = field(default_factory=list)
    found_by_reading: list[FoundByReading] = field(default_factory=list)


def catalogue_coverage() -> Coverage:
    # By name, since the catalogue depends on the checker and not the other way round.
    table = importlib.import_module("warpproof_catalogue.coverage")
    return decode(Coverage, encode({"functions": table.ROWS, "found_by_reading": table.FOUND_BY_READING}), "coverage")
