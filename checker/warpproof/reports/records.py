"""Dataclasses to and from JSON values, led by their annotations."""

import sys
import typing
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

R = TypeVar("R")
Decoder = Callable[[Any, str], Any]  # takes a value and its place in the document

_JSON_NAMES = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    NoneType: "null",
}


class MalformedError(ValueError):
    """A JSON value has the wrong shape. The message names its place."""


def encode(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | int | float | NoneType):
        return value
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    items = value if isinstance(value, dict) else vars(value)
    return {key: encode(item) for key, item in items.items()}


def decode(kind: type[R], value: Any, place: str) -> R:
    """Fields with a default may be missing, unknown fields are ignored, and nothing is coerced."""
    return typing.cast(R, _decoder(typing.cast(Any, kind))(value, place))


def _require(value: Any, place: str, *kinds: type) -> Any:
    if type(value) not in kinds:
        wanted = " or ".join(_JSON_NAMES[kind] for kind in kinds)
        raise MalformedError(f"{place} should be {wanted}, not {_JSON_NAMES.get(type(value), type(value).__name__)}")
    return value


def _number(value: Any, place: str) -> float:
    if type(value) is not int:
        _require(value, place, float)
    if not abs(value) <= sys.float_info.max:
        raise MalformedError(f"{place} should be a finite number")
    return float(value)


def _one_of(choices: dict[str, Any]) -> Decoder:
    def choose(value: Any, place: str) -> Any:
        if _require(value, place, str) not in choices:
            raise MalformedError(f"{place} should be one of {', '.join(choices)}, not {value[:40]!r}")
        return choices[value]

    return choose


def _record(kind: Any) -> Decoder:
    hints = typing.get_type_hints(kind)
    decoders = {field.name: _decoder(hints[field.name]) for field in fields(kind)}
    required = [field.name for field in fields(kind) if field.default is field.default_factory is MISSING]

    def build(value: Any, place: str) -> Any:
        _require(value, place, dict)
        for name in required:
            if name not in value:
                raise MalformedError(f'{place} has no "{name}"')
        return kind(**{key: decoders[key](item, f"{place}.{key}") for key, item in value.items() if key in decoders})

    return build


def _json_type(hint: Any) -> type:
    return dict if is_dataclass(hint) else typing.cast(type, typing.get_origin(hint) or hint)


@cache
def _decoder(hint: Any) -> Decoder:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is list:
        item = _decoder(arguments[0])
        return lambda value, place: [item(v, f"{place}[{i}]") for i, v in enumerate(_require(value, place, list))]
    if origin is dict:
        item = _decoder(arguments[1])
        return lambda value, place: {k: item(v, f"{place}.{k}") for k, v in _require(value, place, dict).items()}
    if origin in (UnionType, typing.Union):
        if len(arguments) == 2 and arguments[1] is NoneType:
            present = _decoder(arguments[0])
            return lambda value, place: None if value is None else present(value, place)
        options = {_json_type(option): _decoder(option) for option in arguments}
        return lambda value, place: options[type(_require(value, place, *options))](value, place)
    if origin is Literal:
        return _one_of({choice: choice for choice in arguments})
    if is_dataclass(hint):
        return _record(hint)
    if issubclass(hint, Enum):
        return _one_of({member.value: member for member in hint})
    return _number if hint is float else lambda value, place: _require(value, place, hint)
