"""Giving a model's arguments the types that its annotations name."""

import types
import typing
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from gpuspec.evaluator import Array
from gpuspec.oracle.arrays import to_raw, value_type
from gpuspec.terms import Symbol, Term, const
from gpuspec.terms import build as T
from gpuspec.values.base import Value
from gpuspec.values.lanes import WARP_SIZE, Lanes


def is_symbolic(argument: Any) -> bool:
    if isinstance(argument, tuple | list):
        return any(is_symbolic(item) for item in argument)
    return isinstance(argument, Value | Lanes)


def _fields(hint: Any, argument: Any, name: str) -> list[tuple[Any, Any, str]] | None:
    """The parts of an argument whose annotation is a tuple or a named tuple."""
    record = typing.get_origin(hint) or hint
    if not (isinstance(record, type) and issubclass(record, tuple)):
        return None
    if hasattr(record, "_fields"):
        bound = dict(zip(getattr(record, "__parameters__", ()), typing.get_args(hint), strict=False))
        hints = [bound.get(field, field) for field in typing.get_type_hints(record).values()]
    else:
        hints = list(typing.get_args(hint))
    if not isinstance(argument, tuple | list):
        raise TypeError(f"{name} must be a {record.__name__}, not {type(argument).__name__}")
    if hints[-1:] == [Ellipsis]:
        hints = hints[:1] * len(argument)
    if len(hints) != len(argument):
        raise TypeError(f"{name} must have {len(hints)} fields, not {len(argument)}")
    return [(field, item, f"{name}[{i}]") for i, (field, item) in enumerate(zip(hints, argument, strict=True))]


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        rest = [option for option in typing.get_args(hint) if option not in (type(None), int, float, bool)]
        return rest[0] if len(rest) == 1 else hint
    return hint


def _element(hint: Any) -> tuple[Any, bool] | None:
    """The value type or type variable that an annotation asks for, and whether it is one a lane."""
    if typing.get_origin(hint) is Lanes:
        return typing.get_args(hint)[0], True
    if isinstance(hint, TypeVar) or (isinstance(hint, type) and issubclass(hint, Value)):
        return hint, False
    return None


def _leaves(hint: Any, argument: Any, name: str) -> Iterator[tuple[Any, bool, Any]]:
    hint = _without_none(hint)
    if argument is None:
        return
    if (fields := _fields(hint, argument, name)) is not None:
        for field in fields:
            yield from _leaves(*field)
    elif (element := _element(hint)) is not None:
        yield *element, argument


def _own_type(argument: Any) -> type[Value] | None:
    if isinstance(argument, Lanes):
        return argument.type
    if isinstance(argument, Value):
        return type(argument)
    if isinstance(argument, list | tuple):
        return next(filter(None, map(_own_type, argument)), None)
    return value_type(np.asarray(argument).dtype) if hasattr(argument, "__array__") else None


class Binding:
    """One call's arguments as typed values. Each array becomes variables, whose values are kept in `arrays`."""

    def __init__(self, hints: dict[str, Any], arguments: dict[str, Any], dtype: Any) -> None:
        self.arrays: dict[Term, Array] = {}
        self.saw_numpy = False
        self._dtype = None if dtype is None else value_type(dtype)
        self._templates: dict[Any, type[Value]] = {}
        self._lane_count = 0
        for name, argument in arguments.items():
            for wanted, in_lanes, leaf in _leaves(hints.get(name), argument, name):
                if not hasattr(wanted, "sort") and (own := _own_type(leaf)) is not None:
                    self._templates.setdefault(wanted, own)
                if in_lanes and not isinstance(leaf, Value):
                    shape = (len(leaf),) if is_symbolic(leaf) else np.shape(leaf)
                    self._lane_count = max([self._lane_count, *shape[-1:]])
        self.arguments = {name: self._typed(hints.get(name), argument, name) for name, argument in arguments.items()}

    def _resolve(self, wanted: Any, argument: Any, name: str) -> type[Value]:
        if hasattr(wanted, "sort"):
            return typing.cast(type[Value], wanted)
        # A family such as Int, unlike a type variable, lets each parameter have its own type.
        own = None if isinstance(wanted, TypeVar) else _own_type(argument)
        kind = own or self._dtype or self._templates.get(wanted)
        if kind is None:
            raise TypeError(f"{name} has no type, and the function is a template; pass a typed value or dtype=")
        allowed = wanted.__constraints__ or wanted.__bound__ or Value if isinstance(wanted, TypeVar) else wanted
        if not issubclass(kind, allowed):
            raise TypeError(f"{name} cannot be {kind.__name__}")
        return kind

    def _typed(self, hint: Any, argument: Any, name: str) -> Any:
        if argument is None and type(None) in typing.get_args(hint):
            return None
        hint = _without_none(hint)
        if (fields := _fields(hint, argument, name)) is not None:
            record, items = typing.get_origin(hint) or hint, [self._typed(*field) for field in fields]
            return record(*items) if hasattr(record, "_fields") else tuple(items)
        if (element := _element(hint)) is None:
            return argument
        kind = self._resolve(element[0], argument, name)
        if element[1]:
            return self._lanes(kind, argument, name)
        if isinstance(argument, Lanes):
            raise TypeError(f"{name} takes one value, not lanes; write each_lane(function, ...)")
        return self._single(kind, argument, name)

    def _single(self, kind: type[Value], argument: Any, name: str) -> Value:
        if isinstance(argument, Value) or type(argument) in (int, float, bool):
            try:
                return kind.coerce(argument)
            except (TypeError, OverflowError) as error:
                raise type(error)(f"{name}: {error}") from None
        self.saw_numpy = True
        return self._from_raw(kind, to_raw(kind, argument, name), name)

    def _from_raw(self, kind: type[Value], raw: Array, name: str) -> Value:
        if raw.ndim == 0:
            return kind.of(const(kind.sort, raw.item()))
        variable = T.var(Symbol(name, serial=len(self.arrays) + 1), kind.sort)
        self.arrays[variable] = raw
        return kind.of(variable)

    def _lanes(self, kind: type[Value], argument: Any, name: str) -> Lanes[Value]:
        count = self._lane_count or WARP_SIZE
        if isinstance(argument, Lanes) and argument.type is kind and len(argument) == count:
            return argument
        if isinstance(argument, Value) or (not is_symbolic(argument) and np.ndim(argument) == 0):
            return Lanes([self._single(kind, argument, name)] * count)
        if is_symbolic(argument):
            values = [self._single(kind, item, name) for item in argument]
        else:
            self.saw_numpy = True
            raw = to_raw(kind, argument, name)
            values = [self._from_raw(kind, raw[..., lane], name) for lane in range(raw.shape[-1])]
        if len(values) not in (1, count):
            raise ValueError(
                f"{name} has {len(values)} lanes and another argument has {count}; the last axis is the lane"
            )
        return Lanes(values * (count // len(values)))
