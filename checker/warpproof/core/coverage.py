"""What the catalogue covers of the upstream headers, in the form that a results file keeps."""

from dataclasses import dataclass, field
from typing import Literal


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
    """A defect found by reading the source, which no claim can state."""

    header: str
    function: str
    kind: Literal["bug", "precondition"]
    consequence: str


@dataclass(frozen=True, kw_only=True)
class Coverage:
    functions: list[CoveredFunction] = field(default_factory=list)
    found_by_reading: list[FoundByReading] = field(default_factory=list)
