"""What a run says about each claim. Plain data: reports are made from this alone.

The docstrings and descriptions here are those of the published JSON schema.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta

Cause = Literal["assertion", "bounds", "alignment", "race", "barrier", "unset", "unwritten", "launch", "undefined"]
Bits = Annotated[str, Meta(pattern="^-?0[xX][0-9a-fA-F]+$", description="Hex; only an unbounded integer has a sign.")]
Seconds = Annotated[float, Meta(ge=0, le=sys.float_info.max)]


def _doc(text: str) -> Meta:
    return Meta(description=text)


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
    text: Annotated[str, _doc("The source line.")] = ""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What an expected refutation means for those who use the code."""

    kind: Annotated[Literal["bug", "precondition"], _doc("A precondition is unstated, but the known callers meet it.")]
    consequence: str
    repair: Annotated[str, _doc("The name of the proved claim that gives the repair or the valid domain.")]


@dataclass(frozen=True)
class Shown:
    """One value: a type's name (u32, s7, f16, boolean, integer) and raw bits in hex (an integer may be -0x...)."""

    type: str
    bits: Bits


@dataclass(frozen=True)
class Choice:
    """A nondeterministic value: an outcome that the vendor leaves open, and that a counterexample needs."""

    name: str
    kind: str
    serial: Annotated[int, _doc("Tells one occurrence from another.")]
    bits: Bits
    index: Annotated[int | None, _doc("Within an array, such as uninitialised memory.")] = None


@dataclass(frozen=True)
class Noted:
    """A value that the claim asked to have shown."""

    text: Annotated[str, _doc("The expression, as written.")]
    value: Shown


@dataclass(frozen=True, kw_only=True)
class LaneOutcome:
    """How one thread fared at the failing assertion."""

    lane: int
    failed: bool
    got: Shown | None = None
    wanted: Shown | None = None


@dataclass(frozen=True, kw_only=True)
class LaunchThread:
    block: list[int]
    thread: list[int]
    action: Annotated[str, _doc('Such as "read", "write", "atomic" or "waits".')] = ""
    location: Location | None = None


@dataclass(frozen=True, kw_only=True)
class LaunchFault:
    """The launch that fails; or the last one before an assertion of the claim's own does."""

    kernel: str
    grid: list[int]
    block: list[int]
    shared_bytes: int = 0
    threads: Annotated[list[LaunchThread], _doc("The one at fault comes last.")] = field(default_factory=list)
    buffer: Annotated[str, _doc("Or a variable, whose index and length count bytes.")] = ""
    unit: Annotated[Literal["element", "byte"], _doc("Of the index and the length.")] = "element"
    index: int | None = None
    length: int | None = None
    wrapped: Annotated[Location | None, _doc("Where the index overflowed 32 bits.")] = None


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """Lanes and arrays are lists. An element too far out for a list has its own key in `inputs`, such as x[70000]."""

    inputs: dict[str, Bits | list[Bits]]
    types: Annotated[dict[str, str], _doc("Of each input, or of its elements.")] = field(default_factory=dict)
    irrelevant: Annotated[list[str], _doc('Inputs and elements ("x[3]") whose value does not matter.')] = field(
        default_factory=list
    )
    message: str = ""
    location: Location | None = None
    got: Shown | None = None
    wanted: Shown | None = None
    thread: int | None = None
    lanes: list[LaneOutcome] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    first_failing: Annotated[
        bool,
        _doc("The one input that matters has no smaller failing value; or no smaller sizes fail a launch's check."),
    ] = False
    build: Annotated[str, _doc('"optimised", "debug" or "sanitised".')] = ""
    cause: Annotated[Cause | None, _doc("None only in a file from a version that did not record it.")] = None
    launch: LaunchFault | None = None
    shown: Annotated[list[Noted], _doc("The last that the failing thread passed to WP_SHOW, in order.")] = field(
        default_factory=list
    )


@dataclass(frozen=True, kw_only=True)
class FailureKind:
    """A counterexample, and what sets it apart from the claim's others."""

    classes: Annotated[dict[str, str], _doc('Of each input that matters, such as {"x": "NaN", "n": "zero"}.')]
    counterexample: Counterexample


@dataclass(frozen=True)
class ValueRange:
    """Both ends belong to it. Floats are in IEEE's total order: -NaN, -inf, ..., -0, +0, ..., inf, NaN."""

    input: str
    type: str
    first: Bits
    last: Bits


@dataclass(frozen=True, kw_only=True)
class Exploration:
    """What `--explore` found for a refuted claim."""

    kinds: list[FailureKind] = field(default_factory=list)
    kinds_note: Annotated[str, _doc("Why there may be more kinds. Empty if there are none.")] = ""
    ranges: Annotated[
        list[list[ValueRange]], _doc("Each item has a range for each input, and is proved to fail throughout.")
    ] = field(default_factory=list)
    exact: Annotated[bool, _doc("It is also proved that no input outside the ranges fails.")] = False
    ranges_note: Annotated[str, _doc("Why the ranges are not exact, or why there are none.")] = ""
    out_of_time: bool = False


