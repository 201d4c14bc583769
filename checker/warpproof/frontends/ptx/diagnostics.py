"""What NVRTC and nvcc say, in the one form that they share."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from warpproof.core.errors import UsageError
from warpproof.frontends.cpp import INCLUDE_DIR
from warpproof.frontends.ptx.nvrtc import SHIMS

MAX_LOG_LINES = 40
_DIAGNOSTIC = re.compile(r"^(\S.*?)\((\d+)\): (warning|error)(?: #(\d+)(?:-D)?)?: (.*)(?:\n(.*)\n( *)\^$)?", re.M)
_OWN_HEADERS = ("warpproof.cuh", "wp_function.cuh")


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


class CompileError(UsageError):
    """The compiler refused the source. `log` is all that it said."""

    def __init__(self, name: str, log: str, hint: str = "") -> None:
        said = re.sub(r'(?m)^.*#pragma message: "warpproof shim.*\n.*\n *\^$', "", log)
        lines = [line for line in said.splitlines() if line.strip() and "detected in the compilation of" not in line]
        first_error = next((i for i, line in enumerate(lines) if re.search(r"\b(error|fatal)\b", line)), 0)
        shown = [line[:400] for line in lines[first_error : first_error + MAX_LOG_LINES]]
        text = re.sub(r"(?m)^(\S.*?)\((\d+)\): ", r"\1:\2: ", "\n".join(shown))  # as editors expect a place
        message = "\n".join(filter(None, [f"{name} does not compile:", text, hint]))
        super().__init__(message.replace(f"{INCLUDE_DIR}/", ""))
        self.name, self.log, self.hint = name, log, hint

    def __reduce__(self) -> tuple[type, tuple[str, str, str]]:
        return CompileError, (self.name, self.log, self.hint)

    @property
    def missing_header(self) -> str | None:
        found = re.search(r'(?:cannot|could not) open source file "([^"]+)"|error: (.+): No such file', self.log)
        return found and (found[1] or found[2])
