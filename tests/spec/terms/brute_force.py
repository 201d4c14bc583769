"""Terms on every input, and terms made with no rewriting."""

import numpy as np

from gpuspec.evaluator import Program, storage
from gpuspec.terms import variables
from gpuspec.terms.node import intern

_MAX_BITS = 20


def raw(op, sort, *args, param=None):
    return intern(op, sort, args, param)


def bits_of_input(terms):
    return sum(variable.sort.width for variable in variables(terms))


def on_every_input(terms):
    """A column for each term. Floats are given as their bits, with one NaN, so that columns compare with ==."""
    assert bits_of_input(terms) <= _MAX_BITS
    rest = np.arange(1 << bits_of_input(terms))
    count, inputs = len(rest), {}
    for variable in variables(terms):
        inputs[variable], rest = (rest & variable.sort.mask).astype(storage(variable.sort)), rest >> variable.sort.width
    columns = Program(terms).run(inputs, count)
    return [np.where(np.isnan(c), np.nan, c).view(np.uint64) if c.dtype.kind == "f" else c for c in columns]


def assert_equivalent(olds, news):
    columns = on_every_input([*olds, *news])
    for old, new, before, after in zip(olds, news, columns, columns[len(olds) :], strict=False):
        assert old.sort is new.sort
        assert (before == after).all(), (old, new)