@dataclass(frozen=True)
class Domain:
    """It is proved that no input which meets the condition fails."""

    condition: Annotated[str, _doc("In C++. For a warp, it is to hold in every lane.")]
    exact: Annotated[bool, _doc("It is also proved that every other input fails.")]


@dataclass(frozen=True)
class Routing:
    """A shuffle or a byte permute, at the counterexample or at an input that meets the assumptions."""

    kind: Literal["lanes", "bytes"]
    label: str
    sources: Annotated[
        list[int], _doc("For each output lane, its source lane; for each output byte, its selector nibble.")
    ]


@dataclass(frozen=True, kw_only=True)
class StepRun:
    """The runs of one of the prover's steps on one subject that had one outcome."""

    step: str
    subject: Annotated[str, _doc("The lemma, build and assertion, as far as there are any.")]
    outcome: Annotated[str, _doc("For people to read: what it showed, or why it gave up.")]
    runs: int
    seconds: Annotated[float, _doc("Without the steps that it called.")]


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a run says about one claim."""

    name: Annotated[str, _doc("A member of a family ends in [...].")]
    verdict: Verdict
    expected: Verdict = Verdict.PROVED
    method: str = ""
    seconds: Seconds = 0.0
    counterexample: Counterexample | None = None
    exploration: Exploration | None = None
    domain: Annotated[Domain | None, _doc("Of a function that `audit` refutes.")] = None
    kind: Literal["proof", "crosscheck"] = "proof"
    message: Annotated[str, _doc("Why it is unknown, unsupported, skipped, vacuous or an error.")] = ""
    hint: Annotated[str, _doc("What to try.")] = ""
    message_location: Location | None = None
    location: Annotated[Location | None, _doc("Of the claim.")] = None
    origin: Literal["catalogue", "python", "cuda", "ptx", "llvm"] = "python"
    arch: str | None = None
    description: str = ""
    statement: Annotated[str, _doc("The claim's source text.")] = ""
    assumptions: list[str] = field(default_factory=list)
    lemmas: list[str] = field(default_factory=list)
    trusts: Annotated[list[str], _doc("What the verdict rests on that no solver checked.")] = field(
        default_factory=list
    )
    caveats: Annotated[list[str], _doc("What a reader would take for checked, and was not.")] = field(
        default_factory=list
    )
    checked: Annotated[list[str], _doc("What a proof of a launch covers.")] = field(default_factory=list)
    warnings: Annotated[list[str], _doc("The compiler's.")] = field(default_factory=list)
    models: Annotated[list[str], _doc('Such as "deepgemm.fast_pow2" and "ptx.add.rn.f32".')] = field(
        default_factory=list
    )
    routings: list[Routing] = field(default_factory=list)
    finding: Finding | None = None
    compile_args: Annotated[list[str], _doc("The command-line options that rebuild its CUDA code.")] = field(
        default_factory=list
    )
    command: Annotated[list[str], _doc("What wrote the claim, as `diff` does: its name and arguments.")] = field(
        default_factory=list
    )
    tools: Annotated[dict[str, str], _doc("Solver, compiler and GPU, with their versions.")] = field(
        default_factory=dict
    )
    samples: Annotated[int | None, _doc("Inputs tried by a cross-check.")] = None
    cached: bool = False
    bad_input: Annotated[bool, _doc("The input is at fault. `name` is a file's, if it cannot be loaded.")] = False
    fail_on_skip: Annotated[bool, _doc("Being skipped counts as undecided.")] = False
    steps: Annotated[list[StepRun], _doc("The prover's log.")] = field(default_factory=list, compare=False)

    def __bool__(self) -> bool:
        """Whether the claim holds and was expected to, so that `assert prove(claim)` means what it says."""
        return self.verdict is Verdict.PROVED and self.expected is Verdict.PROVED

    @property
    def status(self) -> Literal["ok", "failed", "undecided", "skipped"]:
        if self.verdict in (Verdict.PROVED, Verdict.REFUTED):
            return "ok" if self.verdict is self.expected else "failed"
        if self.verdict is Verdict.SAMPLED:
            return "ok"
        return "skipped" if self.verdict is Verdict.SKIPPED and not self.fail_on_skip else "undecided"


def exit_status(results: Sequence[Result]) -> int:
    if any(result.bad_input for result in results) or all(result.verdict is Verdict.SKIPPED for result in results):
        return 2
    statuses = {result.status for result in results}
    if "failed" in statuses:
        return 1
    return 3 if "undecided" in statuses else 0
