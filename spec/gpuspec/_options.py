"""Checking a model's compile-time arguments."""

from collections.abc import Sequence
from typing import TypeVar

Option = TypeVar("Option")


def one_of(name: str, given: Option, allowed: Sequence[Option]) -> Option:
    """`given`, once it is known to be allowed: a misspelt option must not select another branch."""
    if not any(type(given) is type(option) and given == option for option in allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {given!r}")
    return given
