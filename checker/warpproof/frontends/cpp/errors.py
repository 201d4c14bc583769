"""Why a source was not compiled."""

import re

from warpproof.core.errors import UsageError
from warpproof.frontends.cpp import INCLUDE_DIR

MAX_LOG_LINES = 40
_CHATTER = re.compile(r"detected in the compilation of|^In file included from ")
_MISSING_HEADER = re.compile(
    r"""(?:cannot|could not) open source file "([^"]+)"|error: (.+): No such file|error: '([^']+)' file not found"""
)


class MissingCompiler(UsageError):
    """A target's compiler or headers are not installed. The message says what to install."""


class CompileError(UsageError):
    """The compiler refused the source. `log` is all that it said."""

    def __init__(self, name: str, log: str, hint: str = "") -> None:
        said = re.sub(r'(?m)^.*#pragma message: "warpproof shim.*\n.*\n *\^$', "", log)
        lines = [line for line in said.splitlines() if line.strip() and not _CHATTER.search(line)]
        first_error = next((i for i, line in enumerate(lines) if re.search(r"\b(error|fatal)\b", line)), 0)
        shown = [line[:400] for line in lines[first_error : first_error + MAX_LOG_LINES]]
        text = re.sub(r"(?m)^(\S.*?)\((\d+)\): ", r"\1:\2: ", "\n".join(shown))  # as editors expect a place
        message = "\n".join(filter(None, [f"{name} does not compile:", text, hint]))
        super().__init__(message.replace(f"{INCLUDE_DIR}/", ""))
        self.name, self.log, self.hint = name, log, hint

    def __reduce__(self) -> tuple[type, tuple[str, str, str]]:
        return CompileError, (self.name, self.log, self.hint)

    @property
    def first_error(self) -> str:
        return "".join(str(self).splitlines()[1:2])

    @property
    def missing_header(self) -> str | None:
        found = _MISSING_HEADER.search(self.log)
        return found and (found[1] or found[2] or found[3])
