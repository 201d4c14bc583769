"""Special registers: where a thread is, and what only the hardware knows."""

from collections.abc import Callable
from functools import cache
from math import prod

from gpuspec.terms import Symbol, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import choice
from gpuspec.values.lanes import WARP_SIZE
from warpproof.core.obligation import Input
from warpproof.simt.lockstep import Group, Spread, spread

WORD = bits(32)
_AXES = "xyz"
_LARGEST_GRID = (2**31 - 1, 65535, 65535)
_LANE_MASKS: dict[str, Callable[[int], int]] = {
    "%laneid": lambda lane: lane,
    "%lanemask_eq": lambda lane: 1 << lane,
    "%lanemask_lt": lambda lane: (1 << lane) - 1,
    "%lanemask_le": lambda lane: (2 << lane) - 1,
    "%lanemask_ge": lambda lane: -(1 << lane),
    "%lanemask_gt": lambda lane: -(2 << lane),
}
# Each read may give anything, although the hardware promises a little more; so a failure that needs one is unknown.
_UNPREDICTABLE = {
    **dict.fromkeys(("%clock", "%clock_hi", "%globaltimer_lo", "%globaltimer_hi"), 32),
    **dict.fromkeys(("%smid", "%nsmid", "%warpid", "%nwarpid", "%dynamic_smem_size", "%total_smem_size"), 32),
    **dict.fromkeys(("%clock64", "%globaltimer", "%gridid"), 64),
}


@cache
def _fixed(name: str, shape: tuple[int, int, int]) -> Spread | None:
    register, _, axis = name.partition(".")
    threads = range(prod(shape))
    if name in _LANE_MASKS:
        return spread({thread: const(WORD, _LANE_MASKS[name](thread % WARP_SIZE)) for thread in threads})
    if register in ("%tid", "%ntid") and axis in tuple(_AXES):
        length, stride = shape[_AXES.index(axis)], prod(shape[: _AXES.index(axis)])
        return spread({t: const(WORD, t // stride % length if register == "%tid" else length) for t in threads})
    return const(WORD, WARP_SIZE) if name == "WARP_SZ" else None


class SpecialRegisters:
    def __init__(self, shape: tuple[int, int, int], assume: Callable[[Term], None]) -> None:
        self.inputs: dict[str, Input] = {}
        self._shape = shape
        self._assume = assume

    def _grid(self, variable: str, axis: str) -> Term:
        """The block's index or the grid's size, as an input within the hardware's limits."""
        names = {f"{each}.{axis}": T.var(Symbol(f"{each}.{axis}"), WORD) for each in ("blockIdx", "gridDim")}
        (index, size), name = names.values(), f"{variable}.{axis}"
        if name not in self.inputs:
            self.inputs[name] = Input(name=name, type="u32", variables=(names[name],), implicit=True)
            largest = const(WORD, _LARGEST_GRID[_AXES.index(axis)])
            if variable == "blockIdx":
                self._assume(T.ult(index, largest))
            else:
                self._assume(T.and_(T.ult(const(WORD, 0), size), T.ule(size, largest)))
            if names.keys() <= self.inputs.keys():
                self._assume(T.ult(index, size))
        return names[name]

    def read(self, name: str, group: Group) -> Spread | None:
        register, _, axis = name.partition(".")
        if register in ("%ctaid", "%nctaid") and axis in tuple(_AXES):
            return self._grid("blockIdx" if register == "%ctaid" else "gridDim", axis)
        if name in _UNPREDICTABLE:
            sort = bits(_UNPREDICTABLE[name])
            return spread({thread: choice("overapproximation", f"the value of {name}", sort) for thread in group.paths})
        return _fixed(name, self._shape)
