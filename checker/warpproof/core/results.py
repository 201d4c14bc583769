"""What a run says about each claim. Plain data: reports are made from this alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

Cause = Literal["assertion", "bounds", "alignment", "race", "barrier", "unset", "unwritten", "launch", "undefined"]


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    VACUOUS = "vacuous"
    UNKNOWN = "unknown"
    UNSUPPORTED = "unsupported"
    ERROR = "error"
    SKIPPED = "skipped"
    SAMPLED = "sampled"


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    text: str = ""  # the source line


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What an expected refutation means for those who use the code."""

    kind: Literal["bug", "precondition"]  # a precondition is unstated, but the known callers meet it
    consequence: str
    repair: str  # the name of the proved claim that gives the repair or the valid domain


@dataclass(frozen=True)
class Shown:
    """One value: a type's name (u32, s7, f16, boolean, integer) and raw bits in hex (an integer may be -0x...)."""

    type: str
    bits: str


@dataclass(frozen=True)
class Choice:
    """An outcome that the vendor leaves open, and that a counterexample needs."""

    name: str
    kind: str
    serial: int
    bits: str
    index: int | None = None  # within an array of open values, such as uninitialised memory


@dataclass(frozen=True, kw_only=True)
class LaneOutcome:
    """How one thread fared at the failing assertion."""

    lane: int
    failed: bool
    got: Shown | None = None
    wanted: Shown | None = None


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    # Raw bits in hex, a list for lanes and arrays. An element too far out for a list has its own key, "x[70000]".
    inputs: dict[str, str | list[str]]
    types: dict[str, str] = field(default_factory=dict)  # of each input, or of its elements
    irrelevant: list[str] = field(default_factory=list)  # inputs and elements ("x[3]") whose value does not matter
    message: str = ""
    location: Location | None = None
    got: Shown | None = None
    wanted: Shown | None = None
    thread: int | None = None
    lanes: list[LaneOutcome] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    first_failing: bool = False  # the one input that matters is shown to have no smaller failing value
    build: str = ""  # "optimised" or "debug"
    cause: Cause | None = None  # None only in a file from a version that did not record it


@dataclass(frozen=True)
class Routing:
    """A shuffle or a byte permute, at the counterexample or at an input that meets the assumptions."""

    kind: Literal["lanes", "bytes"]
    label: str
    sources: list[int]  # for each output lane, its source lane; for each output byte, its selector nibble


@dataclass(frozen=True, kw_only=True)
class Result:
    name: str
    verdict: Verdict
    expected: Verdict = Verdict.PROVED
    method: str = ""
    seconds: float = 0.0
    counterexample: Counterexample | None = None
    kind: Literal["proof", "crosscheck"] = "proof"
    message: str = ""  # why it is unknown, unsupported, skipped, vacuous or an error
    hint: str = ""  # what to try
    message_location: Location | None = None
    location: Location | None = None  # of the claim
    origin: Literal["catalogue", "python", "cuda", "ptx"] = "python"
    arch: str | None = None
    description: str = ""
    statement: str = ""  # the claim's source text
    assumptions: list[str] = field(default_factory=list)
    lemmas: list[str] = field(default_factory=list)
    trusts: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # what a reader would take for checked, and was not
    warnings: list[str] = field(default_factory=list)  # the compiler's
    models: list[str] = field(default_factory=list)  # such as "deepgemm.fast_pow2" and "ptx.add.rn.f32"
    routings: list[Routing] = field(default_factory=list)
    finding: Finding | None = None
    compile_args: list[str] = field(default_factory=list)  # the command-line options that rebuild its CUDA code
    tools: dict[str, str] = field(default_factory=dict)  # solver, compiler and GPU, with their versions
    samples: int | None = None  # inputs tried by a cross-check
    cached: bool = False

    @property
    def status(self) -> Literal["ok", "failed", "undecided", "skipped"]:
        if self.verdict in (Verdict.PROVED, Verdict.REFUTED):
            return "ok" if self.verdict is self.expected else "failed"
        if self.verdict is Verdict.SAMPLED:
            return "ok"
        return "skipped" if self.verdict is Verdict.SKIPPED else "undecided"


def exit_status(results: Sequence[Result]) -> int:
    statuses = {result.status for result in results}
    if statuses <= {"skipped"}:
        return 2
    return 1 if "failed" in statuses else 3 if "undecided" in statuses else 0
