"""What must be shown for a claim to hold. Python claims and CUDA claims both become this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from gpuspec.terms import FALSE, Symbol, Term
from gpuspec.terms import build as T
from gpuspec.tracing import Route
from warpproof.core.launch_plan import Plan
from warpproof.core.limits import Limit
from warpproof.core.results import Cause, LaunchFault, Location, Result

# What it means when a check can fail:
#   assertion, undefined (undefined behaviour, a trap, a race): refuted
#   limit (a loop still running), step (an invariant or a lemma's assumption): unknown
#   unsupported: unsupported
CheckKind = Literal["assertion", "undefined", "limit", "step", "unsupported"]

# Names of nondeterministic values. A failure that rests on one has its cause, whichever check it is that fails.
UNSET_VARIABLE = "an uninitialised variable"
UNSET_LOCAL_MEMORY = "uninitialised local memory"
UNSET_SHARED_MEMORY = "uninitialised shared memory"
STALE_VOLATILE_LOAD = "whether volatile loads miss the writes that no barrier orders before them"
NAMES_BY_CAUSE: dict[Cause, tuple[str, ...]] = {
    "race": (STALE_VOLATILE_LOAD,),
    "unset": (UNSET_VARIABLE, UNSET_LOCAL_MEMORY, UNSET_SHARED_MEMORY),
}

# Words in the messages of "unsupported" checks that one build has, and that bear on the failures of every build.
WARNED_UNSET = "is used before its value is set"
HOST_DIFFERS = "host code, which was compiled for the device,"


class Typed(NamedTuple):
    type: str  # as in `Shown`
    term: Term  # a float's bits


class Note(NamedTuple):
    """A value that a counterexample shows, if its thread came by."""

    text: str
    value: Typed
    when: Term
    thread: int


class CaseSplit(NamedTuple):
    """The claim is to be proved under each condition, and under none of them."""

    conditions: tuple[Term, ...]
    location: Location | None


@dataclass(frozen=True, kw_only=True)
class Input:
    """A scalar (one variable), lanes (a variable each), or an array (read with `build.element`)."""

    name: str
    type: str
    variables: tuple[Term, ...] = ()
    lanes: bool = False
    array: Symbol | None = None
    implicit: bool = False  # not a parameter, as blockIdx.x is not; shown only where it matters


@dataclass(frozen=True, kw_only=True)
class Check:
    reached: Term  # the path condition, with every assumption made before this point
    holds: Term
    kind: CheckKind = "assertion"
    cause: Cause | None = None  # of a refutation, where the kind alone does not say it
    limit: Limit | None = None  # which one, for a check of the kind "limit"
    message: str = ""
    location: Location | None = None
    thread: int | None = None
    got: Typed | None = None
    wanted: Typed | None = None
    launch: LaunchFault | None = None
    notes: int = 0  # how many of the obligation's came before it

    @property
    def fails(self) -> Term:
        return T.and_(self.reached, T.not_(self.holds))


class Attempt(NamedTuple):
    """An input at which to run a claim's launches."""

    point: Mapping[Term, int]
    arrays: Mapping[Symbol, Mapping[int, int]]
    threads: Sequence[tuple[tuple[int, ...], tuple[int, ...]]]  # the block and the thread of each that goes first
    varies_data: bool = False  # whether the elements that are not given differ from each other, or are zero
    charge: Callable[[float], None] = lambda seconds: None  # for the run's work; it may raise `errors.LimitReached`


class Confirmed(NamedTuple):
    obligation: "Obligation"  # exact at the attempt's input, and meaningless at any other
    arrays: dict[Symbol, dict[int, int]]  # with every element that was read


@dataclass(frozen=True, kw_only=True)
class Abstraction:
    """An obligation's checks fail wherever the claim does, and perhaps elsewhere. So only a run refutes it."""

    sizes: tuple[tuple[Term, bool], ...]  # the integer inputs, and whether each is signed
    places: tuple[tuple[tuple[Term, ...], tuple[Term, ...]], ...]  # the block and thread variables of two threads
    concretise: Callable[[Attempt], Confirmed] = field(compare=False)  # may raise `errors.LimitReached`
    plan: Callable[[Attempt], Plan] = field(compare=False)  # for a GPU; may raise `errors.Unsupported`


@dataclass(frozen=True, kw_only=True)
class Obligation:
    """No check can fail, for any input and any nondeterministic value; and `witness` can be true."""

    inputs: tuple[Input, ...]
    checks: tuple[Check, ...]  # in the order of execution: the first that fails is the one reported
    witness: Term  # every assumption holds and an assertion is reached
    build: str = ""  # "optimised", "debug" or "sanitised", for compiled code
    routes: tuple[Route, ...] = ()
    # The same claim with its invariants and lemmas in place of unrolled loops. Proving these proves `checks`.
    aided_checks: tuple[Check, ...] | None = None
    # An assumption uses a loop that unrolling cut short, so `witness` means nothing. Induction does not exclude this.
    unsettled: Term = FALSE
    abstraction: Abstraction | None = None
    splits: tuple[CaseSplit, ...] = ()
    notes: tuple[Note, ...] = ()


def unless_the_host_differs(builds: Sequence[Obligation]) -> tuple[Obligation, ...]:
    """What fails where host code goes another way on the device is no counterexample. Its guard still fails."""
    guards = [check for each in builds for check in each.checks if check.message.startswith(HOST_DIFFERS)]
    if not guards or any(each.abstraction is not None for each in builds):
        return tuple(builds)
    agrees = T.not_(T.any_of(check.fails for check in guards if check.kind == "unsupported"))

    def narrowed(check: Check) -> Check:
        return check if check.kind == "unsupported" else replace(check, reached=T.and_(check.reached, agrees))

    return tuple(replace(each, checks=tuple(map(narrowed, each.checks))) for each in builds)


@dataclass(frozen=True, kw_only=True)
class Problem:
    obligations: tuple[Obligation, ...]  # the optimised build first
    lemmas: dict[str, "Problem"] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    trusts: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # the compiler's, besides those in the task's draft
    models: tuple[str, ...] = ()
    tools: dict[str, str] = field(default_factory=dict)
    # For a refutation, a valid domain is looked for in terms of these inputs. Each has its spelling in C++.
    domain_inputs: dict[str, str] = field(default_factory=dict)
    archs: tuple[str, ...] = ()  # that a Python claim's functions were compiled for, each of which may name its own


@dataclass(frozen=True)
class Task:
    """A claim that is found but not yet traced or executed. `build` may raise `errors.Stopped`."""

    draft: Result  # name, place, expectation and text; the verdict is a placeholder
    build: Callable[[], Problem]
