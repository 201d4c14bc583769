"""All that one arbitrary thread may do.

A variable stands for a value in the current iteration of each loop that is still running, and in the last iteration
of each that has ended. A guard says that the thread gets somewhere.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gpuspec.terms import Term
from warpproof.core.limits import Limit
from warpproof.core.results import Cause, Location
from warpproof.kernels.pointers import Region
from warpproof.simt.program import AsyncCopy, Instruction, WarpgroupProduct

Failure = Cause | Literal["unsupported", "limit"]


@dataclass(eq=False)
class Loop:
    """One that is summarised. Its guard holds in every iteration that is reached."""

    iteration: Term  # an integer, from zero
    location: Location | None
    header: Term  # the guard at the start of an iteration
    is_exact: bool = False  # and in no other
    goes_on: Term | None = None  # the guard at its end
    last: Term | None = None  # the iteration in which a thread leaves it


@dataclass(frozen=True, eq=False, kw_only=True)
class Event:
    order: int  # in the code, as if every call were inlined
    guard: Term
    loops: tuple[Loop, ...]
    location: Location | None


class Groups(NamedTuple):
    """How many groups of asynchronous copies a thread has committed, and how many at least are complete."""

    committed: Term  # which is the number of the group that a new copy goes into
    completed: Term
    at_warp_barrier: Term  # complete at the latest barrier of its whole warp
    at_barrier: Term
    products: Term  # likewise of a warpgroup's products: those committed,
    retired: Term  # and those complete at the latest barrier
    # A product sees a write only past a proxy fence.
    fences: Term
    visible: Term  # the writes whose sum of barriers and fences is below this
    visible_copies: Term  # and the groups below this


@dataclass(frozen=True, eq=False, kw_only=True)
class Access(Event):
    """To memory that threads share."""

    instruction: Instruction
    kind: Literal["read", "write", "atomic"]
    region: Region
    offset: Term  # in 64 bits
    size: int
    values: tuple[Term, ...]  # the elements that it reads or writes; an atomic's old value and then its operands
    scope: Literal["thread", "block", "device"]  # the threads for which it is atomic
    phase: Term  # how many barriers the thread has passed
    warp_phase: Term  # and how many of its whole warp
    groups: Groups

    @property
    def is_asynchronous(self) -> bool:
        """Whether it only starts here."""
        return isinstance(self.instruction, AsyncCopy | WarpgroupProduct)

    @property
    def is_of_a_product(self) -> bool:
        return isinstance(self.instruction, WarpgroupProduct)


@dataclass(frozen=True, eq=False, kw_only=True)
class Collective(Event):
    label: str
    mask: Term | None  # the lanes that must come too; None for the whole block
    exited: Term  # when a thread has left the kernel instead
    advances_phase: bool = False
    completed: Term | None = None  # if it orders memory: the groups of copies that are complete by then
    agreed: tuple[Term, ...] = ()  # what products need to be the same in the block, or with a mask in the warpgroup


@dataclass(frozen=True, eq=False, kw_only=True)
class Requirement(Event):
    holds: Term
    failure: Failure
    message: str
    limit: Limit | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Use(Event):
    """A value that must have been written."""

    value: Term
    purpose: str


class Shuffle(NamedTuple):
    event: Collective
    value: Term  # the thread's own
    source: Term  # the number of the thread that it reads


@dataclass
class Summary:
    events: list[Event] = field(default_factory=list)
    facts: dict[Term, Term] = field(default_factory=dict)  # what is known of each variable
    uninitialised: set[Term] = field(default_factory=set)
    carried: dict[Term, Term] = field(default_factory=dict)  # a loop's variable is unset only if this term is
    loaded: dict[Term, tuple[Access, int]] = field(default_factory=dict)  # with the element's place in its vector
    shuffled: dict[Term, Shuffle] = field(default_factory=dict)
    # Threads of a block that agree on these terms agree on the variable.
    derived: dict[Term, list[Term]] = field(default_factory=dict)
    # They must also agree on the last iteration of each loop that a variable is taken out of.
    lasts: dict[Term, list[Term]] = field(default_factory=dict)
    symmetric: dict[Term, Shuffle] = field(default_factory=dict)  # equal in two lanes that this exchanges
    caveats: dict[str, None] = field(default_factory=dict)

    @property
    def accesses(self) -> list[Access]:
        return [event for event in self.events if isinstance(event, Access)]
