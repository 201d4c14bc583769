"""What a claim's invariants, lemmas and case splits ask of an execution, and what they leave in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuspec.terms import Term
from warpproof.core.obligation import CaseSplit, Typed
from warpproof.core.results import Location
from warpproof.simt.program import Variable

# The instruction that starts a loop or a recursion, and the calls that lead to it: each as a routine and a counter.
Site = tuple[tuple[str, int], ...]


class Place(NamedTuple):
    """Where a loop keeps a value: a register, or some bytes of a variable of the frame at that depth."""

    number: int
    variable: Variable | None = None
    offset: int = 0
    size: int = 0


@dataclass
class Plan:
    """What earlier runs have shown of one loop."""

    changes: dict[Place, int | None] = field(default_factory=dict)  # each with its step, if that is a constant
    irregular: set[Place] = field(default_factory=set)  # those whose step has proved not to be one


@dataclass(kw_only=True)
class Aids:
    """Without `use`, the aids are passed over, and a loop that has a plan is unrolled only for examples."""

    plans: dict[Site, Plan] = field(default_factory=dict)
    # What a lemma says of some arguments. It must hold whatever they are.
    use: Callable[[str, Sequence[Typed], Location | None], Term] | None = None


@dataclass(eq=False)
class Invariant:
    """Terms over `variables`, which stand for a loop's own. Nothing rests on what they are."""

    location: Location | None
    variables: dict[int, Term] = field(default_factory=dict)
    holds: Term | None = None
    measure: Typed | None = None
    lemmas: list[Term] = field(default_factory=list)  # true for all values of the variables


class Iteration(NamedTuple):
    """One way back to the start of a loop."""

    when: Term
    values: dict[Place, Term]
    keeps: Term  # a placeholder for: the invariant holds of the values
    decreases: Term  # and for: their measure is less than that of the current ones, and not negative


@dataclass(kw_only=True, eq=False)
class Summary:
    """A loop that ran once, from an arbitrary iteration.

    The execution proves something once each placeholder is replaced by what it stands for. One invariant and one
    measure must serve for all of them; any will do.
    """

    invariant: Invariant
    reached: Term
    assumed: Term
    first: dict[Place, Term]
    current: dict[Place, Term]
    count: Term  # of the iterations before the current one
    steps: dict[Place, int]  # of those that move by a constant
    starts: Term  # a placeholder for: the invariant holds of the first values
    holds: Term  # and for: it holds of the current ones
    iterations: list[Iteration] = field(default_factory=list)


@dataclass
class Aided:
    """What an execution with aids has besides its checks."""

    needs_induction: bool = False  # whether it met a lemma or an invariant
    asides: list[Term] = field(default_factory=list)  # conditions that are false in every real run
    summaries: list[Summary] = field(default_factory=list)
    splits: list[CaseSplit] = field(default_factory=list)
