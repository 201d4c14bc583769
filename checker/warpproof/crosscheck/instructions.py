"""An instruction's model on variables, ready to be set beside a chip or rows recorded on one."""

from functools import reduce
from typing import Any

import numpy as np

from gpuspec import Lanes, Value, bf16, boolean, f16, f32, f64, sint, tracing, u32, uint
from gpuspec.evaluator import Array, storage
from gpuspec.ptx.opcodes import TYPES
from gpuspec.values.lanes import WARP_SIZE
from warpproof.core.results import Result, Verdict
from warpproof.crosscheck.comparison import Comparison
from warpproof.crosscheck.draws import Batch, Draws, examples
from warpproof.gpu.calls import Call, each_value
from warpproof.gpu.forms import Form
from warpproof.testing import member_masks

_ELEMENTS: dict[str, type[Value]] = {"pred": boolean, "f16": f16, "bf16": bf16, "f32": f32, "tf32": f32, "f64": f64}
_MASKS = member_masks()


def _element_type(name: str) -> type[Value]:
    kind = TYPES[name]
    return _ELEMENTS.get(kind.element) or (sint if kind.signed else uint)(kind.width)


def _register_type(name: str) -> type[Value]:
    return _element_type(name) if TYPES[name].count == 1 else uint(TYPES[name].sort.width)


def _trace(form: Form, *, tied: bool) -> Call:
    kinds, results = ([_register_type(name) for name in names] for names in (form.sources, form.results))
    with tracing.tracing():
        if form.in_warp:
            mask = u32.variable("mask")
            lanes = range(WARP_SIZE)
            operands = {
                n: Lanes(k.variable(f"{n}[{i}]") for i in lanes) for n, k in zip("abc", kinds[:-1], strict=False)
            }
            by_lane = [{lane: value.term for lane, value in enumerate(values)} for values in operands.values()]
            terms = [form.apply(lane, *by_lane, mask.term) for lane in lanes]
            result: Any = tuple(
                Lanes(kind.of(terms[lane][i]).undefined_if(~mask.bit(lane), "no member") for lane in lanes)
                for i, kind in enumerate(results)
            )
            return Call({**operands, "mask": mask}, {**operands, "mask": mask}, result, [])
        arguments = {name: kind.variable("a" if tied else name) for name, kind in zip("abcdef", kinds, strict=False)}
        applied = form.apply(*[value.term for value in arguments.values()])
    result = tuple(kind.of(term) for kind, term in zip(results, applied, strict=True))
    return Call(arguments, {"a": arguments["a"]} if tied else arguments, result[0] if len(result) == 1 else result, [])


class InstructionComparison(Comparison):
    """With `tied`, every source gets the same value."""

    def __init__(self, form: Form, *, tied: bool = False) -> None:
        super().__init__(_trace(form, tied=tied))
        self.form = form

    def draw(self, draws: Draws, count: int) -> Batch:
        batch = super().draw(draws, count)
        for name, argument in zip(self.form.sources, self.call.inputs.values(), strict=False):
            if TYPES[name].count > 1:
                for value in each_value(argument):
                    batch.columns[value.term] = _packed(draws, name, count)
        if self.form.in_warp:
            masks = np.array(examples(_MASKS, draws.seed), np.uint32)
            batch.columns[self.call.inputs["mask"].term] = draws.random.choice(masks, count)
        return batch


def _packed(draws: Draws, name: str, count: int) -> Array:
    kind = TYPES[name]
    elements = draws.values(_element_type(name), (kind.count, count)).astype(storage(kind.sort))
    packed: Array = reduce(lambda high, low: high << kind.width | low, elements)
    return packed


def form_draft(form: Form, method: str) -> Result:
    name = f"ptx.{form.name}"
    return Result(name=name, verdict=Verdict.UNKNOWN, method=method, origin="catalogue", models=[name])


def form_group(form: Form) -> str:
    return f"ptx.{form.name.partition('.')[0]}"
