"""Evaluating a model's typed result into Python numbers and arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuspec.evaluator import Array, Program, storage
from gpuspec.oracle.arguments import Binding
from gpuspec.oracle.arrays import from_raw
from gpuspec.terms import FALSE, TRUE, Op, Term, evaluate, postorder
from gpuspec.terms import build as T
from gpuspec.values.base import Value, boolean
from gpuspec.values.lanes import Lanes


class UndefinedError(ValueError):
    """The code has no one result for this input."""


def _values(result: Any) -> Iterator[Value]:
    if isinstance(result, Value):
        yield result
    elif isinstance(result, Lanes | tuple | list):
        for part in result:
            yield from _values(part)


def undefined_reasons(values: list[Value]) -> list[dict[str, Term]]:
    """For each value, the reasons why it may have no single result, and when."""
    open_when: dict[Term, dict[str, Term]] = {}
    for term in postorder(value.term for value in values):
        if term.op is Op.VAR and term.param.kind in ("unspecified", "overapproximation"):
            open_when[term] = {term.param.name: TRUE}
        elif any(arg in open_when for arg in term.args):
            needed = [TRUE, term.args[0], T.not_(term.args[0])] if term.op is Op.ITE else [TRUE] * len(term.args)
            reasons = open_when[term] = {}
            for arg, guard in zip(term.args, needed, strict=True):
                for reason, when in open_when.get(arg, {}).items():
                    reasons[reason] = T.or_(reasons.get(reason, FALSE), T.and_(guard, when))
    return [
        {f"unspecified: {reason}": when for reason, when in open_when.get(value.term, {}).items()}
        | {f"{fault.kind}: {fault.reason}": when for fault, when in value.faults.items()}
        for value in values
    ]


def is_defined(value: Value) -> boolean:
    """Whether the oracle would give this value: no undefined behaviour leads to it, and nothing unspecified does.

    It lets a claim state an exact domain, as in `is_defined(f(x)) == (x < 32)`.
    """
    for term in postorder([value.term, *value.faults.values()]):
        loop_summary = term.op is Op.VAR and term.param.kind == "overapproximation"
        if loop_summary or (term.op is Op.ELEMENT and term.param.kind != "input"):
            raise TypeError(f"is_defined cannot judge a value that depends on {term.param.name}")
    # A loop left unfinished or code without a model makes a value neither defined nor undefined; keep those faults.
    undecided = {fault: when for fault, when in value.faults.items() if fault.kind != "undefined"}
    undefined = undefined_reasons([value])[0]
    reasons = (when for reason, when in undefined.items() if reason.startswith(("undefined", "unspecified")))
    return boolean.of(T.all_of(map(T.not_, reasons))).with_faults(undecided)


def _run(roots: list[Term], arrays: dict[Term, Array]) -> dict[Term, Array]:
    if not arrays:
        return {root: np.array(x, storage(root.sort)) for root, x in zip(roots, evaluate(roots, {}), strict=True)}
    try:
        shape = np.broadcast_shapes(*[array.shape for array in arrays.values()])
    except ValueError:
        shapes = ", ".join(dict.fromkeys(f"{v.param.name} {array.shape}" for v, array in arrays.items()))
        raise ValueError(f"the arguments do not broadcast together: {shapes}") from None
    flat = {v: (a if a.size == 1 else np.broadcast_to(a, shape)).reshape(-1) for v, a in arrays.items()}
    outputs = Program(roots).run(flat, int(np.prod(shape)))
    return {root: output.reshape(shape) for root, output in zip(roots, outputs, strict=True)}


def concretise(name: str, result: Any, binding: Binding, *, masked: bool) -> Any:
    values = list(_values(result))
    undefined = dict(zip(map(id, values), undefined_reasons(values), strict=True))
    roots = [value.term for value in values] + [when for reasons in undefined.values() for when in reasons.values()]
    computed = _run(list(dict.fromkeys(roots)), binding.arrays)

    def array(value: Value, lane: int | None = None) -> Array:
        raw = computed[value.term]
        data = from_raw(type(value), raw.reshape(-1)).reshape(raw.shape)
        if masked:
            mask = np.zeros(raw.shape, bool)
            for when in undefined[id(value)].values():
                mask |= computed[when]
            return np.ma.MaskedArray(data, mask)
        for reason, when in undefined[id(value)].items():
            if computed[when].any():
                index = [*map(int, np.argwhere(computed[when])[0]), *([] if lane is None else [lane])]
                place = f" at index {index}" if index else ""
                raise UndefinedError(f"{name}{place} is {reason}; pass masked=True to get a masked array instead")
        return data

    def convert(part: Any) -> Any:
        if isinstance(part, Lanes):
            stack: Any = np.ma.stack if masked else np.stack
            return stack([array(value, lane) for lane, value in enumerate(part)], axis=-1)
        if isinstance(part, Value):
            data = array(part)
            if data.ndim:
                return data
            return data[()] if binding.saw_numpy or np.ma.is_masked(data) else np.asarray(data).item()
        if isinstance(part, tuple | list):
            items = [convert(item) for item in part]
            return type(part)(*items) if hasattr(part, "_fields") else type(part)(items)
        return part

    return convert(result)
