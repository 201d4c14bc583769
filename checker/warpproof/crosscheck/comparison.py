"""A model beside something that computes the same results."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from gpuspec import Lanes, Value
from gpuspec.evaluator import Array, Program
from gpuspec.terms import Symbol, Term
from gpuspec.terms import build as T
from warpproof.core.results import Counterexample, LaneOutcome, Result, Shown
from warpproof.crosscheck import agreement
from warpproof.crosscheck.draws import Batch, Draws
from warpproof.crosscheck.trial import Judgement, Trial
from warpproof.gpu.calls import Call, each_value, leaves


class Output(NamedTuple):
    label: str
    lane: int | None
    value: Value
    observed: Term  # the variable that stands for the other side's result


class Observation(NamedTuple):
    """Each of these has one array an output."""

    values: list[Array]
    present: list[Array]  # the other side has a result
    compared: Array  # one for all outputs: the rows in its domain


def outputs_of(result: Any) -> list[Output]:
    return [
        Output(
            label, lane if isinstance(leaf, Lanes) else None, value, T.var(Symbol(label, serial=-1 - lane), value.sort)
        )
        for label, leaf in leaves(result, "result")
        for lane, value in enumerate(each_value(leaf))
    ]


def described_inputs(call: Call, assignment: dict[Term, int]) -> Counterexample:
    inputs: dict[str, str | list[str]] = {}
    types = {}
    for name, leaf in call.input_leaves():
        patterns = [hex(assignment[value.term]) for value in each_value(leaf)]
        inputs[name] = patterns if isinstance(leaf, Lanes) else patterns[0]
        types[name] = type(each_value(leaf)[0]).__name__
    return Counterexample(inputs=inputs, types=types)


class Comparison(Trial):
    other_side = "the implementation"
    exact = False  # whether nondeterministic values must take their ordinary outcome
    same_domain = False  # whether both sides must be undefined at the same places

    def __init__(self, call: Call, *, nans: Literal["any", "bits"] = "bits", ulps: int = 0) -> None:
        self.call = call
        self.outputs = outputs_of(call.result)
        self.variables = [value.term for _, leaf in call.input_leaves() for value in each_value(leaf)]
        self._nans, self._ulps = nans, ulps
        if not self.outputs:
            raise TypeError("the model returns no typed value to compare")

    @abstractmethod
    def observe(self, batch: Batch, defined: list[Array]) -> Observation:
        """`defined` says where the model has each result."""

    @cached_property
    def defined_terms(self) -> list[Term]:
        return agreement.defined([output.value for output in self.outputs])

    @cached_property
    def agreement_terms(self) -> list[Term]:
        return [
            agreement.agrees(output.value, output.observed, nans=self._nans, ulps=self._ulps, exact=self.exact)
            for output in self.outputs
        ]

    @cached_property
    def _programs(self) -> tuple[Program, Program]:
        return Program(self.defined_terms), Program(self.agreement_terms)

    def draw(self, draws: Draws, count: int) -> Batch:
        groups = [each_value(leaf) for _, leaf in self.call.input_leaves()]
        return Batch(
            draws.columns([(type(group[0]), [value.term for value in group]) for group in groups], count), count
        )

    def defined(self, batch: Batch) -> list[Array]:
        return batch.run(self._programs[0])

    def _compare(self, batch: Batch) -> tuple[Observation, Array, Array]:
        """What was observed; and for each output and row, whether the model has a result, and whether it is wrong."""
        defined = self.defined(batch)
        seen = self.observe(batch, defined)
        observed = {output.observed: values for output, values in zip(self.outputs, seen.values, strict=True)}
        agree = np.array(Batch(batch.columns | observed, batch.count).run(self._programs[1]))
        ours, theirs = np.array(defined), np.array(seen.present)
        wrong = ours & theirs & ~agree | (ours != theirs) & self.same_domain
        return seen, ours, wrong & seen.compared

    def judge(self, batch: Batch) -> Judgement:
        seen, defined, wrong = self._compare(batch)
        failed = np.asarray(wrong.any(0))
        return Judgement((defined & np.array(seen.present)).any(0) & seen.compared | failed, failed)

    def explain(self, batch: Batch) -> Counterexample:
        seen, defined, wrong = self._compare(batch)
        modelled = batch.run(Program([output.value.term for output in self.outputs]))

        def sides(index: int) -> dict[str, Any]:
            kind = type(self.outputs[index].value).__name__
            got = Shown(kind, hex(int(seen.values[index][0]))) if seen.present[index][0] else None
            return {"got": got, "wanted": Shown(kind, hex(int(modelled[index][0]))) if defined[index, 0] else None}

        first = int(np.argmax(wrong[:, 0]))
        label, lane = self.outputs[first][:2]
        if not defined[first, 0]:
            message = f"the model leaves {label} undefined, and {self.other_side} does not"
        elif not seen.present[first][0]:
            message = f"{self.other_side} leaves {label} undefined, and the model does not"
        else:
            message = f"{label} from {self.other_side} (got) is not the model's (wanted)"
        lanes = [
            LaneOutcome(lane=output.lane, failed=bool(wrong[index, 0]), **sides(index))
            for index, output in enumerate(self.outputs)
            if output.label == label and output.lane is not None
        ]
        return replace(
            described_inputs(self.call, batch.first()), message=message, thread=lane, lanes=lanes, **sides(first)
        )

    def saved(self, example: Counterexample) -> Batch:
        assignment = {}
        for name, leaf in self.call.input_leaves():
            patterns = example.inputs[name]
            for value, pattern in zip(
                each_value(leaf), [patterns] if isinstance(patterns, str) else patterns, strict=True
            ):
                assignment[value.term] = int(pattern, 16)
        return Batch.single(assignment)

    def annotate(self, result: Result) -> Result:
        return replace(result, models=list(dict.fromkeys([*result.models, *self.call.models])))
