"""Reduced ordered binary decision diagrams, within a budget of work. A diagram is the number of its root."""

import sys
from functools import reduce

from warpproof.analysis.work import Work

NEVER, ALWAYS = 0, 1
MAX_VARIABLES = 520  # an operation recurses once for each
_STEPS_A_UNIT = 4


class Diagrams:
    def __init__(self, work: Work) -> None:
        self._work, self._variables = work, 0
        # Each node's variable, and its diagrams where that is false and true.
        self._nodes = [(sys.maxsize, NEVER, NEVER), (sys.maxsize, ALWAYS, ALWAYS)]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._done: dict[tuple[int, int, int], int] = {}

    def _node(self, variable: int, low: int, high: int) -> int:
        if low == high:
            return low
        number = self._numbers.setdefault((variable, low, high), len(self._nodes))
        if number == len(self._nodes):
            self._nodes.append((variable, low, high))
        return number

    def variable(self) -> int:
        """A new one, which is tested before the others: a fold over the variables then adds only a node for each."""
        self._variables += 1
        return self._node(-self._variables, NEVER, ALWAYS)

    def ite(self, f: int, g: int, h: int) -> int:
        if f <= ALWAYS or g == h:
            return g if f else h
        if g == ALWAYS and h == NEVER:
            return f
        result = self._done.get((f, g, h))
        if result is None:
            if len(self._done) % _STEPS_A_UNIT == 0:
                self._work.spend()
            (u, f0, f1), (v, g0, g1), (w, h0, h1) = self._nodes[f], self._nodes[g], self._nodes[h]
            top = min(u, v, w)
            low = self.ite(f0 if u == top else f, g0 if v == top else g, h0 if w == top else h)
            high = self.ite(f1 if u == top else f, g1 if v == top else g, h1 if w == top else h)
            result = self._done[f, g, h] = self._node(top, low, high)
        return result

    def not_(self, f: int) -> int:
        return self.ite(f, NEVER, ALWAYS)

    def and_(self, *parts: int) -> int:
        return reduce(lambda f, g: f if f == g else self.ite(min(f, g), max(f, g), NEVER), parts, ALWAYS)

    def or_(self, *parts: int) -> int:
        return reduce(lambda f, g: f if f == g else self.ite(min(f, g), ALWAYS, max(f, g)), parts, NEVER)

    def example(self, f: int) -> set[int]:
        """The variables that are true at one point of a diagram that has some."""
        true = set()
        while f > ALWAYS:
            variable, low, high = self._nodes[f]
            if low == NEVER:
                true.add(self._node(variable, NEVER, ALWAYS))
            f = high if low == NEVER else low
        return true
