"""Models against the implementations that are registered for them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from gpuspec import Lanes
from gpuspec.evaluator import Array
from warpproof.core.results import Result, Verdict
from warpproof.crosscheck import plain
from warpproof.crosscheck.cases import Case, Pair
from warpproof.crosscheck.comparison import Comparison, Observation
from warpproof.crosscheck.draws import Batch, Draws, examples
from warpproof.crosscheck.trial import Crosscheck
from warpproof.frontends.python.source import definition_location
from warpproof.gpu.calls import trace_call, values_in


def _picks(draws: Draws, source: SearchStrategy[Any] | Sequence[Any], count: int) -> list[Any]:
    options = examples(source, draws.seed) if isinstance(source, SearchStrategy) else source
    last = options.index(options[-1]) if isinstance(options, range) else len(options) - 1  # len() overflows on a range
    anywhere = draws.random.integers(0, last, count, np.uint64, endpoint=True)
    ends = draws.random.choice(np.array([0, min(1, last), max(last - 1, 0), last], np.uint64), count)
    short = anywhere >> draws.random.integers(0, max(last.bit_length(), 1), count, np.uint64)
    weights = [8, 1, 3 if last > 64 else 0]
    return [options[index] for index in draws.mix([anywhere, ends, short], weights).tolist()]


class CaseComparison(Comparison):
    """Draws the inputs as the case asks; a subclass runs the other side."""

    def __init__(self, case: Case) -> None:
        super().__init__(trace_call(case.model, case.fixed, case.dtype, case.lanes), nans=case.nans, ulps=case.ulps)
        self.case = case
        if unknown := set(case.values) - set(self.call.inputs):
            raise TypeError(f"values names {', '.join(sorted(unknown))}, which is no input of {case.model.name}")
        self.pinned = frozenset(value.term for name in case.values for value in values_in(self.call.inputs[name]))

    def draw(self, draws: Draws, count: int) -> Batch:
        batch = super().draw(draws, count)
        for name, source in self.case.values.items():
            structure, rows = self.call.inputs[name], _picks(draws, source, count)
            if isinstance(structure, Lanes) and not hasattr(rows[0], "__len__"):
                table = np.array(_picks(draws, source, count * len(structure)), object).reshape(count, -1)
                rows = draws.across_lanes(table).tolist()
            columns = zip(*[plain.flatten(structure, row) for row in rows], strict=True)
            for value, column in zip(values_in(structure), columns, strict=True):
                batch.columns[value.term] = plain.to_raw(type(value), column, float_bits=self.case.float_bits)
        return batch


class PlainComparison(CaseComparison):
    exact = True

    def __init__(self, pair: Pair) -> None:
        super().__init__(pair)
        self.pair = pair
        self.same_domain = pair.undefined == "same"

    def observe(self, batch: Batch, defined: list[Array]) -> Observation:
        pair = self.pair
        columns = [
            plain.to_plain(structure, batch, float_bits=pair.float_bits) for structure in self.call.inputs.values()
        ]
        rows = list(zip(*columns, strict=True)) if columns else [()] * batch.count
        inside = [pair.domain is None or bool(pair.domain(*row)) for row in rows]
        results = [
            pair.implementation(*row, **pair.fixed) if run else None for row, run in zip(rows, inside, strict=True)
        ]
        by_output = list(zip(*[plain.flatten(self.call.result, result) for result in results], strict=True))
        values = [
            plain.to_raw(type(output.value), column, float_bits=pair.float_bits)
            for output, column in zip(self.outputs, by_output, strict=True)
        ]
        return Observation(
            values, [np.array([x is not None for x in column]) for column in by_output], np.array(inside)
        )


def case_draft(case: Case, method: str) -> Result:
    return Result(
        name=case.name,
        verdict=Verdict.UNKNOWN,
        method=method,
        location=definition_location(case.model.function),
        origin="catalogue",
        models=[case.model.name],
    )


def plain_check(pair: Pair) -> Crosscheck:
    return Crosscheck(case_draft(pair, "beside plain Python"), partial(PlainComparison, pair))
