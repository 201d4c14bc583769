"""What is to be executed, and what comes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from gpuspec.terms import Term
from gpuspec.tracing import Trace
from warpproof.analysis.ranges import never_true
from warpproof.core.obligation import Check, Input, Note
from warpproof.core.results import Location
from warpproof.simt.aids import Aided, Aids
from warpproof.simt.groups import Group, PerThread
from warpproof.simt.memory.contents import Initial
from warpproof.simt.memory.regions import AddressSpace
from warpproof.simt.target import Shape


def _never_by_ranges(condition: Term, thorough: bool) -> bool:
    return never_true(condition)


@dataclass(frozen=True, kw_only=True)
class Launch:
    """One block of a kernel."""

    kernel: str
    shape: Shape
    arguments: Callable[[AddressSpace], Sequence[PerThread]]  # each parameter's bytes, as one bit-vector
    max_iterations: int
    location: Location | None = None
    # Whether a condition is never true; it may miss that. The second argument asks for a thorough look.
    rules_out: Callable[[Term, bool], bool] = _never_by_ranges
    # What global and constant variables hold at the start, by symbol. It gains those that the host may have set,
    # so launches that share this dictionary see the same values; after one that writes, see `forget_written`.
    variables: dict[str, Initial] = field(default_factory=dict)
    # As those, but only the ones that surely have no initialiser, so that launches of different programs may share it.
    set_by_the_host: dict[str, Initial] = field(default_factory=dict)
    # The threads are one thread, or one warp of a row, at any place in a block of any shape. They share no memory.
    is_part_of_a_block: bool = False
    grid_is_an_input: bool = True  # else the block's index and the grid's size are unpredictable
    aids: Aids | None = None  # without them, a claim's invariants, lemmas and case splits are passed over

    @property
    def threads(self) -> int:
        return prod(self.shape)


class Shown(NamedTuple):
    type: str  # as in `results.Shown`
    values: PerThread


class HandedBack(NamedTuple):
    """What some threads gave at an `Output`."""

    group: Group
    values: list[Shown]


@dataclass(frozen=True, kw_only=True)
class Execution:
    inputs: tuple[Input, ...]  # those that are no parameters, such as the block's index
    checks: tuple[Check, ...]  # in the order of execution
    assumed: Term  # every assumption holds
    witness: Term  # and an assertion is reached; or, in code that has none, any other check
    has_assertions: bool
    assumptions: tuple[Location, ...]
    caveats: tuple[str, ...]  # what a proof of its assertions does not show
    outputs: tuple[HandedBack, ...]
    exits: tuple[Group, ...]  # threads that ended at an `Exit`
    memory: AddressSpace
    pruned: bool  # whether paths were dropped, as after `Launch.rules_out` said so
    notes: tuple[Note, ...]
    aided: Aided
    trace: Trace  # the models that ran, and what they and the memory model trust
    thread_instructions: int  # each instruction counts once for each thread that executes it
