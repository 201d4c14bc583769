"""Terms compiled to a list of array operations."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpuspec.evaluator import floats, integers
from gpuspec.evaluator.storage import Array, Kernel, storage
from gpuspec.terms import Op, Term, postorder
from gpuspec.terms.scalar import SEMANTICS

# Arrays go through in pieces that keep the temporaries in the processor's cache.
_PIECE = 1 << 15


def _one_at_a_time(term: Term) -> Kernel:
    each = np.frompyfunc(partial(SEMANTICS[term.op], term), len(term.args), 1)
    return lambda *args: each(*[arg.astype(object) for arg in args]).astype(storage(term.sort))


def _kernel(term: Term) -> Kernel:
    if term.op is Op.ELEMENT:
        raise ValueError(f"reads of the array {term.param.name} must become variables before array evaluation")
    if term.op is Op.EQ and term.args[0].sort.kind == "float":
        return floats.identical
    builder = integers.KERNELS.get(term.op) or floats.KERNELS[term.op]
    return builder(term) or _one_at_a_time(term)


class Program:
    """Evaluates the roots on one-dimensional arrays, each in the `storage` of its variable's sort."""

    def __init__(self, roots: Sequence[Term]) -> None:
        order = postorder(roots)
        slot = {term: index for index, term in enumerate(order)}
        self.variables = [term for term in order if term.op is Op.VAR]
        self.size = len(order)
        self._roots = [(slot[root], storage(root.sort)) for root in roots]
        self._slots = [slot[variable] for variable in self.variables]
        self._start: list[Any] = [None if t.value is None else np.array([t.value], storage(t.sort)) for t in order]
        last_use = {slot[arg]: slot[term] for term in order for arg in term.args}
        for root in roots:
            last_use.pop(slot[root], None)
        self._steps: list[tuple[int, Kernel, list[int], list[int]]] = []
        for index, term in enumerate(order):
            if term.args:
                operands = [slot[arg] for arg in term.args]
                self._steps.append((index, _kernel(term), operands, [i for i in operands if last_use.get(i) == index]))

    def run(self, inputs: Mapping[Term, Array], count: int) -> list[Array]:
        """One array of `count` values a root. An input holds `count` values or one; a missing one is zero."""
        given = [inputs[v] if v in inputs else np.zeros(1, storage(v.sort)) for v in self.variables]
        for variable, array in zip(self.variables, given, strict=True):
            if array.dtype != storage(variable.sort) or array.shape not in ((1,), (count,)):
                raise TypeError(f"{variable} needs {count} values of {storage(variable.sort)}, or one")
        results = [np.empty(count, dtype) for _, dtype in self._roots]
        with np.errstate(all="ignore"):
            for start in range(0, count, _PIECE):
                piece = slice(start, start + _PIECE)
                values = self._start.copy()
                for index, array in zip(self._slots, given, strict=True):
                    values[index] = array if len(array) == 1 else array[piece]
                for index, kernel, operands, finished in self._steps:
                    values[index] = kernel(*[values[i] for i in operands])
                    for i in finished:
                        values[i] = None
                for result, (index, _) in zip(results, self._roots, strict=True):
                    result[piece] = values[index]
        return results
