"""Finding the user's own lines."""

import ast
import inspect
import linecache
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from warpproof.core.results import Location


def located(file: str, line: int) -> Location:
    return Location(file, line, linecache.getline(file, line).strip())


def caller_location() -> Location:
    """Where the user's code called the calling function, perhaps through others of this package."""
    frame: FrameType = sys._getframe(2)
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("warpproof.compiled."):
        frame = frame.f_back
    return located(frame.f_code.co_filename, frame.f_lineno)


def source_text(function: Callable[..., Any]) -> str:
    """A function's text. This reads indentation, since `inspect` tokenises, which is slow for hundreds of claims."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename)
    last = max((end for _, end, _, _ in code.co_positions() if end is not None), default=code.co_firstlineno)
    return textwrap.dedent("".join(lines[code.co_firstlineno - 1 : last])).rstrip()


def definition_location(function: Callable[..., Any]) -> Location:
    code = function.__code__
    lines = source_text(function).splitlines()
    offset = next((i for i, line in enumerate(lines) if line.startswith("def ")), 0)
    return located(code.co_filename, code.co_firstlineno + offset)


def return_location(function: Callable[..., Any]) -> Location:
    """The function's last statement, if that is a `return`; else its first line."""
    try:
        last = getattr(ast.parse(source_text(function)).body[0], "body", [None])[-1]
    except (SyntaxError, IndexError):
        last = None
    if not isinstance(last, ast.Return):
        return definition_location(function)
    return located(function.__code__.co_filename, function.__code__.co_firstlineno + last.lineno - 1)


def error_location(error: BaseException, file: str) -> Location | None:
    """The deepest line of an exception's traceback that lies in `file`."""
    frames = inspect.getinnerframes(error.__traceback__, 0) if error.__traceback__ else []
    lines = [frame.lineno for frame in frames if Path(frame.filename) == Path(file)]
    return located(file, lines[-1]) if lines else None
