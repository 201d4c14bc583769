"""A model called on variables: its inputs, and its results as terms."""

import types
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from gpuspec import Lanes, Value, tracing
from gpuspec.oracle import Model

Leaf = Value | Lanes[Value]


def leaves(structure: Any, name: str = "") -> Iterator[tuple[str, Leaf]]:
    """The values and lanes in a tuple of any depth, each with a name that C++ would accept too."""
    if isinstance(structure, Value | Lanes):
        yield name, structure
    elif isinstance(structure, tuple | list):
        for field, part in zip(getattr(structure, "_fields", range(len(structure))), structure, strict=True):
            yield from leaves(part, f"{name}_{field}")


def each_value(leaf: Leaf) -> list[Value]:
    return list(leaf) if isinstance(leaf, Lanes) else [leaf]


def values_in(structure: Any) -> list[Value]:
    return [value for _, leaf in leaves(structure) for value in each_value(leaf)]


@dataclass(frozen=True)
class Call:
    arguments: dict[str, Any]  # every parameter, typed where the model types it
    inputs: dict[str, Any]  # those made of variables, in the model's order
    result: Any
    models: list[str]

    def input_leaves(self) -> list[tuple[str, Leaf]]:
        return [leaf for name, argument in self.inputs.items() for leaf in leaves(argument, name)]


def _variables(hint: Any, name: str, dtype: type[Value] | None, lanes: int) -> Any:
    """Variables in the shape that an annotation describes, or None for a compile-time parameter."""
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        made = (_variables(part, name, dtype, lanes) for part in parts)
        return next((variables for variables in made if variables is not None), None)
    if origin is Lanes:
        return Lanes(_variables(parts[0], f"{name}[{lane}]", dtype, lanes) for lane in range(lanes))
    if isinstance(hint, TypeVar) or (isinstance(origin, type) and issubclass(origin, Value)):
        kind = hint if hasattr(hint, "sort") else dtype
        if kind is None:
            raise TypeError(f"{name} has no type, and the function is a template; give a dtype")
        return kind.variable(name)
    if not (isinstance(origin, type) and issubclass(origin, tuple)):
        return None
    if Ellipsis in parts:
        parts = parts[:1] * lanes
    named = hasattr(origin, "_fields")
    hints = typing.get_type_hints(origin) if named else dict(enumerate(parts))
    bound = dict(zip(getattr(origin, "__parameters__", ()), parts, strict=False))
    fields = [_variables(bound.get(part, part), f"{name}_{field}", dtype, lanes) for field, part in hints.items()]
    if any(field is None for field in fields):
        return None
    return origin(*fields) if named else tuple(fields)


def trace_call(model: Model[..., Any], fixed: Mapping[str, Any], dtype: type[Value] | None, lanes: int = 32) -> Call:
    made = {
        name: _variables(model.hints.get(name), name, dtype, lanes)
        for name in model.signature.parameters
        if name not in fixed
    }
    inputs = {name: variables for name, variables in made.items() if variables is not None}
    with tracing.tracing() as trace, tracing.watching() as watched:
        result = model(**{**({} if dtype is None else {"dtype": dtype}), **inputs, **fixed})
    return Call(watched[0].arguments, inputs, result, list(trace.models))
