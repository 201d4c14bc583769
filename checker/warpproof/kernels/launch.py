"""What a claim says of its buffers and launches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from gpuspec.terms import INT, Sort, Symbol, Term, const
from gpuspec.terms import build as T
from warpproof.core.results import Location
from warpproof.kernels.pointers import symbolic_address
from warpproof.simt.program import Program
from warpproof.simt.target import Shape

Role = Literal["in", "inout", "out", "scratch"]


@dataclass(eq=False, kw_only=True)
class Buffer:
    number: int  # within its claim
    name: str
    type: str  # as in `results.Shown`
    sort: Sort  # of an element, as bits
    count: Term
    role: Role
    alignment: int
    where: Callable[[Term], Term] | None = None  # true of each initial element
    fill: Term | None = None
    location: Location | None = None

    @property
    def element_size(self) -> int:
        return self.sort.width // 8

    @cached_property
    def size(self) -> Term:
        return T.mul(self.count, const(INT, self.element_size))

    @cached_property
    def base(self) -> Term:
        return symbolic_address(f"address of buffer {self.number}", 64, self.alignment)

    @cached_property
    def array(self) -> Symbol:
        return Symbol(f"buffer {self.number}")

    @property
    def starts_unset(self) -> bool:
        return self.role in ("out", "scratch") and self.fill is None

    def initial(self, index: Term) -> Term:
        """At a 64-bit index."""
        return T.element(self.array, self.sort, index) if self.fill is None else self.fill


class Field(NamedTuple):
    offset: int
    value: Term


@dataclass(frozen=True, eq=False, kw_only=True)
class Variant:
    """The code that runs for some inputs. A compiler that specialises at run time gives several."""

    when: Term
    program: Program
    entry: str
    block: Shape
    shared_bytes: Term  # dynamic ones
    arguments: tuple[tuple[Field, ...], ...]  # each parameter's bytes
    grid: tuple[Term, Term, Term] | None = None  # the launch's, in the simpler form that it has for these inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class Launch:
    name: str
    variants: tuple[Variant, ...]  # exactly one applies to each input
    grid: tuple[Term, Term, Term]
    buffers: tuple[Buffer, ...]  # those that its arguments point into
    reached: Term  # all that the claim has assumed
    checks_before: int  # how many checks of its own the claim has made
    max_iterations: int
    location: Location | None
    skips_empty_grid: bool = False  # its launcher then does nothing, and does not fail


@dataclass(frozen=True, eq=False, kw_only=True)
class Read:
    """The claim looks at an element that a launch may have written."""

    buffer: Buffer
    index: Term
    variable: Term  # stands for what it finds
    reached: Term
    checks_before: int
    location: Location | None
