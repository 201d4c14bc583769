"""Compiling many kernels as one module, since reading the headers costs far more than a kernel does."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from warpproof.crosscheck.on_gpu.comparison import GpuComparison
from warpproof.frontends.ptx.compiler import CompileError
from warpproof.gpu.device import Module
from warpproof.gpu.real import translation_unit

Item = TypeVar("Item")
C = TypeVar("C", bound=GpuComparison)
_BUNDLES_AHEAD = 4


class Bundles(Generic[Item, C]):
    """The comparisons of one bundle must have the same source and options. With `ahead`, asking for one also starts
    the compiling of the next few bundles."""

    def __init__(self, bundles: Sequence[Sequence[Item]], make: Callable[[Item], C], *, ahead: bool = False) -> None:
        self._bundles, self._make = bundles, make
        self._reach = 1 + _BUNDLES_AHEAD if ahead else 1
        self._index = {id(item): index for index, bundle in enumerate(bundles) for item in bundle}
        self._modules: dict[int, Module] = {}
        self._made: dict[int, C] = {}

    def comparison(self, item: Item) -> C:
        if (index := self._index.get(id(item))) is None:
            return self._make(item)
        for nearby in range(index, min(index + self._reach, len(self._bundles))):
            if nearby not in self._modules:
                self._start(nearby)
        try:
            self._modules[index].wait()
        except CompileError:
            return self._make(item)  # compiled alone, so that only the one at fault gets the error
        return self._made[id(item)]

    def _start(self, index: int) -> None:
        made = {id(item): self._make(item) for item in self._bundles[index]}
        for label, comparison in enumerate(made.values()):
            comparison.real = replace(comparison.real, label=str(label))
        source = translation_unit(comparison.source, *[each.real.batch_kernel() for each in made.values()])
        self._modules[index] = comparison.device.load(source, "crosscheck.cu", comparison.options)
        for comparison in made.values():
            comparison.module = self._modules[index]
        self._made |= made
