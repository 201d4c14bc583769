"""Where a thread is in its block, and the block in its grid."""

from collections.abc import Callable
from functools import cache, reduce
from math import prod

from gpuspec.terms import Symbol, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.errors import Unsupported
from warpproof.core.obligation import Input
from warpproof.simt.groups import PerThread, per_thread
from warpproof.simt.program import Special
from warpproof.simt.target import Shape, Target

U32 = bits(32)


@cache
def _digit(threads: int, stride: int, length: int) -> PerThread:
    return per_thread({thread: const(U32, thread // stride % length) for thread in range(threads)})


class Coordinates:
    def __init__(self, shape: Shape, target: Target, assume: Callable[[Term], None]) -> None:
        self.inputs: dict[str, Input] = {}
        self._shape, self._target, self._assume = shape, target, assume

    def _grid(self, variable: str, axis: int) -> Term:
        """The block's index or the grid's size, as an input within the hardware's limits."""
        letter = "xyz"[axis]
        names = {f"{each}.{letter}": T.var(Symbol(f"{each}.{letter}"), U32) for each in ("blockIdx", "gridDim")}
        (index, size), name = names.values(), f"{variable}.{letter}"
        if name not in self.inputs:
            self.inputs[name] = Input(name=name, type="u32", variables=(names[name],), implicit=True)
            largest = const(U32, self._target.max_grid[axis])
            if variable == "blockIdx":
                self._assume(T.ult(index, largest))
            else:
                self._assume(T.and_(T.ult(const(U32, 0), size), T.ule(size, largest)))
            if names.keys() <= self.inputs.keys():
                self._assume(T.ult(index, size))
        return names[name]

    def read(self, special: Special) -> PerThread | None:
        """None for what a launch of one block does not say."""
        shape, axis = self._shape, special.axis
        match special.kind:
            case "thread_index":
                return _digit(prod(shape), prod(shape[:axis]), shape[axis])
            case "lane":
                return _digit(prod(shape), 1, self._target.lanes)
            case "block_size":
                return const(U32, shape[axis])
            case "block_index":
                return self._grid("blockIdx", axis)
            case "grid_size":
                return self._grid("gridDim", axis)
            case "dynamic_shared_bytes":
                return None


class WithoutAGrid(Coordinates):
    """For code that may read where its block is without using that, as SYCL's items do."""

    def _grid(self, variable: str, axis: int) -> Term:
        return nondeterministic("overapproximation", f"{variable}.{'xyz'[axis]}, which should be a parameter", U32)


class PartOfABlock(Coordinates):
    """One thread, or one warp within a row. Its place and the block's shape are inputs. One thread has no lane."""

    def _input(self, name: str) -> Term:
        self.inputs[name] = Input(name=name, type="u32", variables=(T.var(Symbol(name), U32),), implicit=True)
        return self.inputs[name].variables[0]

    def _place_and_size(self, axis: int) -> tuple[Term, Term]:
        """Of the first thread, and of the block. Their low bits are zero where a warp runs along the axis."""
        letter, step, greatest = "xyz"[axis], self._shape[axis], self._target.max_threads
        is_new = f"blockDim.{letter}" not in self.inputs
        first = f"threadIdx.{letter}{' of lane 0' * (step > 1)}"
        place, size = self._input(first), self._input(f"blockDim.{letter}")
        if is_new:
            sizes = [each.variables[0] for name, each in self.inputs.items() if name.startswith("blockDim.")]
            limits = [T.ule(size, const(U32, self._target.max_block[axis])), T.ult(place, size)]
            whole = [T.eq(T.and_(each, const(U32, step - 1)), const(U32, 0)) for each in (place, size)]
            self._assume(T.all_of([*limits, *whole, T.ule(reduce(T.mul, sizes), const(U32, greatest))]))
        return place, size

    def read(self, special: Special) -> PerThread | None:
        if special.kind == "lane" and prod(self._shape) == 1:
            raise Unsupported("the lane of a thread that runs alone is not known")
        if special.kind not in ("thread_index", "block_size"):
            return super().read(special)
        place, size = self._place_and_size(special.axis)
        low = (self._shape[special.axis] - 1).bit_length()
        if special.kind == "block_size" or not low:
            return size if special.kind == "block_size" else place
        high = T.extract(place, low, U32.width - low)
        return {lane: T.concat(high, const(bits(low), lane)) for lane in range(self._shape[0])}
