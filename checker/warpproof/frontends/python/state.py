"""A snapshot of the Python state that a function can read: its globals and closure, and what those lead to.

It follows the user's own functions, classes, modules and containers. It does not enter libraries.
"""

import argparse
import dataclasses
import dis
import io
import itertools
import re
import sys
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from warpproof.frontends.python.user_code import is_user_file

_SCALARS = frozenset({int, bool, float, str, bytes, range, type(None)})
_UNREPEATABLE_MODULES = ("random", "numpy.random", "secrets", "time", "datetime", "uuid")
_MAX_ARRAY_BYTES = 1 << 24
_ABSENT = object()


class _Place(NamedTuple):
    """One namespace, closure cell, object or container."""

    name: str  # how the user's code reaches it; empty where its keys are the variables' own names
    holder: object  # kept alive, so that its id is not used again
    entries: dict[Any, object]


class Change(NamedTuple):
    name: str
    slot: tuple[int, Any]  # the holder's id, and the key in it
    old: object
    new: object

    @property
    def is_addition(self) -> bool:
        return self.old is _ABSENT

    @property
    def is_removal(self) -> bool:
        return self.new is _ABSENT


@lru_cache(maxsize=4096)
def _names_used(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The globals that it and its nested functions load, and all their names, attributes included."""
    loaded = {each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_loaded, inner_names = _names_used(constant)
            loaded |= inner_loaded
            names |= inner_names
    return frozenset(loaded), frozenset(names)


def _names_in_annotations(function: FunctionType) -> set[str]:
    """An annotation that is a string is evaluated when the claim is traced."""
    with suppress(NameError):
        texts = [hint for hint in function.__annotations__.values() if isinstance(hint, str)]
        return set(re.findall(r"\w+", " ".join(texts)))
    return set()


def _is_user_module(module: object) -> bool:
    namespace = vars(module) if isinstance(module, ModuleType) else {}
    if namespace.get("__file__"):
        return is_user_file(namespace["__file__"])
    return namespace.get("__name__") == "__main__" or any(map(is_user_file, namespace.get("__path__", ())))


def _is_user_class(kind: type) -> bool:
    """A module that is not in `sys.modules` is a claim file, or a helper of one."""
    name = str(kind.__module__)
    return name not in sys.modules or _is_user_module(sys.modules[name])


def _attributes(value: object) -> dict[str, object]:
    state = object.__getstate__(value)  # its `__dict__`, or a pair of that and its slots
    parts = state if isinstance(state, tuple) else (state,)
    return {name: item for part in parts if isinstance(part, dict) for name, item in part.items()}


def _is_same(old: object, new: object) -> bool:
    if old is new:
        return True
    if type(old) is tuple and type(new) is tuple:
        return len(old) == len(new) and all(map(_is_same, old, new))
    return type(old) is type(new) and type(old) in _SCALARS and old == new


class Snapshot:
    def __init__(self, function: FunctionType, constants: Mapping[str, object]) -> None:
        self.iterators: list[str] = []  # the names of those that it can reach
        self.is_unrepeatable = False  # it can reach random numbers or a clock
        self.names: set[str] = set()  # of every global and attribute in the code that it reaches
        self._places: dict[int, _Place] = {}
        self._visited: dict[int, object] = {id(function): function}
        self._pending = deque((name, value, frozenset[str]()) for name, value in constants.items())
        self._enter_function(function, _names_in_annotations(function))
        while self._pending:
            self._visit(*self._pending.popleft())

    def objects(self) -> list[object]:
        return list(self._visited.values())

    def changes_to(self, later: "Snapshot") -> Iterator[Change]:
        """In the places that both snapshots hold."""
        for identity, place in self._places.items():
            if identity not in later._places:
                continue
            entries = later._places[identity].entries
            for key in place.entries | entries:
                old, new = place.entries.get(key, _ABSENT), entries.get(key, _ABSENT)
                if not _is_same(old, new):
                    yield Change(place.name or key, (identity, key), old, new)

    def _record(self, name: str, holder: object, entries: Mapping[Any, object], used: frozenset[str]) -> None:
        place = self._places.setdefault(id(holder), _Place(name, holder, {}))
        for key, value in entries.items():
            if key not in place.entries:
                place.entries[key] = value
                self._follow(name or key, [value], used)

    def _follow(self, name: str, values: Iterable[object], used: frozenset[str]) -> None:
        self._pending += [(name, value, used) for value in values if type(value) not in _SCALARS]

    def _enter_function(self, function: FunctionType, more_globals: Iterable[str] = ()) -> None:
        loaded, used = _names_used(function.__code__)
        self.names |= used
        namespace = function.__globals__
        entries = {name: namespace[name] for name in sorted(loaded.union(more_globals)) if name in namespace}
        self._record("", namespace, entries, used)
        # A module that is already recorded may be asked for other attributes here.
        self._pending += [(name, value, used) for name, value in entries.items() if type(value) is ModuleType]
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            self._record("", cell, {}, used)
            with suppress(ValueError):  # the cell is still empty
                self._record("", cell, {name: cell.cell_contents}, used)
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        self._follow(f"a default argument of {function.__name__}", defaults, used)

    def _visit(self, name: str, value: Any, used: frozenset[str]) -> None:
        """`used` holds the attribute names of the code that reaches it. Types are tested without touching the value."""
        kind = type(value)
        if issubclass(kind, ModuleType):
            self.is_unrepeatable |= vars(value).get("__name__") in _UNREPEATABLE_MODULES
            if _is_user_module(value):
                self._record(
                    "", vars(value), {key: vars(value)[key] for key in sorted(used & vars(value).keys())}, used
                )
            return
        if id(value) in self._visited:
            return
        self._visited[id(value)] = value
        self.is_unrepeatable |= str(kind.__module__).startswith(_UNREPEATABLE_MODULES)
        if issubclass(kind, Iterator) and not issubclass(kind, io.IOBase | itertools.count):
            self.iterators.append(name)
        elif kind is FunctionType and is_user_file(value.__code__.co_filename):
            self._enter_function(value)
            self._record(name, value, vars(value), used)
        elif issubclass(kind, type):
            if _is_user_class(value):
                self._record(name, value, {k: v for k, v in vars(value).items() if not k.startswith("_abc_")}, used)
                self._follow(name, value.__bases__, used)
        else:
            self._visit_object(name, value, used)

    def _visit_object(self, name: str, value: Any, used: frozenset[str]) -> None:
        kind = type(value)
        if issubclass(kind, dict):
            self._record(name, value, dict(value), used)
        elif issubclass(kind, list | deque | bytearray):
            self._record(name, value, dict(enumerate(value)), used)
        elif issubclass(kind, set):
            self._record(name, value, dict.fromkeys(value), used)
        elif issubclass(kind, np.ndarray):
            if value.nbytes <= _MAX_ARRAY_BYTES:
                self._record(name, value, {"checksum": zlib.crc32(value.tobytes())}, used)
        elif issubclass(kind, tuple | frozenset):
            self._follow(name, value, used)
        elif kind is MethodType:
            self._follow(name, [value.__self__, value.__func__], used)
        elif kind is type(len):  # a built-in function, perhaps bound, as `table.pop` is
            self._follow(name, [value.__self__], used)
        elif kind is partial:
            self._follow(name, [value.func, value.args, value.keywords], used)
        elif kind is property:
            self._follow(name, [value.fget], used)
        elif kind in (staticmethod, classmethod):
            self._follow(name, [value.__func__], used)
        elif _is_user_class(kind) or kind in (SimpleNamespace, argparse.Namespace):
            self._record(name, value, _attributes(value), used)
            self._follow(name, [kind], used)
        elif dataclasses.is_dataclass(kind):  # a `Loop` or a lemma holds the user's functions
            self._follow(name, _attributes(value).values(), used)
        elif kind.__dictoffset__:  # a library's decorator keeps the function that it wraps; Triton's as `fn`
            self._follow(name, map(object.__getattribute__(value, "__dict__").get, ("__wrapped__", "fn")), used)
