"""Seeded batches of inputs. Hypothesis draws each type's values once, and NumPy combines them into rows."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import hypothesis
import numpy as np
from hypothesis import strategies as st

from gpuspec import Value
from gpuspec.evaluator import Array, Program, storage
from gpuspec.terms import Sort, Term
from warpproof.testing.layout import layout
from warpproof.testing.strategies import bit_patterns, edge_values, integer_bits, integer_edges

_EXAMPLES, _VALUES_AN_EXAMPLE = 100, 8
_UNBOUNDED_WIDTH = 70


@dataclass(frozen=True)
class Batch:
    """A column of `count` raw values for each variable."""

    columns: dict[Term, Array]
    count: int

    @classmethod
    def single(cls, values: Mapping[Term, int]) -> "Batch":
        return cls({variable: np.array([value], storage(variable.sort)) for variable, value in values.items()}, 1)

    def take(self, rows: Any) -> "Batch":
        return Batch(
            {variable: column[rows] for variable, column in self.columns.items()}, len(np.arange(self.count)[rows])
        )

    def first(self) -> dict[Term, int]:
        return {variable: int(column[0]) for variable, column in self.columns.items()}

    def run(self, program: Program) -> list[Array]:
        return program.run(self.columns, self.count)


@cache
def examples(strategy: st.SearchStrategy[Any], seed: int) -> list[Any]:
    found: list[Any] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=_EXAMPLES,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        database=None,
        deadline=None,
        derandomize=False,
    )
    @hypothesis.given(st.lists(strategy, min_size=1, max_size=_VALUES_AN_EXAMPLE))
    def collect(values: list[Any]) -> None:
        found.extend(values)

    collect()
    return found


@cache
def _pools(kind: Any, seed: int) -> tuple[Array, Array]:
    """What Hypothesis drew for the type, and its fixed edge cases."""
    stored = storage(kind.sort)
    if stored.kind != "O":
        return np.array(examples(bit_patterns(kind), seed), stored), layout(kind).to_bits(edge_values(kind)).astype(
            stored
        )
    width = kind.sort.width or _UNBOUNDED_WIDTH
    drawn, edges = np.array(examples(integer_bits(width), seed), stored), np.array(integer_edges(width), stored)
    return (drawn, edges) if kind.sort.width else (np.append(drawn, -drawn), np.append(edges, -edges))


def _wrapped(sort: Sort, values: Array) -> Array:
    return values & sort.mask if sort.kind == "bits" else values


class Draws:
    """Each check has its own random stream, which those before it do not advance."""

    def __init__(self, seed: int, name: str) -> None:
        self.seed = seed
        self.random = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])

    def mix(self, options: Sequence[Array], weights: Sequence[float]) -> Array:
        picks = self.random.choice(len(options), options[0].shape, p=np.divide(weights, sum(weights)))
        return np.take_along_axis(np.stack(options), picks[None], 0)[0]  # type: ignore[no-any-return]

    def values(self, kind: Any, shape: tuple[int, ...]) -> Array:
        drawn, edges = (self.random.choice(pool, shape) for pool in _pools(kind, self.seed))
        if drawn.dtype.kind != "u":
            return self.mix([drawn, edges], [1, 1])
        uniform = self.random.integers(0, kind.sort.mask, shape, drawn.dtype, endpoint=True)
        short = uniform >> self.random.integers(0, kind.sort.width, shape, drawn.dtype)
        small = _wrapped(kind.sort, self.random.integers(0, 70, shape, drawn.dtype))
        return self.mix([drawn, edges, uniform, short, small], [4, 2, 2, 1, 1])

    def near(self, sort: Sort, column: Array, other: Array) -> Array:
        """Now and then the other column's value, its neighbour or its opposite: what comparisons and sums break on."""
        if column.dtype.kind != "u":
            return column
        related = [other, _wrapped(sort, other + 1), _wrapped(sort, other - 1), other ^ (1 << (sort.width - 1))]
        return self.mix([column, *related], [24, 1, 1, 1, 1])

    def across_lanes(self, table: Array) -> Array:
        """Make some rows the same in all lanes, in all but a few, or a mix of few values."""
        count, lanes = table.shape
        few = np.take_along_axis(table, self.random.integers(0, min(3, lanes), table.shape), 1)
        alike = np.repeat(table[:, :1], lanes, 1)
        nearly = np.where(self.random.random(table.shape) < 1.5 / lanes, table, alike)
        styles = np.stack([table, table, few, alike, nearly])
        mixed: Array = styles[self.random.integers(0, len(styles), count), np.arange(count)]
        return mixed

    def columns(self, groups: Sequence[tuple[type[Value], Sequence[Term]]], count: int) -> dict[Term, Array]:
        """For each type and its variables: one, or one a lane."""
        drawn: dict[Term, Array] = {}
        latest: dict[Sort, Array] = {}
        for kind, variables in groups:
            table = self.values(kind, (count, len(variables)))
            if len(variables) > 1:
                table = self.across_lanes(table)
            elif kind.sort in latest:
                table = self.near(kind.sort, table, latest[kind.sort])
            latest[kind.sort] = table[:, :1]
            drawn.update(zip(variables, np.ascontiguousarray(table.T), strict=True))
        return drawn
