"""The values of a goal's variables that can matter, as something to count and to go through."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpuspec.evaluator import Array, Program, storage
from gpuspec.terms import BOOL, Term, const
from gpuspec.terms import build as T
from warpproof.analysis.intervals import Known, anything, runs_of_ones
from warpproof.analysis.ranges import seeds
from warpproof.prover.relevance import needed_bits
from warpproof.prover.sampling import evaluation_cost, point_at

_BATCH = 1 << 16


class _Axis(NamedTuple):
    """`size` consecutive values from `first`, placed in a variable from bit `shift` up."""

    variable: Term
    first: int
    size: int
    shift: int = 0


def _axes(variable: Term, known: Known, needed: int) -> list[_Axis]:
    unsigned = _Axis(variable, known.low, known.high - known.low + 1)
    signed = _Axis(variable, known.signed_low & variable.sort.mask, known.signed_high - known.signed_low + 1)
    span = min(unsigned, signed, key=lambda axis: axis.size)
    if span.size <= 1 << needed.bit_count():
        return [span]
    return [_Axis(variable, 0, 1 << (high - low), low) for low, high in runs_of_ones(needed)]


class Domain:
    """For each variable, the values within the facts' bounds, or all patterns of the bits that matter."""

    def __init__(self, facts: Sequence[Term]) -> None:
        self._facts = facts
        self._axes: list[_Axis] = []
        self.size: float = 1
        bounds = seeds(facts)
        for variable, needed in needed_bits(facts).items():
            if not 0 < variable.sort.width <= 64 or self.size > 2**48:
                self.size = math.inf
                return
            self._axes += _axes(variable, bounds.get(variable, anything(variable.sort.width)), needed)
            self.size = math.prod(max(axis.size, 0) for axis in self._axes)

    def estimated_seconds(self) -> float:
        return self.size if math.isinf(self.size) else self.size * (evaluation_cost(self._facts) + 10) * 1e-9

    def indexed(self, make_index: Callable[[int], Term]) -> tuple[Term, int, dict[Term, Term]]:
        """An index, a count, and the variables as terms of the index, which cover the domain as it counts up.

        Each axis but the longest takes whole bits of the index, so some points lie outside the domain.
        """
        axes = sorted(self._axes, key=lambda axis: axis.size)
        widths = [(max(axis.size, 1) - 1).bit_length() for axis in axes]
        index, low, places = make_index(32 if sum(widths) <= 32 else 64), 0, dict[Term, Term]()
        for (variable, first, _, shift), width in zip(axes, widths, strict=True):
            part = T.resize(T.extract(index, low, width), variable.sort.width) if width else None
            if variable.sort is BOOL:
                places[variable] = const(BOOL, first) if part is None else T.bit(part, 0)
            else:
                word = const(variable.sort, first) if part is None else T.add(part, const(variable.sort, first))
                word = T.shl(word, const(variable.sort, shift))
                places[variable] = T.or_(places[variable], word) if variable in places else word
            low += width
        return index, (axes[-1].size << sum(widths[:-1]) if axes else 1) * (self.size > 0), places

    def first_solution(self, check_time: Callable[[], None]) -> dict[Term, int] | None:
        program = Program([T.all_of(self._facts)])
        for start in range(0, int(self.size), _BATCH):
            check_time()
            rest = np.arange(start, min(start + _BATCH, int(self.size)), dtype=np.uint64)
            count, samples = len(rest), dict[Term, Array]()
            for variable, first, size, shift in self._axes:
                rest, offset = np.divmod(rest, size)
                part = (((offset + first) << shift) & variable.sort.mask).astype(storage(variable.sort))
                samples[variable] = samples[variable] | part if variable in samples else part
            (holds,) = program.run(samples, count)
            if holds.any():
                return point_at(samples, int(holds.argmax()))
        return None


def few_values(facts: Sequence[Term], variable: Term, max_count: int) -> list[int]:
    """Values of one variable among which the facts have a solution if they have any; none if there are too many."""
    if variable.sort.kind == "int":
        return []
    axes = _axes(variable, seeds(facts).get(variable, anything(variable.sort.width)), needed_bits(facts)[variable])
    if math.prod(axis.size for axis in axes) > max_count:
        return []
    on_each_axis = [[(axis.first + offset) << axis.shift for offset in range(axis.size)] for axis in axes]
    return [sum(parts) & variable.sort.mask for parts in itertools.product(*on_each_axis)]
