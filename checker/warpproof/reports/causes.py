"""What each cause of a refutation means, and what to do about it."""

import re
from typing import NamedTuple

from warpproof.core.results import Cause, Counterexample, Result
from warpproof.reports.text import is_a_diff

_FLOAT_TYPE = re.compile(r"\b(b?f16|f32|f64)")


class Wording(NamedTuple):
    meaning: str
    advice: str


CAUSES: dict[Cause, Wording] = {
    "assertion": Wording("a condition of the claim, an assert or a trap fails", ""),
    "bounds": Wording(
        "an access lies outside its array, goes through null, or writes what may only be read",
        "guard the index, or assume the range that callers keep to",
    ),
    "alignment": Wording(
        "an address is not a multiple of the size of its access",
        "align the pointer or the offset, or use a narrower access",
    ),
    "race": Wording(
        "two threads make conflicting accesses with no order between them",
        "put a barrier or a wait between the accesses, make them atomic, or give each thread its own element",
    ),
    "barrier": Wording(
        "the threads of a barrier or a warp operation do not reach it together",
        "move it out of the divergent branch, or name only the threads that take part",
    ),
    "unset": Wording("a value that was never written is used", "initialise it on every path"),
    "unwritten": Wording("an element of an output is never written", "check the grid's size and the last partial tile"),
    "launch": Wording(
        "the architecture refuses this grid, block or shared size",
        "launch it differently, or assume the sizes that callers keep to",
    ),
    "undefined": Wording("the code's behaviour is undefined", "guard the operation, or assume its precondition"),
}


def _uses_floats(result: Result, example: Counterexample) -> bool:
    sides = [side.type for side in (example.got, example.wanted) if side is not None]
    return any(map(_FLOAT_TYPE.search, [*sides, *example.types.values(), *result.models]))


def advice(result: Result, example: Counterexample) -> str:
    """An assertion says nothing of why it fails, unless the two builds disagree about it."""
    if any(name.startswith("this->") and name not in example.irrelevant for name in example.inputs):
        return "if no constructor gives the object these fields, write a claim that constructs it"
    if example.cause not in (None, "assertion"):
        return CAUSES[example.cause].advice
    if is_a_diff(result) and any(choice.kind == "unspecified" for choice in example.choices):
        return "pass --check-ub, which leaves out the inputs on which both versions are undefined"
    if example.build != "debug":
        return ""
    if _uses_floats(result, example):
        return (
            "look for a multiplication and an addition that only the optimiser fuses, and write fmaf or __fmul_rn "
            "there; or for undefined behaviour, which the optimiser assumes cannot happen"
        )
    return (
        "look for undefined behaviour that the optimiser assumes cannot happen, such as signed overflow or a wide shift"
    )
