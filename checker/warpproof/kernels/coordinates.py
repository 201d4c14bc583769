"""The variables that say which thread of a launch is meant."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

from gpuspec.terms import INT, Symbol, Term, bits, const
from gpuspec.terms import build as T
from warpproof.simt.program import Special
from warpproof.simt.target import Shape

U32 = bits(32)


def _variables(name: str) -> tuple[Term, ...]:
    return tuple(T.var(Symbol(f"{name}.{axis}"), U32) for axis in "xyz")


# All launches of a claim use these, so that a model says where to look, whichever launch it is about.
THREAD, BLOCK = _variables("threadIdx"), _variables("blockIdx")
OTHER_THREAD, OTHER_BLOCK = _variables("the other threadIdx"), _variables("the other blockIdx")


@dataclass(frozen=True)
class Coordinates:
    shape: Shape
    grid: tuple[Term, ...]  # integers
    shared_bytes: Term
    lanes: int
    when: Term  # the inputs for which this code runs

    @property
    def threads(self) -> int:
        return prod(self.shape)

    @cached_property
    def thread(self) -> tuple[Term, ...]:
        return tuple(variable if size > 1 else const(U32, 0) for variable, size in zip(THREAD, self.shape, strict=True))

    @cached_property
    def block(self) -> tuple[Term, ...]:
        return tuple(const(U32, 0) if size.value == 1 else v for v, size in zip(BLOCK, self.grid, strict=True))

    @cached_property
    def limits(self) -> dict[Term, Term]:
        """Each variable, and the integer that it is below."""
        sizes = [*[const(INT, size) for size in self.shape], *self.grid]
        return {v: size for v, size in zip((*self.thread, *self.block), sizes, strict=True) if v.value is None}

    @cached_property
    def valid(self) -> Term:
        return T.all_of([self.when, *[T.slt(T.unsigned_value(v), limit) for v, limit in self.limits.items()]])

    @cached_property
    def number(self) -> Term:
        """The thread's, within its block."""
        strides = [const(U32, prod(self.shape[:axis])) for axis in range(3)]
        return T.balanced(T.add, map(T.mul, self.thread, strides), const(U32, 0))

    @property
    def lane(self) -> Term:
        return T.and_(self.number, const(U32, self.lanes - 1))

    @property
    def warp(self) -> Term:
        return T.udiv(self.number, const(U32, self.lanes))

    def exists(self, number: Term) -> Term:
        return T.ult(number, const(U32, self.threads))

    def numbered(self, number: Term) -> dict[Term, Term]:
        """The thread's variables, for the thread with this number."""
        used = [axis for axis in range(3) if self.shape[axis] > 1]
        found = {}
        for axis in used:
            above = T.udiv(number, const(U32, prod(self.shape[:axis])))
            found[THREAD[axis]] = above if axis == used[-1] else T.urem(above, const(U32, self.shape[axis]))
        return found

    def read(self, special: Special) -> Term:
        match special.kind:
            case "thread_index":
                return self.thread[special.axis]
            case "block_index":
                return self.block[special.axis]
            case "block_size":
                return const(U32, self.shape[special.axis])
            case "grid_size":
                return T.wrap(self.grid[special.axis], 32)
            case "lane":
                return self.lane
            case "dynamic_shared_bytes":
                return T.wrap(self.shared_bytes, 32)
