"""What NVRTC and nvcc say, in the one form that they share."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from warpproof.frontends.ptx.nvrtc import SHIMS

_DIAGNOSTIC = re.compile(r"^(\S.*?)\((\d+)\): (warning|error)(?: #(\d+)(?:-D)?)?: (.*)(?:\n(.*)\n( *)\^$)?", re.M)
_OWN_HEADERS = ("warpproof.cuh", "wp_aids.h", "wp_function.cuh", "wp_reference.h")


class Diagnostic(NamedTuple):
    file: str
    line: int
    number: int | None
    message: str
    marked: str  # the source line, from the place that it is about

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@cache
def _holds_a_library(folder: Path) -> bool:
    """Whether it is the include folder of CUDA, of GCC's standard library or of the shims."""
    return folder == SHIMS or any(os.path.exists(folder / name) for name in ("crt/host_defines.h", "bits/stl_algo.h"))


@cache
def is_the_users(file: str) -> bool:
    """Whether a file is neither the compiler's nor warpproof's."""
    path = Path(file)
    return path.name not in _OWN_HEADERS and not any(map(_holds_a_library, path.parents))


def diagnostics(log: str, severity: str) -> list[Diagnostic]:
    found = [each for each in _DIAGNOSTIC.findall(log) if each[2] == severity]
    return [
        Diagnostic(file, int(line), int(number) if number else None, message.strip(), source[len(indent) :])
        for file, line, _, number, message, source, indent in dict.fromkeys(found)
    ]
