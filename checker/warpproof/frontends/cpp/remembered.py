"""The outcome of a compile is given again for as long as every header has the same contents."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.errors import CompileError
from warpproof.frontends.cpp.headers import Headers

Outcome = TypeVar("Outcome")
MAX_REMEMBERED_UNITS = 64


class Remembered(Generic[Outcome]):
    def __init__(self) -> None:
        self._units: dict[tuple[str, str, str, CompileOptions], tuple[Headers, Outcome | CompileError]] = {}

    def get(self, source: str, name: str, options: CompileOptions, compile: Callable[[Headers], Outcome]) -> Outcome:
        key = source, name, os.getcwd(), options
        if key not in self._units or not self._units[key][0].are_unchanged():
            headers = Headers(source, Path(name).parent, options)  # read first, so that an edit meanwhile is noticed
            try:
                self._units[key] = headers, compile(headers)
            except CompileError as error:
                self._units[key] = headers, error
            if len(self._units) > MAX_REMEMBERED_UNITS:
                del self._units[next(each for each in self._units if each != key)]
        outcome = self._units[key][1]
        if isinstance(outcome, CompileError):
            raise outcome.with_traceback(None)
        return outcome
