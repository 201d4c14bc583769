"""Terms that depend on nothing but the thread's place in its block, worked out for every thread at once."""

import numpy as np
from numpy.typing import NDArray

from gpuspec.evaluator import Program
from gpuspec.terms import Op, Term, const, postorder
from warpproof.kernels.coordinates import THREAD, Coordinates


class Threads:
    def __init__(self, coordinates: Coordinates) -> None:
        self.count = coordinates.threads
        self.numbers = np.arange(self.count)
        x, y, _ = coordinates.shape
        places = (self.numbers % x, self.numbers // x % y, self.numbers // (x * y))
        self._inputs = {variable: place.astype(np.uint32) for variable, place in zip(THREAD, places, strict=True)}
        self._decided: dict[Term, bool] = {}
        self._values: dict[Term, NDArray[np.generic]] = {}

    def decide(self, term: Term) -> bool:
        """Whether the thread's place decides the term's value."""
        for part in postorder([term], self._decided):
            is_leaf = part.op in (Op.VAR, Op.ELEMENT, Op.ELEMENTARY)
            self._decided[part] = part in THREAD if is_leaf else all(self._decided[arg] for arg in part.args)
        return self._decided[term]

    def values(self, term: Term) -> NDArray[np.generic]:
        if term not in self._values:
            self._values[term] = Program([term]).run(self._inputs, self.count)[0]
        return self._values[term]

    def folded(self, term: Term) -> Term:
        """A constant for what is the same in every thread, such as `threadIdx.y < 32` or a count of iterations."""
        if term.value is not None or term.sort.kind == "float" or not self.decide(term):
            return term
        values = self.values(term)
        return const(term.sort, int(values[0])) if (values == values[0]).all() else term
