"""Trying every input and every open choice, where there are few."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gpuspec.evaluator import Program, storage
from gpuspec.terms import Term, variables
from gpuspec.terms import build as T
from warpproof.prover.intervals import anything
from warpproof.prover.ranges import seeds
from warpproof.prover.sampling import evaluation_cost, point_at

_BATCH = 1 << 16


class Domain:
    """The values that the facts' bounds leave to each variable."""

    def __init__(self, facts: Sequence[Term]) -> None:
        self._facts = facts
        self._spans: dict[Term, tuple[int, int]] = {}
        self.size: float = 1
        bounds = seeds(facts)
        for variable in variables(facts):
            if not 0 < variable.sort.width <= 64 or self.size > 2**48:
                self.size = math.inf
                return
            known = bounds.get(variable, anything(variable.sort.width))
            unsigned = known.low, known.high - known.low + 1
            signed = known.signed_low & variable.sort.mask, known.signed_high - known.signed_low + 1
            self._spans[variable] = min(unsigned, signed, key=lambda span: span[1])
            self.size *= max(self._spans[variable][1], 0)

    def estimated_seconds(self) -> float:
        return self.size if math.isinf(self.size) else self.size * (evaluation_cost(self._facts) + 10) * 1e-9

    def first_solution(self, check_time: Callable[[], None]) -> dict[Term, int] | None:
        program = Program([T.all_of(self._facts)])
        for start in range(0, int(self.size), _BATCH):
            check_time()
            rest = np.arange(start, min(start + _BATCH, int(self.size)), dtype=np.uint64)
            count, samples = len(rest), {}
            for variable, (first, span) in self._spans.items():
                rest, offset = np.divmod(rest, span)
                samples[variable] = ((offset + first) & variable.sort.mask).astype(storage(variable.sort))
            (holds,) = program.run(samples, count)
            if holds.any():
                return point_at(samples, int(holds.argmax()))
        return None
