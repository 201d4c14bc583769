"""The inputs of a counterexample that matter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from warpproof.core.results import Counterexample, Shown
from warpproof.reports.facts import Fact, capped
from warpproof.reports.text import spans
from warpproof.reports.values import brief_text, full_text, is_integer, value_text

_MAX_IN_A_LINE = 4
_MAX_RUNS_IN_A_NAME = 16
_ELEMENT = re.compile(r"\[[0-9]+\]$")


class NamedValue(NamedTuple):
    name: str
    shown: Shown
    is_element: bool = False

    @property
    def is_size(self) -> bool:
        return not self.is_element and is_integer(self.shown)


def _element_runs(name: str, kind: str, elements: list[str], left_out: set[str]) -> Iterator[NamedValue]:
    indices: dict[str, list[int]] = {}
    for index, bits in enumerate(elements):
        if f"{name}[{index}]" not in left_out:
            indices.setdefault(bits, []).append(index)
    for bits, where in indices.items():
        yield NamedValue(f"{name}[{spans(where, _MAX_RUNS_IN_A_NAME)}]", Shown(kind, bits), is_element=True)


def relevant_inputs(example: Counterexample) -> list[NamedValue]:
    """Elements with one value share a row, as in x[0..30]. The zeros in a launch's buffers get none."""
    left_out, rows = set(example.irrelevant), []
    for name, bits in example.inputs.items():
        array = _ELEMENT.sub("", name)
        kind = example.types.get(name) or example.types.get(array, "")
        if name in left_out or array in left_out:
            continue
        if isinstance(bits, str):
            rows.append(NamedValue(name, Shown(kind, bits), is_element=name != array))
        else:
            rows += _element_runs(name, kind, bits, left_out)
    return [row for row in rows if example.launch is None or not row.is_element or int(row.shown.bits, 16)]


def others_are_zero(example: Counterexample) -> bool:
    left_out = set(example.irrelevant)
    return not any(
        int(bits, 16)
        for name, stored in example.inputs.items()
        for index, bits in enumerate([stored] if isinstance(stored, str) else stored)
        if name in left_out or f"{name}[{index}]" in left_out
    )


def value_rows(values: list[NamedValue]) -> list[str]:
    width = min(max((len(value.name) for value in values), default=0), 16)
    return [f"{value.name:{width}} = {full_text(value.shown)}" for value in values]


def input_facts(example: Counterexample) -> Iterator[Fact]:
    inputs = relevant_inputs(example)
    if inputs:
        yield Fact("input", capped(value_rows(inputs)), code=True)
    elif example.inputs:
        yield Fact("input", "any: no input's value matters")
    if inputs and example.irrelevant:
        yield Fact("others", "do not matter" + ("; they are 0 here" if others_are_zero(example) else ""))
    if example.first_failing and inputs:
        yield Fact("range", f"this is the first value of {inputs[0].name} that fails")


def inputs_in_brief(example: Counterexample) -> str:
    is_launch = example.launch is not None
    inputs = [
        f"{value.name} = {value_text(value.shown) if is_launch and value.is_size else brief_text(value.shown)}"
        for value in relevant_inputs(example)
    ]
    if len(inputs) > _MAX_IN_A_LINE:
        inputs[_MAX_IN_A_LINE - 1 :] = [f"and {len(inputs) - _MAX_IN_A_LINE + 1:,} more"]
    return ", ".join(inputs) or ("any input" if example.inputs and not is_launch else "")
