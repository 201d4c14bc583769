"""Where a thread is in its block, and the block in its grid."""

from collections.abc import Callable
from functools import cache
from math import prod

from gpuspec.terms import Symbol, Term, bits, const
from gpuspec.terms import build as T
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
